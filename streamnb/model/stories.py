"""Groups near-copies, such as the reposts of one post, into stories.

Each message gets 64 min-hashes of its telling features. Messages that share a band of two are compared, and
joined when enough of the 64 agree. Their stories must be akin too: short titles that each share a name with
the next would else chain into one story of thousands.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamnb.compiled import inlined, int64, kernel, uint64
from streamnb.compiled.lanes import prefetch
from streamnb.text.features import TALLY_BITS, Features

Values = NDArray[np.uint32]
Bounds = NDArray[np.int64]

_HASHES = 64
_COPY, _AGREEMENT, _KINSHIP = 48, 23, 13
"""Of the 64: what joins two messages outright, what may, and what their stories' first messages then need."""
_AHEAD = 48
_FEWEST, _AMPLE = 6, 24
_MULTIPLIERS = (np.arange(1, _HASHES + 1, dtype=np.uint64) ** 5 * 0x9E3779B97F4A7C15 >> 32 | 1).astype(
    np.uint32
)


@kernel
def _reach(values: Values, bounds: Bounds, order: Bounds, ends: Bounds, enough: Bounds, seen: Values) -> None:
    """For each bucket and each of the two columns of `enough`, count the groups that reach it, up to two.

    Group g is the messages `order[ends[g - 1] : ends[g]]`. The counts take two bits each of `seen`, and the
    bits above them are for working in.
    """
    start = 0
    for group in range(len(ends)):
        # Counting up from the group's start makes it needless to clear what earlier groups left.
        common, boilerplate = start + enough[group, 0], start + enough[group, 1]
        for k in range(start, ends[group]):
            far, near = bounds[order[min(k + 6, len(order) - 1)]], order[min(k + 2, len(order) - 1)]
            for line in range(3):
                prefetch(values, far + 16 * line)
            for at in range(bounds[near], min(bounds[near + 1], bounds[near] + _AHEAD)):
                prefetch(seen, values[uint64(at)] >> TALLY_BITS)
            end = bounds[order[k] + 1]
            for at in range(bounds[order[k]], end):
                if at + _AHEAD < end:
                    prefetch(values, at + 4 * _AHEAD)
                    prefetch(seen, values[uint64(at + _AHEAD)] >> TALLY_BITS)
                bucket = values[uint64(at)] >> uint64(TALLY_BITS)
                held = int64(seen[bucket])
                count = max(held >> 4, start) + 1
                reached = int64(count == common) | int64(count == boilerplate) << 2
                seen[bucket] = count << 4 | (held & 15) + (reached & ~(held >> 1))
        start = ends[group]


def _commonness(features: Features, groups: NDArray[np.integer]) -> NDArray[np.uint8]:
    """For each bucket: 1 if it is common in two groups, or in the only one, and 2 if it is boilerplate."""
    sizes = np.unique(groups, return_counts=True)[1]
    common = np.maximum(sizes // 200, 4) if len(sizes) > 1 else np.maximum(sizes // 25, 20)
    enough = np.column_stack(
        [common, np.maximum(sizes // (10 if len(sizes) > 1 else 2.5), common + 1)]
    ).astype(int)
    seen = np.zeros((features.values.max(initial=0) >> TALLY_BITS) + 1, np.uint32)
    _reach(
        features.values, features.bounds, np.argsort(groups, kind="stable"), np.cumsum(sizes), enough, seen
    )
    reached = seen.astype(np.uint8) >> (len(sizes) > 1)
    return (reached & 1) + (reached >> 2 & 1)


@inlined
def _collect(values: Values, commonness: NDArray[np.uint8], highest: int, found: Values) -> tuple[int, int]:
    """Write a hash of each feature up to a commonness. Returns how many, and a hash of all the features."""
    count = whole = 0
    for value in values:
        spread = ((int64(value) >> TALLY_BITS) + 1) * 0x2545F4914F6CDD1D
        spread ^= spread >> 29
        found[uint64(count)] = spread >> 8
        count += commonness[value >> uint64(TALLY_BITS)] <= highest
        whole += spread
    return count, whole >> 8


@kernel
def _sketch(
    values: Values, bounds: Bounds, commonness: NDArray[np.uint8], longest: int, unlabelled: bool
) -> NDArray[np.uint16]:
    sketches = np.empty((len(bounds) - 1, _HASHES), np.uint16)
    least, telling = np.empty(_HASHES, np.uint32), np.empty(longest + 1, np.uint32)
    for i in range(len(sketches)):
        own = values[bounds[i] : bounds[i + 1]]
        count, whole = _collect(own, commonness, int64(0), telling)
        if count < _AMPLE:
            count, _ = _collect(own, commonness, int64(1), telling)
        if count < _FEWEST and unlabelled:
            count, _ = _collect(own, commonness, int64(2), telling)
        if count < _FEWEST:
            # Too little to judge likeness by: only a message with the very same features will match.
            count, telling[0] = 1, whole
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


@inlined
def _slot(key: int, bits: int) -> int:
    return uint64(key * 0x5851F42D4C957F2D) >> uint64(64 - bits)


@inlined
def _agreeing(sketches: NDArray[np.uint16], first: int, second: int) -> int:
    one, other, agreeing = sketches[first], sketches[second], np.uint16(0)
    for k in range(_HASHES):
        agreeing = np.uint16(agreeing + (one[k] == other[k]))
    return int64(agreeing)


@kernel
def _join(sketches: NDArray[np.uint16], bands: Values) -> NDArray[np.int32]:
    count, bits = len(sketches), 4
    while 1 << bits < 2 * count:
        bits += 1
    parents, pairs = np.arange(count).astype(np.int32), np.empty((count + 1, 2), np.int32)
    # The last message met in each slot, under its band. A slot may be overwritten: there are 32 chances.
    slots = np.empty(1 << bits, np.int64)
    for band in bands:
        slots[:], found = -1, 0
        for i in range(count):
            key = int64(band[i])
            prefetch(slots, _slot(int64(band[min(i + 16, count - 1)]), bits))
            earlier, slots[_slot(key, bits)] = slots[_slot(key, bits)], key << 31 | i
            if earlier >> 31 == key:
                pairs[found, 0], pairs[found, 1] = i, earlier & 0x7FFFFFFF
                found += 1
        for pair in range(found):
            for side in range(4):
                prefetch(
                    sketches, pairs[min(pair + 8, found - 1), side // 2] * _HASHES + side % 2 * _HASHES // 2
                )
            agreeing = _agreeing(sketches, pairs[pair, 0], pairs[pair, 1])
            if agreeing >= _AGREEMENT:
                first, second = _root(parents, pairs[pair, 0]), _root(parents, pairs[pair, 1])
                if agreeing >= _COPY or _agreeing(sketches, first, second) >= _KINSHIP:
                    parents[max(first, second)] = min(first, second)
    for i in range(count):
        parents[i] = parents[parents[i]]
    return parents


def stories(features: Features, classes: ArrayLike | None = None) -> NDArray[np.int32]:
    """For each message, the index of the first message of its story.

    Features that are common in two classes (with no classes given, among all the messages) are not telling:
    else a shared footer would chain everything into one story. A message that this leaves with few, being
    short or much copied, loses only those that are many times as common. With no classes, one that still has
    next to none is most of the batch, and loses nothing.
    """
    groups = np.zeros(len(features), np.int64) if classes is None else np.asarray(classes)
    values, bounds, commonness = features.values, features.bounds, _commonness(features, groups)
    sketches = _sketch(values, bounds, commonness, np.diff(bounds).max(initial=0), classes is None)
    return _join(sketches, np.ascontiguousarray(sketches.view(np.uint32).T))
