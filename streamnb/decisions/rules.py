"""A policy as one table, and the kernels that apply it to scores."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamnb.compiled import inlined, kernel
from streamnb.compiled.lanes import (
    LANES,
    exp,
    largest,
    load,
    log,
    maximum,
    minimum,
    numbered,
    splat,
    store,
    total,
    where_less,
    width_for,
)
from streamnb.decisions.familiarity import Gate
from streamnb.decisions.result import BEST, CODE, CONFIDENCE, THRESHOLD, Code

Table = NDArray[np.float32]

THRESHOLDS, HOLDS, _FLAGS, _BARS, _NUMBERS = range(5)
"""The rows of the table. A class's hold is the code that keeps it from being accepted, or 0."""
_CLASSES, _STRETCH, _POWER, _FLOOR, _USUAL, _FLAGGING = range(6)

_LOWEST = -3.4e38


class Scale(NamedTuple):
    """A class whose score lies `gap` under the best weighs (1 + tail × gap / temperature) ^ (-1 / tail).

    With a tail of 0 this is the softmax. A heavier one allows for the labels that no lead can foresee.
    """

    temperature: float = 1.0
    tail: float = 0.1


def make_rules(classes: int, scale: Scale, gate: Gate, flags: ArrayLike) -> Table:
    """Rules that accept every class until its thresholds and holds are filled in."""
    rules = np.zeros((5, width_for(classes)), np.float32)
    rules[_FLAGS] = np.inf
    rules[_FLAGS, :classes] = flags
    rules[_NUMBERS, :3] = classes, scale.tail / scale.temperature, -1 / scale.tail
    rules[_BARS, :classes] = gate.bars
    rules[_NUMBERS, 3:6] = gate.floor, gate.usual, np.isfinite(flags).any()
    return rules


def padded(scores: NDArray[np.float32], classes: int) -> Table:
    """A copy of the scores in rows that `decide` can take."""
    rows = np.zeros((len(scores), width_for(classes)), np.float32)
    rows[:, :classes] = scores[:, :classes]
    return rows


@inlined
def _normalise(scores: Table, start: int, classes: int, rules: Table) -> int:
    """Turn one row into probabilities. Gives its first likeliest class."""
    tops, places = splat(_LOWEST), splat(0.0)
    for at in range(0, classes, LANES):
        row = where_less(numbered(at), classes, load(scores, start + at), _LOWEST)
        places = where_less(tops, row, numbered(at), places)
        tops = maximum(tops, row)
    top = largest(tops)
    best = -largest(where_less(tops, top, _LOWEST, 0.0 - places))
    sums = splat(0.0)
    for at in range(0, classes, LANES):
        # Junk in the spare lanes, and the tail of a saturated row, must not become slow denormal numbers.
        gaps = where_less(numbered(at), classes, top - load(scores, start + at), 0.0)
        row = log(1.0 + minimum(gaps * rules[_NUMBERS, _STRETCH], 1e30)) * rules[_NUMBERS, _POWER]
        row = where_less(numbered(at), classes, exp(maximum(row, -70.0)), 0.0)
        store(scores, start + at, row)
        sums += row
    share = np.float32(1) / total(sums)
    for at in range(0, classes, LANES):
        store(scores, start + at, load(scores, start + at) * share)
    return int(best)


@inlined
def _flagged(probabilities: Table, start: int, classes: int, rules: Table) -> bool:
    hits = splat(0.0)
    for at in range(0, classes, LANES):
        hits += where_less(
            load(probabilities, start + at), load(rules, _FLAGS * rules.shape[1] + at), 0.0, 1.0
        )
    return bool(total(hits) > 0)


@inlined
def _judged(rules: Table, best: int, confidence: float) -> Any:
    return max(np.int32(rules[HOLDS, best]), np.int32(confidence < rules[THRESHOLDS, best]))


@kernel
def decide(scores: Table, familiarity: NDArray[np.float32], rules: Table, verdicts: Table) -> None:
    """Overwrite scores[n, W] with the probabilities that `Scale` describes, and fill verdicts[4, n]."""
    whole = verdicts.view(np.int32)
    classes, width = int(rules[_NUMBERS, _CLASSES]), scores.shape[1]
    for i in range(len(scores)):
        best = _normalise(scores, i * width, classes, rules)
        confidence = scores[i, best]
        code, threshold = _judged(rules, best, confidence), rules[THRESHOLDS, best]
        if classes < 2 or not familiarity[i] > -np.inf:
            code = Code.EMPTY_TEXT.value if np.isnan(familiarity[i]) else Code.UNKNOWN_TEXT.value
            code = Code.NO_MODEL.value if classes < 2 else code
            best, confidence, threshold = -1, 0.0, 1.0
        elif familiarity[i] < rules[_NUMBERS, _USUAL if confidence < rules[_BARS, best] else _FLOOR]:
            code = Code.UNFAMILIAR_TEXT.value
        elif rules[_NUMBERS, _FLAGGING] and _flagged(scores, i * width, classes, rules):
            code = Code.FLAGGED.value
        whole[BEST, i], whole[CODE, i] = best, code
        verdicts[CONFIDENCE, i], verdicts[THRESHOLD, i] = confidence, threshold


@kernel
def rejudge(verdicts: Table, start: int, stop: int, rules: Table) -> None:
    """Hold some of the verdicts to other thresholds. What was decided on other grounds stands."""
    whole = verdicts.view(np.int32)
    for i in range(start, stop):
        best = whole[BEST, i]
        if best >= 0:
            verdicts[THRESHOLD, i] = rules[THRESHOLDS, best]
        if whole[CODE, i] < Code.FLAGGED.value:
            whole[CODE, i] = _judged(rules, best, verdicts[CONFIDENCE, i])


def predictions(
    scores: NDArray[np.float32], classes: int, scale: Scale
) -> tuple[Table, NDArray[np.int32], NDArray[np.float32]]:
    """The padded probabilities, best classes and confidences that `decide` gives for these scores."""
    probabilities, verdicts = padded(scores, classes), np.empty((4, len(scores)), np.float32)
    decide(
        probabilities, np.zeros(len(scores), np.float32), make_rules(classes, scale, Gate(), np.inf), verdicts
    )
    return probabilities, verdicts[BEST].view(np.int32), verdicts[CONFIDENCE]
