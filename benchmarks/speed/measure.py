"""Repeated, interleaved measurements on one core."""

import gc
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks import corpora

ALL_CORES = frozenset(os.sched_getaffinity(0))
MEASURED_CORE = frozenset({max(ALL_CORES)})
OTHER_CORES = ALL_CORES - MEASURED_CORE or ALL_CORES

STREAMNB = (sys.executable, "-m", "streamnb")
ENVIRONMENT = {key: value for key, value in os.environ.items() if not key.startswith("STREAMNB_")}
"""For the programs that are measured: the caller's own settings must not reach them."""


@dataclass(frozen=True)
class Plan:
    """What one run has to work with. A quick one takes a tenth of the input, once."""

    corpora: Path
    folder: Path
    quick: bool

    def size(self, full: int) -> int:
        return full // 10 if self.quick else full

    def rounds(self, full: int) -> int:
        return 1 if self.quick else full

    def corpus(self, name: str) -> corpora.Corpus:
        return corpora.load(self.corpora, name)


def pin(pid: int, cores: frozenset[int]) -> None:
    """Move every thread of a process. Threads and processes that it starts later follow."""
    for thread in os.listdir(f"/proc/{pid}/task"):
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), cores)


@contextmanager
def pinned(cores: frozenset[int]) -> Iterator[None]:
    before = frozenset(os.sched_getaffinity(0))
    pin(os.getpid(), cores)
    try:
        yield
    finally:
        pin(os.getpid(), before)


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def resident_mib(pid: int, *, peak: bool = True) -> float:
    """0 for a process that has ended."""
    found = re.search(rf"Vm{'HWM' if peak else 'RSS'}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def seconds(work: Callable[[], object], at_least: float = 0.0) -> float:
    """The time of one call. Quick work is repeated for `at_least` seconds."""
    gc.collect()
    # The harness's own corpora are no burden that the measured code should carry.
    gc.freeze()
    calls, start = 0, time.perf_counter()
    while True:
        work()
        calls += 1
        if (elapsed := time.perf_counter() - start) >= at_least:
            gc.unfreeze()
            return elapsed / calls


def run(*command: str | Path) -> tuple[float, float]:
    """Run a command on the measured core: its seconds, start-up included, and its peak memory in MiB."""
    start, peak = time.perf_counter(), 0.0
    with pinned(MEASURED_CORE):
        child = subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL)
        pin(os.getpid(), OTHER_CORES)
        # A child's ru_maxrss starts from its parent's, so the peak is read while the child lives.
        while child.poll() is None:
            peak = max(peak, resident_mib(child.pid))
            time.sleep(0.002)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return time.perf_counter() - start, peak


def interleaved[T](trials: Mapping[str, Callable[[], T]], rounds: int) -> dict[str, list[T]]:
    """Every trial once a round, forwards and backwards in turn, so that a slow spell favours none."""
    results: dict[str, list[T]] = {name: [] for name in trials}
    for number in range(rounds):
        for name in reversed(list(trials)) if number % 2 else trials:
            results[name].append(trials[name]())
    return results


def ratios(ours: Sequence[float], theirs: Sequence[float]) -> list[float]:
    """Round by round."""
    return [one / other for one, other in zip(ours, theirs, strict=True)]


def fastest(rates: Mapping[str, Sequence[float]]) -> str:
    return max(rates, key=lambda name: median(rates[name]))
