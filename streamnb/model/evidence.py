"""The counts as a refit reads them: a sparse row of weighted counts for each bucket that was seen."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import kernel
from streamnb.compiled.lanes import width_for
from streamnb.model.contents import Contents
from streamnb.model.examples import Examples
from streamnb.model.likelihoods import FAINTEST, Rows, Sizes
from streamnb.text.features import ONCE, TALLY, TALLY_BITS

_BLOCK_VALUES = 1 << 17


class Cells(NamedTuple):
    """Row r has the classes and counts at `bounds[r] : bounds[r + 1]`. Row 0 stands for the unseen."""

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
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]:
    """Add up each class's columns, which are neighbours. Returns each bucket's row, and the rows' cells."""
    index, bounds = np.zeros(len(lengths), np.int32), np.zeros(len(lengths) + 2, np.int32)
    classes, counts = np.empty(len(columns), np.int32), np.empty(len(columns))
    rows, size, at = 1, 0, 0
    for bucket in range(len(lengths)):
        total = 0.0
        for cell in range(at, at + lengths[bucket]):
            owner, count = owners[columns[cell]], amounts[cell] * factors[columns[cell]] / ONCE
            if owner >= 0:
                if size == bounds[rows] or classes[size - 1] != owner:
                    classes[size], counts[size] = owner, 0
                    size += 1
                counts[size - 1] += count
                total += count
        at += lengths[bucket]
        if total > FAINTEST:
            index[bucket], bounds[rows + 1] = rows, size
            rows += 1
        size = bounds[rows]
    return index, bounds[: rows + 1], classes[:size], counts[:size]


@kernel
def _discount(cells: Cells, examples: Examples) -> None:
    for i in range(len(examples.classes)):
        excess = 1 - examples.shares[i]
        for at in range(examples.bounds[i], examples.bounds[i + 1] if excess else 0):
            row, tally = examples.values[at] >> TALLY_BITS, examples.values[at] & TALLY
            cells.frequencies[row] -= excess * (row > 0 and not examples.guessed[i])
            cell, last = cells.bounds[row], cells.bounds[row + 1] - 1
            while cell < last and cells.classes[cell] < examples.classes[i]:
                cell += 1
            if row:
                cells.counts[cell] -= excess * examples.weights[i] * tally / ONCE


@kernel
def _spread(cells: Cells, first: int, target: Rows) -> None:
    for row in range(len(target)):
        for cell in range(cells.bounds[first + row], cells.bounds[first + row + 1]):
            target[row, cells.classes[cell]] = cells.counts[cell]
        target[row, -1] = cells.frequencies[first + row]


class Evidence:
    def __init__(
        self, copy: Contents, owners: NDArray[np.int32], factors: NDArray[np.float64], classes: int
    ) -> None:
        self.index, bounds, cell_classes, counts = _merge(
            copy.row_lengths, copy.cell_columns, copy.cell_amounts, owners, factors
        )
        self.cells = Cells(bounds, cell_classes, counts, np.append(0.0, copy.frequencies[self.index > 0]))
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

    def sizes(self, alpha: float) -> Sizes:
        occurrences = self._by_class(self.cells.classes, self.cells.counts).astype(np.float32)
        return Sizes(
            self.classes, alpha, max(self.rows - 1, 1), occurrences, self.documents.astype(np.float32)
        )

    def spread(self, target: Rows) -> None:
        """Write every row into a table of zeros."""
        _spread(self.cells, 0, target[: self.rows])

    def blocks(self) -> Iterator[tuple[slice, Rows]]:
        """The rows from 1 on as dense counts, a few at a time."""
        step = max(_BLOCK_VALUES // self.width, 1)
        for first in range(1, self.rows, step):
            block = np.zeros((min(step, self.rows - first), self.width), np.float32)
            _spread(self.cells, first, block)
            yield slice(first, first + len(block)), block
