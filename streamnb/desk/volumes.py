"""Counting the predictions of a span, in memory that does not grow with their number."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import chain, compress
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamnb.messages import Records
from streamnb.settings import PLAIN_TASK, Settings

SAMPLED = 20_000
"""About how many messages of each task are drawn for the top terms, shared evenly among its classes."""

_FEWEST_SAMPLED = 200
_BLOCK = 1 << 16
_LONGEST_INPUT = 1024
"""A longer message is not held, but fetched again."""


class _Answer(msgspec.Struct, gc=False):
    """Only what is counted: leaving out `top` more than halves the time that decoding takes."""

    prediction: str | None = None
    decision: str = ""
    reason: str | None = None
    flags: tuple[str, ...] = ()


class Served(_Answer, gc=False):
    id: str | int | float | None = None
    origin: str = ""
    tasks: dict[str, _Answer] | None = None
    input: msgspec.Raw = msgspec.Raw()


class Drawn(NamedTuple):
    """What finds a message's text again."""

    origin: str
    id: str | int | float | None
    input: bytes


_decode = msgspec.json.Decoder(Served).decode
_UNANSWERED = _Answer()


class Days:
    """The calendar days that a span touches, in one time zone."""

    def __init__(self, since: float, until: float, zone: tzinfo) -> None:
        self.since, self.until, self.zone = since, until, zone
        first, last = (datetime.fromtimestamp(moment, zone).date() for moment in (since, until - 1e-3))
        self.dates: list[date] = [first + timedelta(days) for days in range((last - first).days + 1)]
        self._midnights = np.array(
            [datetime.combine(day, time(), zone).timestamp() for day in self.dates[1:]]
        )

    def numbers(self, stamps: NDArray[np.float64]) -> list[int]:
        numbers: list[int] = np.searchsorted(self._midnights, stamps, side="right").tolist()
        return numbers


class Sample:
    """A uniform draw from each class: the messages that were given the lowest random numbers."""

    def __init__(self) -> None:
        self.drawn: dict[str | None, list[tuple[float, Drawn]]] = defaultdict(list)
        self._bars: dict[str | None, float] = defaultdict(lambda: 1.0)
        self._random = np.random.default_rng(0)

    def offer(self, names: Sequence[str | None], served: Sequence[Served]) -> None:
        numbers = self._random.random(len(names))
        under = numbers < np.fromiter(map(self._bars.__getitem__, names), np.float64, len(names))
        for row in np.flatnonzero(under).tolist():
            one = served[row]
            held = bytes(one.input) if len(one.input) <= _LONGEST_INPUT else b""
            self.drawn[names[row]].append((numbers[row], Drawn(one.origin, one.id, held)))
        self.trim(slack=2)

    def trim(self, slack: int = 1) -> None:
        most = max(SAMPLED // max(len(self.drawn), 1), _FEWEST_SAMPLED)
        for name, drawn in self.drawn.items():
            if len(drawn) > most * slack:
                drawn.sort(key=lambda pair: pair[0])
                self._bars[name] = drawn[most][0]
                del drawn[most:]


class Volumes:
    def __init__(self, settings: Settings, days: Days) -> None:
        self.days = days
        self.counts: dict[str, Counter[tuple[int, str | None, str, str | None]]] = {
            task: Counter() for task in settings.task_names
        }
        """For each task, the messages by day, class, decision and reason."""
        self.samples = {task: Sample() for task in settings.task_names}
        self.flags: Counter[str] = Counter()
        self.messages = self.repeats = self.unreadable = 0
        self._repeating = not settings.kafka.transactional
        self._seen: dict[tuple[str, int], bytearray] = defaultdict(lambda: bytearray(_BLOCK // 8))

    def add(self, records: Records) -> None:
        stamps = np.array(records.times, np.float64)
        within = (stamps >= self.days.since) & (stamps < self.days.until)
        served, stamps = self._decoded(list(compress(records.values, within.tolist())), stamps[within])
        if self._repeating:
            fresh = [self._is_first(one.origin) for one in served]
            self.repeats += fresh.count(False)
            served, stamps = list(compress(served, fresh)), stamps[np.array(fresh, np.bool_)]
        self.messages += len(served)
        self.flags.update(chain.from_iterable(map(attrgetter("flags"), served)))
        days = self.days.numbers(stamps)
        for task, counts in self.counts.items():
            answers: Sequence[_Answer] = served
            if task != PLAIN_TASK:
                answers = [(one.tasks or {}).get(task, _UNANSWERED) for one in served]
                flags = Counter(chain.from_iterable(map(attrgetter("flags"), answers)))
                self.flags.update({f"{task}: {name}": count for name, count in flags.items()})
            names, decisions, reasons = (
                list(map(attrgetter(key), answers)) for key in ("prediction", "decision", "reason")
            )
            counts.update(compress(zip(days, names, decisions, reasons, strict=True), decisions))
            self.samples[task].offer(names, served)

    def _decoded(
        self, values: list[Any], stamps: NDArray[np.float64]
    ) -> tuple[list[Served], NDArray[np.float64]]:
        try:
            served = list(map(_decode, values))
        except ValueError, TypeError, RecursionError:
            served = list(map(_leniently, values))
        readable = list(map(bool, map(attrgetter("origin"), served)))
        self.unreadable += readable.count(False)
        return list(compress(served, readable)), stamps[np.array(readable, np.bool_)]

    def _is_first(self, origin: str) -> bool:
        """One bit an input offset: 20 million messages take under 3 MB."""
        partition, _, offset = origin.rpartition(":")
        if not offset.isdecimal():
            return True
        block, place = divmod(int(offset), _BLOCK)
        bits, bit = self._seen[partition, block], 1 << (place & 7)
        first = not bits[place >> 3] & bit
        bits[place >> 3] |= bit
        return first


def _leniently(value: bytes | None) -> Served:
    try:
        return _decode(value or b"")
    except ValueError, RecursionError:
        return Served()
