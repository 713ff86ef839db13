"""The scoring kernel: one row of the fused table for each feature."""

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import float32, inlined, int64, kernel, lanes, uint64
from streamnb.compiled.lanes import LANES
from streamnb.model.likelihoods import Rows, Say, weigh
from streamnb.text.features import CATEGORY, TALLY, TALLY_BITS

Values = NDArray[np.uint32]
Index = NDArray[np.int32]

_AHEAD = 96
_RUN = 96


@kernel
def to_rows(values: Values, index: Index, most: int) -> Values:
    """The features with a row in place of their bucket and a tally of at most `most`, or of 0 with no row.

    Some zeros follow, so that `fetch` may look ahead.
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
def fetch(table: Rows, rows: Values, at: int, lane: int) -> None:
    """Scoring waits on memory, so ask for one cache line of the row of a feature well after `at`."""
    lanes.prefetch(table, (rows[uint64(at + _AHEAD)] >> TALLY_BITS) * table.shape[1] + lane)


@inlined
def text_end(rows: Values, start: int, end: int) -> int:
    """Where a message's categorical fields begin."""
    while end > start and rows[end - 1] & CATEGORY:
        end -= 1
    return end


@kernel
def score(
    values: Values,
    bounds: NDArray[np.int64],
    index: Index,
    table: Rows,
    constants: Rows,
    ceiling: float,
    idf: float,
    normalised: bool,
    most: int,
    scores: Rows,
    familiarity: Rows,
    unseen: Rows,
) -> float:
    """scores = (Σ say × row + constants[0]) / length + Σ categorical fields' rows + constants[1].

    A row ends in its feature's familiarity, from which its say follows; see `Say`. Each message also gets its
    familiarity (NaN with no features, -inf with no known one) and its share of unseen features.
    Returns the last message's length.
    """
    rows, width, length = to_rows(values, index, most), table.shape[1], float32(1)
    says, rule = np.empty(_RUN, np.float32), Say(ceiling, idf, normalised)
    last = width - LANES
    for at in range(min(_AHEAD, len(values))):
        for lane in range(0, width, LANES):
            fetch(table, rows, at - _AHEAD, lane)
    for i in range(len(scores)):
        start, end = bounds[i], text_end(rows, bounds[i], bounds[i + 1])
        for lane in range(0, width, LANES):
            lanes.store(scores, i * width + lane, lanes.load(constants, lane))
        squares, summed, rarities, known = float32(0), float32(0), float32(0), 0
        for first in range(start, end, _RUN):
            run, total = min(_RUN, end - first), lanes.splat(0)
            for k in range(run):
                fetch(table, rows, first + k, width - 1)
                row = rows[uint64(first + k)]
                own = table[row >> uint64(TALLY_BITS), uint64(width - 1)]
                say, rarity = weigh(rule, row, own)
                says[k], squares, known = say, squares + say * say, known + (row > 0)
                summed, rarities = summed + rarity * own, rarities + rarity
                total += lanes.load(table, (row >> TALLY_BITS) * width + last) * say
            lanes.store(scores, i * width + last, lanes.load(scores, i * width + last) + total)
            for lane in range(0, last, LANES):
                total = lanes.splat(0)
                for k in range(run):
                    fetch(table, rows, first + k, lane)
                    total += (
                        lanes.load(table, (rows[uint64(first + k)] >> TALLY_BITS) * width + lane) * says[k]
                    )
                lanes.store(scores, i * width + lane, lanes.load(scores, i * width + lane) + total)
        length = np.sqrt(squares) if normalised and squares else float32(1)
        for lane in range(0, width, LANES):
            total = lanes.load(scores, i * width + lane) / length + lanes.load(constants, width + lane)
            for at in range(end, bounds[i + 1]):
                total += lanes.load(table, (rows[at] >> TALLY_BITS) * width + lane)
            lanes.store(scores, i * width + lane, total)
        familiarity[i] = summed / rarities if known else -np.inf if end > start else np.nan
        unseen[i] = 1 - known / (end - start) if end > start else 0
    return length
