"""What a fault costs in time: `python -m tests.faults.measure takeover`, or `redis-away`."""

import argparse
import re
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from benchmarks.table import markdown
from tests.faults.fleet import PATIENCE, Fleet, page
from tests.faults.processes import kill_at
from tests.faults.rig import started_rig
from tests.faults.tap import Api, kafka_request
from tools.broker import Broker

_BACKLOG = 2_000_000


def takeover(folder, repeats):
    """From `kill -9` until a reader has the outputs of every partition again, with every default."""
    seconds = defaultdict(list)

    def measure(fleet):
        for moment in ("at random", "inside a commit") * repeats:
            # The broker looks for dead transactions every 10 s: meet every phase of that.
            time.sleep(fleet.random.uniform(0, 10))
            worker = fleet.victim()
            if moment == "at random":
                worker.kill()
            else:
                kill_at(fleet, worker, worker.kafka, kafka_request(Api.END_TXN))
            killed = time.monotonic()
            fleet.serves_every_partition()
            seconds[fleet.settings.name, moment].append(time.monotonic() - killed)
            worker.start()
            fleet.settle()

    with started_rig(folder, 1, values={}, properties={}) as rig:
        rig.on_each(measure)
    rows = [
        (*key, f"{statistics.median(each):.1f}", f"{max(each):.1f}") for key, each in sorted(seconds.items())
    ]
    print(markdown(["Client", "Killed", "Median, s", "Longest, s"], rows))


def _reaching(process, count):
    """The clock, the worker's CPU time and its messages, once it has scored `count`."""

    def sample():
        metrics = page(process, "/metrics")
        cpu, messages = (
            sum(map(float, re.findall(rf"^{name}\S* (\S+)", metrics, re.MULTILINE)))
            for name in ("process_cpu_seconds_total", "streamnb_messages_total")
        )
        return messages >= count and (time.monotonic(), cpu, messages)

    return process.wait_for(sample, f"{count} messages", PATIENCE)


def _drain(fleet, name):
    """Messages a second, and CPU seconds a message, of a new worker on the backlog's middle."""
    shared = fleet.topics.model_dump(include={"labelled", "unlabelled"})
    command = fleet.command.configured({"name": name, "topics": shared})
    command.configured({"redis": {"url": ""}}).run("setup")
    process = command.start("run")
    first, last = _reaching(process, 0.1 * _BACKLOG), _reaching(process, 0.8 * _BACKLOG)
    process.kill()
    seconds, cpu, messages = (after - before for before, after in zip(first, last, strict=True))
    return messages / seconds, cpu / messages


def redis_away(folder, repeats):
    """One worker on a backlog, with labels arriving and a snapshot due every second."""
    results = defaultdict(list)
    with (
        Broker(folder, quick_start=False) as broker,
        closing(Fleet(folder, broker, [], {"snapshots": {"interval": 1}}, rate=0)) as fleet,
    ):
        fleet.traffic.send_labels(2500)
        fleet.traffic.send_messages(_BACKLOG)
        fleet.traffic.start()
        _drain(fleet, "warm-up")
        for repeat in range(repeats):
            results["up"].append(_drain(fleet, f"up-{repeat}"))
            fleet.redis.pause()
            results["hanging"].append(_drain(fleet, f"hanging-{repeat}"))
            fleet.redis.kill()
            results["down"].append(_drain(fleet, f"down-{repeat}"))
            fleet.redis.start()
    rows, usual = [], statistics.median(rate for rate, _ in results["up"])
    for state, runs in results.items():
        rates, cpu = zip(*runs, strict=True)
        shares = (f"{choose(rates) / usual:.0%}" for choose in (statistics.median, min, max))
        rows.append((state, *shares, f"{statistics.median(cpu) * 1e6:.2f}"))
    print(markdown(["Redis", "Throughput", "Slowest", "Fastest", "CPU a message, µs"], rows))


def main():
    measurements = {"takeover": takeover, "redis-away": redis_away}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=measurements)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measurements[options.measurement](Path(folder), options.repeats)


if __name__ == "__main__":
    main()
