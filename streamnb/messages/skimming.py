"""A kernel that takes the text and the id out of ordinary records, with no Python object for either.

It refuses nothing and mends nothing. At a record that is malformed or merely unusual it gives up the whole
batch, which `reading.py` then reads. Tests hold the two to the same result.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, int64, kernel, uint64
from streamnb.messages.blobs import Blobs, Bytes, Places
from streamnb.settings import Settings
from streamnb.text.packing import Lookup, Packed, Texts, find, lookup

Codes = NDArray[np.uint32]

_TEXT, _ID, _TIME = 1, 2, 4
_DEEPEST = 60
"""The nesting is kept in the bits of one integer."""
_LONGEST_NUMBER = 18
"""Characters. With no exponent either, such a number is in range for any reader."""

_QUOTE, _BACKSLASH, _COMMA, _COLON, _MINUS, _PLUS, _POINT, _ZERO, _NEWLINE = b'"\\,:-+.0\n'
_OBJECT, _ARRAY, _OBJECT_END = b"{[}"
_TO_CLOSER = 2
_NULL, _TRUE, _FALSE, _MINUS_ZERO = (np.frombuffer(w, np.uint8) for w in (b"null", b"true", b"false", b"-0"))
_ESCAPED = np.zeros(256, np.uint8)
_ESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_HEX = np.full(256, -1, np.int64)
_HEX[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]

# A helper takes a place in `data` and gives the place after what it read, or 0. A zero byte is never valid
# JSON, so the one at place 0 fails every later step, and those after each record stop every loop.
# No helper looks further ahead than the slack after the last record.


@inlined
def _byte(data: Bytes, at: int) -> int:
    return int64(data[uint64(at)])


@inlined
def _blank(data: Bytes, at: int) -> int:
    while _byte(data, at) <= 0x20 and _byte(data, at) in (0x20, 0x09, 0x0A, 0x0D):
        at += 1
    return at


@inlined
def _mark(data: Bytes, at: int, mark: int) -> int:
    """A punctuation mark, and the white space after it."""
    return _blank(data, at + 1) if _byte(data, at) == mark else 0


@inlined
def _word(data: Bytes, at: int, word: Bytes) -> int:
    for k in range(len(word)):
        if _byte(data, at + k) != word[k]:
            return 0
    return at + len(word)


@inlined
def _digits(data: Bytes, start: int) -> int:
    at = start
    while 0 <= _byte(data, at) - _ZERO <= 9:
        at += 1
    return at if at > start else 0


@inlined
def _integer(data: Bytes, at: int) -> int:
    at += _byte(data, at) == _MINUS
    return at + 1 if _byte(data, at) == _ZERO else _digits(data, at)


@inlined
def _decimal(data: Bytes, at: int) -> int:
    at = _integer(data, at)
    return _digits(data, at + 1) if _byte(data, at) == _POINT else at


@inlined
def _unit(data: Bytes, at: int) -> int:
    """The value of an escape such as \\u4e2d. Negative if there is none."""
    unit = 0 if _byte(data, at) == _BACKSLASH and _byte(data, at + 1) == ord("u") else -1
    for k in range(2, 6):
        unit = unit << 4 | _HEX[data[uint64(at + k)]]
    return unit


@inlined
def _escape(data: Bytes, at: int) -> tuple[int, int]:
    """The code point, negative for none, and the bytes that spell it."""
    if _ESCAPED[data[at + 1]]:
        return int64(_ESCAPED[data[at + 1]]), 2
    unit = _unit(data, at)
    if not 0xD800 <= unit < 0xE000:
        return unit, 6
    low = _unit(data, at + 6) - 0xDC00
    return 0x10000 + ((unit - 0xD800) << 10) + low if unit < 0xDC00 and 0 <= low < 0x400 else -1, 12


@inlined
def _sequence(data: Bytes, at: int) -> tuple[int, int]:
    """As `_escape`, for two to four bytes of UTF-8 in their shortest form."""
    lead, second, third = _byte(data, at), _byte(data, at + 1) ^ 0x80, _byte(data, at + 2) ^ 0x80
    if lead >> 4 == 0xE:
        code = (lead & 0x0F) << 12 | second << 6 | third
        return code if second | third < 0x40 and code >= 0x800 and code >> 11 != 0x1B else -1, 3
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | second if second < 0x40 and lead >= 0xC2 else -1, 2
    fourth = _byte(data, at + 3) ^ 0x80
    code = (lead & 0x0F) << 18 | second << 12 | third << 6 | fourth
    return code if second | third | fourth < 0x40 and 0x10000 <= code < 0x110000 else -1, 4


@inlined
def _string(data: Bytes, at: int, codes: Codes, filled: int) -> tuple[int, int]:
    """Also writes the code points from `filled` on, and gives where they end."""
    if _byte(data, at) != _QUOTE:
        return 0, filled
    at += 1
    while True:
        code, size = _byte(data, at), 1
        if code >= 0x80:
            code, size = _sequence(data, at)
        elif code == _QUOTE:
            return at + 1, filled
        elif code == _BACKSLASH:
            code, size = _escape(data, at)
        elif code < 0x20:
            code = -1
        if code < 0:
            return 0, filled
        codes[uint64(filled)] = code
        at, filled = at + size, filled + 1


@inlined
def _key(data: Bytes, at: int, codes: Codes, filled: int) -> tuple[int, int]:
    """As `_string`, up to the member's value."""
    at, end = _string(data, at, codes, filled)
    return _mark(data, _blank(data, at), _COLON), end


