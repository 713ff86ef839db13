"""Where words begin in folded text, by jieba."""

import functools
import importlib.util
from collections.abc import Callable, Iterable
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from streamnb.text.characters import LETTER, SPACE
from streamnb.text.packing import Packed, decode

# jieba's time grows with the square of an unbroken run of unknown words.
_LONGEST_RUN = 2000


def python_jieba() -> Callable[[str], Iterable[str]]:
    import jieba

    # Its own start-up would log, and would unmarshal a cache from the shared temporary folder.
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer.cut  # type: ignore[no-any-return]


@functools.cache
def _segmenter() -> Callable[[str], Iterable[str]]:
    if importlib.util.find_spec("rjieba") is None:
        return python_jieba()
    import rjieba

    return rjieba.Jieba().cut


def unit_starts(folded: Packed) -> NDArray[np.bool_]:
    """For each character and for the end, whether a unit or a space begins there."""
    letters = folded.codes[: folded.bounds[-1]] & LETTER != 0
    starts = np.ones(len(letters) + 1, np.bool_)
    starts[1:-1] = ~(letters[1:] & letters[:-1])
    starts[folded.bounds] = True
    return starts


def word_starts(folded: Packed) -> NDArray[np.bool_]:
    """As `unit_starts`, with runs of Chinese characters cut into words.

    jieba and rjieba treat digits and Latin letters differently, so they are shown only the Chinese.
    """
    codes = folded.codes[: folded.bounds[-1]]
    chinese = (codes >= 0x4E00) & (codes <= 0x9FD5)
    shown = decode(np.where(chinese, codes, np.uint32(SPACE)))
    runs = (
        shown[at : min(at + _LONGEST_RUN, end)]
        for start, end in pairwise(folded.bounds.tolist())
        for at in range(start, end, _LONGEST_RUN)
    )
    cuts = np.zeros(len(codes) + 1, np.bool_)
    cuts[np.fromiter(map(len, chain.from_iterable(map(_segmenter(), runs))), np.int64).cumsum()] = True
    starts = unit_starts(folded)
    starts[1:-1] &= cuts[1:-1] | ~(chinese[1:] & chinese[:-1])
    return starts
