"""The probability from which a class that must not be missed is flagged."""

import math

import numpy as np
from numpy.typing import NDArray

from streamnb.decisions.held_out import Floats, effective_count

_RISK = 0.1
_PREFERRED_RISK = 0.03
_SPENT = 0.6
"""Of the misses that the target allows. A day has few of a rare class, so its recall varies a good deal."""


def examples_needed(target: float) -> int:
    """From this many on, the lowest of them gives the target with 90% confidence."""
    return math.ceil(math.log(_RISK) / math.log(target))


def flag_threshold(
    probabilities: NDArray[np.float32], weights: Floats, fair: NDArray[np.bool_], target: float
) -> float:
    """An order statistic of the probabilities that a class's own examples give it.

    With too few examples it is 0: only flagging everything is then known to keep the promise. What was
    flagged comes back labelled and what was missed hardly does, so the threshold would creep up with every
    refit. Only the `fair` examples, which no decision picked, can therefore raise it.
    """
    if len(probabilities) < examples_needed(target):
        return 0.0
    if fair.sum() < examples_needed(target):
        return float(probabilities.min())
    ceiling = _order_statistic(probabilities[fair], weights[fair], target)
    return min(ceiling, _order_statistic(probabilities, weights, target))


def _order_statistic(probabilities: NDArray[np.float32], weights: Floats, target: float) -> float:
    order = np.argsort(probabilities, kind="stable")
    effective = round(effective_count(weights))
    allowed = min(_misses_allowed(effective, target) / effective, _SPENT * (1 - target)) * weights.sum()
    return float(probabilities[order[np.searchsorted(np.cumsum(weights[order]), allowed + 1e-6)]])


def _misses_allowed(count: int, target: float) -> int:
    """The largest k for which a recall of just the target would rarely miss k or fewer of `count`."""
    k = np.arange(count)
    steps = np.log((count - k) / (k + 1) * (1 - target) / target)
    chances = np.exp(count * math.log(target) + np.append(0, np.cumsum(steps)))
    return max(0, int(np.searchsorted(np.cumsum(chances), _PREFERRED_RISK)) - 1)
