"""The kernel that turns folded texts into hashed n-grams.

The loops over characters and n-grams choose by arithmetic where they can: whether a character begins a unit,
or an n-gram is a repeat, is too irregular for the processor to guess.
"""

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, kernel
from streamnb.settings.text import TextSettings
from streamnb.text.characters import CODE, LETTER, PAUSE, SPACE
from streamnb.text.features import CATEGORY, ONCE, TALLY, TALLY_BITS
from streamnb.text.lexicon import CONTRAST, DEGREE, NEGATION, START, STOP, Marks

Codes = NDArray[np.uint32]
Numbers = NDArray[np.int64]

_CHARACTERS, _WORDS = 0, 1
_PRESENCE, _SUBLINEAR, _COUNTS = range(3)
_HASH, _WEIGHT, _START, _END, _GRAM = range(5)
_WITHIN_UNIT, _BETWEEN_UNITS, _NEGATED = 0x5851F42D4C957F2D, 0x2545F4914F6CDD1D, 0x27BB2EE687B0B0FD
_FULL_STOP = ord("。")

_TALLIES = np.tile(np.arange(TALLY + 1, dtype=np.uint16), (3, 1))
_TALLIES[_SUBLINEAR, ONCE:] = np.rint(ONCE * (1 + np.log(np.arange(ONCE, TALLY + 1) / ONCE)))


def options_for(settings: TextSettings) -> Numbers:
    streams = {"chars": (_CHARACTERS,) * 2, "words": (_WORDS,) * 2, "both": (_CHARACTERS, _WORDS)}
    repeats = {"presence": _PRESENCE, "sublinear": _SUBLINEAR, "counts": _COUNTS}[settings.term_frequency]
    contrast = round(settings.contrast_weight * ONCE)
    return np.array([*streams[settings.tokenizer], *settings.ngrams, settings.hash_bits, repeats, contrast])


@inlined
def _split(codes: Codes, marks: Marks, start: int, end: int, stream: int, units: Numbers) -> int:
    """Write a row of `units` for each character and Latin word, or each word, of a text; return how many."""
    count = previous = state = 0
    first = start
    for at in range(start, end):
        code = np.int64(codes[np.uint64(at)])
        joins = marks[np.uint64(at)] & START == 0 if stream == _WORDS else code & previous & LETTER != 0
        state = (state if joins else stream + 1) * _WITHIN_UNIT + (code & CODE)
        first, previous = first if joins else at, code
        row = np.uint64(count - joins)
        units[row, _HASH], units[row, _WEIGHT], units[row, _START], units[row, _END] = (
            state,
            ONCE,
            first,
            at + 1,
        )
        count += (not joins) & (code != SPACE)
    return count


@inlined
def _apply_parts(codes: Codes, marks: Marks, stream: int, contrast: int, units: Numbers, count: int) -> int:
    """Drop stop words, mark what is negated, and weigh what follows a contrast; return the units left."""
    kept, weight, negating = 0, ONCE, 0
    for row in range(count):
        unit, start, end = units[row, _HASH], units[row, _START], units[row, _END]
        part, code = marks[start] & ~START, codes[start] & CODE
        if part == STOP:
            continue
        if part == NEGATION:
            negating = 2
        elif part == CONTRAST:
            weight, negating = contrast, 0
        elif codes[start] & PAUSE:
            ends_sentence = code == _FULL_STOP or code == ord("!") or code == ord("?") or code == ord(";")
            weight, negating = ONCE if ends_sentence else weight, 0
        elif negating and part != DEGREE:
            # A negation reaches one word or, where words are not known, two characters.
            unit, negating = unit + _NEGATED, 0 if stream == _WORDS or codes[start] & LETTER else negating - 1
        units[kept, _HASH], units[kept, _WEIGHT], units[kept, _START], units[kept, _END] = (
            unit,
            weight,
            start,
            end,
        )
        kept += 1
    return kept


@inlined
def _bucket(gram: int, bits: int) -> int:
    return (gram * _BETWEEN_UNITS >> (64 - bits)) & ((1 << bits) - 1)


