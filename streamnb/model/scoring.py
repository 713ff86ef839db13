"""The scoring kernel: one row of the fused table for each feature."""

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import float32, inlined, int64, kernel, lanes, uint64
from streamnb.compiled.lanes import LANES, SPAN, Lanes
from streamnb.model.likelihoods import Rows, Say, weigh
from streamnb.model.rows import Stored
from streamnb.text.features import CATEGORY, TALLY, TALLY_BITS

Values = NDArray[np.uint32]
Index = NDArray[np.int32]
Arguments = tuple[Index, Stored, float, Rows, float, float, bool, int]
"""A table as a kernel takes it: its index, rows, unit and constants, its `Say` and the highest tally."""

_AHEAD = 96
_AHEAD_VALUES = 4096


@kernel
def to_rows(values: Values, index: Index, most: int) -> Values:
    """The features with a row in place of their bucket and a tally of at most `most`, or of 0 with no row.

    Some zeros follow, so that a kernel may look up to 96 features ahead.
    """
    rows = np.empty(len(values) + _AHEAD, np.uint32)
    for at in range(len(values)):
        lanes.prefetch(index, values[uint64(min(at + _AHEAD, len(values) - 1))] >> TALLY_BITS)
        value = int64(values[at])
        row = int64(index[uint64(value >> TALLY_BITS)])
        rows[at] = row << TALLY_BITS | value & CATEGORY | min(value & TALLY, most) * (row > 0)
    rows[len(values) :] = 0
    return rows


@inlined
def start_of(table: Stored, rows: Values, at: int) -> int:
    """The offset in `table` of the row of feature `at`."""
    return int64((rows[uint64(at)] >> TALLY_BITS) * table.shape[1])


@inlined
def lead(table: Stored) -> int:
    """How many features ahead to fetch: enough to hide the wait, and few enough to stay in the cache."""
    return min(_AHEAD_VALUES // min(int64(table.shape[1]), SPAN), _AHEAD)


@inlined
def add_row(sums: Lanes, table: Stored, first: int, start: int, say: float, later: int) -> None:
    """sums += say × a span of the row at `start`, from lane `first` on.

    This waits on memory, so it also asks for the same span of the row at `later`.
    """
    for lane in range(0, SPAN, LANES):
        if lane and lane >= table.shape[1] - first:  # No span is empty, which spares narrow rows a test.
            break
        lanes.prefetch(table, later + first + lane)
        lanes.store(sums, lane, lanes.load(sums, lane) + lanes.load(table, start + first + lane) * say)


@inlined
def write_span(sums: Lanes, unit: float, first: int, width: int, target: Rows, start: int) -> None:
    """Put `sums` × `unit` into the row at `start`, from lane `first` on."""
    for lane in range(0, SPAN, LANES):
        if lane < width - first:
            lanes.store(target, start + first + lane, lanes.load(sums, lane) * unit)


@inlined
def text_end(rows: Values, start: int, end: int) -> int:
    """Where a message's categorical fields begin."""
    while end > start and rows[end - 1] & CATEGORY:
        end -= 1
    return end


@inlined
def _sum_rows(
    table: Stored, unit: float, rows: Values, start: int, end: int, rule: Say, scores: Rows, offset: int
) -> tuple[float, float, float, int]:
    """Write Σ say × row. Returns Σ say², Σ rarity × familiarity, Σ rarity, and the known features."""
    width, ahead = table.shape[1], lead(table)
    # The last span goes first, since it brings the familiarities.
    for first in range((width - 1) // SPAN * SPAN, -1, -SPAN):
        sums, squares, summed, rarities, known = lanes.registers(), float32(0), float32(0), float32(0), 0
        for at in range(start, end):
            row = rows[uint64(at)]
            own = lanes.last(table, start_of(table, rows, at) + width)
            say, rarity = weigh(rule, float32(row & TALLY), own)
            squares, known = squares + say * say, known + (row > 0)
            summed, rarities = summed + rarity * own, rarities + rarity
            add_row(sums, table, first, start_of(table, rows, at), say, start_of(table, rows, at + ahead))
        write_span(sums, unit, first, width, scores, offset)
    return squares, summed, rarities, known


@kernel
def score(
    values: Values,
    bounds: NDArray[np.int64],
    model: Arguments,
    scores: Rows,
    familiarity: Rows,
    unseen: Rows,
) -> float:
    """scores = (Σ say × row + constants[0]) / length + Σ categorical fields' rows + constants[1].

    A row ends in its feature's familiarity, from which its say follows; see `Say`. Each message also gets its
    familiarity (NaN with no features, -inf with no known one) and its share of unseen features.
    Returns the last message's length.
    """
    index, table, unit, constants, ceiling, idf, normalised, most = model
    rows, width, length = to_rows(values, index, most), table.shape[1], float32(1)
    rule, ahead = Say(ceiling, idf, normalised), lead(table)
    for at in range(min(ahead, len(values))):
        for lane in range(0, width, LANES):
            lanes.prefetch(table, start_of(table, rows, at) + lane)
    for i in range(len(scores)):
        start, end = bounds[i], text_end(rows, bounds[i], bounds[i + 1])
        squares, summed, rarities, known = _sum_rows(table, unit, rows, start, end, rule, scores, i * width)
        length = np.sqrt(squares) if normalised and squares else float32(1)
        for lane in range(0, width, LANES):
            total = lanes.load(scores, i * width + lane) + lanes.load(constants, lane)
            total = total / length + lanes.load(constants, width + lane)
            for at in range(end, bounds[i + 1]):
                total += lanes.load(table, start_of(table, rows, at) + lane) * unit
            lanes.store(scores, i * width + lane, total)
        familiarity[i] = summed / rarities if known else -np.inf if end > start else np.nan
        unseen[i] = 1 - known / (end - start) if end > start else 0
    return length
