"""The kernel that turns folded texts into hashed n-grams.

The loops over characters and n-grams choose by arithmetic where they can: whether a character begins a unit,
or an n-gram of a long text is a repeat, is too irregular for the processor to guess.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, int64, kernel, uint64
from streamnb.settings.text import TextSettings
from streamnb.text.characters import CODE, LETTER, PAUSE, SPACE
from streamnb.text.features import CATEGORY, ONCE, TALLY, TALLY_BITS
from streamnb.text.lexicon import CONTRAST, DEGREE, NEGATION, START, STOP, Marks

Codes = NDArray[np.uint32]
Numbers = NDArray[np.int64]

_CHARACTERS, _WORDS = 0, 1
_PRESENCE, _SUBLINEAR, _COUNTS = range(3)
_WITHIN_UNIT, _BETWEEN_UNITS, _NEGATED = 0x5851F42D4C957F2D, 0x2545F4914F6CDD1D, 0x27BB2EE687B0B0FD
_FULL_STOP = ord("。")
_SHORT = 40
"""Up to this many units a text seldom repeats one, and a guess that it does not is cheaper than the sum."""

_TALLIES = np.tile(np.arange(TALLY + 1, dtype=np.uint16), (3, 1))
_TALLIES[_SUBLINEAR, ONCE:] = np.rint(ONCE * (1 + np.log(np.arange(ONCE, TALLY + 1) / ONCE)))


def options_for(settings: TextSettings) -> Numbers:
    streams = {"chars": (_CHARACTERS,) * 2, "words": (_WORDS,) * 2, "both": (_CHARACTERS, _WORDS)}
    repeats = {"presence": _PRESENCE, "sublinear": _SUBLINEAR, "counts": _COUNTS}[settings.term_frequency]
    contrast = round(settings.contrast_weight * ONCE)
    return np.array([*streams[settings.tokenizer], *settings.ngrams, settings.hash_bits, repeats, contrast])


class _Units(NamedTuple):
    """Room for the units of one text."""

    hashes: Numbers
    weights: NDArray[np.uint8]
    starts: Numbers
    ends: Numbers


class _Counter(NamedTuple):
    """A hash table of one text's features."""

    slots: Codes
    taken: Codes
    """The slots in use, in the order of their first use."""
    bits: int
    repeats: int


@inlined
def _split(codes: Codes, marks: Marks, start: int, end: int, stream: int, placed: bool, units: _Units) -> int:
    """Hash each character and Latin word, or each word, of a text; return how many there are."""
    count = previous = state = 0
    first = start
    for at in range(start, end):
        code = int64(codes[uint64(at)])
        joins = marks[uint64(at)] & START == 0 if stream == _WORDS else code & previous & LETTER != 0
        state = (state if joins else stream + 1) * _WITHIN_UNIT + (code & CODE)
        unit, previous = uint64(count - joins), code
        units.hashes[unit] = state
        if placed:
            units.starts[unit] = first = first if joins else at
            units.ends[unit] = at + 1
        count += (not joins) & (code != SPACE)
    return count


@inlined
def _apply_parts(codes: Codes, marks: Marks, stream: int, contrast: int, units: _Units, count: int) -> int:
    """Drop stop words, mark what is negated, and weigh what follows a contrast; return the units left."""
    kept, weight, negating = 0, ONCE, 0
    for k in range(count):
        unit, start, end = units.hashes[k], units.starts[k], units.ends[k]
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
        units.hashes[kept], units.weights[kept], units.starts[kept], units.ends[kept] = (
            unit,
            weight,
            start,
            end,
        )
        kept += 1
    return kept


@inlined
def _feature(gram: int, bits: int, weight: int) -> int:
    return int64(uint64(gram) >> uint64(64 - bits) << uint64(TALLY_BITS) | uint64(weight))


@inlined
def _tally(feature: int, counter: _Counter, distinct: int, likely_new: bool) -> int:
    """Add a feature up in its slot; return how many slots are then taken."""
    slots, taken, _, repeats = counter
    slot = feature >> TALLY_BITS & len(slots) - 1
    held = int64(slots[uint64(slot)])
    if likely_new and held == 0:
        slots[uint64(slot)], taken[uint64(distinct)] = feature, slot
        return distinct + 1
    while min(held, (held ^ feature) >> TALLY_BITS):
        slot = slot + 1 & len(slots) - 1
        held = int64(slots[uint64(slot)])
    tally = min((held & TALLY) + (feature & TALLY), TALLY)
    slots[uint64(slot)] = max(held, feature) if repeats == _PRESENCE else feature & ~TALLY | tally
    taken[uint64(distinct)] = slot
    return distinct + (held == 0)


