"""The counts as a refit reads them: a sparse row of weighted counts for each bucket that was seen."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, int64, kernel, uint64
from streamnb.compiled.lanes import prefetch, width_for
from streamnb.model.contents import Contents
from streamnb.model.examples import Examples
from streamnb.model.likelihoods import FAINTEST, Rows, Sizes
from streamnb.model.rows import Stored, is_halved
from streamnb.text.features import ONCE, TALLY, TALLY_BITS

_BLOCK_VALUES = 1 << 17


class Cells(NamedTuple):
    """Row r has the classes and counts at `bounds[r] : bounds[r + 1]`. Row 0 stands for the unseen.

    Once the sizes are known, a refit turns the counts into entries (see `likelihoods.to_entries`).
    """

    bounds: NDArray[np.int32]
    classes: NDArray[np.int32]
    counts: NDArray[np.float64]
    frequencies: NDArray[np.float64]


@kernel
def _merge(
    lengths: NDArray[np.int32],
    columns: NDArray[np.int32],
    amounts: NDArray[np.int64],
    owners: NDArray[np.int32],
    factors: NDArray[np.float64],
) -> tuple[NDArray[np.bool_], NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]:
    """Add up each class's columns, which are neighbours. Returns which buckets get a row, and the cells.

    They overwrite `columns` and `amounts`, behind the place that is being read.
    """
    kept, bounds = np.empty(len(lengths), np.bool_), np.zeros(len(lengths) + 2, np.int32)
    classes, counts = columns, amounts.view(np.float64)
    rows, size, at = 1, 0, 0
    for bucket in range(len(lengths)):
        total, previous, start = 0.0, -1, size
        for cell in range(at, at + lengths[bucket]):
            column = uint64(columns[uint64(cell)])
            owner, count = owners[column], amounts[uint64(cell)] * factors[column] / ONCE
            if owner >= 0:
                if owner == previous:
                    counts[uint64(size - 1)] += count
                else:
                    classes[uint64(size)], counts[uint64(size)], size = owner, count, size + 1
                total, previous = total + count, owner
        at += lengths[bucket]
        kept[bucket] = total > FAINTEST
        if kept[bucket]:
            bounds[rows + 1], rows = size, rows + 1
        else:
            size = start
    return kept, bounds[: rows + 1], classes[:size], counts[:size]


@inlined
def _cell_of(cells: Cells, row: int, owner: int) -> int:
    """A binary search, in steps that the processor need not guess."""
    cell = int64(cells.bounds[row])
    left = cells.bounds[row + 1] - cell
    while left > 1:
        half = left >> 1
        cell += half & (cells.classes[uint64(cell + half - 1)] - owner) >> 63
        left -= half
    return cell


@kernel
def _discount(cells: Cells, examples: Examples) -> None:
    for i in range(len(examples.classes)):
        excess = 1 - examples.shares[i]
        values = examples.values[examples.bounds[i] : examples.bounds[i + 1] if excess else 0]
        for k in range(len(values)):
            row = int64(values[k] >> TALLY_BITS)
            prefetch(cells.frequencies, row)
            prefetch(cells.classes, cells.bounds[row])
            prefetch(cells.counts, cells.bounds[row])
        for k in range(len(values)):
            row, tally = int64(values[k] >> TALLY_BITS), values[k] & TALLY
            if row:
                cells.frequencies[row] -= excess * (not examples.guessed[i])
                cell = _cell_of(cells, row, examples.classes[i])
                cells.counts[cell] -= excess * examples.weights[i] * tally / ONCE


@kernel
def _spread(cells: Cells, first: int, weight: float, whole: bool, target: Stored) -> None:
    """target += weight × the rows from `first` on, in one loop: their lengths are too irregular to guess."""
    start, end = cells.bounds[first], cells.bounds[first + len(target)]
    # Only row 0 is empty, so each cell that opens a row moves on by one.
    opens, row = np.zeros(end - start + 1, np.uint8), int64(first == 0) - 1
    for bound in cells.bounds[first : first + len(target)]:
        opens[uint64(bound - start)] = 1
    for cell in range(start, end):
        row += opens[uint64(cell - start)]
        added = weight * cells.counts[uint64(cell)]
        target[uint64(row), uint64(cells.classes[uint64(cell)])] += np.rint(added) if whole else added


class Evidence:
    def __init__(
        self, copy: Contents, owners: NDArray[np.int32], factors: NDArray[np.float64], classes: int
    ) -> None:
        # Most buckets are empty, and a kernel would stumble over every one that is not.
        buckets = np.flatnonzero(copy.row_lengths > 0)
        kept, bounds, cell_classes, counts = _merge(
            copy.row_lengths.take(buckets), copy.cell_columns, copy.cell_amounts, owners, factors
        )
        buckets = buckets[kept]
        self.index = np.zeros(len(copy.row_lengths), np.int32)
        self.index[buckets] = np.arange(1, len(buckets) + 1, dtype=np.int32)
        self.cells = Cells(bounds, cell_classes, counts, np.append(0.0, copy.frequencies.take(buckets)))
        self.classes, self.width = classes, width_for(classes)
        counted = owners >= 0
        self.documents = self._by_class(owners[counted], (copy.totals["amount"] * factors)[counted])
        self.labels = float(copy.totals["labels"][[not column.guessed for column in copy.columns]].sum())

    def _by_class(self, classes: NDArray[np.int32], weights: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.bincount(classes, weights, self.width).astype(np.float64)

    @property
    def rows(self) -> int:
        return len(self.cells.frequencies)

    def keep(self, wanted: NDArray[np.bool_]) -> None:
        """Drop the rows that are not wanted, as if their features had never been seen."""
        wanted[0] = True
        bounds, classes, counts, frequencies = self.cells
        lengths = np.diff(bounds)
        cells = np.repeat(wanted, lengths)
        bounds = np.append(0, np.cumsum(lengths[wanted])).astype(np.int32)
        self.cells = Cells(bounds, classes[cells], counts[cells], frequencies[wanted])
        self.index = np.where(wanted, np.cumsum(wanted) - 1, 0).astype(np.int32)[self.index]

    def discount(self, examples: Examples) -> None:
        """Let each example, whose features name rows, count only for its share."""
        _discount(self.cells, examples)
        excess = 1 - examples.shares
        self.documents -= self._by_class(examples.classes, excess * examples.weights)
        self.labels -= excess[~examples.guessed].sum()

    def fade(self) -> None:
        """Let no feature be more familiar than its counts, which have decayed."""
        totals = np.add.reduceat(self.cells.counts, self.cells.bounds[1:-1])
        np.minimum(self.cells.frequencies[1:], totals, out=self.cells.frequencies[1:])

    def sizes(self, alpha: float) -> Sizes:
        occurrences = self._by_class(self.cells.classes, self.cells.counts).astype(np.float32)
        return Sizes(
            self.classes, alpha, max(self.rows - 1, 1), occurrences, self.documents.astype(np.float32)
        )

    def spread(self, target: Stored, first: int = 0, weight: float = 1.0) -> None:
        """target += weight × the rows from `first` on."""
        _spread(self.cells, first, weight, is_halved(target), target[: self.rows - first])

    def runs(self) -> Iterator[slice]:
        """The rows from 1 on, as many at a time as stay in the cache."""
        step = max(_BLOCK_VALUES // self.width, 1)
        return (slice(first, min(first + step, self.rows)) for first in range(1, self.rows, step))

    def blocks(self) -> Iterator[tuple[slice, Rows]]:
        """Each of the `runs` as dense counts."""
        for rows in self.runs():
            block = np.zeros((rows.stop - rows.start, self.width), np.float32)
            self.spread(block, rows.start)
            yield rows, block
