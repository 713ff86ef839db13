"""The snapshot format. A model file and a snapshot in Redis are the same bytes.

    "streamnb", format (uint32), length of the header (uint32), header (JSON), frames, SHA-256 of all before

Numbers are little-endian. For each task the header lists the size of each array of `contents.ARRAYS`. An
array is a run of zstandard frames of at most 1 MiB unpacked, each after its packed length (uint32).
"""

import hashlib
import struct
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray

from streamnb.durable import replacing
from streamnb.errors import SettingsError, SnapshotError
from streamnb.model import State
from streamnb.model.columns import Column
from streamnb.model.contents import ARRAYS, Contents, contents, restore
from streamnb.settings import Settings
from streamnb.settings.root import validated

FORMAT = 1

_MAGIC = b"streamnb"
_OPENING = struct.Struct("<8sII")
_LENGTH = struct.Struct("<I")
_CHECKSUM_BYTES = 32
_FRAME_BYTES = 1 << 20
_LARGEST_HEADER = 64 << 20
_MOST_UNPACKING = 32
_EMPTY_ALLOWANCE = 17 << 20
_MOST_TASKS = 64

_Count = Annotated[int, msgspec.Meta(ge=0)]
_Era = Annotated[int, msgspec.Meta(ge=-(1 << 40), le=1 << 40)]


@dataclass(frozen=True)
class Snapshot:
    settings: Settings
    states: dict[str, State]
    offset: int = 0
    """The next record of the labelled topic."""
    topic_id: str | None = None
    created: float = field(default_factory=time.time)


class _Task(msgspec.Struct, forbid_unknown_fields=True):
    columns: list[tuple[str, _Era, bool]]
    sizes: dict[str, _Count]


class Header(msgspec.Struct, forbid_unknown_fields=True):
    offset: _Count
    topic_id: str | None
    created: float
    labels: _Count
    state_key: str
    settings: dict[str, Any]
    tasks: Annotated[dict[str, _Task], msgspec.Meta(max_length=_MOST_TASKS)]


def dumps(snapshot: Snapshot) -> bytes:
    frames: list[bytes] = []
    tasks, labels = {}, 0
    for name, state in snapshot.states.items():
        copy = contents(state)
        arrays = {key: np.asarray(getattr(copy, key), kind).ravel() for key, kind in ARRAYS.items()}
        tasks[name] = _Task(list(copy.columns), {key: array.size for key, array in arrays.items()})
        labels += int(copy.totals["labels"].sum())
        del copy  # So that each array is freed once it is packed.
        for key in ARRAYS:
            frames += _pack(arrays.pop(key), sparse=key in ("frequencies", "row_lengths"))
    settings = snapshot.settings
    header = msgspec.json.encode(
        Header(
            snapshot.offset,
            snapshot.topic_id,
            snapshot.created,
            labels,
            settings.state_key(),
            settings.saved(),
            tasks,
        )
    )
    parts, checksum = [_OPENING.pack(_MAGIC, FORMAT, len(header)), header, *frames], hashlib.sha256()
    for part in parts:
        checksum.update(part)
    return b"".join([*parts, checksum.digest()])


