"""Learns a table of corrections to naive Bayes: AdaGrad on the softmax loss, from left-out scores."""

import numpy as np

from streamnb.compiled import float32, inlined, int64, kernel, lanes, uint64
from streamnb.compiled.lanes import LANES, SPAN, Lanes, aligned_zeros
from streamnb.model.examples import Examples
from streamnb.model.leaving_out import LeftOut
from streamnb.model.likelihoods import Rows
from streamnb.model.rows import Stored, decoded, unit_for
from streamnb.model.scoring import add_row, lead, start_of, write_span
from streamnb.text.features import TALLY_BITS

# Chosen on validation splits of ten corpora; accuracy is flat for a factor of two around each.
_BASE = float32(0.2)
"""The weight of naive Bayes under the correction."""
_MARGIN = float32(4)
"""How far the right class must lead for an example to count as learned."""
_STEP, _START = float32(1), float32(0.05)
_BIAS_SAY = float32(0.3)
_NEGLIGIBLE = 0.005
LARGEST = 16.0
"""Where a correction stops growing in halved rows."""


@inlined
def _score(
    table: Stored,
    unit: float,
    examples: Examples,
    says: Rows,
    i: int,
    revisit: bool,
    target: Rows,
    offset: int,
) -> None:
    rows, width, ahead = examples.values, table.shape[1], lead(table)
    for first in range(0, width, SPAN):
        sums = lanes.registers()
        add_row(sums, table, first, int64(0), _BIAS_SAY, int64(0))
        for at in range(examples.bounds[i], examples.bounds[i + 1]):
            say = abs(says[uint64(at)]) if revisit else max(says[uint64(at)], float32(0))
            add_row(sums, table, first, start_of(table, rows, at), say, start_of(table, rows, at + ahead))
        write_span(sums, unit, first, width, target, offset)


@inlined
def _to_gradient(scores: Rows, base: Rows, classes: int, examples: Examples, i: int) -> float:
    """Turn an example's correction into the gradient of its loss, and return half of its squared length."""
    scores[examples.classes[i]] -= _MARGIN
    best = lanes.splat(-np.inf)
    for lane in range(0, len(scores), LANES):
        total = lanes.load(scores, lane) + lanes.load(base, i * len(scores) + lane) * _BASE
        total = lanes.where_less(lanes.numbered(lane), classes, total, -np.inf)
        lanes.store(scores, lane, total)
        best = lanes.maximum(best, total)
    highest, powers = lanes.largest(best), lanes.splat(0)
    for lane in range(0, len(scores), LANES):
        gap = lanes.load(scores, lane) - highest
        # Dropping what is too small to matter keeps denormal numbers, which are slow, out of the table.
        power = lanes.where_less(gap, -14, 0, lanes.exp(gap))
        lanes.store(scores, lane, power)
        powers += power
    summed = lanes.total(powers)
    scores[examples.classes[i]] -= summed
    squares = lanes.splat(0)
    for lane in range(0, classes, LANES):
        error = lanes.load(scores, lane) * (examples.weights[i] * examples.shares[i] / summed)
        lanes.store(scores, lane, error)
        squares += error * error
    return lanes.total(squares) / float32(2)  # type: ignore[no-any-return]


@inlined
def _step(table: Stored, row: int, first: int, gradient: Lanes, say: float, squared: float) -> None:
    """Move a span of a row. A row has one sum of squared gradients for all classes, as its `last`."""
    width = table.shape[1]
    summed = lanes.last(table, (row + 1) * width) + say * say * squared
    rate = _STEP * say / np.sqrt(summed + _START)
    for lane in range(0, SPAN, LANES):
        if lane and lane >= width - first:
            break
        lanes.subtract(table, row * width + first + lane, lanes.load(gradient, lane) * rate)
    if first + SPAN >= width:
        lanes.set_last(table, (row + 1) * width, summed)


@inlined
def _learn(
    table: Stored, unit: float, examples: Examples, says: Rows, i: int, gradient: Rows, squared: float
) -> None:
    rows, width = examples.values, table.shape[1]
    for first in range(0, width, SPAN):
        span = lanes.registers()  # Of the gradient, which is a table of one row.
        add_row(span, gradient, first, int64(0), float32(1) / unit, int64(0))
        _step(table, int64(0), first, span, _BIAS_SAY, squared)
        for at in range(examples.bounds[i], examples.bounds[i + 1]):
            lanes.prefetch(table, start_of(table, rows, at + 12) + width - 1)
            _step(table, int64(rows[uint64(at)] >> TALLY_BITS), first, span, abs(says[uint64(at)]), squared)


@kernel
def _walk(table: Stored, unit: float, classes: int, examples: Examples, left: LeftOut, held: Rows) -> None:
    width, stories = table.shape[1], len(examples.stories) - 1
    gradient, lag = np.empty((1, width), np.float32), stories // 10
    for turn in range(2 * (stories + lag)):
        revisit = turn % 2 == 1
        story = turn // 2 - lag * revisit
        if not 0 <= story < stories:
            continue
        first, last = examples.stories[story], examples.stories[story + 1]
        for i in range(first, first if revisit else last):
            _score(table, unit, examples, left.says, i, revisit, held, i * width)
        for i in range(first, last):
            if revisit or i > first:
                _score(table, unit, examples, left.says, i, revisit, gradient, 0)
            else:
                for lane in range(0, width, LANES):
                    lanes.store(gradient, lane, lanes.load(held, i * width + lane))
            squared = _to_gradient(gradient[0], left.scores, classes, examples, i)
            if squared > _NEGLIGIBLE * (examples.weights[i] * examples.shares[i]) ** 2:
                _learn(table, unit, examples, left.says, i, gradient, squared)


def correct(table: Stored, classes: int, examples: Examples, left: LeftOut) -> Rows:
    """Fill a table of zeros, with the bias in row 0. Returns each example's correction from before its story.

    Each story is learned twice, the second time a tenth of the walk later. That is as accurate as two passes,
    and the scores that are held out come from a model that was made the same way as the final one.
    """
    held = aligned_zeros(len(examples.classes), table.shape[1])
    _walk(table, float32(unit_for(table, LARGEST)), classes, examples, left, held)
    return held


def take_bias(table: Stored) -> Rows:
    bias: Rows = decoded(table[:1], unit_for(table, LARGEST))[0] * _BIAS_SAY
    table[0] = 0
    return bias
