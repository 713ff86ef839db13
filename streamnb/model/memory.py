"""The memory: the features of recent labels, which a refit walks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.model.labels import NOTES
from streamnb.text.features import Features, gather

EXAMPLE = np.dtype([("identity", "<u8"), ("amount", "<i8"), ("column", "<i4"), ("length", "<i4")])
"""`column` is -1 while the example is not, or no longer, held."""

OVERHEAD = 64
"""The bytes that an example is charged beside four a feature."""

_KEPT_SHARE = 0.9


def cost(lengths: NDArray[Any]) -> NDArray[np.int64]:
    return lengths.astype(np.int64) * 4 + OVERHEAD


class Memory:
    """Examples in the order of arrival. Their features are appended and never overwritten."""

    def __init__(self, fields: int) -> None:
        self.examples = np.zeros(0, EXAMPLE)
        self.notes = np.zeros(0, NOTES)
        self.numbers = np.zeros((0, fields))
        self.values = np.zeros(0, np.uint32)
        self.bounds = np.zeros(1, np.int64)
        self.size = 0
        self.usage = np.zeros(2, np.int64)
        """The examples held, and their cost in bytes."""

    def held(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.examples["column"][: self.size] >= 0)

    def features(self, chosen: NDArray[np.intp]) -> Features:
        values, bounds = gather(
            self.values, self.bounds[chosen], self.bounds[chosen + 1] - self.bounds[chosen]
        )
        return Features(values, bounds, self.numbers[chosen], self.examples["identity"][chosen])

    def reserve(self, examples: int, values: int) -> bool:
        """Make room for more. Returns whether the examples have moved."""
        if self.size + examples <= len(self.examples) and self.bounds[self.size] + values <= len(self.values):
            return False
        held = self.held()
        kept, records, notes = self.features(held), self.examples.take(held), self.notes.take(held)
        # Pages of these arrays cost nothing until they are written.
        count = _room(len(held), 300_000) + examples
        self.examples, self.notes = np.zeros(count, EXAMPLE), np.zeros(count, NOTES)
        self.numbers, self.bounds = np.zeros((count, kept.numbers.shape[1])), np.zeros(count + 1, np.int64)
        self.values, self.size = np.zeros(_room(len(kept.values), 8_000_000) + values, np.uint32), 0
        self.append(kept, notes)
        self.examples[: self.size] = records
        return True

    def append(self, features: Features, notes: NDArray[Any]) -> None:
        """Write examples that are not yet held. There must be room."""
        new, used = slice(self.size, self.size + len(features)), self.bounds[self.size]
        self.values[used : used + len(features.values)] = features.values
        self.bounds[1:][new] = features.bounds[1:] + used
        self.numbers[new], self.notes[new] = features.numbers, notes
        examples = self.examples[new]
        examples["identity"], examples["length"] = features.identities, np.diff(features.bounds)
        examples["column"] = -1
        self.size = new.stop

    def evict(self, budget: int, classes: NDArray[np.int64], labels: NDArray[np.int64]) -> None:
        """Go a tenth under `budget`. Each class keeps its newest examples, in proportion to its labels.

        `classes` and `labels` give the class of each column and the labels in it.
        """
        held = self.held()[::-1]
        # NumPy sorts narrow integers in linear time.
        owners = classes.astype(np.min_scalar_type(len(classes)))[self.examples["column"][held]]
        order, sizes = np.argsort(owners, kind="stable"), np.bincount(owners)
        age = np.empty(len(held))
        age[order] = np.arange(len(held)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        held = held[np.argsort(age / np.bincount(classes, labels)[owners], kind="stable")]
        spent = np.cumsum(cost(self.examples["length"][held]))
        kept = int(np.searchsorted(spent, budget * _KEPT_SHARE, "right"))
        self.examples["column"][held[kept:]] = -1
        self.usage[:] = kept, spent[kept - 1] if kept else 0


def _room(held: int, ample: int) -> int:
    return held + max(held // 3, min(7 * held, ample))