def _pack(array: NDArray[Any], sparse: bool) -> Iterator[bytes]:
    """Only the arrays with an entry a bucket may shrink without limit; the reader allows for those."""
    data, compressor = array.view(np.uint8).data, zstandard.ZstdCompressor(level=1)
    for start in range(0, len(data), _FRAME_BYTES):
        plain = data[start : start + _FRAME_BYTES]
        frame = compressor.compress(plain)
        frame = frame if sparse else frame.ljust(len(plain) // _MOST_UNPACKING, b"\0")
        yield _LENGTH.pack(len(frame))
        yield frame


def _open(data: bytes) -> tuple[Header, memoryview]:
    if data[: len(_MAGIC)] != _MAGIC:
        raise SnapshotError("this is not a streamnb snapshot")
    view = memoryview(data)[:-_CHECKSUM_BYTES]
    if len(view) < _OPENING.size:
        raise SnapshotError("the snapshot is damaged: it is cut short")
    _, version, length = _OPENING.unpack_from(view)
    if version != FORMAT:
        raise SnapshotError(
            f"the snapshot has format {version}, and this streamnb reads format {FORMAT}: upgrade"
        )
    if hashlib.sha256(view).digest() != data[-_CHECKSUM_BYTES:]:
        raise SnapshotError("the snapshot is damaged: its checksum is wrong, so it was cut short or changed")
    if length > _LARGEST_HEADER:
        raise SnapshotError(f"the snapshot is damaged: its header is over {_LARGEST_HEADER} bytes")
    try:
        header = msgspec.json.decode(view[_OPENING.size : _OPENING.size + length], type=Header)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise SnapshotError(f"the snapshot is damaged: its header is unreadable: {error}") from None
    return header, view[_OPENING.size + length :]


def describe(data: bytes) -> Header:
    """What a whole snapshot says of itself, without unpacking it."""
    return _open(data)[0]


def loads(data: bytes) -> Snapshot:
    header, frames = _open(data)
    settings = _settings(header)
    if any(set(task.sizes) != set(ARRAYS) for task in header.tasks.values()):
        raise SnapshotError("the snapshot is damaged: it lists other arrays than its format has")
    unpacked = sum(
        size * ARRAYS[key].itemsize for task in header.tasks.values() for key, size in task.sizes.items()
    )
    if unpacked > _MOST_UNPACKING * len(data) + _EMPTY_ALLOWANCE * len(header.tasks):
        raise SnapshotError(f"the snapshot is damaged: its {len(data)} bytes claim to unpack into {unpacked}")
    states = {}
    for name, task in header.tasks.items():
        arrays = {key: np.empty(task.sizes[key], kind) for key, kind in ARRAYS.items()}
        for array in arrays.values():
            frames = _unpack(frames, array.view(np.uint8).data)
        states[name] = State(settings, name)
        restore(states[name], Contents([Column(*column) for column in task.columns], **arrays))
    if len(frames):
        raise SnapshotError("the snapshot is damaged: it has bytes left over")
    return Snapshot(settings, states, header.offset, header.topic_id, header.created)


def _settings(header: Header) -> Settings:
    text = header.settings.get("text")
    # A word list is saved as its words. A string would be taken for a path, and that file would be read.
    if not isinstance(text, dict) or not all(
        isinstance(text.get(key), list) for key in ("dictionary", "stop_words")
    ):
        raise SnapshotError("the snapshot is damaged: it lacks its word lists")
    if set(header.settings) != set(validated({}).saved()):
        raise SnapshotError("the snapshot is damaged: it holds other settings than a model has")
    try:
        settings = validated(header.settings)
    except SettingsError as error:
        raise SnapshotError(f"the snapshot is damaged: {error}") from None
    if not header.tasks or not set(header.tasks) <= set(settings.task_names):
        raise SnapshotError("the snapshot is damaged: its tasks are not those of its settings")
    return settings


def _unpack(frames: memoryview, target: memoryview) -> memoryview:
    """Fill `target` from the first frames, and return the others."""
    decompressor = zstandard.ZstdDecompressor(max_window_size=8 * _FRAME_BYTES)
    for start in range(0, len(target), _FRAME_BYTES):
        wanted = target[start : start + _FRAME_BYTES]
        try:
            end = _LENGTH.size + _LENGTH.unpack_from(frames)[0]
            frame, frames = frames[_LENGTH.size : end], frames[end:]
            if zstandard.frame_content_size(frame) != len(wanted):
                raise zstandard.ZstdError("a frame has the wrong size")
            wanted[:] = decompressor.decompress(frame, allow_extra_data=True)
        except (zstandard.ZstdError, struct.error) as error:
            raise SnapshotError(f"the snapshot is damaged: {error}") from None
    return frames


def require_shape(snapshot: Snapshot, settings: Settings) -> None:
    """Raises SnapshotError unless the snapshot's state can serve these settings."""
    saved = snapshot.settings.shape()
    for key, value in settings.shape().items():
        if saved.get(key) != value:
            raise SnapshotError(
                f"the model was learned with {key} = {saved.get(key)!r:.80}, not {value!r:.80}: "
                "keep that setting, or learn the labels again"
            )


def write(path: str | Path, data: bytes) -> None:
    """Replace the file in one step, and return once the disk has it."""
    try:
        with replacing(Path(path)) as file:
            file.write(data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def read(path: str | Path) -> Snapshot:
    try:
        return loads(Path(path).read_bytes())
    except SnapshotError as error:
        raise SnapshotError(f"{path}: {error}") from None
