"""Scores each example by naive Bayes as if its story had never been labelled."""

from typing import NamedTuple

import numpy as np

from streamnb.compiled import float32, inlined, int64, kernel, lanes, uint64
from streamnb.compiled.lanes import LANES
from streamnb.model.examples import Examples
from streamnb.model.likelihoods import (
    BERNOULLI,
    COMPLEMENT,
    Rows,
    Say,
    Sizes,
    class_total,
    odds,
    scale,
    weigh,
)
from streamnb.model.scoring import fetch, text_end
from streamnb.text.features import ONCE, TALLY, TALLY_BITS

_KNOWN = float32(np.log(0.51))
_RUN = 96


class LeftOut(NamedTuple):
    scores: Rows
    says: Rows
    """For each feature of each example. It is negated if only the example's own story has the feature."""
    familiarity: Rows


@inlined
def _shift(counts: Rows, sizes: Sizes, examples: Examples, story: int, sign: int) -> None:
    """Take a story out of the counts, or put it back."""
    for i in range(examples.stories[story], examples.stories[story + 1]):
        owner, weight = int64(examples.classes[i]), sign * examples.shares[i] * examples.weights[i]
        frequency, tallies = float32(sign * examples.shares[i] * (not examples.guessed[i])), 0
        for at in range(examples.bounds[i], examples.bounds[i + 1]):
            if sign < 0:
                fetch(counts, examples.values, at, owner)
                fetch(counts, examples.values, at, counts.shape[1] - 1)
            value = examples.values[uint64(at)]
            row = value >> uint64(TALLY_BITS)
            counts[row, uint64(owner)] += float32(weight / ONCE) * float32(value & TALLY)
            counts[row, uint64(counts.shape[1] - 1)] += frequency
            tallies += value & TALLY
        sizes.occurrences[owner] += weight / ONCE * tallies
        sizes.documents[owner] += weight


@inlined
def _weigh(counts: Rows, examples: Examples, i: int, say: Say, logs: Rows, result: LeftOut) -> float:
    """Write an example's says and familiarity. Returns what the says were divided by."""
    start, end = examples.bounds[i], examples.bounds[i + 1]
    rows, says, text = (
        examples.values[start:end],
        result.says[start:end],
        text_end(examples.values, start, end) - start,
    )
    for k in range(len(rows)):
        logs[k] = counts[rows[k] >> uint64(TALLY_BITS), uint64(counts.shape[1] - 1)]
    for k in range(0, len(rows), LANES):
        lanes.store(logs, k, lanes.log(lanes.maximum(lanes.load(logs, k), 0) + 0.5))
    squares = all_squares = familiarity = rarities = float32(0)
    for k in range(text):
        weight, rarity = weigh(say, rows[k], logs[k])
        known = float32(logs[k] > _KNOWN)
        says[k] = weight * (known + known - float32(1))
        squares, all_squares = squares + weight * weight * known, all_squares + weight * weight
        familiarity, rarities = familiarity + rarity * logs[k], rarities + rarity
    result.familiarity[i] = familiarity / rarities if squares else -np.inf if text else np.nan
    length = np.sqrt(squares or all_squares) if say.normalised and all_squares else float32(1)
    for k in range(text):
        says[k] /= length
    for k in range(text, len(rows)):
        says[k] = (rows[k] & TALLY > 0) * (1 if logs[k] > _KNOWN else -1)
    return length


@inlined
def _score(
    counts: Rows, sizes: Sizes, kind: int, examples: Examples, i: int, totals: Rows, result: LeftOut
) -> None:
    width, start, end = counts.shape[1], examples.bounds[i], examples.bounds[i + 1]
    for first in range(start, end, _RUN):
        rows, says = examples.values[first : min(first + _RUN, end)], result.says[first:]
        for k in range(len(rows) if kind == COMPLEMENT else 0):
            totals[k] = class_total(counts, (rows[k] >> TALLY_BITS) * width, sizes.classes)
        for lane in range(0, sizes.classes, LANES):
            total, weights = lanes.load(result.scores, i * width + lane), float32(0)
            for k in range(len(rows)):
                fetch(counts, examples.values, first + k, lane)
                count, weight = (
                    lanes.load(counts, (rows[k] >> TALLY_BITS) * width + lane),
                    max(says[k], float32(0)),
                )
                total += lanes.rough_log(odds(kind, count, totals[k], sizes, lane)) * weight
                weights += weight
            lanes.store(
                result.scores, i * width + lane, total + lanes.log(scale(kind, sizes, lane)) * weights
            )


@inlined
def _absence_term(sizes: Sizes, owner: int) -> float:
    """Bernoulli's absence is about proportional to this, which spares a pass over the vocabulary."""
    smoothed = max(sizes.occurrences[owner], 0) + sizes.alpha * sizes.vocabulary
    return smoothed / (max(sizes.documents[owner], 0) + 2 * sizes.alpha)


@kernel
def leave_out(
    counts: Rows, sizes: Sizes, absence: Rows, say: Say, kind: int, examples: Examples, result: LeftOut
) -> None:
    """Fill `result`, which starts as zeros. The examples' features name rows of `counts`.

    Rounding leaves `counts` and `sizes` slightly worn.
    """
    longest = 0
    for i in range(len(examples.classes)):
        longest = max(longest, examples.bounds[i + 1] - examples.bounds[i])
    logs, totals, absence = np.ones(longest + LANES, np.float32), np.zeros(_RUN, np.float32), absence.copy()
    for owner in range(sizes.classes):
        absence[owner] /= _absence_term(sizes, owner)
    for story in range(len(examples.stories) - 1):
        _shift(counts, sizes, examples, story, -1)
        for i in range(examples.stories[story], examples.stories[story + 1]):
            length = _weigh(counts, examples, i, say, logs, result)
            _score(counts, sizes, kind, examples, i, totals, result)
            for owner in range(sizes.classes if kind == BERNOULLI else 0):
                result.scores[i, owner] += absence[owner] * _absence_term(sizes, owner) / length
        _shift(counts, sizes, examples, story, 1)
