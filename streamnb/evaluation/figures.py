"""The measures of a classifier, defined as scikit-learn defines them. An abstention is a wrong answer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamnb.evaluation.dataset import Indices

Floats = NDArray[np.float64]
Scores = NDArray[np.float32]
Truths = NDArray[np.bool_]

BINS = 15


def confusion(truth: Indices, predicted: Indices, classes: int) -> Indices:
    """Labels × predictions. The last column counts the abstentions."""
    cells = truth * (classes + 1) + predicted % (classes + 1)
    return np.bincount(cells, minlength=classes * (classes + 1)).reshape(classes, classes + 1)


def by_class(matrix: Indices) -> tuple[Floats, Floats, Floats]:
    """Precision, recall and F1; 0 where there is nothing to divide by."""
    right, support, said = matrix.diagonal(), matrix.sum(1), matrix.sum(0)[:-1]
    return (
        right / np.maximum(said, 1),
        right / np.maximum(support, 1),
        2 * right / np.maximum(support + said, 1),
    )


def occurring(matrix: Indices) -> Truths:
    """The classes that some tested label has or some prediction names."""
    return np.asarray(matrix.sum(1) + matrix.sum(0)[:-1] > 0)


def macro_f1(matrix: Indices) -> float:
    return float(by_class(matrix)[2][occurring(matrix)].mean())


def ranking(scores: Scores, hits: Truths) -> tuple[Indices, Indices]:
    """For each distinct score from the highest down: how many reach it, and how many of those are hits."""
    ascending, of_hits = np.sort(scores), np.sort(scores[hits])
    levels = np.unique(ascending)[::-1]
    return len(scores) - ascending.searchsorted(levels), len(of_hits) - of_hits.searchsorted(levels)


def precision_recall(scores: Scores, hits: Truths) -> tuple[Floats, Floats]:
    taken, found = ranking(scores, hits)
    return found / taken, found / max(int(hits.sum()), 1)


def average_precision(scores: Scores, hits: Truths) -> float:
    precision, recall = precision_recall(scores, hits)
    return float(np.sum(precision * np.diff(recall, prepend=0)))


def log_loss(probabilities: Scores, truth: Indices) -> float:
    own = probabilities[np.arange(len(truth)), truth]
    return float(-np.log(np.maximum(own, np.finfo(np.float32).eps), dtype=np.float64).mean())


@dataclass(frozen=True)
class Bin:
    count: int
    confidence: float
    accuracy: float


def reliability(confidence: Scores, right: Truths) -> list[Bin]:
    """The bins of equal width that hold a prediction."""
    bins = np.linspace(0, 1, BINS + 1)[1:-1].searchsorted(confidence)
    sums = zip(
        np.bincount(bins).tolist(), np.bincount(bins, confidence), np.bincount(bins, right), strict=True
    )
    return [Bin(count, float(sure / count), float(hits / count)) for count, sure, hits in sums if count]


def calibration_error(bins: list[Bin]) -> float | None:
    total = sum(one.count for one in bins)
    return sum(one.count * abs(one.confidence - one.accuracy) for one in bins) / total if total else None
