"""The kernel that turns folded texts into hashed n-grams."""

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, kernel
from streamnb.settings.text import TextSettings
from streamnb.text.characters import CODE, LETTER, PAUSE, SPACE
from streamnb.text.features import ONCE, TALLY, TALLY_BITS
from streamnb.text.lexicon import CONTRAST, DEGREE, NEGATION, START, STOP, Marks
from streamnb.text.packing import mix, span_hash

Codes = NDArray[np.uint32]
Numbers = NDArray[np.int64]

_CHARACTERS, _WORDS = 0, 1
_HASH, _WEIGHT, _START, _END = range(4)
_SPREAD = 0x2545F4914F6CDD1D
_FULL_STOP = ord("。")


def options_for(settings: TextSettings) -> tuple[int, ...]:
    streams = {"chars": (_CHARACTERS,) * 2, "words": (_WORDS,) * 2, "both": (_CHARACTERS, _WORDS)}
    return (
        *streams[settings.tokenizer],
        *settings.ngrams,
        settings.hash_bits,
        int(settings.term_frequency != "presence"),
        round(settings.contrast_weight * ONCE),
    )


@inlined
def _ends_sentence(code: int) -> bool:
    return code == _FULL_STOP or code == ord("!") or code == ord("?") or code == ord(";")


@inlined
def _split(codes: Codes, marks: Marks, at: int, end: int, stream: int, contrast: int, units: Numbers) -> int:
    """Write a row of `units` for each character, Latin word or word of `codes[at:end]`; return how many."""
    count, weight, negating = 0, ONCE, 0
    while at < end:
        start, code = at, codes[np.uint64(at)]
        at += 1
        if code == SPACE:
            continue
        if stream == _WORDS:
            while not marks[at] & START:
                at += 1
        elif code & LETTER:
            while at < end and codes[np.uint64(at)] & LETTER:
                at += 1
        unit = span_hash(codes, start, at) + stream
        part = marks[start] & ~START if len(marks) else -1
        if part == STOP:
            continue
        if part == NEGATION:
            negating = 2
        elif part == CONTRAST:
            weight, negating = contrast, 0
        elif part >= 0 and code & PAUSE:
            weight, negating = ONCE if _ends_sentence(code & CODE) else weight, 0
        elif negating and part != DEGREE:
            # A negation reaches one word or, where words are not known, two characters.
            unit, negating = mix(unit, NEGATION), 0 if stream == _WORDS or code & LETTER else negating - 1
        row = np.uint64(count)
        units[row, _HASH], units[row, _WEIGHT], units[row, _START], units[row, _END] = unit, weight, start, at
        count += 1
    return count


@inlined
def _add(
    gram: int,
    weight: int,
    bits: int,
    summed: int,
    slots: NDArray[np.int32],
    values: Codes,
    first: int,
    size: int,
) -> int:
    """Tally a feature among `values[first:size]`, and return its place: `size` if it is new.

    `slots` is a hash table of places. Those of earlier messages are under `first`, so it is never cleared.
    """
    bucket = (gram * _SPREAD >> (64 - bits)) & ((1 << bits) - 1)
    slot = np.uint64(bucket & (len(slots) - 1))
    while slots[slot] >= first:
        place = np.int64(slots[slot])
        if values[place] >> TALLY_BITS == bucket:
            tally = np.int64(values[place] & TALLY)
            values[place] = bucket << TALLY_BITS | (
                min(tally + weight, TALLY) if summed else max(tally, weight)
            )
            return place
        slot = np.uint64((np.int64(slot) + 1) & (len(slots) - 1))
    slots[slot], values[np.uint64(size)] = size, bucket << TALLY_BITS | weight
    return size


@kernel
def hash_grams(
    codes: Codes, bounds: Numbers, marks: Marks, categories: Numbers, options: tuple[int, ...], trace: Numbers
) -> tuple[Codes, Numbers]:
    """The values and bounds of `Features`.

    `categories` holds the hash of each categorical field of each message, 0 where it is missing. If `trace`
    has rows, each occurrence fills one with its feature's place and its span in `codes`; that of a
    categorical field is (-1, the field's number).
    """
    first_stream, last_stream, shortest, longest, bits, summed, contrast = options
    grams = (last_stream - first_stream + 1) * (longest - shortest + 1)
    messages, fields, length = len(bounds) - 1, categories.shape[1], 0
    for i in range(messages):
        length = max(length, bounds[i + 1] - bounds[i])
    capacity = 4096 if messages > 1 else 64
    while capacity < 2 * (length * grams + fields):
        capacity *= 2
    slots, units = np.full(capacity, -1, np.int32), np.empty((length, 4), np.int64)
    values, ends = (
        np.empty(bounds[-1] * grams + messages * fields, np.uint32),
        np.zeros(messages + 1, np.int64),
    )
    size = traced = 0
    for i in range(messages):
        first = size
        for stream in range(first_stream, last_stream + 1):
            count = _split(codes, marks, bounds[i], bounds[i + 1], stream, contrast, units)
            for n in range(shortest, longest + 1):
                for at in range(count - n + 1):
                    head, tail, gram = np.uint64(at), np.uint64(at + n - 1), 0
                    for k in range(at, at + n):
                        gram = gram * _SPREAD + units[np.uint64(k), _HASH]
                    place = _add(gram, units[tail, _WEIGHT], bits, summed, slots, values, first, size)
                    size += place == size
                    if len(trace):
                        trace[traced, 0], trace[traced, 1] = place, units[head, _START]
                        trace[traced, 2], traced = units[tail, _END], traced + 1
        for field in range(fields if size > first else 0):
            if categories[i, field]:
                place = _add(categories[i, field], ONCE, bits, summed, slots, values, first, size)
                size += place == size
                if len(trace):
                    trace[traced, 0], trace[traced, 1], trace[traced, 2] = place, -1, field
                    traced += 1
        ends[i + 1] = size
    return values[:size], ends
