"""The three textbook likelihoods, and how much say a feature has in a score.

A row of counts has a lane for each class and, in its last lane, the feature's document frequency.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, kernel, lanes
from streamnb.compiled.lanes import LANES, Lanes
from streamnb.text.features import ONCE, TALLY

Rows = NDArray[np.float32]

MULTINOMIAL, COMPLEMENT, BERNOULLI = range(3)
KINDS = {"multinomial": MULTINOMIAL, "complement": COMPLEMENT, "bernoulli": BERNOULLI}

FAINTEST = 1e-6
"""A feature whose counts have decayed to less than this is forgotten."""


class Sizes(NamedTuple):
    """All that a likelihood needs beside a feature's own counts."""

    classes: int
    alpha: float
    vocabulary: int
    """The features that were seen. Smoothing over all the buckets would drown a small class."""
    occurrences: Rows
    """For each class, the sum of its counts."""
    documents: Rows
    """For each class, the weight of its labels."""


@inlined
def class_total(rows: Rows, start: int, classes: int) -> float:
    """The sum over the classes of the row at `start`."""
    total = lanes.splat(0)
    for lane in range(0, classes, LANES):
        total += lanes.where_less(lanes.numbered(lane), classes, lanes.load(rows, start + lane), 0)
    return lanes.total(total)  # type: ignore[no-any-return]


@inlined
def likelihood(kind: int, count: Lanes, total: float, sizes: Sizes, occurrences: float, lane: int) -> Lanes:
    """What one occurrence of a feature adds to the classes from `lane` on.

    With n its `count` in a class, N its `total`, t the class's occurrences, T all `occurrences`, d the class's
    documents and V the vocabulary:

        multinomial    log (n + α) / (t + αV)
        complement    -log (N - n + α) / (T - t + αV)
        Bernoulli      log (n + α) / (d - n + α), which takes back the feature's share of `absence`
    """
    count, alpha, smoothing = lanes.maximum(count, 0), sizes.alpha, sizes.alpha * sizes.vocabulary
    if kind == MULTINOMIAL:
        above, below = count + alpha, lanes.load(sizes.occurrences, lane) + smoothing
    elif kind == COMPLEMENT:
        above = lanes.maximum(occurrences - lanes.load(sizes.occurrences, lane), 0) + smoothing
        below = lanes.maximum(total - count, 0) + alpha
    else:
        above, below = count + alpha, lanes.maximum(lanes.load(sizes.documents, lane) - count, 0) + alpha
    return lanes.log(above / below)


def absence(counts: Rows, says: Rows, sizes: Sizes) -> NDArray[np.float64]:
    """For each class, Σ say × log(1 - p) over some rows: Bernoulli's score for lacking all their features."""
    documents = sizes.documents[: sizes.classes].astype(np.float64)
    lacking = np.maximum(documents - counts[:, : sizes.classes], 0) + sizes.alpha
    total: NDArray[np.float64] = np.einsum("r,rc->c", says, np.log(lacking / (documents + 2 * sizes.alpha)))
    return total


@kernel
def add_likelihoods(target: Rows, counts: Rows, weights: NDArray[np.float32], sizes: Sizes) -> None:
    """target[row] += Σ weights[kind] × likelihood(kind, counts[row]), in every lane but the last."""
    width, occurrences = counts.shape[1], class_total(sizes.occurrences, 0, sizes.classes)
    for start in range(0, counts.size, width):
        total = class_total(counts, start, sizes.classes)
        for lane in range(0, sizes.classes if total > FAINTEST else 0, LANES):
            count, added = lanes.load(counts, start + lane), lanes.splat(0)
            for kind in range(len(weights)):
                if weights[kind]:
                    added += likelihood(kind, count, total, sizes, occurrences, lane) * weights[kind]
            added = lanes.where_less(lanes.numbered(lane), sizes.classes, added, 0)
            lanes.store(target, start + lane, lanes.load(target, start + lane) + added)


class Say(NamedTuple):
    """A feature's say in a score is strengths[tally] × (top - slope × familiarity).

    Its familiarity is log(document frequency + ½), so the second factor is its idf, or 1.
    """

    strengths: Rows
    top: float
    slope: float
    normalised: bool
    """Whether a message's says are divided by their Euclidean length."""


def strengths(term_frequency: str) -> Rows:
    occurrences = np.arange(TALLY + 1) / ONCE
    if term_frequency == "sublinear":
        occurrences[ONCE:] = 1 + np.log(occurrences[ONCE:])
    return occurrences.astype(np.float32)


def familiarity(frequencies: NDArray[np.floating] | NDArray[np.int32]) -> Rows:
    return np.log(np.maximum(frequencies, 0) + 0.5).astype(np.float32)
