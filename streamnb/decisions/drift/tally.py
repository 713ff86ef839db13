"""Counts by value in sorted arrays. A dictionary of a stream's terms would cost more than scoring it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import kernel, uint64

Numbers = NDArray[np.int64]

_NONE = np.empty(0, np.int64)


class Tally(NamedTuple):
    """How many of `size` messages have each value: a class, a term or a rounded number."""

    keys: Numbers = _NONE
    counts: Numbers = _NONE
    size: int = 0
    names: Sequence[str] = ()
    """What the keys stand for, if they are classes."""

    @classmethod
    def of(cls, values: NDArray[np.integer], names: Sequence[str] = ()) -> Tally:
        """One small number a message, none of them negative."""
        counts = np.bincount(values)
        keys = counts.nonzero()[0]
        return cls(keys, counts[keys], len(values), names)

    def plus(self, other: Tally) -> Tally:
        keys, counts = _merged(self.keys, self.counts, other.keys, other.counts)
        return Tally(keys, counts, self.size + other.size, other.names)

    def halved(self) -> Tally:
        kept = self.counts > 1
        return Tally(self.keys[kept], self.counts[kept] // 2, self.size // 2, self.names)

    def counts_of(self, keys: Numbers) -> Numbers:
        if not len(self.keys):
            return np.zeros_like(keys)
        places = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        counts: Numbers = self.counts[places] * (self.keys[places] == keys)
        return counts

    def mean(self) -> float:
        return int(self.keys @ self.counts) / self.size


@kernel
def _merged(keys: Numbers, counts: Numbers, other_keys: Numbers, other: Numbers) -> tuple[Numbers, Numbers]:
    """The ascending keys of both, each with the sum of its counts."""
    room = len(keys) + len(other_keys)
    every, sums = np.empty(room, np.int64), np.empty(room, np.int64)
    i = size = 0
    for j in range(len(other_keys) + 1):
        last = j == len(other_keys)
        while i < len(keys) and (last or keys[uint64(i)] < other_keys[j]):
            every[uint64(size)], sums[uint64(size)] = keys[uint64(i)], counts[uint64(i)]
            i, size = i + 1, size + 1
        if not last:
            both = i < len(keys) and keys[i] == other_keys[j]
            every[size], sums[size] = other_keys[j], other[j] + (counts[i] if both else 0)
            i, size = i + both, size + 1
    return every[:size], sums[:size]
