"""Two one-sided tests of whether a recent sample differs from a reference."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


@dataclass
class Tally:
    """How many of `size` messages have each value: a class, a term or a rounded number."""

    counts: Counter[Any] = field(default_factory=Counter)
    size: int = 0

    def add(self, other: "Tally") -> None:
        self.counts.update(other.counts)
        self.size += other.size

    def halved(self) -> "Tally":
        return Tally(Counter({key: n // 2 for key, n in self.counts.items() if n > 1}), self.size // 2)

    def mean(self) -> float:
        return float(sum(value * count for value, count in self.counts.items()) / self.size)


class Rise(NamedTuple):
    p_value: float
    key: Any
    recent: float
    reference: float


def rises(recent: Tally, reference: Tally) -> list[Rise]:
    """The values whose share has grown, the surest first: G-tests with Bonferroni's correction."""
    found = []
    for key, count in recent.counts.items():
        # Fewer than five prove nothing. One is added to the reference because halving it rounds down.
        if count >= 5 and count * reference.size > (before := reference.counts[key] + 1) * recent.size:
            ratio = _log_likelihood_ratio(count, recent.size, before, reference.size)
            found.append((ratio, Rise(1, key, count / recent.size, (before - 1) / reference.size)))
    return [
        rise._replace(p_value=min(1, len(recent.counts) * math.erfc(math.sqrt(ratio)) / 2))
        for ratio, rise in sorted(found, reverse=True)
    ]


def _log_likelihood_ratio(a: int, n: int, b: int, m: int) -> float:
    rate = (a + b) / (n + m)
    cells = (a, n * rate), (b, m * rate), (n - a, n - n * rate), (m - b, m - m * rate)
    return max(0, sum(seen * math.log(seen / expected) for seen, expected in cells if seen))


def kolmogorov_smirnov(lower: Tally, higher: Tally) -> tuple[float, float]:
    """The distance by which one sample's distribution lies below the other's, and its p-value."""
    values = sorted(lower.counts.keys() | higher.counts.keys())
    low, high = (np.cumsum([tally.counts[value] for value in values]) for tally in (lower, higher))
    distance = float(np.max(low / low[-1] - high / high[-1]))
    return distance, math.exp(-2 * distance**2 * low[-1] * high[-1] / (low[-1] + high[-1]))
