"""The count table: a fixed-point integer for each bucket and column that were seen together.

Nearly all pairs never are, so the cells live in an open-addressing hash table and a class costs only what
it has seen.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from streamnb.compiled import inlined, int64, kernel, uint64
from streamnb.compiled.lanes import prefetch
from streamnb.text.features import ONCE, TALLY, TALLY_BITS

Cells = NDArray[np.int64]
"""Rows of (key, amount). The key is bucket × 2^32 + column + 1, and 0 in a free slot."""

COLUMN_BITS = 32

_KEY, _AMOUNT = 0, 1
_FULLEST = 0.75
_AHEAD, _BLOCK = 32, 256
_SPREAD = 0x5851F42D4C957F2D


@inlined
def _home(cells: Cells, key: int) -> int:
    return ((key * _SPREAD >> 32) & 0xFFFFFFFF) * len(cells) >> 32


@inlined
def _slot(cells: Cells, key: int) -> int:
    """The slot that holds `key`, or the free one where it belongs."""
    slot = _home(cells, key)
    # One test for both, since whether a cell is new is too irregular for the processor to guess.
    while min(cells[uint64(slot), _KEY], cells[uint64(slot), _KEY] ^ key):
        slot = slot + 1 if slot + 1 < len(cells) else 0
    return slot


@inlined
def _key(bucket: int, column: int) -> int:
    return (int64(bucket) << COLUMN_BITS) + column + 1


@kernel
def homes(
    cells: Cells, values: NDArray[np.uint32], bounds: NDArray[np.int64], columns: NDArray[np.int32]
) -> NDArray[np.uint32]:
    """Where the search begins for each feature's cell in its message's column. Zeros follow, for `add`."""
    found = np.zeros(len(values) + _AHEAD, np.uint32)
    for i in range(len(columns)):
        for at in range(bounds[i], bounds[i + 1] if columns[i] >= 0 else 0):
            found[uint64(at)] = _home(cells, _key(values[uint64(at)] >> TALLY_BITS, columns[i]))
    return found


@inlined
def announce(cells: Cells, values: NDArray[np.uint32], start: int, end: int, column: int) -> None:
    """Fetch the cells of a column that `homes` did not foresee."""
    for at in range(start, end):
        prefetch(cells, 2 * _home(cells, _key(values[uint64(at)] >> TALLY_BITS, column)))


class Addition(NamedTuple):
    """Some features, and what each occurrence adds to a column."""

    start: int
    end: int
    column: int
    amount: int
    frequency: int
    """What each feature adds to its bucket's."""


@inlined
def add(
    cells: Cells,
    frequencies: NDArray[np.int32],
    values: NDArray[np.uint32],
    homes: NDArray[np.uint32],
    addition: Addition,
    most: int,
) -> tuple[int, int]:
    """Add amount × tally for each feature, with tallies of at most `most`, and fetch what later ones need.

    Returns the change in the number of taken slots, and in the number of cells that are not zero.
    """
    taken = filled = 0
    for at in range(addition.start, addition.end):
        later = 2 * int64(homes[uint64(at + _AHEAD)])
        prefetch(cells, later)
        prefetch(cells, later + 4)
        prefetch(frequencies, values[uint64(min(at + _AHEAD, len(values) - 1))] >> TALLY_BITS)
        value = values[uint64(at)]
        key = _key(value >> TALLY_BITS, addition.column)
        slot = uint64(_slot(cells, key))
        before = cells[slot, _AMOUNT]
        after = before + addition.amount * min(int64(value & TALLY), most)
        taken += cells[slot, _KEY] == 0
        filled += int64(after != 0) - int64(before != 0)
        cells[slot, _KEY], cells[slot, _AMOUNT] = key, after
        frequencies[value >> uint64(TALLY_BITS)] += addition.frequency
    return taken, filled


@inlined
def _filled(cells: Cells, first: int, debts: bool, slots: NDArray[np.uint32]) -> int:
    """List the slots of one block that hold a count, or with `debts` a negative one too; return how many."""
    count = 0
    for at in range(first, min(first + _BLOCK, len(cells))):
        prefetch(cells, 2 * (at + 2 * _BLOCK))
        slots[uint64(count)] = at
        amount = cells[uint64(at), _AMOUNT]
        count += amount != 0 if debts else amount > 0
    return count


@kernel
def _copy(source: Cells, target: Cells) -> None:
    filled = np.empty(_BLOCK + 1, np.uint32)
    for first in range(0, len(source), _BLOCK):
        for at in filled[: _filled(source, first, True, filled)]:
            slot = _slot(target, source[at, _KEY])
            target[slot, _KEY], target[slot, _AMOUNT] = source[at, _KEY], source[at, _AMOUNT]


@kernel
def _fill(
    cells: Cells, lengths: NDArray[np.int32], columns: NDArray[np.int32], amounts: NDArray[np.int64]
) -> None:
    keys, at = np.empty(_BLOCK + lengths.max(), np.int64), 0
    waiting = 0
    for bucket in range(len(lengths)):
        for _ in range(lengths[bucket]):
            keys[waiting] = _key(bucket, columns[at + waiting])
            prefetch(cells, 2 * _home(cells, keys[waiting]))
            waiting += 1
        if waiting >= _BLOCK or bucket == len(lengths) - 1:
            for k in range(waiting):
                slot = _slot(cells, keys[k])
                cells[slot, _KEY], cells[slot, _AMOUNT] = keys[k], amounts[at + k]
            at, waiting = at + waiting, 0


