"""Folding: the one spelling that all the ways of writing a text are brought to."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, int64, kernel, uint64
from streamnb.text.characters import CODE, INVISIBLE, MARKUP, SPACE, TABLE_SIZE, folding_table
from streamnb.text.markup import Codes, markup_names, next_piece
from streamnb.text.packing import Lookup, Packed, pack

Places = NDArray[np.int64]

_NOWHERE = np.empty(0, np.int64)
_FIRST_INVISIBLE_PLANE = 0xE0000


@inlined
def _fold_characters(
    codes: Codes, start: int, end: int, table: Codes, folded: Codes, size: int, origins: Places
) -> tuple[int, int]:
    """Append `codes[start:end]`, folded, to `folded[:size]`. Returns the new size and the kinds met."""
    previous, kinds = SPACE, 0
    for at in range(start, end):
        code = int64(codes[uint64(at)])
        if code < TABLE_SIZE:
            code = int64(table[uint64(code)])
        elif code >= _FIRST_INVISIBLE_PLANE:
            continue
        if code <= SPACE and (code == INVISIBLE or previous == SPACE):
            continue
        folded[uint64(size)] = previous = code
        kinds |= code
        if len(origins):
            origins[size] = at
        size += 1
    return size, kinds


@inlined
def _next_suspect(folded: Codes, start: int, end: int) -> tuple[int, int]:
    """The next sign of markup, or `end`; and before it, where its run of visible ASCII begins."""
    sign = start
    while sign < end and not folded[uint64(sign)] & MARKUP:
        sign += 1
    first = sign
    while first > start and SPACE < folded[uint64(first - 1)] & CODE < 128:
        first -= 1
    return first, sign


@inlined
def _replace_markup(folded: Codes, start: int, end: int, table: Codes, names: Lookup, origins: Places) -> int:
    """Rewrite `folded[start:end]` in place, and return its new end."""
    at, size, previous, closable = start, start, SPACE, True
    sign = start - 1
    while at < end:
        # What lies between suspects is copied unread. A space goes the long way: it may be a second one.
        if at > sign and folded[at] != SPACE:
            first, sign = _next_suspect(folded, at, end)
            for k in range(first - at if size < at else 0):
                folded[uint64(size + k)] = folded[uint64(at + k)]
                if len(origins):
                    origins[size + k] = origins[at + k]
            previous = int64(folded[size + first - at - 1]) if first > at else previous
            at, size = first, size + first - at
            continue
        after, code = at + 1, int64(folded[at])
        if code & CODE < 128:
            after, code, closable = next_piece(folded, at, end, previous, table, names, closable)
        if code != INVISIBLE and (code != SPACE or previous != SPACE):
            folded[size] = previous = code
            if len(origins):
                origins[size] = origins[at]
            size += 1
        at = after
    return size


@kernel
def fold_codes(
    codes: Codes, bounds: Places, table: Codes, names: Lookup, origins: Places
) -> tuple[Codes, Places]:
    """See `fold_packed`."""
    folded, ends = np.empty(bounds[-1] - bounds[0], np.uint32), np.zeros(len(bounds), np.int64)
    for i in range(len(bounds) - 1):
        size, kinds = _fold_characters(codes, bounds[i], bounds[i + 1], table, folded, ends[i], origins)
        if kinds & MARKUP:
            size = _replace_markup(folded, ends[i], size, table, names, origins)
        if len(origins):
            origins[size] = bounds[i + 1]
        ends[i + 1] = size - (size > ends[i] and folded[size - 1] == SPACE)
    return folded, ends


def fold_packed(texts: tuple[Codes, Places], origins: Places = _NOWHERE) -> Packed:
    """Fold each text; the result keeps each character's kind in its upper bits.

    `origins`, one longer than the codes, receives where each folded character began in them.
    """
    return Packed(*fold_codes(*texts, folding_table(), markup_names(), origins))


def fold(texts: Sequence[str]) -> list[str]:
    """The texts as the model reads them.

    >>> fold(["<b>ＡＩ</b>監管  詳見 http://t.cn/A6x"])
    ['ai 监管 详见 🔗']
    """
    return fold_packed(pack(texts)).strings()
