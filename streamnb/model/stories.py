"""Groups near-copies, such as the reposts of one post, into stories.

Each message gets 64 min-hashes of its telling features. Messages that share a band of two are compared, and
joined when enough of the 64 agree.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamnb.compiled import inlined, kernel
from streamnb.text.features import TALLY_BITS, Features

Values = NDArray[np.uint32]
Bounds = NDArray[np.int64]

_HASHES = 64
_AGREEMENT = 23
_FEWEST_TELLING = 6
_MULTIPLIERS = (np.arange(1, _HASHES + 1, dtype=np.uint64) ** 5 * 0x9E3779B97F4A7C15 >> 32 | 1).astype(
    np.uint32
)


@kernel
def _groups_sharing(
    values: Values, bounds: Bounds, order: Bounds, ends: Bounds, enough: Bounds
) -> NDArray[np.uint8]:
    """For each bucket, in how many groups (up to 2) it is common. Group g is `order[ends[g - 1] : ends[g]]`."""
    buckets = (values.max() >> TALLY_BITS) + 1 if len(values) else 0
    shared, seen, start = np.zeros(buckets, np.uint8), np.zeros(buckets, np.int32), 0
    for group in range(len(ends)):
        # Counting up from the group's start makes it needless to clear what earlier groups left.
        for i in order[start : ends[group]]:
            for at in range(bounds[i], bounds[i + 1]):
                bucket = values[np.uint64(at)] >> np.uint64(TALLY_BITS)
                seen[bucket] = max(seen[bucket], start) + 1
                if seen[bucket] == start + enough[group] and shared[bucket] < 2:
                    shared[bucket] += 1
        start = ends[group]
    return shared


@kernel
def _sketch(values: Values, bounds: Bounds, common: NDArray[np.bool_]) -> NDArray[np.uint16]:
    sketches = np.empty((len(bounds) - 1, _HASHES), np.uint16)
    least, telling = np.empty(_HASHES, np.uint32), np.empty(len(common), np.uint32)
    for i in range(len(sketches)):
        count = whole = 0
        for at in range(bounds[i], bounds[i + 1]):
            bucket = values[np.uint64(at)] >> np.uint64(TALLY_BITS)
            spread = (np.int64(bucket) + 1) * 0x2545F4914F6CDD1D
            spread ^= spread >> 29
            telling[np.uint64(count)] = spread >> 8
            count += not common[bucket]
            whole += spread
        if count < _FEWEST_TELLING:
            # Too little to judge likeness by: only a message with the very same features will match.
            count, telling[0] = 1, whole >> 8
        least[:] = 0xFFFFFFFF
        for spread in telling[:count]:
            for k in range(_HASHES):
                least[k] = min(least[k], np.uint32(spread * _MULTIPLIERS[k]))
        for k in range(_HASHES):
            sketches[i, k] = least[k] ^ least[k] >> 16
    return sketches


@inlined
def _root(parents: NDArray[np.int32], i: int) -> int:
    while parents[i] != i:
        parents[i] = parents[parents[i]]
        i = parents[i]
    return i


@kernel
def _join(sketches: NDArray[np.uint16], bands: Values) -> NDArray[np.int32]:
    count, bits = len(sketches), 4
    while 1 << bits < 2 * count:
        bits += 1
    parents = np.arange(count).astype(np.int32)
    # The last message met in each slot, under its band. A slot may be overwritten: there are 32 chances.
    slots = np.empty(1 << bits, np.int64)
    for band in bands:
        slots[:] = -1
        for i in range(count):
            key = np.int64(band[i])
            slot = np.uint64((key * 0x5851F42D4C957F2D >> (64 - bits)) & ((1 << bits) - 1))
            earlier, slots[slot] = slots[slot], key << 31 | i
            if earlier >> 31 == key:
                other, agreeing = earlier & 0x7FFFFFFF, 0
                for k in range(_HASHES):
                    agreeing += sketches[i, k] == sketches[other, k]
                if agreeing >= _AGREEMENT:
                    first, second = _root(parents, i), _root(parents, other)
                    parents[max(first, second)] = min(first, second)
    for i in range(count):
        parents[i] = parents[parents[i]]
    return parents


def stories(features: Features, classes: ArrayLike | None = None) -> NDArray[np.int32]:
    """For each message, the index of the first message of its story.

    Features that are common in two classes, or with no classes given in all the messages, are not telling:
    else a shared footer would chain everything into one story.
    """
    groups = np.zeros(len(features), np.int64) if classes is None else np.asarray(classes)
    sizes = np.unique(groups, return_counts=True)[1]
    enough = np.maximum(sizes // 50, 20) if len(sizes) < 2 else np.maximum(sizes // 200, 4)
    order = np.argsort(groups, kind="stable")
    shared = _groups_sharing(features.values, features.bounds, order, np.cumsum(sizes), enough)
    sketches = _sketch(features.values, features.bounds, shared >= min(len(sizes), 2))
    return _join(sketches, np.ascontiguousarray(sketches.view(np.uint32).T))
