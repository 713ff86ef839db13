"""The kernels that spell predictions. Encoding a Python object for each would cost more than the model.

No text is escaped here: every string arrives as JSON that msgspec has encoded or checked.
"""

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, kernel

Bytes = NDArray[np.uint8]
Places = NDArray[np.int64]
Floats = NDArray[np.float32]
Ints = NDArray[np.int32]

UNIT = 10_000
"""A probability has four decimals."""

TOP = 3
CODE, THRESHOLD, CLASSES, CHANCES = 0, 1, 2, 2 + TOP
WIDTH = CHANCES + TOP
"""The columns of an answer: its code and threshold, then the likeliest classes and their probabilities."""

PHRASES = (
    *(b'{"id":', b'"prediction":null', b'"prediction":', b',"confidence":', b"null", b',"top":{'),
    b',"input":',
)
OPEN, ABSTAIN, PREDICT, CONFIDENCE, NULL, TOP_OPEN, INPUT = range(len(PHRASES))
VERDICTS = len(PHRASES)
"""The words are these phrases, then one for each code, then a block for each task."""

BEFORE, AUDIT, AFTER, NAMES = range(4)
"""The words of a task's block. Its class names start at `NAMES`."""

_NEWLINE, _ZERO, _POINT, _COMMA, _COLON, _QUOTE, _BRACE = b'\n0.,:"}'


@kernel
def rank(padded: Floats, count: int, best: Ints, codes: Ints, thresholds: Floats, answers: Ints) -> None:
    """Fill `answers` [texts, WIDTH] from probabilities [texts, >= count]. A class of -1 is none."""
    for i in range(len(best)):
        second, third, high, low = -1, -1, np.float32(-1), np.float32(-1)
        for c in range(count):
            chance = padded[i, c] if c != best[i] else np.float32(-1)
            # Selections, not branches: the order of the classes is as good as random.
            third = second if chance > high else c if chance > low else third
            second = c if chance > high else second
            low = max(low, min(chance, high))
            high = max(high, chance)
        sure, threshold = _units(padded[i, max(best[i], 0)]), _units(thresholds[i])
        if sure == threshold and padded[i, max(best[i], 0)] < thresholds[i]:
            # Rounding must not make a message look as if it had met its threshold.
            sure = max(sure - 1, 0)
        answers[i, CODE], answers[i, THRESHOLD] = codes[i], threshold
        answers[i, CLASSES], answers[i, CLASSES + 1], answers[i, CLASSES + 2] = best[i], second, third
        answers[i, CHANCES] = sure
        answers[i, CHANCES + 1], answers[i, CHANCES + 2] = min(_units(high), sure), min(_units(low), sure)


@inlined
def _units(chance: np.float32) -> int:
    return min(int(chance * UNIT + 0.5), UNIT) if chance > 0 else 0


@inlined
def _byte(out: Bytes, at: int, byte: int) -> int:
    out[np.uint64(at)] = byte
    return at + 1


@inlined
def _word(out: Bytes, at: int, words: Bytes, bounds: Places, word: int) -> int:
    start, length = bounds[word], int(bounds[word + 1] - bounds[word])
    for k in range(length):
        out[np.uint64(at + k)] = words[np.uint64(start + k)]
    return at + length


@inlined
def _line(out: Bytes, at: int, lines: Bytes, start: int) -> tuple[int, int]:
    """Copy a line without its end. Returns where to write next, and the start of the next line."""
    while lines[np.uint64(start)] != _NEWLINE:
        at, start = _byte(out, at, lines[np.uint64(start)]), start + 1
    return at, start + 1


@inlined
def _digits(out: Bytes, at: int, number: int, count: int) -> int:
    rest, ten = np.uint64(number), np.uint64(10)
    for k in range(count):
        out[np.uint64(at + count - 1 - k)] = np.uint64(_ZERO) + rest % ten
        rest //= ten
    return at + count


