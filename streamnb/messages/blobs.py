"""Byte strings in one array, as kernels read and write them.

They come and go as MessagePack, which msgspec turns from and into a list in half the time of joining and
measuring, or of any split.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, int64, kernel, uint64
from streamnb.compiled.copying import SLACK, copy
from streamnb.messages.records import Bundle

Bytes = NDArray[np.uint8]
Places = NDArray[np.int64]

_SHORT_LIST, _LIST, _LONG_LIST = 0x90, 0xDC, 0xDD
_NONE, _SHORT_BYTES, _LONG_BYTES = 0xC0, 0xC4, 0xC6
_HEADER = 5
"""A long mark, and the length after it."""
_NEWLINE = ord("\n")


class Blobs(NamedTuple):
    """Number i is `data[starts[i] : ends[i]]`, or None if it ends before it starts. `SLACK` bytes follow."""

    data: Bytes
    starts: Places
    ends: Places

    @classmethod
    def of(cls, values: Sequence[bytes | None]) -> Blobs:
        """With a zero byte at place 0, and after each value. Raises TypeError for a value of another type."""
        pieces = values.pieces if isinstance(values, Bundle) else [msgspec.msgpack.encode(values)]
        data = np.frombuffer(bytearray().join([*pieces, bytes(SLACK)]), np.uint8)
        blobs = cls(data, *np.empty((2, len(values)), np.int64))
        if not _locate(blobs):
            raise TypeError("expected bytes or None")
        return blobs

    @property
    def sizes(self) -> Places:
        sizes: Places = np.maximum(self.ends - self.starts, 0)
        return sizes

    def at(self, rows: NDArray[np.integer]) -> Blobs:
        return Blobs(self.data, self.starts[rows], self.ends[rows])

    def lines(self) -> bytes:
        """Each with a line break after it."""
        return _as_lines(self).tobytes()

    def apart(self) -> list[Any]:
        values: list[Any] = msgspec.msgpack.decode(_as_messagepack(self).data)
        return values


@kernel
def _locate(blobs: Blobs) -> bool:
    """Fill the starts and ends from lists in MessagePack, and put zeros in place of the marks."""
    data, at, i = blobs.data, 0, 0
    while i < len(blobs.starts):
        mark, at = int64(data[uint64(at)]), at + 1
        data[uint64(at - 1)] = 0
        if _SHORT_BYTES <= mark <= _LONG_BYTES:
            size, start = 0, at + (1 << mark - _SHORT_BYTES)
            for place in range(at, start):
                size = size << 8 | data[uint64(place)]
            blobs.starts[i], blobs.ends[i], at, i = start, start + size, start + size, i + 1
        elif mark == _NONE:
            blobs.starts[i], blobs.ends[i], i = at, at - 1, i + 1
        elif mark in (_LIST, _LONG_LIST):
            at += 2 << mark - _LIST
        elif mark & 0xF0 != _SHORT_LIST:
            return False
    return True


@inlined
def _room(blobs: Blobs, framing: int) -> int:
    room = framing + SLACK
    for i in range(len(blobs.starts)):
        room += max(blobs.ends[i] - blobs.starts[i], 0) + framing
    return room


@kernel
def _as_lines(blobs: Blobs) -> Bytes:
    out, at = np.empty(_room(blobs, 1), np.uint8), 0
    for i in range(len(blobs.starts)):
        at = copy(out, at, blobs.data, blobs.starts[i], max(blobs.ends[i], blobs.starts[i])) + 1
        out[uint64(at - 1)] = _NEWLINE
    return out[:at]


@inlined
def _header(out: Bytes, at: int, mark: int, length: int) -> int:
    out[uint64(at)] = mark
    for k in range(1, _HEADER):
        out[uint64(at + k)] = length >> 8 * (_HEADER - 1 - k)
    return at + _HEADER


@kernel
def _as_messagepack(blobs: Blobs) -> Bytes:
    out = np.empty(_room(blobs, _HEADER), np.uint8)
    at = _header(out, 0, _LONG_LIST, len(blobs.starts))
    for i in range(len(blobs.starts)):
        start, end = blobs.starts[i], blobs.ends[i]
        if end < start:
            out[uint64(at)], at = _NONE, at + 1
        else:
            at = copy(out, _header(out, at, _LONG_BYTES, end - start), blobs.data, start, end)
    return out[:at]