@inlined
def _sort_row(
    columns: NDArray[np.int32], amounts: Cells, start: int, end: int, by_rank: Cells, present: Cells
) -> None:
    """Set a bit for each column, and read the bits off in order."""
    for at in range(start, end):
        by_rank[columns[at]] = amounts[at]
        present[columns[at] >> 6] |= 1 << (columns[at] & 63)
    for word in range(len(present)):
        bits, present[word] = present[word], 0
        while bits:
            column = 64 * word + trailing_zeros(bits)
            columns[start], amounts[start] = column, by_rank[column]
            bits, start = bits & bits - 1, start + 1


@kernel
def _by_bucket(
    cells: Cells, buckets: int, ranks: NDArray[np.int32]
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]:
    bounds, filled = np.zeros(buckets + 2, np.int32), np.empty(_BLOCK + 1, np.uint32)
    for first in range(0, len(cells), _BLOCK):
        for at in filled[: _filled(cells, first, False, filled)]:
            bounds[uint64((cells[at, _KEY] >> COLUMN_BITS) + 2)] += 1
    crowded, several, total = np.empty(buckets + 1, np.uint32), 0, 0
    for bucket in range(buckets):
        length = bounds[bucket + 2]
        bounds[bucket + 2] = total = total + length
        crowded[uint64(several)] = bucket
        several += length > 1
    columns, amounts = np.empty(total, np.int32), np.empty(total, np.int64)
    places = np.empty(_BLOCK, np.uint32)
    for first in range(0, len(cells), _BLOCK):
        count = _filled(cells, first, False, filled)
        for k in range(count):
            prefetch(bounds, (cells[filled[k], _KEY] >> COLUMN_BITS) + 1)
        for k in range(count):
            after = uint64((cells[filled[k], _KEY] >> COLUMN_BITS) + 1)
            places[k] = bounds[after]
            bounds[after] += 1
            prefetch(columns, places[k])
            prefetch(amounts, places[k])
        for k in range(count):
            columns[places[k]] = ranks[uint64((cells[filled[k], _KEY] & 0xFFFFFFFF) - 1)]
            amounts[places[k]] = cells[filled[k], _AMOUNT]
    by_rank, present = np.empty(len(ranks), np.int64), np.zeros(len(ranks) // 64 + 1, np.int64)
    for row in crowded[:several]:
        _sort_row(columns, amounts, bounds[row], bounds[row + 1], by_rank, present)
    return bounds[:-1], columns, amounts


@kernel
def _read(
    cells: Cells,
    buckets: NDArray[np.int64],
    owners: NDArray[np.int32],
    factors: NDArray[np.float64],
    rows: NDArray[np.float64],
) -> None:
    for column in range(len(owners)):
        if owners[column] >= 0:
            for i in range(len(buckets)):
                prefetch(cells, 2 * _home(cells, _key(buckets[min(i + _AHEAD, len(buckets) - 1)], column)))
                amount = cells[_slot(cells, _key(buckets[i], column)), _AMOUNT]
                rows[i, owners[column]] += amount * factors[column] / ONCE


class Counts:
    def __init__(self, buckets: int) -> None:
        self.cells: Cells = np.zeros((1024, 2), np.int64)
        self.usage = np.zeros(2, np.int64)
        """The taken slots, and the cells that are not zero."""
        self.frequencies = np.zeros(buckets, np.int32)
        """For each bucket, how many of people's labels have it."""

    @classmethod
    def from_rows(
        cls,
        lengths: NDArray[np.int32],
        columns: NDArray[np.int32],
        amounts: NDArray[np.int64],
        frequencies: NDArray[np.int32],
    ) -> Counts:
        """The inverse of `rows`, given the length of each."""
        counts = cls(len(frequencies))
        counts.frequencies = frequencies
        counts.reserve(len(amounts))
        _fill(counts.cells, lengths, columns, amounts)
        counts.usage[:] = len(amounts)
        return counts

    def reserve(self, more: int) -> None:
        """Make room for `more` new cells."""
        taken, filled = self.usage.tolist()
        if taken + more > _FULLEST * len(self.cells):
            # Small tables grow fast, to be copied less often; large ones slowly, to waste less.
            room = max(1.4 * filled, min(2.5 * filled, 2e6)) + more
            cells = np.zeros((int(room / _FULLEST) + 1, 2), np.int64)
            _copy(self.cells, cells)
            self.cells, self.usage[0] = cells, filled

    def rows(
        self, ranks: NDArray[np.int32]
    ) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]:
        """A sorted copy: bucket b has the columns and amounts at `bounds[b] : bounds[b + 1]`.

        Each column is renumbered to its entry in `ranks`.
        """
        return _by_bucket(self.cells, len(self.frequencies), ranks)

    def read(
        self, buckets: NDArray[np.int64], owners: NDArray[np.int32], factors: NDArray[np.float64], width: int
    ) -> NDArray[np.float64]:
        """Buckets × classes: the weighted occurrences, given each column's class and factor."""
        rows = np.zeros((len(buckets), width))
        _read(self.cells, buckets, owners, factors, rows)
        return rows
