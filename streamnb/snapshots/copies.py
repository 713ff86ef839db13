"""All the stores of one model as one: load the best copy, save to each."""

import functools
import logging
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from streamnb import archive
from streamnb.errors import SnapshotError
from streamnb.settings import Settings
from streamnb.snapshots.directory import DirectoryStore
from streamnb.snapshots.redis import RedisStore
from streamnb.snapshots.store import Entry, Store, StoreError, newest_first

logger = logging.getLogger("streamnb.snapshots")


@dataclass
class Listing:
    """`entries` are newest first. `failed` maps the name of a store to why it gave none."""

    entries: list[Entry] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)


@dataclass
class Saved:
    """The stores that took the snapshot, those that failed and why, and the newest snapshot now held."""

    written: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    newest: Entry | None = None


class Snapshots:
    """The snapshots of one name and one state key. For one thread at a time, but `list` for any."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        state_key = settings.state_key()
        stores: list[Store] = []
        if directory := settings.snapshots.directory:
            stores.append(DirectoryStore(directory / settings.name / state_key))
        if settings.redis.url:
            stores.append(RedisStore(settings.redis, f"{settings.name}:snapshots:{state_key}"))
        self._stores = {store.name: store for store in stores}
        self._refused: defaultdict[str, set[str]] = defaultdict(set)
        self._distrusted: set[str] = set()

    def list(self) -> Listing:
        listing = Listing()
        for name, store in self._stores.items():
            try:
                listing.entries += store.entries()
            except StoreError as error:
                listing.failed[name] = str(error)
        return Listing(newest_first(listing.entries), listing.failed)

    def read(self, entry: Entry) -> tuple[bytes, archive.Snapshot]:
        """The stored bytes and what they hold, if it is whole and what its entry says."""
        data = self._stores[entry.store].read(entry)
        snapshot = self.check(data)
        if (snapshot.offset, snapshot.topic_id) != (entry.offset, entry.topic_id):
            raise SnapshotError("the snapshot is not of the topic and offset that it is stored under")
        return data, snapshot

    def check(self, data: bytes) -> archive.Snapshot:
        """What the bytes hold, if it is whole and was made with these settings."""
        snapshot = archive.loads(data)
        archive.require_shape(snapshot, self._settings)
        if snapshot.settings.state_key() != self._settings.state_key():
            raise SnapshotError("the snapshot was made with other fields, classes or limits than are set now")
        return snapshot

    def newest(self, topic_id: str | None = None) -> tuple[bytes, archive.Snapshot] | None:
        """The newest whole snapshot of this topic, or failing that of another.

        Redis only shortens a replay, so its failure is logged. The directory may hold the only copy of old
        labels, so its failure is raised.
        """
        listing = self.list()
        failed = listing.failed
        for entry in sorted(listing.entries, key=lambda entry: topic_id not in (None, entry.topic_id)):
            if entry.store in failed or DirectoryStore.name in failed:
                continue
            try:
                found = self.read(entry)
                break
            except StoreError as error:
                failed[entry.store] = str(error)
            except SnapshotError as error:
                logger.warning(
                    "Passed over the %s snapshot at offset %d: %s", entry.store, entry.offset, error
                )
                self._refused[entry.store].add(entry.id)
        else:
            found = None
        if DirectoryStore.name in failed:
            raise StoreError(failed[DirectoryStore.name])
        for cause in failed.values():
            logger.warning("Could not read snapshots: %s", cause)
        return found

    def load(self, topic_id: str | None = None) -> archive.Snapshot | None:
        found = self.newest(topic_id)
        return found[1] if found else None

    def distrust(self) -> None:
        """Have the next save replace all that is held, even by a snapshot with a lower offset."""
        self._distrusted = set(self._stores)

    def save(self, offset: int, topic_id: str | None, dump: Callable[[], bytes], spacing: float = 0) -> Saved:
        """Write to each store that is behind `offset` and has had no snapshot for `spacing` seconds.

        `dump` is called at most once, and may give a snapshot beyond `offset`.
        """
        saved, dump = Saved(), functools.cache(dump)
        for name, store in self._stores.items():
            try:
                held = self._sound(store, topic_id)
                recent = held and 0 <= time.time() - held[0].created < spacing
                if held and (held[0].offset >= offset or recent):
                    store.renew()
                else:
                    if self._write(store, dump()):
                        saved.written.append(name)
                    held = self._sound(store, topic_id)
                if held and (saved.newest is None or held[0].offset > saved.newest.offset):
                    saved.newest = held[0]
            except StoreError as error:
                logger.warning("Could not write a snapshot: %s", error)
                saved.failed[name] = str(error)
        return saved

    def _sound(self, store: Store, topic_id: str | None) -> tuple[Entry, ...]:
        """The store's entries of this topic that are not known to be bad."""
        entries, refused = store.entries(), self._refused[store.name]
        if store.name in self._distrusted:
            self._distrusted.remove(store.name)
            refused.update(entry.id for entry in entries)
        return tuple(entry for entry in entries if entry.topic_id == topic_id and entry.id not in refused)

    def _write(self, store: Store, data: bytes) -> bool:
        header, refused = archive.describe(data), self._refused[store.name]
        written = store.write(data, header.offset, header.topic_id, refused)
        if written:
            refused.clear()
        return written

    def close(self) -> None:
        for store in self._stores.values():
            store.close()
