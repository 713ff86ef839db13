"""The table that folds one character: width, case, traditional forms, spaces and invisible marks."""

import functools
import unicodedata
from itertools import chain

import numpy as np
import opencc
from numpy.typing import NDArray

CODE = 0x1FFFFF
"""The bits of a table entry that hold the folded character. The bits above say what kind it is."""
LETTER = 1 << 24
"""A letter or digit of a script that is written with spaces: it joins its neighbours in one unit."""
PAUSE = 1 << 25
"""Punctuation."""
MARKUP = 1 << 26
"""No tag, entity, link or address can be written without one of these."""
INVISIBLE = 0
SPACE = 0x20

TABLE_SIZE = 0x20000

_HAN = (range(0x3400, 0x4DC0), range(0x4E00, 0xA000))
_ALPHABETS_AND_SIGNS = (
    range(0x3400),
    range(0xF900, 0x10000),
    range(0x1D400, 0x1D800),
    range(0x1F100, 0x1F252),
)
_UNSPACED = (range(0xE00, 0x10A0), range(0x1780, 0x1800), range(0x2E80, TABLE_SIZE))
_BLANKS = "\u034f\u115f\u1160\u2800\u3164\uffa0\ufffc\ufffd" + "".join(map(chr, range(0xFE00, 0xFE10)))
_AFTER_UNICODE_14 = (
    *(0x88F, 0x897, 0xC5C, 0xCDC, 0xCF3, 0x1B4E, 0x1B4F, 0x1B7F, 0x1C89, 0x1C8A),
    *range(0x1ACF, 0x1B00),
)
"""Newer letters and marks stay plain symbols, so that a model reads the same on every Python."""


def _folded(character: str) -> int:
    if character.isspace():
        return SPACE
    if character in _BLANKS or unicodedata.category(character) in ("Cc", "Cf"):
        return INVISIBLE
    plain = unicodedata.normalize("NFKC", character)
    plain = (plain if len(plain) == 1 else character).lower()[0]
    code, category = ord(plain), unicodedata.category(plain)[0]
    if category in "LMN" and code < TABLE_SIZE and not any(code in script for script in _UNSPACED):
        return code | LETTER
    return code | (PAUSE if category == "P" else 0) | (MARKUP if plain in "<&/@." else 0)


@functools.cache
def folding_table() -> NDArray[np.uint32]:
    """For each code point under `TABLE_SIZE`, its folded character and kind."""
    table = np.arange(TABLE_SIZE, dtype=np.uint32)
    codes = list(set(chain(*_ALPHABETS_AND_SIGNS)).difference(_AFTER_UNICODE_14))
    table[codes] = [_folded(chr(code)) for code in codes]
    table[0xD800:0xE000] = INVISIBLE  # Halves of emoji that were cut in two.

    # One character a line, so that OpenCC's phrases cannot make a character depend on its neighbours.
    han = list(chain(*_HAN))
    simplified = np.arange(TABLE_SIZE, dtype=np.uint32)
    simplified[han] = list(map(ord, opencc.OpenCC("t2s").convert("\n".join(map(chr, han)))[::2]))
    plain = table < TABLE_SIZE
    table[plain] = simplified[table[plain]]
    return table
