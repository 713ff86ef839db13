"""The hashed features of a batch of messages."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamnb.compiled import kernel

TALLY_BITS = 10
"""A feature is one uint32: its bucket, then this many bits for the two things below."""
CATEGORY = 1 << 9
"""Marks the value of a categorical field. These come last among a message's features."""
TALLY = CATEGORY - 1
"""How much the feature counts in the message."""
ONCE = 4
"""The tally of one plain occurrence. Tallies count quarters, for sublinear and weighted occurrences."""


@kernel
def gather(
    values: NDArray[np.uint32], starts: NDArray[np.int64], lengths: NDArray[np.int64]
) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """The runs `values[start : start + length]` end to end, and their bounds."""
    bounds = np.zeros(len(starts) + 1, np.int64)
    for i in range(len(starts)):
        bounds[i + 1] = bounds[i] + lengths[i]
    gathered = np.empty(bounds[-1], np.uint32)
    for i in range(len(starts)):
        source, target = values[starts[i] :], gathered[bounds[i] :]
        for k in range(lengths[i]):
            target[k] = source[k]
    return gathered, bounds


@dataclass(slots=True)
class Features:
    """Message i has the features `values[bounds[i] : bounds[i + 1]]`, each bucket once."""

    values: NDArray[np.uint32]
    bounds: NDArray[np.int64]
    numbers: NDArray[np.float64]
    """Messages × numeric fields, NaN where one is missing."""
    identities: NDArray[np.uint64]
    """Empty unless they were asked for."""

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def part(self, run: slice) -> Features:
        """The features of a run of the messages, sharing these arrays."""
        bounds = self.bounds[run.start : run.stop + 1]
        values = self.values[bounds[0] : bounds[-1]]
        return Features(values, bounds - bounds[0], self.numbers[run], self.identities[run])

    def take(self, indices: ArrayLike) -> Features:
        """The features of some of the messages, chosen by their indices or by a mask."""
        chosen: NDArray[Any] = np.asarray(indices)
        chosen = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen.astype(np.intp)
        starts, ends = self.bounds[:-1][chosen], self.bounds[1:][chosen]
        identities = self.identities[chosen] if len(self.identities) else self.identities
        return Features(*gather(self.values, starts, ends - starts), self.numbers[chosen], identities)
