"""Marks folded text with where its words begin and what part each plays."""

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import kernel
from streamnb.settings.text import TextSettings
from streamnb.text import wordlists
from streamnb.text.folding import fold
from streamnb.text.packing import Lookup, Packed, find, lookup
from streamnb.text.segmenting import unit_starts, word_starts

Marks = NDArray[np.uint8]

START = 1
"""A word begins at this character. The other bits of a mark hold one of the parts below."""
STOP, NEGATION, DEGREE, CONTRAST, PLAIN, _ENTRY, _PREFIX = 2, 4, 6, 8, 10, 12, 14

NO_MARKS = np.empty(0, np.uint8)


@kernel
def _match(
    codes: NDArray[np.uint32],
    bounds: NDArray[np.int64],
    words: Lookup,
    edges: NDArray[np.bool_],
    marks: Marks,
) -> None:
    """Mark the leftmost, longest listed words that begin and end on `edges`."""
    for i in range(len(bounds) - 1):
        at = bounds[i]
        while at < bounds[i + 1]:
            after, part = at + 1, 0
            for end in range(at + 1, bounds[i + 1] + 1 if edges[at] else at):
                found = find(words, codes, at, end)
                if not found:
                    break
                if found != _PREFIX and edges[end]:
                    after, part = end, found
            if part == _ENTRY:
                marks[at:after] = 0
                marks[at] = marks[after] = START
            else:
                for place in range(at, after):
                    marks[place] |= part
            at = after


def _with_prefixes(parts: dict[str, int]) -> Lookup:
    words = dict(zip(fold(list(parts)), parts.values(), strict=True))
    return lookup({word[:end]: _PREFIX for word in words for end in range(1, len(word))} | words)


def _parts(settings: TextSettings) -> dict[str, int]:
    if not (settings.remove_stop_words or settings.join_negations or settings.contrast_weight != 1):
        return {}
    stop_words = fold(settings.stop_words or wordlists.STOP_WORDS) if settings.remove_stop_words else []
    lookalikes = dict.fromkeys(wordlists.LOOKALIKES, PLAIN)
    # Later entries win, so no list of stop words can drop a negation, a degree word or a contrast.
    return (
        lookalikes
        | {word: PLAIN if _negates(word) else STOP for word in stop_words}
        | dict.fromkeys(wordlists.NEGATIONS, NEGATION if settings.join_negations else PLAIN)
        | dict.fromkeys(wordlists.DEGREE_WORDS, DEGREE)
        | dict.fromkeys(wordlists.CONTRASTS, CONTRAST)
    )


def _negates(word: str) -> bool:
    return any(negation in word for negation in "不没")


class Lexicon:
    """The segmenter, the user's dictionary and the word lists that the settings ask for."""

    def __init__(self, settings: TextSettings) -> None:
        self._segment = settings.tokenizer != "chars"
        self._dictionary = _with_prefixes(dict.fromkeys(settings.dictionary, _ENTRY))
        self._parts = _with_prefixes(_parts(settings))
        self.needed = self._segment or len(self._parts) > 0

    def marks(self, folded: Packed) -> Marks:
        """One mark for each folded character, and one for the end."""
        marks = (word_starts(folded) if self._segment else unit_starts(folded)).view(np.uint8)
        if len(self._dictionary):
            _match(*folded, self._dictionary, unit_starts(folded), marks)
        if len(self._parts):
            _match(*folded, self._parts, marks.astype(np.bool_), marks)
        return marks
