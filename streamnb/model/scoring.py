"""The scoring kernel: one row of the fused table for each feature."""

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, kernel, lanes
from streamnb.compiled.lanes import LANES
from streamnb.model.likelihoods import Rows
from streamnb.text.features import TALLY, TALLY_BITS

Values = NDArray[np.uint32]
Index = NDArray[np.int32]

_AHEAD = 32
_RUN = 256


@inlined
def _fetch(values: Values, at: int, index: Index, table: Rows) -> None:
    """Scoring waits on memory: ask for an index entry far ahead, and for the row of one that has arrived."""
    last = len(values) - 1
    lanes.prefetch(index, values[np.uint64(min(at + 2 * _AHEAD, last))] >> TALLY_BITS)
    start = index[values[np.uint64(min(at + _AHEAD, last))] >> np.uint64(TALLY_BITS)] * table.shape[1]
    lanes.prefetch(table, start)
    for lane in range(LANES, table.shape[1], LANES):
        lanes.prefetch(table, start + lane)


@kernel
def score(
    values: Values,
    bounds: NDArray[np.int64],
    index: Index,
    table: Rows,
    constants: Rows,
    strengths: Rows,
    top: float,
    slope: float,
    normalised: bool,
) -> tuple[Rows, Rows, Rows, Rows]:
    """score = (Σ say × row + constants[0]) / length + constants[1], over the features that have a row.

    A row ends in its feature's familiarity, from which its say follows; see `Say`. Returns messages × lanes
    of scores and, for each message, its mean familiarity (NaN with no features, -inf with no known one), its
    share of unseen features, and the length.
    """
    count, width = len(bounds) - 1, table.shape[1]
    scores, measures = np.empty((count, width), np.float32), np.empty((3, count), np.float32)
    starts, says = np.empty(_RUN, np.int64), np.empty(_RUN, np.float32)
    for i in range(count):
        for lane in range(0, width, LANES):
            lanes.store(scores, i * width + lane, lanes.load(constants, lane))
        squares, familiarity, known = np.float32(0), np.float32(0), 0
        for first in range(bounds[i], bounds[i + 1], _RUN):
            run, total = min(_RUN, bounds[i + 1] - first), lanes.load(scores, i * width)
            for k in range(run):
                _fetch(values, first + k, index, table)
                value = values[np.uint64(first + k)]
                row = index[value >> np.uint64(TALLY_BITS)]
                own = table[np.uint64(row), np.uint64(width - 1)]
                say = strengths[value & np.uint64(TALLY)] * (np.float32(top) - np.float32(slope) * own)
                say *= np.float32(min(row, 1))
                squares, familiarity, known = squares + say * say, familiarity + own, known + (row > 0)
                starts[k], says[k] = row * width, say
                total += lanes.load(table, row * width) * say
            lanes.store(scores, i * width, total)
            for lane in range(LANES, width, LANES):
                total = lanes.load(scores, i * width + lane)
                for k in range(run):
                    total += lanes.load(table, starts[k] + lane) * says[k]
                lanes.store(scores, i * width + lane, total)
        features, length = (
            bounds[i + 1] - bounds[i],
            np.sqrt(squares) if normalised and squares else np.float32(1),
        )
        for lane in range(0, width, LANES):
            total = lanes.load(scores, i * width + lane) / length + lanes.load(constants, width + lane)
            lanes.store(scores, i * width + lane, total)
        measures[0, i] = familiarity / features if known else -np.inf if features else np.nan
        measures[1, i], measures[2, i] = 1 - known / features if features else 0, length
    return scores, measures[0], measures[1], measures[2]
