"""The kernels that spell predictions. Encoding a Python object for each would cost more than the model.

No text is escaped here: every string arrives as JSON that msgspec has encoded or checked.
"""

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, kernel
from streamnb.compiled.copying import SLACK, copy
from streamnb.compiled.lanes import LANES, largest, load, maximum, numbered, splat, where_less
from streamnb.messages.blobs import Blobs, Bytes, Places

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

_RETURN, _NEWLINE, _ZERO, _COMMA, _COLON, _QUOTE, _BRACE = b'\r\n0,:"}'
_CHANCE = len("0.0000")
_SPELT = np.frombuffer(
    b"".join(b"%d.%04d" % divmod(units, UNIT) for units in range(UNIT + 1)) + bytes(SLACK), np.uint8
)
_TENS = 10 ** np.arange(19, dtype=np.uint64)


@inlined
def _likeliest(padded: Floats, i: int, count: int, first: int, second: int) -> tuple[int, float]:
    """Of the classes in row `i` other than these two: the first with the highest probability, and that."""
    tops, places = splat(-1.0), splat(-1.0)
    for at in range(0, count, LANES):
        classes = numbered(at)
        others = (classes - first) * (classes - second)
        row = where_less(classes, count, load(padded, i * padded.shape[1] + at), -1.0)
        row = where_less(others * others, 0.5, -1.0, row)
        tops, places = maximum(tops, row), where_less(tops, row, classes, places)
    top = largest(tops)
    return -int(largest(where_less(tops, top, -np.inf, 0.0 - places))), top


@kernel
def rank(padded: Floats, count: int, best: Ints, codes: Ints, thresholds: Floats, answers: Ints) -> None:
    """Fill `answers` [texts, WIDTH] from probabilities [texts, whole lanes]. A class of -1 is none."""
    for i in range(len(best)):
        second, high = _likeliest(padded, i, count, int(best[i]), int(best[i]))
        third, low = _likeliest(padded, i, count, int(best[i]), second)
        sure, threshold = _units(padded[i, max(best[i], 0)]), _units(thresholds[i])
        if sure == threshold and padded[i, max(best[i], 0)] < thresholds[i]:
            # Rounding must not make a message look as if it had met its threshold.
            sure = max(sure - 1, 0)
        answers[i, CODE], answers[i, THRESHOLD] = codes[i], threshold
        answers[i, CLASSES], answers[i, CLASSES + 1], answers[i, CLASSES + 2] = best[i], second, third
        answers[i, CHANCES] = sure
        answers[i, CHANCES + 1], answers[i, CHANCES + 2] = min(_units(high), sure), min(_units(low), sure)


@inlined
def _units(chance: float) -> int:
    return min(int(chance * UNIT + 0.5), UNIT) if chance > 0 else 0


@inlined
def _byte(out: Bytes, at: int, byte: int) -> int:
    out[np.uint64(at)] = byte
    return at + 1


@inlined
def _word(out: Bytes, at: int, words: Blobs, word: int) -> int:
    return copy(out, at, words.data, words.starts[np.uint64(word)], words.ends[np.uint64(word)])


@inlined
def _unbroken(out: Bytes, start: int, end: int) -> int:
    """Take the line breaks out of `out[start:end]`: in valid JSON they are only ever white space."""
    lowest = np.uint8(255)
    for at in range(start, end):
        lowest = min(lowest, out[np.uint64(at)])
    if lowest > _RETURN:
        return end
    size = start
    for at in range(start, end):
        out[size] = byte = out[at]
        size += byte != _NEWLINE and byte != _RETURN
    return size


@inlined
def _line(out: Bytes, at: int, lines: Bytes, start: int) -> tuple[int, int]:
    """Copy a line without its end. Returns where to write next, and the start of the next line."""
    while lines[np.uint64(start)] != _NEWLINE:
        at, start = _byte(out, at, lines[np.uint64(start)]), start + 1
    return at, start + 1


