"""The order in which outputs go to the client: those for one partition together.

librdkafka allocates each record as it comes, then walks and frees them partition by partition. If those
interleave, it misses the cache at every record. The client still chooses the partitions.
"""

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, int64, kernel, uint64
from streamnb.messages.blobs import Blobs, Bytes, Places

_SEED, _ODD, _WORD = 0x9747B28C, 0x5BD1E995, 0xFFFFFFFF


def by_partition(keys: Blobs, partitions: int) -> Places:
    """Rows with the same key, or with none, keep their order."""
    return np.argsort(_destinations(keys, partitions), kind="stable")


@kernel
def _destinations(keys: Blobs, partitions: int) -> NDArray[np.uint16]:
    """Where Java's partitioner, which both clients follow, sends each key. None counts as empty."""
    found = np.empty(len(keys.starts), np.uint16)
    for i in range(len(found)):
        hashed = _murmur2(keys.data, keys.starts[i], max(keys.ends[i], keys.starts[i]))
        found[i] = np.uint32(hashed & 0x7FFFFFFF) % np.uint32(partitions)
    return found


@inlined
def _word(data: Bytes, at: int) -> int:
    word = 0
    for k in range(4):
        word |= int64(data[uint64(at + k)]) << 8 * k
    return word


@inlined
def _murmur2(data: Bytes, start: int, end: int) -> int:
    state, rest = _SEED ^ end - start, end - start & 3
    for at in range(start, end - rest, 4):
        word = _word(data, at) * _ODD & _WORD
        state = (state * _ODD ^ (word ^ word >> 24) * _ODD) & _WORD
    if rest:
        state = (state ^ _word(data, end - rest) & (1 << 8 * rest) - 1) * _ODD & _WORD
    state = (state ^ state >> 13) * _ODD & _WORD
    return state ^ state >> 15
