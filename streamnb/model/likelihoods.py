"""The three textbook likelihoods, and how much say a feature has in a score.

A row of counts has a lane for each class.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import float32, inlined, int64, kernel, lanes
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
def odds(kind: int, count: Lanes, total: float, sizes: Sizes, lane: int) -> Lanes:
    """An occurrence of a feature adds log(odds × scale) to the classes from `lane` on.

    With n its `count` in a class and N its `total`, t the class's occurrences and T all occurrences, d the
    class's documents and V the vocabulary:

                       odds                     scale
        multinomial    n + α                    1 / (t + αV)
        complement     1 / (N - n + α)          T - t + αV
        Bernoulli      (n + α) / (d - n + α)    1, and so it takes back the feature's share of `absence`
    """
    count = lanes.maximum(count, 0)
    if kind == MULTINOMIAL:
        return count + sizes.alpha
    if kind == COMPLEMENT:
        return 1 / (lanes.maximum(total - count, 0) + sizes.alpha)
    return (count + sizes.alpha) / (lanes.maximum(lanes.load(sizes.documents, lane) - count, 0) + sizes.alpha)


@inlined
def scale(kind: int, sizes: Sizes, lane: int) -> Lanes:
    """See `odds`."""
    occurrences, smoothing = lanes.load(sizes.occurrences, lane), sizes.alpha * sizes.vocabulary
    if kind == MULTINOMIAL:
        return 1 / (lanes.maximum(occurrences, 0) + smoothing)
    if kind == COMPLEMENT:
        return lanes.maximum(class_total(sizes.occurrences, 0, sizes.classes) - occurrences, 0) + smoothing
    return lanes.splat(1)


def absence(counts: Rows, says: Rows, sizes: Sizes) -> NDArray[np.float64]:
    """For each class, Σ say × log(1 - p) over some rows: Bernoulli's score for lacking all their features."""
    documents = sizes.documents[: sizes.classes].astype(np.float64)
    lacking = np.maximum(documents - counts[:, : sizes.classes], 0) + sizes.alpha
    total: NDArray[np.float64] = np.einsum("r,rc->c", says, np.log(lacking / (documents + 2 * sizes.alpha)))
    return total


@kernel
def add_likelihoods(target: Rows, counts: Rows, kind: int, weight: float, sizes: Sizes) -> None:
    """target[row] += weight × log(odds × scale) of counts[row], in the classes' lanes."""
    width = counts.shape[1]
    scales = np.empty(width, np.float32)
    for lane in range(0, width, LANES):
        lanes.store(scales, lane, scale(kind, sizes, lane))
    for start in range(0, counts.size, width):
        total = class_total(counts, start, sizes.classes)
        for lane in range(0, sizes.classes if total > FAINTEST else 0, LANES):
            own = odds(kind, lanes.load(counts, start + lane), total, sizes, lane)
            added = lanes.log(own * lanes.load(scales, lane)) * weight
            added = lanes.where_less(lanes.numbered(lane), sizes.classes, added, 0)
            lanes.store(target, start + lane, lanes.load(target, start + lane) + added)


def to_entries(counts: NDArray[np.float64], kind: int, alpha: float) -> None:
    """Entries are the counts n; or for the multinomial log(odds / α), as sparse and needing only a sum."""
    if kind == MULTINOMIAL:
        np.maximum(counts, 0, out=counts)
        counts /= alpha
        counts += 1
        np.log(counts, out=counts)


@kernel
def add_floor(target: NDArray[Any], kept: float, weight: float, sizes: Sizes) -> None:
    """target[row] = kept × target[row] + weight × log(α × scale): a multinomial's, less its entries."""
    width = target.shape[1]
    floor = np.zeros(width, np.float32)
    for lane in range(0, sizes.classes, LANES):
        added = lanes.log(scale(int64(MULTINOMIAL), sizes, lane) * sizes.alpha) * weight
        lanes.store(floor, lane, lanes.where_less(lanes.numbered(lane), sizes.classes, added, 0))
    for start in range(0, target.size, width):
        for lane in range(0, width, LANES):
            lanes.prefetch(target, start + lane + 64 * LANES)
            lanes.store(
                target, start + lane, lanes.load(target, start + lane) * kept + lanes.load(floor, lane)
            )


class Say(NamedTuple):
    """The say of a text's feature is its occurrences × (1 + idf × rarity). A categorical field's is 1.

    A feature's familiarity is log(document frequency + ½), and its rarity is `ceiling` less that. A text's
    familiarity is the mean of its features', weighted by rarity so that boilerplate does not count.
    """

    ceiling: float
    """log(labels + 1), and a hair more so that no rarity rounds to 0."""
    idf: float
    """1 or 0."""
    normalised: bool
    """Whether the says of a text are divided by their Euclidean length."""


@inlined
def weigh(say: Say, tally: Lanes, own: Lanes) -> tuple[Lanes, Lanes]:
    """The say and the rarity of a feature whose familiarity is `own`; or of lanes or an array of them."""
    rarity = float32(say.ceiling) - own
    return tally * (float32(1 / ONCE) + float32(say.idf / ONCE) * rarity), rarity


def highest_tally(kind: str) -> int:
    return ONCE if kind == "bernoulli" else TALLY


def familiarity(frequencies: NDArray[np.floating] | NDArray[np.int32]) -> Rows:
    return np.log(np.maximum(frequencies, 0) + 0.5).astype(np.float32)
