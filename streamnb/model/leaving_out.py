"""Scores each example by naive Bayes as if its story had never been labelled.

`room` is two rows with a place for every feature of a story: one to work in, and one for the entries as they
were.
"""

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
from streamnb.model.rows import Stored
from streamnb.model.scoring import add_row, lead, start_of, text_end, write_span
from streamnb.text.features import ONCE, TALLY, TALLY_BITS

_KNOWN = float32(np.log(0.51))
_ROUNDING = 4e-6
"""The share of a count that its way through a logarithm and back may lose."""
_ROUNDING_OF_A_SUM = 6e-8
"""The same for each term of a float32 sum."""


class LeftOut(NamedTuple):
    scores: Rows
    says: Rows
    """For each feature of each example. It is negated if only the example's own story has the feature."""
    familiarity: Rows


class Counted(NamedTuple):
    """For each row, its entries (see `likelihoods.to_entries`) by class and its document frequency."""

    rows: Stored
    frequencies: Rows
    unit: float = 1.0
    rounding: float = 0.0
    """The most that an entry is off by, in units: a half if the rows hold whole numbers."""


@inlined
def _read(table: Counted, examples: Examples, first: int, last: int, target: Rows) -> None:
    """For each feature of some examples, the entry of the example's own class."""
    for i in range(first, last):
        for at in range(examples.bounds[i], examples.bounds[i + 1]):
            row = examples.values[uint64(at)] >> uint64(TALLY_BITS)
            target[uint64(at - examples.bounds[first])] = (
                table.rows[row, uint64(examples.classes[i])] * table.unit
            )


@inlined
def _write(table: Counted, examples: Examples, first: int, last: int, source: Rows) -> None:
    """The inverse of `_read`."""
    for i in range(first, last):
        for at in range(examples.bounds[i], examples.bounds[i + 1]):
            row = examples.values[uint64(at)] >> uint64(TALLY_BITS)
            entry = source[uint64(at - examples.bounds[first])]
            table.rows[row, uint64(examples.classes[i])] = entry / table.unit + table.rounding


@inlined
def _amount(examples: Examples, i: int, at: int) -> float:
    """What an example adds to the count of one of its features."""
    weight = float32(examples.shares[i] * examples.weights[i] / ONCE)
    return weight * float32(examples.values[uint64(at)] & TALLY)


@inlined
def _lessen(table: Counted, room: Rows, count: int, kind: int, alpha: float, members: int) -> None:
    """Turn amounts, each summed over some members, into the entries with those amounts off their counts."""
    noise = float32(_ROUNDING + _ROUNDING_OF_A_SUM * members + table.rounding * table.unit)
    for k in range(0, count, LANES):
        amount, entry = lanes.load(room, k), lanes.load(room, room.shape[1] + k)
        if kind == MULTINOMIAL:
            whole = lanes.exp(entry)
            rest = whole - amount * (1 / alpha)
            lanes.store(room, k, lanes.where_less(rest, 1 + whole * noise, 0, lanes.log(rest)))
        else:
            lanes.store(room, k, entry - amount)


@inlined
def _pool(table: Stored, examples: Examples, first: int, i: int, last: int, target: Rows) -> None:
    """For the examples from `i` on that have its class: what they all add to each of their features.

    The sums are made in the rows' `last`, which is 0 before and after.
    """
    for step in range(3):
        for j in range(i, last):
            alike = examples.classes[j] == examples.classes[i]
            for at in range(examples.bounds[j], examples.bounds[j + 1] if alike else 0):
                end = start_of(table, examples.values, at) + table.shape[1]
                if step == 0:
                    lanes.set_last(table, end, lanes.last(table, end) + _amount(examples, j, at))
                elif step == 1:
                    target[uint64(at - examples.bounds[first])] = lanes.last(table, end)
                else:
                    lanes.set_last(table, end, float32(0))


@inlined
def _take_out(table: Counted, kind: int, alpha: float, examples: Examples, story: int, room: Rows) -> None:
    """The story's amounts are first summed class by class, so that each entry is rounded only once."""
    first, last = examples.stories[story], examples.stories[story + 1]
    _read(table, examples, first, last, room[1])
    for i in range(first, last):
        earlier = i - 1
        while earlier >= first and examples.classes[earlier] != examples.classes[i]:
            earlier -= 1
        if earlier < first:
            _pool(table.rows, examples, first, i, last, room[0])
    _lessen(table, room, examples.bounds[last] - examples.bounds[first], kind, alpha, last - first)
    _write(table, examples, first, last, room[0])


@inlined
def _recount(frequencies: Rows, examples: Examples, i: int, sign: int) -> None:
    """Take an example out of the document frequencies, or put it back."""
    for at in range(examples.bounds[i], examples.bounds[i + 1]):
        frequencies[examples.values[uint64(at)] >> uint64(TALLY_BITS)] += float32(sign) * _frequency(
            examples, i
        )


@inlined
def _frequency(examples: Examples, i: int) -> float:
    """What an example adds to the document frequency of each of its features."""
    return float32(examples.shares[i] * (not examples.guessed[i]))


