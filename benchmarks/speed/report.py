"""The page that a run prints."""

import os
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from statistics import median

from benchmarks.table import markdown

_LIBRARIES = (
    "numpy",
    "numba",
    "fasttext-community",
    "vowpalwabbit",
    "river",
    "scikit-learn",
    "rjieba",
    "confluent-kafka",
    "kafka-python",
)


def number(value: float) -> str:
    """Three significant digits."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def figure(samples: Sequence[float], unit: str = "") -> str:
    """The median, then half the range as a share of it. A single sample has no spread."""
    middle = median(samples)
    spread = f" ±{(max(samples) - min(samples)) / 2 / middle:.0%}" if len(samples) > 1 and middle else ""
    return f"{number(middle)}{unit}{spread}"


@dataclass(frozen=True)
class Target:
    """Bounds on a ratio to a peer: lower ones, unless `at_most`."""

    floor: float
    goal: float
    at_most: bool = False

    def verdict(self, ratio: float) -> str:
        sign = -1 if self.at_most else 1
        if sign * ratio >= sign * self.goal:
            return "goal met"
        return "floor met" if sign * ratio >= sign * self.floor else "**missed**"


@dataclass
class Report:
    _targets: list[list[str]] = field(default_factory=list)
    _guides: list[list[str]] = field(default_factory=list)
    _tables: list[str] = field(default_factory=list)

    def target(self, work: str, against: str, ratios: Sequence[float], target: Target) -> None:
        bounds = [f"{'≤ ' if target.at_most else ''}{bound:g}×" for bound in (target.floor, target.goal)]
        self._targets.append([work, against, figure(ratios, "×"), *bounds, target.verdict(median(ratios))])

    def guide(self, what: str, samples: Sequence[float], unit: str, limit: float | None = None) -> None:
        verdict = "" if limit is None else "met" if median(samples) <= limit else "**missed**"
        self._guides.append([what, figure(samples, unit), f"≤ {limit:,g}{unit}" if limit else "", verdict])

    def table(self, title: str, method: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self._tables.append(f"### {title}\n\n{method}\n\n{markdown(header, rows)}")

    def __str__(self) -> str:
        parts = []
        if self._targets:
            parts.append(markdown(["Work", "Against", "Ratio", "Floor", "Goal", "Result"], self._targets))
        if self._guides:
            parts.append(markdown(["Worker", "Measured", "Guide", "Result"], self._guides))
        return "\n\n".join(parts + self._tables)


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}; {libraries}."
    )
