"""What every store does."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from streamnb.errors import StreamnbError

KEPT = 3
"""How many snapshots a store holds for one name and one state key."""


class StoreError(StreamnbError):
    """A store that cannot be reached, read or written."""


@dataclass(frozen=True)
class Entry:
    """A stored snapshot, as its store lists it. Only reading it shows whether it is whole."""

    store: str
    id: str
    offset: int
    topic_id: str | None
    created: float
    size: int


def newest_first(entries: Collection[Entry]) -> list[Entry]:
    """Offsets order the snapshots of one topic; only the clock can order a topic and its successor."""
    written = {entry.topic_id: entry.created for entry in sorted(entries, key=lambda entry: entry.created)}
    return sorted(entries, key=lambda entry: (written[entry.topic_id], entry.offset), reverse=True)


class Store(Protocol):
    """Holds the snapshots of one model. Many workers may use it at once, with no lock."""

    name: str

    def entries(self) -> list[Entry]:
        """Newest first."""

    def read(self, entry: Entry) -> bytes:
        """Raises `SnapshotError` if this snapshot is gone, and `StoreError` if the store is."""

    def write(self, data: bytes, offset: int, topic_id: str | None, replacing: Collection[str] = ()) -> bool:
        """Store a snapshot and drop the entries with the ids in `replacing`.

        Returns False, and changes nothing, if another entry of the topic is as far on.
        """

    def renew(self) -> None:
        """Say that the snapshots are still in use."""

    def close(self) -> None: ...