@inlined
def _shift(sizes: Sizes, examples: Examples, i: int, sign: int) -> None:
    """Take an example out of the sizes, or put it back."""
    weight, tallies = sign * examples.shares[i] * examples.weights[i], 0
    for at in range(examples.bounds[i], examples.bounds[i + 1]):
        tallies += examples.values[uint64(at)] & TALLY
    sizes.occurrences[examples.classes[i]] += weight / ONCE * tallies
    sizes.documents[examples.classes[i]] += weight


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
        others = lanes.where_less(lanes.numbered(k), end - start, lanes.load(room, k) - own, 0)
        logs = lanes.log(lanes.maximum(others, 0) + 0.5)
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
def _sum_entries(counted: Counted, examples: Examples, i: int, result: LeftOut) -> None:
    """Write Σ say × log(odds / α) for the multinomial."""
    table = counted.rows
    rows, width, ahead = examples.values, table.shape[1], lead(table)
    for first in range(0, width, SPAN):
        sums = lanes.registers()
        for at in range(examples.bounds[i], examples.bounds[i + 1]):
            say = max(result.says[uint64(at)], float32(0))
            add_row(sums, table, first, start_of(table, rows, at), say, start_of(table, rows, at + ahead))
        write_span(sums, counted.unit, first, width, result.scores, i * width)


@inlined
def _sum_log_odds(counts: Rows, sizes: Sizes, kind: int, examples: Examples, i: int, result: LeftOut) -> None:
    """Write Σ say × log(odds) for the other kinds."""
    rows, width, ahead = examples.values, counts.shape[1], lead(counts)
    for at in range(examples.bounds[i], examples.bounds[i + 1]):
        start, later = start_of(counts, rows, at), start_of(counts, rows, at + ahead)
        say = max(result.says[uint64(at)], float32(0))
        total = class_total(counts, start, sizes.classes) if kind == COMPLEMENT else float32(0)
        for lane in range(0, width, LANES):
            lanes.prefetch(counts, later + lane)
            added = lanes.rough_log(odds(kind, lanes.load(counts, start + lane), total, sizes, lane)) * say
            lanes.store(result.scores, i * width + lane, lanes.load(result.scores, i * width + lane) + added)


@inlined
def _weighted_sum(result: LeftOut, examples: Examples, i: int, values: Rows) -> tuple[float, float]:
    """Σ say and Σ say × value over an example's known features."""
    start, count = examples.bounds[i], examples.bounds[i + 1] - examples.bounds[i]
    says = total = lanes.splat(0)
    for k in range(0, count, LANES):
        say = lanes.maximum(lanes.load(result.says, start + k), 0)
        says += lanes.where_less(lanes.numbered(k), count, say, 0)
        total += lanes.where_less(lanes.numbered(k), count, say * lanes.load(values, k), 0)
    return lanes.total(says), lanes.total(total)


@inlined
def _absence_term(sizes: Sizes, owner: int) -> float:
    """Bernoulli's absence is about proportional to this, which spares a pass over the vocabulary."""
    smoothed = max(sizes.occurrences[owner], 0) + sizes.alpha * sizes.vocabulary
    return smoothed / (max(sizes.documents[owner], 0) + 2 * sizes.alpha)


@inlined
def _score(
    table: Counted,
    sizes: Sizes,
    kind: int,
    examples: Examples,
    i: int,
    stays: bool,
    room: Rows,
    result: LeftOut,
) -> None:
    """Write Σ say × log-likelihood. If the example `stays` in the table, its own class is summed anew."""
    width, smoothing = table.rows.shape[1], sizes.alpha if kind == MULTINOMIAL else 1
    if kind == MULTINOMIAL:
        _sum_entries(table, examples, i, result)
    else:
        _sum_log_odds(table.rows, sizes, kind, examples, i, result)
    if stays:
        start, count = examples.bounds[i], examples.bounds[i + 1] - examples.bounds[i]
        _read(table, examples, i, i + 1, room[1])
        for k in range(count):
            room[0, k] = _amount(examples, i, start + k)
        _lessen(table, room, count, kind, sizes.alpha, int64(1))
    says, anew = _weighted_sum(result, examples, i, room)
    if stays:
        result.scores[i, examples.classes[i]] = anew
    for lane in range(0, width, LANES):
        scaled = lanes.log(scale(kind, sizes, lane) * smoothing) * says
        lanes.store(result.scores, i * width + lane, lanes.load(result.scores, i * width + lane) + scaled)


@kernel
def leave_out(
    counted: Counted, sizes: Sizes, absence: Rows, say: Say, kind: int, examples: Examples, result: LeftOut
) -> None:
    """Fill `result`, which starts as zeros. The examples' features name rows of `counted`.

    Rounding leaves the frequencies and `sizes` slightly worn.
    """
    bounds, stories, largest = examples.bounds, examples.stories, 0
    for story in range(len(stories) - 1):
        largest = max(largest, bounds[stories[story + 1]] - bounds[stories[story]])
    room = np.zeros((2, largest + LANES), np.float32)
    spare, saved, absence = room[0], room[1], absence.copy()
    for owner in range(sizes.classes):
        absence[owner] /= _absence_term(sizes, owner)
    for story in range(len(stories) - 1):
        first, last = stories[story], stories[story + 1]
        # Most stories are one example, which changes the multinomial's entries for one class only.
        stays = kind == MULTINOMIAL and last - first == 1
        for i in range(first, last):
            _shift(sizes, examples, i, -1)
            if not stays:
                _recount(counted.frequencies, examples, i, -1)
        if not stays:
            _take_out(counted, kind, sizes.alpha, examples, story, room)
        for i in range(first, last):
            own = _frequency(examples, i) if stays else float32(0)
            length = _weigh(counted.frequencies, examples, i, own, say, spare, result)
            _score(counted, sizes, kind, examples, i, stays, room, result)
            for owner in range(sizes.classes if kind == BERNOULLI else 0):
                result.scores[i, owner] += absence[owner] * _absence_term(sizes, owner) / length
        for i in range(last - 1, first - 1, -1):
            _shift(sizes, examples, i, 1)
            if not stays:
                _recount(counted.frequencies, examples, i, 1)
        if not stays:
            _write(counted, examples, first, last, saved)
