"""The one number that makes the model's confidence match how often it is right."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from streamnb.decisions.rules import predictions

_EXAMPLES = 16_000
_GOLDEN = (math.sqrt(5) - 1) / 2


def fit_temperature(scores: NDArray[np.float32], truth: NDArray[np.int32]) -> float:
    """Minimise the log loss of the confidence as a forecast that the best class is right.

    The loss over all classes would be ruled by the few examples whose own class scores far down, and
    leave the rest too timid. Outcomes are softened as in Platt scaling, so that examples without a single
    mistake still give a temperature above zero.
    """
    stride = len(truth) // _EXAMPLES + 1
    scores, truth = scores[::stride], truth[::stride]
    classes = scores.shape[1]
    _, best, _ = predictions(scores, classes, 1.0)
    spread = float(np.mean(scores.max(axis=1) - np.median(scores, axis=1), dtype=np.float64))
    if not 1e-20 < spread < 1e20:
        return 1.0
    outcome = (len(truth) * (best == truth) + 1) / (len(truth) + 2)

    def loss(log_temperature: float) -> float:
        _, _, confidence = predictions(scores, classes, math.exp(log_temperature))
        sure = np.minimum(confidence, 1 - 1e-6).astype(np.float64)
        return -float(np.sum(outcome * np.log(sure) + (1 - outcome) * np.log1p(-sure)))

    return math.exp(_lowest(loss, math.log(spread / 40), math.log(spread * 20)))


def _lowest(loss: Callable[[float], float], low: float, high: float) -> float:
    """Golden-section search. Importing SciPy's would take longer than loading a model."""
    left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
    at_left, at_right = loss(left), loss(right)
    while high - low > 0.02:
        if at_left < at_right:
            high, right, at_right = right, left, at_left
            left = high - _GOLDEN * (high - low)
            at_left = loss(left)
        else:
            low, left, at_left = left, right, at_right
            right = low + _GOLDEN * (high - low)
            at_right = loss(right)
    return (low + high) / 2
