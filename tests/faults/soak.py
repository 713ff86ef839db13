"""The long run: `make soak`, or `python -m tests.faults.soak --messages 1000000 --faults 50 --seed 7`."""

import argparse
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.table import markdown
from tests.faults.fleet import Fleet
from tests.faults.rig import BROKER_FAULTS, FLEET_FAULTS, started_rig
from tests.faults.traffic import TRICKLE

_FIRST_GUESS_SECONDS = 12
_FASTEST = 20_000


def plan(count, seed):
    """Shuffled rounds of every kind. A fault of a fleet strikes both, and so counts twice."""
    shuffler, faults = random.Random(seed), []
    while count > 0:
        kinds = FLEET_FAULTS + BROKER_FAULTS
        for fault in shuffler.sample(kinds, len(kinds)):
            if count > 0:
                faults.append(fault)
                count -= _strikes(fault)
    return faults


def _strikes(fault):
    return 1 if fault in BROKER_FAULTS else 2


def _sent(rig):
    return sum(fleet.traffic.messages for fleet in rig.fleets)


def _pace(rig, messages, seconds_left):
    """Spread the messages that remain over the faults that remain, with a little to spare."""
    rate = 1.3 * (messages - _sent(rig)) / seconds_left / len(rig.fleets)
    for fleet in rig.fleets:
        fleet.traffic.rate = min(max(rate, TRICKLE), _FASTEST)


def soak(rig, messages, faults):
    struck, began = Counter(), time.monotonic()
    for done, fault in enumerate(faults):
        seconds_each = (time.monotonic() - began + _FIRST_GUESS_SECONDS) / (done + 1)
        _pace(rig, messages, seconds_each * (len(faults) - done))
        print(
            f"{time.monotonic() - began:5.0f} s, {struck.total():3} faults, {_sent(rig):>10,} messages: "
            f"{fault.__name__}",
            file=sys.stderr,
        )
        rig.strike(fault)
        struck[fault.__name__.replace("_", " ")] += _strikes(fault)
    _pace(rig, messages, 1)
    rig.on_each(lambda fleet: fleet.wait(lambda: _sent(rig) >= messages, "the last messages"))
    rig.on_each(Fleet.finish)

    print(markdown(["Fault", "Times"], sorted(struck.items())), end="\n\n")
    rows = [
        (fleet.settings.name, fleet.traffic.messages, len(fleet.checker.labels), *fleet.checker.totals())
        for fleet in rig.fleets
    ]
    print(markdown(["Client", "Messages", "Labels", "Predictions", "Dead letters"], rows), end="\n\n")
    minutes = (time.monotonic() - began) / 60
    print(
        f"{_sent(rig):,} messages and {struck.total()} faults in {minutes:.0f} minutes: "
        "none lost, none repeated, and every worker's model is the one that `streamnb learn` makes."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000_000)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    # The taps share this process with the checker, and must not wait long for their turn.
    sys.setswitchinterval(0.001)
    folder = Path(tempfile.mkdtemp(prefix="streamnb-soak-"))
    print(f"Logs and data are in {folder}, which is kept if the run fails.", file=sys.stderr)
    with started_rig(folder, options.seed) as rig:
        soak(rig, options.messages, plan(options.faults, options.seed))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
