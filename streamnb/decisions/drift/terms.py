"""The terms that are surging, as phrases that a person can read."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, kernel
from streamnb.decisions.drift.statistics import rises
from streamnb.decisions.drift.tally import Numbers, Tally
from streamnb.text.characters import CODE
from streamnb.text.packing import Packed, decode, span_hash

_TEXT_BITS = 16
_LONGEST_WORD = 20
_LISTED = 10
_LONGEST = 8
_AGREEMENT = 0.7
_SIGNIFICANCE = 1e-3


@inlined
def _is_cjk(code: int) -> bool:
    return 0x3400 <= code <= 0x9FFF or 0x3040 <= code <= 0x30FF or 0xAC00 <= code <= 0xD7AF


@kernel
def _occurrences(codes: NDArray[np.uint32], bounds: Numbers) -> Numbers:
    """Three rows: a term's key with its text's number in the low bits, its start and its end.

    A term is two CJK characters, or a Latin word. Bare numbers are left out: one may be a telephone number.
    """
    found, count = np.empty((3, bounds[-1]), np.int64), 0
    for i in range(len(bounds) - 1):
        at, last = bounds[i], bounds[i + 1]
        while at < last:
            end = at
            while end < last and (97 <= codes[end] & CODE <= 122 or 48 <= codes[end] & CODE <= 57):
                end += 1
            word = 2 <= end - at <= _LONGEST_WORD and codes[at] & CODE >= 97
            if word or (at + 1 < last and _is_cjk(codes[at] & CODE) and _is_cjk(codes[at + 1] & CODE)):
                stop = max(end, at + 2)
                found[0, count] = span_hash(codes, at, stop) << _TEXT_BITS | i
                found[1, count], found[2, count], count = at, stop, count + 1
            at = max(end, at + 1)
    return found[:, :count]


def count_terms(folded: Packed) -> Tally:
    """How many of the texts, 65,536 at most, hold each term."""
    held = np.sort(_occurrences(*folded)[0])
    keys, counts = np.unique(held[np.diff(held, prepend=~held[:1]) != 0] >> _TEXT_BITS, return_counts=True)
    return Tally(keys, counts, len(folded.bounds) - 1)


def surging(recent: Tally, reference: Tally, window: Sequence[Packed]) -> list[dict[str, Any]]:
    """`window` holds the recent texts, folded. The shares are those of the term that a phrase grew from."""
    listed: list[dict[str, Any]] = []
    surges = list(takewhile(lambda rise: rise.p_value <= _SIGNIFICANCE, rises(recent, reference)))
    if not surges:
        return listed
    folded = [text for step in window for text in step.strings()]
    terms = _spelt(np.array([rise.key for rise in surges]), window)
    for rise in surges:
        term = terms[rise.key]
        if len(listed) < _LISTED and not any(term in entry["term"] for entry in listed):
            phrase = term if term.isascii() else _phrase(term, folded)
            listed.append(
                {"term": phrase, "recent": round(rise.recent, 4), "reference": round(rise.reference, 4)}
            )
    return listed


def _spelt(keys: Numbers, window: Sequence[Packed]) -> dict[int, str]:
    terms = {}
    for step in window:
        held, starts, ends = _occurrences(*step)
        common, _, places = np.intersect1d(keys, held >> _TEXT_BITS, return_indices=True)
        for key, place in zip(common.tolist(), places, strict=True):
            terms[key] = decode(step.codes[starts[place] : ends[place]] & CODE)
    return terms


def _joins(character: str) -> bool:
    return bool(character) and _is_cjk.py_func(ord(character))  # type: ignore[attr-defined]


def _phrase(term: str, folded: Sequence[str]) -> str:
    """Grow a term both ways for as long as most of the texts that hold it agree."""
    holders = [text for text in folded if term in text]
    while len(term) < _LONGEST:
        longer: Counter[str] = Counter()
        for text in holders:
            before, found, after = text.partition(term)
            if found and _joins(before[-1:]):
                longer[before[-1] + term] += 1
            if found and _joins(after[:1]):
                longer[term + after[0]] += 1
        if not longer or max(longer.values()) < _AGREEMENT * len(holders):
            break
        term = longer.most_common(1)[0][0]
    return term
