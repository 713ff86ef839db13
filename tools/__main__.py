"""`python -m tools start | stop | install`: what the Makefile asks of the services."""

import argparse
import os
import signal
import subprocess
import sys
from pathlib import Path

from tools.broker import KAFKA_3, KAFKA_4, Broker, jars
from tools.process import is_free, wait_until
from tools.programs import PACKAGES, ToolError, require
from tools.redis_server import RedisServer

FOLDER = Path(__file__).resolve().parent.parent / ".services"


def _listing(pid: int) -> str:
    """A process's command line; empty once it has ended."""
    ps = ["ps", "-ww", "-o", "stat=,args=", "-p", str(pid)]
    line = subprocess.run(ps, capture_output=True, text=True, check=False).stdout.strip()
    return "" if line.startswith("Z") else line


def _running(name: str) -> tuple[int, int] | None:
    """The service's process id and port. An id that has passed to another program does not count."""
    record = FOLDER / f"{name}.pid"
    if not record.exists():
        return None
    pid, port = map(int, record.read_text().split())
    mark = str(FOLDER) if name == "kafka" else f"redis-server 127.0.0.1:{port}"
    return (pid, port) if mark in _listing(pid) else None


def _start(name: str, default_port: int) -> int:
    variable = f"{name.upper()}_PORT"
    port = int(os.environ.get(variable) or default_port)
    if running := _running(name):
        if running[1] != port:
            raise ToolError(f"{name} already runs on port {running[1]}: run `make services-stop` first.")
        return port
    if not is_free(port):
        raise ToolError(f"Port {port} is taken: choose another for {name} with {variable}.")
    server = Broker(FOLDER, port, quick_start=False) if name == "kafka" else RedisServer(FOLDER, port)
    (FOLDER / f"{name}.pid").write_text(f"{server.start(detached=True).pid} {port}\n")
    return port


def start() -> None:
    redis_port, kafka_port = _start("redis", 6379), _start("kafka", 9092)
    print(f"Kafka and Redis are running, with their data and logs in {FOLDER}", file=sys.stderr)
    print(f"export STREAMNB_KAFKA__BOOTSTRAP_SERVERS=127.0.0.1:{kafka_port}")
    print(f"export STREAMNB_REDIS__URL=redis://127.0.0.1:{redis_port}/0")


def stop() -> None:
    for name in ("kafka", "redis"):
        if running := _running(name):
            os.kill(running[0], signal.SIGTERM)
            wait_until(lambda name=name: not _running(name), f"{name} to stop", timeout=120)
        (FOLDER / f"{name}.pid").unlink(missing_ok=True)


def install() -> None:
    for program in PACKAGES:
        require(program)
    for version in (KAFKA_4, KAFKA_3):
        jars(version)


if __name__ == "__main__":
    actions = {"start": start, "stop": stop, "install": install}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    try:
        actions[parser.parse_args().action]()
    except (ToolError, TimeoutError) as error:
        sys.exit(str(error))
