"""Snapshots as files: `<directory>/<name>/<state key>/<offset>-<topic id in hex>.snb`."""

import re
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from streamnb import archive
from streamnb.errors import SnapshotError
from streamnb.snapshots.store import KEPT, Entry, StoreError, newest_first

_NAME = re.compile(r"([0-9]{20})-((?:[0-7][0-9a-f])*)\.snb")
_ABANDONED_SECONDS = 3600


class DirectoryStore:
    name = "directory"

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def entries(self) -> list[Entry]:
        found = []
        with self._reporting(), suppress(FileNotFoundError):
            for path in self._folder.iterdir():
                if match := _NAME.fullmatch(path.name):
                    with suppress(FileNotFoundError):
                        stat, topic_id = path.stat(), bytes.fromhex(match[2]).decode() or None
                        offset = int(match[1])
                        found.append(
                            Entry(self.name, path.name, offset, topic_id, stat.st_mtime, stat.st_size)
                        )
        return newest_first(found)

    def read(self, entry: Entry) -> bytes:
        with self._reporting():
            try:
                return (self._folder / entry.id).read_bytes()
            except FileNotFoundError:
                raise SnapshotError("the snapshot has been removed") from None

    def write(self, data: bytes, offset: int, topic_id: str | None, replacing: Collection[str] = ()) -> bool:
        others = [entry for entry in self.entries() if entry.id not in replacing]
        if any(entry.topic_id == topic_id and entry.offset >= offset for entry in others):
            return False
        name = f"{offset:020d}-{(topic_id or '').encode().hex()}.snb"
        with self._reporting():
            self._folder.mkdir(parents=True, exist_ok=True)
            self._remove_abandoned()
            archive.write(self._folder / name, data)
            standing = [entry.id for entry in self.entries() if entry.id == name or entry.id not in replacing]
            for old in {*replacing, *standing[KEPT:]} - {name}:
                (self._folder / old).unlink(missing_ok=True)
        return True

    def _remove_abandoned(self) -> None:
        """A writer that is killed leaves its temporary file."""
        for path in self._folder.glob(".*.snb.*.tmp"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                    path.unlink()

    def renew(self) -> None:
        """Files do not expire."""

    def close(self) -> None:
        """Nothing stays open."""

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"cannot use {self._folder}: {error.strerror}") from None
