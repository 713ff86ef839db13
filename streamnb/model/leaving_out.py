"""Scores each example by naive Bayes as if its story had never been labelled."""

from typing import NamedTuple

import numpy as np

from streamnb.compiled import float32, inlined, int64, kernel, lanes, uint64
from streamnb.compiled.lanes import LANES, SPAN
from streamnb.model.examples import Examples
from streamnb.model.likelihoods import (
    BERNOULLI,
    COMPLEMENT,
    MULTINOMIAL,
    Rows,
    Say,
    Sizes,
    class_total,
    odds,
    scale,
    weigh,
)
from streamnb.model.scoring import lead, start_of, text_end, write_span
from streamnb.text.features import ONCE, TALLY, TALLY_BITS

_KNOWN = float32(np.log(0.51))


class LeftOut(NamedTuple):
    scores: Rows
    says: Rows
    """For each feature of each example. It is negated if only the example's own story has the feature."""
    familiarity: Rows


class Counted(NamedTuple):
    """For each row, its counts by class and its document frequency."""

    rows: Rows
    frequencies: Rows


@inlined
def _shift(counted: Counted, sizes: Sizes, examples: Examples, i: int, sign: int, rows_too: bool) -> None:
    """Take an example out of the sizes and perhaps the rows, or put it back."""
    owner, weight = int64(examples.classes[i]), sign * examples.shares[i] * examples.weights[i]
    values, tallies = examples.values[examples.bounds[i] : examples.bounds[i + 1]], 0
    for k in range(len(values)):
        tallies += values[k] & TALLY
    sizes.occurrences[owner] += weight / ONCE * tallies
    sizes.documents[owner] += weight
    for k in range(len(values) if rows_too else 0):
        row = values[k] >> uint64(TALLY_BITS)
        counted.rows[row, uint64(owner)] += float32(weight / ONCE) * float32(values[k] & TALLY)
        counted.frequencies[row] += float32(sign * examples.shares[i] * (not examples.guessed[i]))


@inlined
def _weigh(
    frequencies: Rows, examples: Examples, i: int, own: float, say: Say, room: Rows, result: LeftOut
) -> float:
    """Write an example's says and familiarity, with `own` off each frequency. Returns the says' divisor."""
    rows, says, start, end = examples.values, result.says, examples.bounds[i], examples.bounds[i + 1]
    text = text_end(rows, start, end) - start
    for k in range(end - start):
        lanes.prefetch(frequencies, rows[uint64(start + k + 64)] >> TALLY_BITS)
        row = rows[uint64(start + k)]
        room[k], says[uint64(start + k)] = frequencies[row >> uint64(TALLY_BITS)], row & TALLY
    known_squares = all_squares = summed = rarities = lanes.splat(0)
    for k in range(0, end - start, LANES):
        logs = lanes.log(lanes.maximum(lanes.load(room, k) - own, 0) + 0.5)
        tallies, inside = lanes.load(says, start + k), lanes.where_less(lanes.numbered(k), text, 1, 0)
        weight, rarity = weigh(say, tallies, logs)
        weight = lanes.where_less(0, inside, weight, lanes.minimum(tallies, 1))
        lanes.store(says, start + k, lanes.where_less(_KNOWN, logs, weight, 0 - weight))
        squares = weight * weight * inside
        known_squares, all_squares = (
            known_squares + lanes.where_less(_KNOWN, logs, squares, 0),
            all_squares + squares,
        )
        summed, rarities = summed + rarity * inside * logs, rarities + rarity * inside
    known, every = lanes.total(known_squares), lanes.total(all_squares)
    result.familiarity[i] = (
        lanes.total(summed) / lanes.total(rarities) if known else -np.inf if text else np.nan
    )
    length = np.sqrt(known or every) if say.normalised and every else float32(1)
    for k in range(0, text, LANES):
        lanes.store(
            says,
            start + k,
            lanes.load(says, start + k) / lanes.where_less(lanes.numbered(k), text, length, 1),
        )
    return length


@inlined
def _score(
    counts: Rows, sizes: Sizes, kind: int, examples: Examples, i: int, own: Rows, result: LeftOut
) -> None:
    """Write Σ say × log-likelihood, with tally × `own` off each row of counts."""
    rows, width, ahead = examples.values, counts.shape[1], lead(counts)
    for first in range(0, width, SPAN):
        sums, weights = lanes.registers(), float32(0)
        for at in range(examples.bounds[i], examples.bounds[i + 1]):
            start, later = start_of(counts, rows, at), start_of(counts, rows, at + ahead)
            weight = max(result.says[uint64(at)], float32(0))
            tally, total = float32(rows[uint64(at)] & TALLY), float32(0)
            if kind == COMPLEMENT:
                total = class_total(counts, start, sizes.classes) - own[examples.classes[i]] * tally
            weights += weight
            for lane in range(0, SPAN, LANES):
                if lane and lane >= width - first:
                    break
                lanes.prefetch(counts, later + first + lane)
                count = lanes.load(counts, start + first + lane) - lanes.load(own, first + lane) * tally
                added = lanes.rough_log(odds(kind, count, total, sizes, first + lane)) * weight
                lanes.store(sums, lane, lanes.load(sums, lane) + added)
        write_span(sums, first, width, result.scores, i * width)
    for lane in range(0, width, LANES):
        scaled = lanes.log(scale(kind, sizes, lane)) * weights
        lanes.store(result.scores, i * width + lane, lanes.load(result.scores, i * width + lane) + scaled)


@inlined
def _absence_term(sizes: Sizes, owner: int) -> float:
    """Bernoulli's absence is about proportional to this, which spares a pass over the vocabulary."""
    smoothed = max(sizes.occurrences[owner], 0) + sizes.alpha * sizes.vocabulary
    return smoothed / (max(sizes.documents[owner], 0) + 2 * sizes.alpha)


@kernel
def leave_out(
    counted: Counted, sizes: Sizes, absence: Rows, say: Say, kind: int, examples: Examples, result: LeftOut
) -> None:
    """Fill `result`, which starts as zeros. The examples' features name rows of `counts`.

    Rounding leaves `counts` and `sizes` slightly worn.
    """
    longest = 0
    for i in range(len(examples.classes)):
        longest = max(longest, examples.bounds[i + 1] - examples.bounds[i])
    logs, absence = np.ones(longest + LANES, np.float32), absence.copy()
    for owner in range(sizes.classes):
        absence[owner] /= _absence_term(sizes, owner)
    own = np.zeros(counted.rows.shape[1], np.float32)
    for story in range(len(examples.stories) - 1):
        first, last = examples.stories[story], examples.stories[story + 1]
        # Most stories are one example, which is quicker to subtract from the rows as they are read.
        alone = last - first == 1
        for i in range(first, last):
            _shift(counted, sizes, examples, i, -1, not alone)
        for i in range(first, last):
            share = examples.shares[i] * alone
            frequency = float32(share * (not examples.guessed[i]))
            length = _weigh(counted.frequencies, examples, i, frequency, say, logs, result)
            own[examples.classes[i]] = share * examples.weights[i] / ONCE
            if kind == MULTINOMIAL:  # The usual kind gets a copy of the loop with no choices left in it.
                _score(counted.rows, sizes, int64(MULTINOMIAL), examples, i, own, result)
            else:
                _score(counted.rows, sizes, kind, examples, i, own, result)
            own[examples.classes[i]] = 0
            for owner in range(sizes.classes if kind == BERNOULLI else 0):
                result.scores[i, owner] += absence[owner] * _absence_term(sizes, owner) / length
        for i in range(first, last):
            _shift(counted, sizes, examples, i, 1, not alone)