@inlined
def _scalar(data: Bytes, at: int, spare: Codes, free: int) -> int:
    if _byte(data, at) == _QUOTE:
        return _string(data, at, spare, free)[0]
    if _byte(data, at) > ord("9"):
        return _word(data, at, _NULL) + _word(data, at, _TRUE) + _word(data, at, _FALSE)
    at = _decimal(data, at)
    if _byte(data, at) | 0x20 == ord("e"):
        return _digits(data, at + 1 + (_byte(data, at + 1) in (_MINUS, _PLUS)))
    return at


@inlined
def _skip(data: Bytes, at: int, deepest: int, spare: Codes, free: int) -> int:
    """Any value of a record's member. `objects` has a bit for each open level, set for an object."""
    depth, objects = 1, 0
    while at:
        opener = _byte(data, at)
        if opener in (_OBJECT, _ARRAY):
            depth, objects, at = depth + 1, objects << 1 | (opener == _OBJECT), _blank(data, at + 1)
            ended = _byte(data, at) == opener + _TO_CLOSER
        else:
            at, ended = _blank(data, _scalar(data, at, spare, free)), True
        if depth > deepest:
            return 0
        while ended and depth > 1 and _byte(data, at) != _COMMA:
            at = _mark(data, at, (_OBJECT if objects & 1 else _ARRAY) + _TO_CLOSER)
            depth, objects = depth - 1, objects >> 1
        if depth == 1:
            break
        at = _mark(data, at, _COMMA) if ended else at
        at = _key(data, at, spare, free)[0] if objects & 1 else at
    return at


@inlined
def _id(data: Bytes, start: int, codes: Codes, filled: int) -> tuple[int, int]:
    """As `_string`, but a whole number stands for its digits and null for none."""
    if _byte(data, start) == _QUOTE:
        return _string(data, start, codes, filled)
    at = _integer(data, start)
    if not 0 < at - start <= _LONGEST_NUMBER or _word(data, start, _MINUS_ZERO):
        return _word(data, start, _NULL), filled
    for k in range(at - start):
        codes[filled + k] = data[start + k]
    return at, filled + at - start


@inlined
def _time(data: Bytes, start: int, spare: Codes, free: int) -> int:
    if _byte(data, start) == _QUOTE:
        return _string(data, start, spare, free)[0]
    at = _decimal(data, start)
    return at if 0 < at - start <= _LONGEST_NUMBER else _word(data, start, _NULL)


@inlined
def _line(source: Bytes, start: int, end: int, lines: Bytes, filled: int) -> int:
    for k in range(end - start):
        lines[uint64(filled + k)] = source[uint64(start + k)]
    lines[filled + end - start] = _NEWLINE
    return filled + end - start + 1


@kernel
def _skim(records: Blobs, keys: Lookup, limits: Places, texts: Packed, ids: Packed, lines: Bytes) -> int:
    """Fill the last three. Gives the length of `lines`, or 0 unless every record is ordinary."""
    data, (most_bytes, deepest, longest) = records.data, limits
    text_end = id_end = spelt = 0
    for i in range(len(texts.bounds) - 1):
        first, seen = records.starts[i], 0
        at = _mark(data, _blank(data, first), _OBJECT)
        while at:
            start, key_end = _key(data, at, texts.codes, text_end)
            field = find(keys, texts.codes, text_end, key_end)
            if field & seen:
                return 0
            seen |= field
            if field == _TEXT:
                at, text_end = _string(data, start, texts.codes, text_end)
            elif field == _ID:
                at, id_end = _id(data, start, ids.codes, id_end)
                spelt = _line(data, start, max(at, start), lines, spelt)
            elif field == _TIME:
                at = _time(data, start, texts.codes, text_end)
            else:
                at = _skip(data, start, deepest, texts.codes, text_end)
            at = _blank(data, at)
            if _byte(data, at) != _COMMA:
                break
            at = _blank(data, at + 1)
        at = _mark(data, at, _OBJECT_END)
        ordinary = seen & _TEXT and at == records.ends[i]
        if not ordinary or at - first > most_bytes or text_end - texts.bounds[i] > longest:
            return 0
        if not seen & _ID:
            spelt = _line(_NULL, 0, len(_NULL), lines, spelt)
        texts.bounds[i + 1], ids.bounds[i + 1] = text_end, id_end
    return spelt


class Skimmed(NamedTuple):
    records: Blobs
    texts: Texts
    ids: Texts
    """Empty where there is none."""
    spelt_ids: bytes
    """As JSON, one a line."""


class Skimmer:
    def __init__(self, settings: Settings) -> None:
        fields, limits = settings.fields, settings.limits
        keys = {fields.text[0]: _TEXT, fields.id: _ID, fields.time: _TIME}
        others = (*fields.text[1:], *fields.categorical, *fields.numeric, *fields.kept)
        self._suits = len(keys) == 3 and not others and not any("." in key for key in keys)
        self._keys = lookup(keys)
        self._limits = np.array([limits.record_bytes, min(limits.json_depth, _DEEPEST), limits.text_length])

    def skim(self, values: Sequence[Any]) -> Skimmed | None:
        """None unless the settings ask for one text, an id and a time, and every record is ordinary."""
        if not self._suits:
            return None
        try:
            records = Blobs.of(values)
        except TypeError:
            return None
        room = len(records.data)
        # Pages that the kernel does not write cost nothing.
        codes, bounds = np.empty((2, room), np.uint32), np.zeros((2, len(values) + 1), np.int64)
        (texts, ids), lines = map(Packed, codes, bounds, strict=True), np.empty(room, np.uint8)
        size = _skim(records, self._keys, self._limits, texts, ids, lines)
        if not size:
            return None
        if b"\\" in (spelt := lines[:size].tobytes()):
            # An id must come out the same whichever way its batch was read.
            spelt = msgspec.json.Encoder().encode_lines(msgspec.json.Decoder().decode_lines(spelt))
        return Skimmed(records, Texts(texts), Texts(ids), spelt)
