"""For each class, a smooth curve from confidence to the chance of being right.

A curve is a logistic regression on the logit of the confidence, bent at a few knots. The curve of all
classes together is drawn towards "the confidence is true", and each class's towards that one, so a class
with few examples borrows from the rest. Confidences are counted in bins, whose edges are the thresholds
that a class can have.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamnb.decisions.held_out import Floats

BINS = 128
BIN_WIDTH, _FIRST = 0.125, -4.0
"""In log odds."""
_LOGITS = _FIRST + BIN_WIDTH * (np.arange(BINS) + 0.5)

EDGES = np.append(0, 1 / (1 + np.exp(BIN_WIDTH / 2 - _LOGITS[1:]))).astype(np.float32)
"""The lowest confidence of each bin."""

_KNOTS = np.array([-4, -1, 0.5, 2, 3.5, 5, 7, 12.0])
_PIVOT = 2.0
_RAMPS = np.clip(_LOGITS[:, None], _KNOTS[:-1], _KNOTS[1:]) - np.clip(_PIVOT, _KNOTS[:-1], _KNOTS[1:])
_BASIS = np.column_stack([np.ones(BINS), _RAMPS])
_TERMS = _BASIS.shape[1]


def _precision(level: float, slope: float, bend: float) -> Floats:
    """A prior on a curve's terms, from the spread of its level, its slope and each stretch's own slope."""
    covariance = np.zeros((_TERMS, _TERMS))
    covariance[0, 0] = level**2
    covariance[1:, 1:] = slope**2 + bend**2 * np.eye(_TERMS - 1)
    return np.linalg.inv(covariance).astype(np.float64)


_POOLED_PRIOR = _precision(level=1.5, slope=0.3, bend=0.25)
_CLASS_PRIOR = _precision(level=0.4, slope=0.15, bend=0.2)


def logistic(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(logits, -30, 30))))


def bins_of(confidence: NDArray[np.float32]) -> NDArray[np.intp]:
    sure = np.clip(confidence.astype(np.float64), 1e-9, 1 - 1e-9)
    return np.clip((np.log(sure / (1 - sure)) - _FIRST) / BIN_WIDTH, 0, BINS - 1).astype(np.intp)


def from_above(values: Floats) -> Floats:
    """For classes × bins, the sum over each bin and the bins above it."""
    return np.cumsum(values[:, ::-1], axis=1)[:, ::-1]


@dataclass(frozen=True)
class Curves:
    logits: Floats
    """The log odds of being right, classes × bins."""
    covariance: Floats
    """Of each class's terms."""

    def variance(self, traffic: Floats) -> Floats:
        """The variance of the log odds of being right, over the traffic from each bin up (delta method)."""
        chance = logistic(self.logits)
        right, wrong = from_above(traffic * chance), from_above(traffic * (1 - chance))
        slopes = from_above((traffic * chance * (1 - chance))[:, :, None] * _BASIS)
        slopes *= (1 / right + 1 / wrong)[:, :, None]
        return np.asarray(np.sum(slopes @ self.covariance * slopes, axis=2))


def fit_curves(seen: Floats, right: Floats) -> Curves:
    """From the counts of predictions and of right ones, each classes × bins."""
    pooled, pooled_covariance = _regress(seen.sum(0)[None], right.sum(0)[None], _LOGITS, _POOLED_PRIOR)
    logits, covariance = _regress(seen, right, pooled[0], _CLASS_PRIOR)
    borrowed = covariance @ _CLASS_PRIOR
    return Curves(logits, covariance + borrowed @ pooled_covariance @ borrowed.transpose(0, 2, 1))


def _regress(seen: Floats, right: Floats, start: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """Newton's method for every row at once. Gives the fitted logits and the covariance of the terms."""
    terms = np.zeros((len(seen), _TERMS))
    for _ in range(40):
        chance = logistic(start + terms @ _BASIS.T)
        curvature = (seen * chance * (1 - chance))[:, None] * _BASIS.T @ _BASIS + prior
        gradient = (right - seen * chance) @ _BASIS - terms @ prior
        step = np.linalg.solve(curvature, gradient[:, :, None])[:, :, 0]
        # Where a curve is saturated it has next to no curvature, and a full step would overshoot.
        reach = np.abs(step @ _BASIS.T).max(axis=1, keepdims=True)
        terms += step / np.maximum(1, reach / 2)
        if reach.max() < 0.01:
            break
    return start + terms @ _BASIS.T, np.linalg.inv(curvature).astype(np.float64)