@inlined
def _add(bucket: int, weight: int, repeats: int, slots: Numbers, values: Codes, first: int, size: int) -> int:
    """Tally a feature among `values[first:size]`, and return its place: `size` if it is new.

    `slots` is a hash table of place, bucket and sum of weights. The places of earlier messages are under
    `first`, so it is never cleared.
    """
    slot = bucket & (len(slots) - 1)
    entry = slots[np.uint64(slot)]
    while (entry >> 32 >= first) & ((entry & 0xFFFFFFFF) >> TALLY_BITS != bucket):
        slot = (slot + 1) & (len(slots) - 1)
        entry = slots[np.uint64(slot)]
    repeated = ((entry >> 32) - first >> 63) ^ -1
    place, tally = size + ((entry >> 32) - size & repeated), entry & TALLY & repeated
    tally = max(tally, weight) if repeats == _PRESENCE else min(tally + weight, TALLY)
    slots[np.uint64(slot)] = place << 32 | bucket << TALLY_BITS | tally
    values[np.uint64(place)] = bucket << TALLY_BITS | _TALLIES[np.uint64(repeats), np.uint64(tally)]
    return place


@inlined
def _slots_for(features: int) -> int:
    """A nearly empty table makes a second probe rare, but a large one must stay in the cache."""
    size = 64
    while size < max(min(32 * features, 4096), 2 * features):
        size *= 2
    return size


@kernel
def hash_grams(
    codes: Codes, bounds: Numbers, marks: Marks, categories: Numbers, options: Numbers, trace: Numbers
) -> tuple[Codes, Numbers]:
    """The values and bounds of `Features`.

    `categories` holds the hash of each categorical field of each message, 0 where it is missing. If `trace`
    has rows, each occurrence fills one with its feature's place and its span in `codes`; that of a
    categorical field is (-1, the field's number).
    """
    first_stream, last_stream, shortest, longest, bits, repeats, contrast = options
    grams = (last_stream - first_stream + 1) * (longest - shortest + 1)
    messages, fields, length = len(bounds) - 1, categories.shape[1], 0
    for i in range(messages):
        length = max(length, bounds[i + 1] - bounds[i])
    all_slots = np.full(_slots_for(length * grams + fields), -1, np.int64)
    units, ends = np.empty((length + 1, 5), np.int64), np.zeros(messages + 1, np.int64)
    values = np.empty(bounds[-1] * grams + messages * fields, np.uint32)
    size = traced = 0
    for i in range(messages):
        first, slots = size, all_slots[: _slots_for((bounds[i + 1] - bounds[i]) * grams + fields)]
        for stream in range(first_stream, last_stream + 1):
            count = _split(codes, marks, bounds[i], bounds[i + 1], stream, units)
            if len(marks):
                count = _apply_parts(codes, marks, stream, contrast, units, count)
            for n in range(1, longest + 1):
                for at in range(count - n + 1):
                    head, tail = np.uint64(at), np.uint64(at + n - 1)
                    gram = units[tail, _HASH] + (units[head, _GRAM] * _BETWEEN_UNITS if n > 1 else 0)
                    units[head, _GRAM] = gram
                    if n >= shortest:
                        place = _add(
                            _bucket(gram, bits), units[tail, _WEIGHT], repeats, slots, values, first, size
                        )
                        size += place == size
                        if len(trace):
                            trace[traced, 0], trace[traced, 1] = place, units[head, _START]
                            trace[traced, 2], traced = units[tail, _END], traced + 1
        for field in range(fields if size > first else 0):
            if categories[i, field]:
                place = _add(_bucket(categories[i, field], bits), ONCE, repeats, slots, values, first, size)
                values[place] |= CATEGORY * (place == size)
                size += place == size
                if len(trace):
                    trace[traced, 0], trace[traced, 1], trace[traced, 2] = place, -1, field
                    traced += 1
        ends[i + 1] = size
    return values[:size], ends
