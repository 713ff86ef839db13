"""A batch of texts as one array of code points, which is how kernels see them."""

import functools
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, kernel
from streamnb.text.characters import CODE

_SEED = 0x243F6A8885A308D3
_ODD = 0x5851F42D4C957F2D
_CODE_POINT, _PLACE = np.dtype(np.uint32), np.dtype(np.int64)


class Packed(NamedTuple):
    """Text i is `codes[bounds[i] : bounds[i + 1]]`."""

    codes: NDArray[np.uint32]
    bounds: NDArray[np.int64]

    def strings(self) -> list[str]:
        joined = decode(self.codes[: self.bounds[-1]] & CODE)
        return [joined[start:end] for start, end in pairwise(self.bounds.tolist())]


class Texts(Sequence[str]):
    """Texts that arrive packed. Only those that are asked for become strings."""

    def __init__(self, packed: Packed) -> None:
        codes = packed.codes[: packed.bounds[-1]]
        # As `pack` makes them, or every kernel would be compiled twice.
        codes.flags.writeable = False
        self.packed = Packed(codes, packed.bounds)

    def __len__(self) -> int:
        return len(self.packed.bounds) - 1

    def __iter__(self) -> Iterator[str]:
        return iter(self.packed.strings())

    def __getitem__(self, index: Any) -> Any:
        """A slice must be of neighbours. It is a copy, so it does not keep the batch alive."""
        rows, (codes, bounds) = range(len(self))[index], self.packed
        if isinstance(rows, int):
            return decode(codes[bounds[rows] : bounds[rows + 1]])
        bounds = bounds[rows.start : rows.start + len(rows) + 1]
        return Texts(Packed(codes[bounds[0] : bounds[-1]].copy(), bounds - bounds[0]))


@functools.lru_cache(1024)
def _bounds_of_one(length: int) -> NDArray[np.int64]:
    return np.array([0, length], _PLACE)


def pack(texts: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """The two arrays of `Packed`."""
    if type(texts) is Texts:
        return texts.packed
    # "utf-32" has a fast path that "utf-32-le" lacks; the offset skips its byte order mark.
    codes = np.frombuffer("".join(texts).encode("utf-32", "surrogatepass"), _CODE_POINT, -1, 4)
    if len(texts) == 1:
        return codes, _bounds_of_one(len(codes))
    bounds = np.zeros(len(texts) + 1, _PLACE)
    np.add.accumulate(np.fromiter(map(len, texts), _PLACE, len(texts)), out=bounds[1:])
    return codes, bounds


def decode(codes: NDArray[np.integer]) -> str:
    return str(codes.astype("<u4", copy=False).data, "utf-32-le")


@inlined
def mix(state: int, value: int) -> int:
    """One step of the 64-bit hash behind every identity. It is the same in every process."""
    state = (state ^ value) * _ODD
    return state ^ ((state >> 32) & 0xFFFFFFFF)


@inlined
def span_hash(codes: NDArray[np.uint32], start: int, end: int) -> int:
    state = _SEED
    for at in range(start, end):
        state = mix(state, codes[np.uint64(at)] & CODE)
    return state


@kernel
def digest(codes: NDArray[np.uint32], bounds: NDArray[np.int64], states: NDArray[np.int64]) -> None:
    """Mix the hash of each text into its state."""
    for i in range(len(states)):
        states[i] = mix(mix(states[i], bounds[i + 1] - bounds[i]), span_hash(codes, bounds[i], bounds[i + 1]))


@kernel
def hashes(codes: NDArray[np.uint32], bounds: NDArray[np.int64]) -> NDArray[np.int64]:
    """The `span_hash` of each text."""
    result = np.empty(len(bounds) - 1, np.int64)
    for i in range(len(result)):
        result[i] = span_hash(codes, bounds[i], bounds[i + 1])
    return result


Lookup = NDArray[np.int64]
"""A dictionary from short texts to positive numbers, for kernels: sorted rows of (hash, number)."""


def lookup(entries: dict[str, int]) -> Lookup:
    rows = np.column_stack([hashes(*pack(list(entries))), np.array(list(entries.values()), np.int64)])
    return rows[np.argsort(rows[:, 0])]


@inlined
def find(table: Lookup, codes: NDArray[np.uint32], start: int, end: int) -> int:
    """The number that `table` holds for `codes[start:end]`, or 0."""
    key, low, high = span_hash(codes, start, end), 0, len(table)
    while low < high:
        middle = (low + high) // 2
        if table[middle, 0] < key:
            low = middle + 1
        else:
            high = middle
    return table[low, 1] if low < len(table) and table[low, 0] == key else 0
