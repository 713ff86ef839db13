"""The terms that are surging, as phrases that a person can read."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

from streamnb.decisions.drift.statistics import Tally, rises

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TERM = re.compile(rf"(?=([{_CJK}]{{2}}|(?<![a-z0-9])[a-z][a-z0-9]{{1,19}}(?![a-z0-9])))")
"""Two CJK characters, or a Latin word. Bare numbers are left out: one may be a telephone number."""
_CHARACTER = re.compile(f"[{_CJK}]")

_LISTED = 10
_LONGEST = 8
_AGREEMENT = 0.7
_SIGNIFICANCE = 1e-3


def count_terms(folded: Sequence[str]) -> Tally:
    return Tally(Counter(chain.from_iterable(map(set, map(_TERM.findall, folded)))), len(folded))


def surging(recent: Tally, reference: Tally, folded: Sequence[str]) -> list[dict[str, Any]]:
    """`folded` holds the recent texts. The shares are those of the term that a phrase grew from."""
    listed: list[dict[str, Any]] = []
    for rise in rises(recent, reference):
        if rise.p_value > _SIGNIFICANCE or len(listed) == _LISTED:
            break
        if not any(rise.key in entry["term"] for entry in listed):
            phrase = _phrase(rise.key, folded) if _CHARACTER.match(rise.key) else rise.key
            listed.append(
                {"term": phrase, "recent": round(rise.recent, 4), "reference": round(rise.reference, 4)}
            )
    return listed


def _phrase(term: str, folded: Sequence[str]) -> str:
    """Grow a term both ways for as long as most of the texts that hold it agree."""
    holders = [text for text in folded if term in text]
    while len(term) < _LONGEST:
        longer: Counter[str] = Counter()
        for text in holders:
            before, found, after = text.partition(term)
            if found and _CHARACTER.match(before[-1:]):
                longer[before[-1] + term] += 1
            if found and _CHARACTER.match(after):
                longer[term + after[0]] += 1
        if not longer or max(longer.values()) < _AGREEMENT * len(holders):
            break
        term = longer.most_common(1)[0][0]
    return term