@inlined
def _extend(
    grams: Numbers, units: _Units, n: int, counter: _Counter, distinct: int, wanted: bool, likely_new: bool
) -> int:
    """Grow the hashes in `grams` to n units each, and tally their features if those are `wanted`."""
    last, weights = units.hashes[n - 1 :], units.weights[n - 1 :]
    for at in range(len(grams)):
        grams[at] = gram = (last[at] + (grams[at] if n > 1 else 0)) * _BETWEEN_UNITS
        if wanted:
            distinct = _tally(_feature(gram, counter.bits, weights[at]), counter, distinct, likely_new)
    return distinct


@inlined
def _drain(counter: _Counter, distinct: int, values: Codes) -> None:
    slots, taken, tallies = counter.slots, counter.taken, _TALLIES[counter.repeats]
    for k in range(distinct):
        held = slots[taken[k]]
        values[k], slots[taken[k]] = held & ~TALLY | tallies[held & uint64(TALLY)], 0


@inlined
def _slots_for(features: int) -> int:
    """A nearly empty table makes a second probe rare, but a large one must stay in the cache."""
    size = 64
    while size < max(min(32 * features, 8192), 2 * features):
        size *= 2
    return size


@kernel
def hash_grams(
    codes: Codes, bounds: Numbers, marks: Marks, categories: Numbers, options: Numbers, trace: Numbers
) -> tuple[Codes, Numbers]:
    """The values and bounds of `Features`.

    `categories` holds the hash of each categorical field of each message, 0 where it is missing. If `trace`
    has rows, each occurrence fills one with its feature and its span in `codes`; that of a categorical field
    is (-1, the field's number).
    """
    first_stream, last_stream, shortest, longest, bits, repeats, contrast = options
    per_character = (last_stream - first_stream + 1) * (longest - shortest + 1)
    messages, fields, room = len(bounds) - 1, categories.shape[1], 1
    for i in range(messages):
        room = max(room, bounds[i + 1] - bounds[i] + 1)
    most = room * per_character + fields
    numbers, taken = np.empty(4 * room, np.int64), np.empty(most, np.uint32)
    units = _Units(numbers[:room], np.full(room, ONCE, np.uint8), numbers[room:], numbers[2 * room :])
    all_slots, ends = np.zeros(_slots_for(most), np.uint32), np.zeros(messages + 1, np.int64)
    values = np.empty(bounds[-1] * per_character + messages * fields, np.uint32)
    placed, traced = len(marks) > 0 or len(trace) > 0, 0
    for i in range(messages):
        size = _slots_for((bounds[i + 1] - bounds[i]) * per_character + fields)
        counter, distinct = _Counter(all_slots[:size], taken, bits, repeats), 0
        for stream in range(first_stream, last_stream + 1):
            count = _split(codes, marks, bounds[i], bounds[i + 1], stream, placed, units)
            if len(marks):
                count = _apply_parts(codes, marks, stream, contrast, units, count)
            for n in range(1, longest + 1):
                grams, wanted = numbers[3 * room :][: max(count - n + 1, 0)], n >= shortest
                # Two calls, so that each loop is compiled for its own case.
                if wanted and count <= _SHORT:
                    distinct = _extend(grams, units, n, counter, distinct, wanted=True, likely_new=True)
                else:
                    distinct = _extend(grams, units, n, counter, distinct, wanted, likely_new=False)
                for at in range(len(grams) * wanted if len(trace) else 0):
                    trace[traced, 0] = _feature(grams[at], bits, units.weights[at + n - 1])
                    trace[traced, 1], trace[traced, 2] = units.starts[at], units.ends[at + n - 1]
                    traced += 1
        of_text = distinct
        for field in range(fields if distinct else 0):
            if categories[i, field]:
                feature = _feature(categories[i, field], bits, ONCE)
                distinct = _tally(feature, counter, distinct, likely_new=True)
                if len(trace):
                    trace[traced, 0], trace[traced, 1], trace[traced, 2] = feature, -1, field
                    traced += 1
        _drain(counter, distinct, values[ends[i] :])
        for place in range(ends[i] + of_text, ends[i] + distinct):
            values[place] |= CATEGORY
        ends[i + 1] = ends[i] + distinct
    return values[: ends[-1]], ends
