"""Keyword rules that flag a message with no training."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from ahocorasick_rs import AhoCorasick

from streamnb.errors import SettingsError
from streamnb.settings.messages import WatchRule
from streamnb.text import fold

_BETWEEN = "\n"
"""Folding leaves none in a text, so no keyword matches across two."""


class _Rule(NamedTuple):
    name: str
    all: frozenset[int]
    any: frozenset[int]
    none: frozenset[int]

    def matches(self, found: set[int]) -> bool:
        return (
            self.all <= found
            and not (self.any and self.any.isdisjoint(found))
            and self.none.isdisjoint(found)
        )


class Watchlist:
    """Keywords and texts are both folded, and a keyword matches anywhere in a text."""

    def __init__(self, rules: Mapping[str, WatchRule]) -> None:
        self._keywords: dict[str, int] = {}
        self._placeholders = set(fold(["https://example.com/a", "a@example.com"]))
        self._rules = [
            _Rule(name, *(self._numbered(name, words) for words in (rule.all, rule.any, rule.none)))
            for name, rule in rules.items()
        ]
        self._wanting: dict[int, list[int]] = defaultdict(list)
        for number, rule in enumerate(self._rules):
            for keyword in rule.all | rule.any:
                self._wanting[keyword].append(number)
        self._search = AhoCorasick(list(self._keywords))

    def _numbered(self, rule: str, words: Sequence[str]) -> frozenset[int]:
        folded = [word.strip() for word in fold(words)]
        for word, keyword in zip(words, folded, strict=True):
            if not keyword or any(placeholder in keyword for placeholder in self._placeholders):
                raise SettingsError(
                    f"setting watchlist.{rule}: {word!r} cannot be matched, "
                    "because folding removes markup, links, addresses and invisible characters"
                )
        return frozenset(self._keywords.setdefault(keyword, len(self._keywords)) for keyword in folded)

    def flags(self, texts: Sequence[str]) -> dict[int, list[str]]:
        """For each text that matches a rule, the names of those that it matches, in the settings' order."""
        folded = fold(texts)
        matches = self._search.find_matches_as_indexes(_BETWEEN.join(folded), overlapping=True)
        if not matches:
            return {}
        keywords, starts, _ = zip(*matches, strict=True)
        ends = np.cumsum(np.fromiter(map(len, folded), np.int64, len(folded)) + 1)
        found: dict[int, set[int]] = defaultdict(set)
        for row, keyword in zip(np.searchsorted(ends, starts, "right").tolist(), keywords, strict=True):
            found[row].add(keyword)
        return {row: names for row, own in found.items() if (names := self._matching(own))}

    def _matching(self, found: set[int]) -> list[str]:
        candidates = sorted({number for keyword in found for number in self._wanting.get(keyword, ())})
        return [self._rules[number].name for number in candidates if self._rules[number].matches(found)]
