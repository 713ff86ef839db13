"""The file that carries the queue and the charts over a restart."""

import hashlib
import logging
from pathlib import Path

import msgspec
import platformdirs

from streamnb import archive
from streamnb.console.queue import Item
from streamnb.console.traffic import Bars
from streamnb.errors import StreamnbError
from streamnb.settings import Settings

log = logging.getLogger(__name__)


class Checkpoint(msgspec.Struct):
    """Labels are never kept here, so losing it costs only the older part of the queue and the charts."""

    positions: dict[str, dict[int, int]] = {}
    """How far each partition of each topic had been read."""
    items: list[Item] = []
    bars: Bars = {}
    recent: list[bytes] = []


class CheckpointFile:
    """Other topics, or settings that give a message another identity, mean another file."""

    def __init__(self, settings: Settings, topic_id: str | None) -> None:
        topic = topic_id or f"{settings.kafka.bootstrap_servers}/{settings.topic_names.predictions}"
        digest = hashlib.sha256(f"{topic}/{settings.state_key()}".encode()).hexdigest()[:16]
        folder = settings.console.directory or Path(platformdirs.user_state_dir("streamnb"))
        self._path = folder / f"{settings.name}-{digest}.queue"

    def load(self) -> Checkpoint:
        try:
            return msgspec.msgpack.decode(self._path.read_bytes(), type=Checkpoint)
        except FileNotFoundError, NotADirectoryError:
            return Checkpoint()
        except (msgspec.DecodeError, ValueError) as error:
            log.warning("%s is damaged, so the queue is filled afresh: %s", self._path, error)
            return Checkpoint()

    def save(self, checkpoint: Checkpoint) -> None:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # It holds message text, and a file that is replaced keeps its mode.
            self._path.touch(0o600)
            archive.write(self._path, msgspec.msgpack.encode(checkpoint))
        except OSError as error:
            raise StreamnbError(f"cannot keep the queue in console.directory: {error}") from None
