"""Learns a table of corrections to naive Bayes: AdaGrad on the softmax loss, from left-out scores."""

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, kernel, lanes
from streamnb.compiled.lanes import LANES
from streamnb.model.examples import Examples
from streamnb.model.leaving_out import fetch
from streamnb.model.likelihoods import Rows
from streamnb.text.features import TALLY_BITS

BASE = 0.3
"""The weight of naive Bayes under the correction."""

_STEP = 0.7
_START = 0.03
_BIAS_SAY = 0.1


@inlined
def _score(table: Rows, examples: Examples, says: Rows, i: int, target: Rows, offset: int) -> None:
    width = table.shape[1]
    for lane in range(0, width, LANES):
        total = lanes.load(table, lane) * _BIAS_SAY
        for at in range(examples.bounds[i], examples.bounds[i + 1]):
            if lane == 0:
                fetch(table, examples.values, at)
            start = (examples.values[np.uint64(at)] >> TALLY_BITS) * width
            total += lanes.load(table, start + lane) * max(says[np.uint64(at)], np.float32(0))
        lanes.store(target, offset + lane, total)


@inlined
def softmax(scores: Rows, classes: int) -> None:
    """In place, over one row. The lanes past the classes become 0."""
    best, total = lanes.splat(-np.inf), lanes.splat(0)
    for lane in range(0, classes, LANES):
        best = lanes.maximum(
            best, lanes.where_less(lanes.numbered(lane), classes, lanes.load(scores, lane), -np.inf)
        )
    for lane in range(0, len(scores), LANES):
        power = lanes.exp(lanes.minimum(lanes.load(scores, lane) - lanes.largest(best), 0))
        power = lanes.where_less(lanes.numbered(lane), classes, power, 0)
        lanes.store(scores, lane, power)
        total += power
    for lane in range(0, classes, LANES):
        lanes.store(scores, lane, lanes.load(scores, lane) / lanes.total(total))


@inlined
def _step(table: Rows, row: int, say: float, gradient: Rows, squared: float) -> None:
    """A row's last lane sums its squared gradients."""
    width = table.shape[1]
    summed = table[row, width - 1] + np.float32(say * say * squared)
    rate = np.float32(_STEP) * say / np.sqrt(summed + np.float32(_START))
    for lane in range(0, width, LANES):
        stepped = lanes.load(table, row * width + lane) - lanes.load(gradient, lane) * rate
        lanes.store(
            table, row * width + lane, lanes.where_less(lanes.numbered(lane), width - 1, stepped, summed)
        )


@kernel
def correct(
    table: Rows,
    classes: int,
    examples: Examples,
    weights: NDArray[np.float64],
    says: Rows,
    base: Rows,
    held: Rows,
) -> None:
    """Walk the stories once, improving `table`; its row 0 is the bias.

    `base` is each example's naive Bayes score. `held` receives its correction from before its story's steps.
    """
    width = table.shape[1]
    gradient = np.empty(width, np.float32)
    for story in range(len(examples.stories) - 1):
        first, last = examples.stories[story], examples.stories[story + 1]
        for i in range(first, last):
            _score(table, examples, says, i, held, i * width)
        for i in range(first, last):
            if i > first:
                _score(table, examples, says, i, gradient, 0)
            for lane in range(0, width, LANES):
                own = lanes.load(gradient, lane) if i > first else lanes.load(held, i * width + lane)
                lanes.store(gradient, lane, own + lanes.load(base, i * width + lane) * BASE)
            softmax(gradient, classes)
            gradient[examples.classes[i]] -= 1
            squares = lanes.splat(0)
            for lane in range(0, width, LANES):
                error = lanes.load(gradient, lane) * weights[i]
                lanes.store(gradient, lane, error)
                squares += error * error
            squared = lanes.total(squares) / 2
            _step(table, np.int64(0), np.float32(_BIAS_SAY), gradient, squared)
            for at in range(examples.bounds[i], examples.bounds[i + 1]):
                row = np.int64(examples.values[np.uint64(at)] >> TALLY_BITS)
                _step(table, row, abs(says[np.uint64(at)]), gradient, squared)


def take_bias(table: Rows) -> Rows:
    bias = table[0] * np.float32(_BIAS_SAY)
    table[0] = 0
    return bias