@inlined
def _integer(out: Bytes, at: int, number: int) -> int:
    count, rest = 1, np.uint64(number)
    while rest >= np.uint64(10):
        count, rest = count + 1, rest // np.uint64(10)
    return _digits(out, at, number, count)


@inlined
def _chance(out: Bytes, at: int, units: int) -> int:
    at = _byte(out, at, _ZERO + (units == UNIT))
    return _digits(out, _byte(out, at, _POINT), units, 4)


@inlined
def _answer(out: Bytes, at: int, words: Bytes, bounds: Places, answer: Ints, names: int) -> int:
    if answer[CLASSES] < 0:
        at = _word(out, _word(out, at, words, bounds, ABSTAIN), words, bounds, CONFIDENCE)
        at = _word(out, _chance(out, at, 0), words, bounds, VERDICTS + answer[CODE])
        at = _word(out, _word(out, at, words, bounds, NULL), words, bounds, TOP_OPEN)
        return _byte(out, at, _BRACE)
    at = _word(out, _word(out, at, words, bounds, PREDICT), words, bounds, names + answer[CLASSES])
    at = _chance(out, _word(out, at, words, bounds, CONFIDENCE), answer[CHANCES])
    at = _chance(out, _word(out, at, words, bounds, VERDICTS + answer[CODE]), answer[THRESHOLD])
    at = _word(out, at, words, bounds, TOP_OPEN)
    for place in range(TOP):
        if answer[CLASSES + place] >= 0:
            at = _word(out, at, words, bounds, names + answer[CLASSES + place])
            at = _byte(out, _chance(out, _byte(out, at, _COLON), answer[CHANCES + place]), _COMMA)
    return _byte(out, at - 1, _BRACE)


@kernel
def assemble(
    answers: Ints,
    audited: NDArray[np.bool_],
    vocabulary: tuple[Bytes, Places, Places],
    streams: tuple[Bytes, Bytes, Bytes, Bytes, Bytes],
    noted: NDArray[np.bool_],
    shown: NDArray[np.bool_],
    offsets: Places,
    out: Bytes,
) -> Places:
    """Write one line a message to `out`, which must have room. Returns the bounds of the lines.

    `answers` is [tasks, messages, WIDTH] and `audited` [tasks, messages]. The vocabulary is the words, their
    bounds, and the first word of each task's block. The streams hold lines: an id for each message; an
    object of kept fields for each, or nothing; the members that `noted` [messages, tasks + 1] asks for,
    the last being the message's own; an input for each that is `shown`; and the origin up to its offset.
    """
    words, bounds, blocks = vocabulary
    ids, kept, notes, inputs, origin = streams
    ends = np.zeros(len(offsets) + 1, np.int64)
    at = next_id = next_kept = next_note = next_input = 0
    for i in range(len(offsets)):
        at, next_id = _line(out, _word(out, at, words, bounds, OPEN), ids, next_id)
        if len(kept):
            end, next_kept = _line(out, at, kept, next_kept)
            out[at] = _COMMA
            at = end - 1 if end - at > 2 else at
        for task in range(len(blocks)):
            at = _word(out, at, words, bounds, blocks[task] + BEFORE)
            at = _answer(out, at, words, bounds, answers[task, i], blocks[task] + NAMES)
            if audited[task, i]:
                at = _word(out, at, words, bounds, blocks[task] + AUDIT)
            if noted[i, task]:
                at, next_note = _line(out, _byte(out, at, _COMMA), notes, next_note)
            at = _word(out, at, words, bounds, blocks[task] + AFTER)
        if noted[i, len(blocks)]:
            at, next_note = _line(out, _byte(out, at, _COMMA), notes, next_note)
        at = _byte(out, _integer(out, _line(out, at, origin, 0)[0], offsets[i]), _QUOTE)
        if shown[i]:
            at, next_input = _line(out, _word(out, at, words, bounds, INPUT), inputs, next_input)
        ends[i + 1] = at = _byte(out, _byte(out, at, _BRACE), _NEWLINE)
    return ends
