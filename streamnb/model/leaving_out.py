"""Scores each example by naive Bayes as if its story had never been labelled."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, kernel, lanes
from streamnb.compiled.lanes import LANES
from streamnb.model.examples import Examples
from streamnb.model.likelihoods import BERNOULLI, Rows, Say, Sizes, class_total, likelihood
from streamnb.text.features import ONCE, TALLY, TALLY_BITS

AHEAD = 16
_KNOWN = 0.01


class LeftOut(NamedTuple):
    scores: Rows
    """Likelihoods × examples × lanes."""
    says: Rows
    """For each feature of each example. It is negated if only the example's own story has the feature."""
    familiarity: Rows


@inlined
def fetch(table: Rows, values: NDArray[np.uint32], at: int) -> None:
    """Ask for the row of a feature a little after `at`."""
    start = (values[min(at + AHEAD, len(values) - 1)] >> TALLY_BITS) * table.shape[1]
    for lane in range(0, table.shape[1], LANES):
        lanes.prefetch(table, start + lane)


@inlined
def _shift(counts: Rows, sizes: Sizes, examples: Examples, story: int, sign: int, tallied: bool) -> None:
    """Take a story out of the counts, or put it back."""
    for i in range(examples.stories[story], examples.stories[story + 1]):
        owner, weight = examples.classes[i], sign * examples.shares[i] * examples.weights[i]
        frequency, occurrences = sign * examples.shares[i] * (not examples.guessed[i]), 0.0
        for at in range(examples.bounds[i], examples.bounds[i + 1]):
            if sign < 0:
                fetch(counts, examples.values, at)
            value = examples.values[np.uint64(at)]
            row = np.uint64(value >> TALLY_BITS)
            if row:
                count = weight * ((value & TALLY) / ONCE if tallied else 1)
                counts[row, np.uint64(owner)] += count
                counts[row, np.uint64(counts.shape[1] - 1)] += frequency
                occurrences += count
        sizes.occurrences[owner] += occurrences
        sizes.documents[owner] += weight


@inlined
def _weigh(counts: Rows, examples: Examples, i: int, say: Say, logs: Rows, result: LeftOut) -> float:
    """Write an example's says and familiarity. Returns what the says were divided by."""
    start, count = examples.bounds[i], examples.bounds[i + 1] - examples.bounds[i]
    values, says = examples.values[start:], result.says[start:]
    for k in range(count):
        logs[k] = max(counts[np.uint64(values[k] >> TALLY_BITS), np.uint64(counts.shape[1] - 1)], 0) + 0.5
    for k in range(0, count, LANES):
        lanes.store(logs, k, lanes.log(lanes.load(logs, k)))
    squares = familiarity = 0.0
    for k in range(count):
        weight = say.strengths[values[k] & TALLY] * (say.top - say.slope * logs[k]) * (values[k] > TALLY)
        known = logs[k] > np.log(0.5 + _KNOWN)
        says[k] = weight if known else -weight
        squares += weight * weight * known
        familiarity += logs[k]
    result.familiarity[i] = familiarity / count if squares else -np.inf if count else np.nan
    length = 1.0
    if say.normalised:
        if not squares:
            for k in range(count):
                squares += says[k] ** 2
        length = np.sqrt(squares) if squares else 1.0
        for k in range(count):
            says[k] /= length
    return length


@inlined
def _absence_term(sizes: Sizes, owner: int) -> float:
    """Bernoulli's absence is about proportional to this, which spares a pass over the vocabulary."""
    return (sizes.occurrences[owner] + sizes.alpha * sizes.vocabulary) / (
        sizes.documents[owner] + 2 * sizes.alpha
    )


@kernel
def leave_out(
    counts: Rows,
    sizes: Sizes,
    absence: Rows,
    say: Say,
    kinds: NDArray[np.int64],
    examples: Examples,
    tallied: bool,
    result: LeftOut,
) -> None:
    """Fill `result`. The examples' features name rows of `counts`, which is left slightly worn, as is `sizes`."""
    width, longest = counts.shape[1], 0
    for i in range(len(examples.classes)):
        longest = max(longest, examples.bounds[i + 1] - examples.bounds[i])
    logs, absence = np.ones(longest + LANES, np.float32), absence.copy()
    for owner in range(sizes.classes):
        absence[owner] /= _absence_term(sizes, owner)
    for story in range(len(examples.stories) - 1):
        _shift(counts, sizes, examples, story, -1, tallied)
        occurrences = class_total(sizes.occurrences, 0, sizes.classes)
        for i in range(examples.stories[story], examples.stories[story + 1]):
            length = _weigh(counts, examples, i, say, logs, result)
            for at in range(examples.bounds[i], examples.bounds[i + 1]):
                weight, start = (
                    result.says[np.uint64(at)],
                    (examples.values[np.uint64(at)] >> TALLY_BITS) * width,
                )
                if weight > 0:
                    total = class_total(counts, start, sizes.classes)
                    for part in range(len(kinds)):
                        target = (part * len(examples.classes) + i) * width
                        for lane in range(0, sizes.classes, LANES):
                            count = lanes.load(counts, start + lane)
                            term = likelihood(kinds[part], count, total, sizes, occurrences, lane) * weight
                            lanes.store(
                                result.scores, target + lane, lanes.load(result.scores, target + lane) + term
                            )
            if kinds[0] == BERNOULLI:
                for owner in range(sizes.classes):
                    result.scores[0, i, owner] += absence[owner] * _absence_term(sizes, owner) / length
        _shift(counts, sizes, examples, story, 1, tallied)
