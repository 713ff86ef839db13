"""How soon a killed worker's partitions are served again: `python -m tests.faults.takeover`."""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.table import markdown
from tests.faults.processes import kill_at
from tests.faults.rig import started_rig
from tests.faults.tap import Api, kafka_request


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as folder:
        takeover(Path(folder), repeats)


if __name__ == "__main__":
    main()
