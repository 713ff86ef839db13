"""From texts and fields to features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.errors import InputError
from streamnb.settings import Settings
from streamnb.text.characters import folding_table
from streamnb.text.features import TALLY_BITS, Features
from streamnb.text.fields import Fields, categories_of, check_fields, numbers_of
from streamnb.text.folding import fold_packed
from streamnb.text.hashing import hash_grams, options_for
from streamnb.text.lexicon import NO_MARKS, Lexicon
from streamnb.text.markup import markup_names
from streamnb.text.packing import Packed, Texts, digest, pack

_NO_TRACE = np.empty((0, 3), np.int64)
_NO_CATEGORIES = np.empty((0, 0), np.int64)
_NO_IDENTITIES = np.empty(0, np.uint64)


@dataclass(frozen=True)
class Trace:
    """The features of one message, and one entry for each time that one of them occurs."""

    features: Features
    places: NDArray[np.int64]
    """Which of `features.values` occurs."""
    starts: NDArray[np.int64]
    """Where in the original text, or -1 for a categorical field."""
    ends: NDArray[np.int64]
    """For a categorical field, its number."""


class Featurizer:
    """Makes the features of whole batches, under one set of settings. Threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self._fields = settings.fields
        self._longest = settings.limits.text_length
        self._lexicon = Lexicon(settings.text)
        self._options = options_for(settings.text)
        self._grams = 2 * settings.text.ngrams[1]
        plain = not (self._lexicon.needed or settings.fields.categorical or settings.fields.numeric)
        self.tables = (folding_table(), markup_names(), self._options) if plain else None
        """All that the kernels need beside the texts, if these settings need no other step."""

    def features(
        self,
        texts: Sequence[str],
        fields: Fields | None = None,
        ids: Sequence[str | None] | None = None,
        identify: bool = False,
    ) -> Features:
        """`fields` maps a field's name to one value a text. `identify` adds what a label is known by."""
        folded = fold_packed(self.pack(texts))
        features, categories = self._hash(folded, fields, _NO_TRACE)
        if identify:
            identities = np.zeros(len(texts), np.int64)
            digest(*folded, identities)
            ids = [""] * len(texts) if ids is None else ids
            digest(*pack(ids if isinstance(ids, Texts) else [id_ or "" for id_ in ids]), identities)
            for columns in (categories, features.numbers):
                if columns.size:
                    rows = np.arange(len(texts) + 1) * columns.shape[1] * 4
                    digest(columns.view(np.uint16).ravel().astype(np.uint32), rows, identities)
            features.identities = identities.view(np.uint64)
        return features

    def trace(self, text: str, fields: Mapping[str, Any] | None = None) -> Trace:
        """The features of one text, with the pieces of it that made them."""
        packed = self.pack([text])
        origins = np.empty(len(text) + 1, np.int64)
        trace = np.full((len(text) * self._grams + len(self._fields.categorical) + 1, 3), -1, np.int64)
        columns = {name: [value] for name, value in (fields or {}).items()}
        features, _ = self._hash(fold_packed(packed, origins), columns, trace)
        found, starts, ends = trace[trace[:, 0] >= 0].T
        order = np.argsort(features.values)
        places = order[np.searchsorted(features.values[order] >> TALLY_BITS, found >> TALLY_BITS)]
        inside = starts >= 0
        starts[inside], ends[inside] = origins[starts[inside]], origins[ends[inside]]
        return Trace(features, places, starts, ends)

    def pack(self, texts: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
        """As `packing.pack`, refusing what is not a text or is too long."""
        try:
            packed = pack(texts)
        except TypeError:
            index, text = next(pair for pair in enumerate(texts) if not isinstance(pair[1], str))
            raise InputError(f"text {index} must be a string, got {type(text).__name__}") from None
        if len(packed[0]) > self._longest and (length := np.diff(packed[1]).max()) > self._longest:
            raise InputError(f"a text has {length} characters; limits.text_length is {self._longest}")
        return packed

    def _hash(
        self, folded: Packed, fields: Fields | None, trace: NDArray[np.int64]
    ) -> tuple[Features, NDArray[np.int64]]:
        count, names = len(folded.bounds) - 1, self._fields
        if fields:
            check_fields(fields, names, count)
        categories = categories_of(fields or {}, names, count) if names.categorical else _NO_CATEGORIES
        numbers = numbers_of(fields or {}, names, count) if names.numeric else np.empty((count, 0))
        marks = self._lexicon.marks(folded) if self._lexicon.needed else NO_MARKS
        values, bounds = hash_grams(*folded, marks, categories, self._options, trace)
        return Features(values, bounds, numbers, _NO_IDENTITIES), categories