@inlined
def _integer(out: Bytes, at: int, number: int) -> int:
    count, rest, ten = 1, np.uint64(number), np.uint64(10)
    while count < 19 and rest >= _TENS[count]:
        count += 1
    for k in range(count):
        out[np.uint64(at + count - 1 - k)] = np.uint64(_ZERO) + rest % ten
        rest //= ten
    return at + count


@inlined
def _chance(out: Bytes, at: int, units: int) -> int:
    return copy(out, at, _SPELT, units * _CHANCE, (units + 1) * _CHANCE)


@inlined
def _answer(out: Bytes, at: int, words: Blobs, answer: Ints, names: int) -> int:
    if answer[CLASSES] < 0:
        at = _word(out, _word(out, at, words, ABSTAIN), words, CONFIDENCE)
        at = _word(out, _chance(out, at, 0), words, VERDICTS + answer[CODE])
        at = _word(out, _word(out, at, words, NULL), words, TOP_OPEN)
        return _byte(out, at, _BRACE)
    at = _word(out, _word(out, at, words, PREDICT), words, names + answer[CLASSES])
    at = _chance(out, _word(out, at, words, CONFIDENCE), answer[CHANCES])
    at = _chance(out, _word(out, at, words, VERDICTS + answer[CODE]), answer[THRESHOLD])
    at = _word(out, at, words, TOP_OPEN)
    for place in range(TOP):
        if answer[CLASSES + place] >= 0:
            at = _word(out, at, words, names + answer[CLASSES + place])
            at = _byte(out, _chance(out, _byte(out, at, _COLON), answer[CHANCES + place]), _COMMA)
    return _byte(out, at - 1, _BRACE)


@kernel
def assemble(
    answers: Ints,
    audited: NDArray[np.bool_],
    vocabulary: tuple[Blobs, Places],
    streams: tuple[Bytes, Bytes, Bytes, Bytes],
    inputs: Blobs,
    noted: NDArray[np.bool_],
    shown: NDArray[np.bool_],
    offsets: Places,
    out: Bytes,
) -> Places:
    """Write one prediction a message to `out`, which must have room. Returns their bounds.

    `answers` is [tasks, messages, WIDTH] and `audited` [tasks, messages]. The vocabulary is the words, and
    the first word of each task's block. The streams hold lines: an id for each message; an object of kept
    fields for each, or nothing; and the members that `noted` [messages, tasks + 1] asks for, the last being
    the message's own. The last is the origin up to its offset, with slack. `inputs` are those `shown`.
    """
    words, blocks = vocabulary
    ids, kept, notes, origin = streams
    ends = np.zeros(len(offsets) + 1, np.int64)
    at = next_id = next_kept = next_note = next_input = 0
    for i in range(len(offsets)):
        at, next_id = _line(out, _word(out, at, words, OPEN), ids, next_id)
        if len(kept):
            end, next_kept = _line(out, at, kept, next_kept)
            out[at] = _COMMA
            at = end - 1 if end - at > 2 else at
        for task in range(len(blocks)):
            at = _word(out, at, words, blocks[task] + BEFORE)
            at = _answer(out, at, words, answers[task, i], blocks[task] + NAMES)
            if audited[task, i]:
                at = _word(out, at, words, blocks[task] + AUDIT)
            if noted[i, task]:
                at, next_note = _line(out, _byte(out, at, _COMMA), notes, next_note)
            at = _word(out, at, words, blocks[task] + AFTER)
        if noted[i, len(blocks)]:
            at, next_note = _line(out, _byte(out, at, _COMMA), notes, next_note)
        at = _byte(out, _integer(out, copy(out, at, origin, 0, len(origin) - SLACK), offsets[i]), _QUOTE)
        if shown[i]:
            at = _word(out, at, words, INPUT)
            at, next_input = _unbroken(out, at, _word(out, at, inputs, next_input)), next_input + 1
        ends[i + 1] = at = _byte(out, at, _BRACE)
    return ends
