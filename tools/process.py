"""A background process with a log, and what starting one needs."""

import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from tools.programs import ToolError


def wait_until[T](condition: Callable[[], T], what: str = "a condition", timeout: float = 60) -> T:
    """The condition's first true value."""
    deadline, pause = time.monotonic() + timeout, 0.01
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True


# Below the ephemeral range, so that no outgoing connection takes a server's port while it restarts.
_PORTS = iter(random.SystemRandom().sample(range(20000, 32000), 12000))


def free_port() -> int:
    """A free port on 127.0.0.1, never the same one twice."""
    return next(filter(is_free, _PORTS))


class Process:
    """A command that can be started again after it ends. As a context manager it runs for the block."""

    def __init__(
        self, command: Sequence[str | Path], log_path: Path, environment: Mapping[str, str] | None = None
    ) -> None:
        self.command, self.log_path, self.environment = command, log_path, environment
        self._child: subprocess.Popen[bytes] | None = None
        self._log_start = 0

    def start(self, *, detached: bool = False) -> Self:
        """Returns once it is ready. A detached process outlives the terminal."""
        self.log_path.parent.mkdir(parents=True, exist_ok=True)
        with self.log_path.open("ab") as log:
            self._log_start = log.tell()
            self._child = subprocess.Popen(
                self.command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=detached,
            )
        try:
            self.wait_for(self.ready, "it to be ready", timeout=240)
        except BaseException:
            self.kill()
            raise
        return self

    def ready(self) -> bool:
        return True

    def wait_for[T](self, condition: Callable[[], T], what: str = "a condition", timeout: float = 60) -> T:
        """As `wait_until`, but fails with the end of the log, and at once if the process ends."""
        try:
            value = wait_until(lambda: condition() or not self.alive, what, timeout)
        except TimeoutError as error:
            raise TimeoutError(f"{error}; {self.log_path} ends:\n{self.log()[-3000:]}") from None
        if not self.alive and not (value := condition()):
            raise ToolError(f"ended while waiting for {what}; {self.log_path} ends:\n{self.log()[-3000:]}")
        return value

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def alive(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def log(self) -> str:
        """Standard output and error since the last start."""
        return self.log_path.read_bytes()[self._log_start :].decode(errors="replace")

    def wait(self, timeout: float = 60) -> int:
        """The exit code."""
        return self._child.wait(timeout)

    def stop(self, timeout: float = 60) -> int:
        """SIGTERM, then the exit code."""
        self._child.terminate()
        self.resume()
        return self.wait(timeout)

    def kill(self) -> None:
        if self.alive:
            self._child.kill()
            self.wait()

    def pause(self) -> None:
        self._child.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._child.send_signal(signal.SIGCONT)

    def __enter__(self) -> Self:
        return self if self.alive else self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()
