"""The ledger: what each standing label added to the counts, so that exactly that can be taken away.

Entries are appended in the order of arrival, and a hash index leads from an identity to its latest entry.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, int64, kernel, uint64
from streamnb.compiled.lanes import prefetch

ENTRY = np.dtype([("identity", "<u8"), ("amount", "<i8"), ("column", "<i4"), ("example", "<i4")])
"""`column` is -1 once the label no longer stands. `example` is where the memory had it, and may be stale."""

SIZE, STANDING, OLDEST = range(3)

Entries = NDArray[Any]
Index = NDArray[np.int32]


@inlined
def home(index: Index, identity: np.uint64) -> int:
    return int64(identity >> uint64(32)) * len(index) >> 32


@inlined
def slot_of(entries: Entries, index: Index, identity: np.uint64) -> int:
    """The slot of `index` that leads to this identity, or the free one (-1) where it belongs."""
    slot = home(index, identity)
    while index[slot] >= 0 and entries[index[slot]]["identity"] != identity:
        slot = slot + 1 if slot + 1 < len(index) else 0
    return slot


@kernel
def _copy_standing(source: Entries, size: int, target: Entries) -> int:
    kept = 0
    for at in range(size):
        if source[at]["column"] >= 0:
            target[kept] = source[at]
            kept += 1
    return kept


@kernel
def _compact(source: Entries, size: int, target: Entries, index: Index) -> int:
    kept = _copy_standing(source, size, target)
    for at in range(kept):
        prefetch(index, home(index, target[min(at + 16, kept - 1)]["identity"]))
        index[slot_of(target, index, target[at]["identity"])] = at
    return kept


@kernel
def _find(entries: Entries, index: Index, identities: NDArray[np.uint64]) -> Index:
    found = np.empty(len(identities), np.int32)
    for i in range(len(identities)):
        found[i] = index[slot_of(entries, index, identities[i])]
    return found


class Ledger:
    def __init__(self, entries: Entries | None = None) -> None:
        self.entries = np.zeros(0, ENTRY) if entries is None else entries
        self.usage = np.array([len(self.entries), len(self.entries), 0], np.int64)
        """The entries written, those that stand, and a place before which none does."""
        self._rebuild(1)

    def reserve(self, more: int) -> None:
        """Make room for `more` new entries."""
        if self.usage[SIZE] + more > len(self.entries):
            self._rebuild(more)

    def _rebuild(self, more: int) -> None:
        size, standing, _ = self.usage.tolist()
        capacity = standing + more + max(standing // 4, min(3 * standing, 500_000))
        entries = self.entries if capacity <= len(self.entries) else np.zeros(capacity, ENTRY)
        self.index: Index = np.full(len(entries) * 3 // 2 + 1, -1, np.int32)
        kept = _compact(self.entries, size, entries, self.index)
        self.entries, self.usage[:] = entries, (kept, kept, 0)

    def standing(self) -> Entries:
        """A copy of the entries that stand, oldest first."""
        copy = np.empty(self.usage[SIZE], ENTRY)
        return copy[: _copy_standing(self.entries, len(copy), copy)]

    def find(self, identities: NDArray[np.uint64]) -> Index:
        """The latest entry of each identity, or -1."""
        return _find(self.entries, self.index, np.ascontiguousarray(identities))

    def columns_of(self, identities: NDArray[np.uint64]) -> NDArray[np.int32]:
        """The column of each identity's standing label, or -1."""
        found = self.find(identities)
        return np.where(found >= 0, self.entries["column"][found], np.int32(-1))

    def link(self, identities: NDArray[np.uint64]) -> None:
        """Note that the memory now holds exactly these standing labels, in this order."""
        self.entries["example"][self.find(identities)] = np.arange(len(identities))
