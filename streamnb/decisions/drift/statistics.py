"""Two one-sided tests of whether a recent sample differs from a reference."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamnb.compiled import kernel
from streamnb.decisions.drift.tally import Numbers, Tally
from streamnb.decisions.held_out import Floats
from streamnb.decisions.surprise import log_likelihood_ratio

_FEWEST = 5
"""Fewer occurrences prove nothing."""


class Rise(NamedTuple):
    p_value: float
    key: int
    recent: float
    reference: float


def rises(recent: Tally, reference: Tally) -> Iterator[Rise]:
    """The values whose share has grown, the surest first: G-tests with Bonferroni's correction."""
    frequent = recent.counts >= _FEWEST
    keys, counts = recent.keys[frequent], recent.counts[frequent]
    before = reference.counts_of(keys)
    # One is added to the reference because halving it rounds down.
    ratios = _growth(counts, recent.size, before + 1, reference.size)
    for at in np.argsort(-ratios, kind="stable")[: np.count_nonzero(ratios >= 0)].tolist():
        p_value = min(1, len(recent.keys) * math.erfc(math.sqrt(ratios[at])) / 2)
        yield Rise(p_value, int(keys[at]), int(counts[at]) / recent.size, int(before[at]) / reference.size)


@kernel
def _growth(these: Numbers, n: int, those: Numbers, m: int) -> Floats:
    """For each value, the log-likelihood ratio of `these` in n against `those` in m; -1 unless it grew."""
    ratios = np.full(len(these), -1.0)
    for at in range(len(these)):
        if these[at] * m > those[at] * n:
            ratios[at] = log_likelihood_ratio(these[at], n, those[at], m)
    return ratios


def kolmogorov_smirnov(lower: Tally, higher: Tally) -> tuple[float, float]:
    """The distance by which one sample's distribution lies below the other's, and its p-value."""
    values = lower.plus(higher).keys
    low, high = lower.counts_of(values).cumsum(), higher.counts_of(values).cumsum()
    distance = float((low / low[-1] - high / high[-1]).max())
    return distance, math.exp(-2 * distance**2 * low[-1] * high[-1] / (low[-1] + high[-1]))
