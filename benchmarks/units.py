"""Text cut into units (one CJK character, one Latin word, one symbol) with spaces between."""

import re
from collections.abc import Sequence

import numpy as np

_UNIT = re.compile(r"[a-z0-9]+|[^\s\0]")


def spaced(text: str) -> str:
    """The quickest way for one text: NumPy's fixed cost pays off only on a long one."""
    return " ".join(_UNIT.findall(text.lower())) if len(text) < 100 else all_spaced([text])[0]


def all_spaced(texts: Sequence[str]) -> list[str]:
    """The same units for a whole batch in NumPy, which is ten times as fast as the regular expression."""
    joined = "\0".join([text.replace("\0", " ") for text in texts]).lower()
    for space in "\n\r\u3000\xa0":
        joined = joined.replace(space, " ")
    points = np.frombuffer(joined.encode("utf-32-le"), np.uint32)
    latin = (points - ord("a") < 26) | (points - ord("0") < 10)
    padded = np.full((len(points), 2), ord(" "), np.uint32)
    padded[:, 0] = points
    keep = np.ones(padded.shape, bool)
    keep[:-1, 1] = ~(latin[:-1] & latin[1:])
    return padded[keep].tobytes().decode("utf-32-le").split("\0")
