"""Lines in one array, as kernels read and write them."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, kernel
from streamnb.compiled.copying import SLACK, copy

Bytes = NDArray[np.uint8]
Places = NDArray[np.int64]

_ARRAY, _BINARY, _HEADER = 0xDD, 0xC6, 5
"""MessagePack's marks for a list and for bytes. The length follows in four bytes."""


class Lines(NamedTuple):
    """Line i and its line break are `data[bounds[i] : bounds[i + 1]]`. `SLACK` bytes follow the last."""

    data: Bytes
    bounds: Places

    @classmethod
    def of(cls, lines: Sequence[bytes]) -> "Lines":
        bounds = np.zeros(len(lines) + 1, np.int64)
        np.add.accumulate(np.fromiter(map(len, lines), np.int64, len(lines)) + 1, out=bounds[1:])
        return cls(np.frombuffer(bytearray(b"\n").join([*lines, bytes(SLACK)]), np.uint8), bounds)

    def joined(self) -> bytes:
        return self.data[: self.bounds[-1]].tobytes()

    def apart(self) -> list[bytes]:
        """Without their line breaks. Decoding MessagePack makes the list in half the time of any split."""
        lines: list[bytes] = msgspec.msgpack.decode(_as_messagepack(*self).data)
        return lines


@inlined
def _header(out: Bytes, at: int, mark: int, length: int) -> int:
    out[np.uint64(at)] = mark
    for k in range(1, _HEADER):
        out[np.uint64(at + k)] = length >> 8 * (_HEADER - 1 - k)
    return at + _HEADER


@kernel
def _as_messagepack(data: Bytes, bounds: Places) -> Bytes:
    out = np.empty(bounds[-1] + _HEADER * len(bounds) + SLACK, np.uint8)
    at = _header(out, 0, _ARRAY, len(bounds) - 1)
    for i in range(len(bounds) - 1):
        start, end = bounds[i], bounds[i + 1] - 1
        at = copy(out, _header(out, at, _BINARY, end - start), data, start, end)
    return out[:at]
