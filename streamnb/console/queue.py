"""The messages that wait for a person, and who holds which."""

import math
import random
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import msgspec

from streamnb.settings.console import ConsoleSettings
from streamnb.text import fold

PRIORITY, DRAW = attrgetter("priority"), attrgetter("draw")

_DRAWN = 0.25
"""The share of an analyst's messages that come by chance: audits, and reviews for the rest."""


class Item(msgspec.Struct, gc=False):
    """A message to label. It stands for its reposts too."""

    key: int
    """The identity that its label will have."""
    record: bytes
    """What a label is added to: a prediction with its input, or else the message itself."""
    text: str
    fields: dict[str, Any]
    id: str | None
    time: float
    sampled: bool = False
    """It came from the unlabelled topic, before there was a model."""
    audit: bool = False
    flags: tuple[str, ...] = ()
    copies: int = 1
    luck: float | None = None
    """Gumbel noise, drawn once. Added to the log of a weight, it ranks items as a weighted draw would."""
    priority: float = 0.0
    draw: float = 0.0
    """Its rank when a review is drawn and not chosen."""
    skipped_by: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Filter:
    """What an analyst asks to see: messages that hold every keyword, flagged ones, or both."""

    query: str = ""
    flagged: bool = False

    def __bool__(self) -> bool:
        return bool(self.query.strip()) or self.flagged

    def apply(self, items: Iterable[Item]) -> list[Item]:
        chosen = [item for item in items if item.flags or not self.flagged]
        if not self.query.strip():
            return chosen
        keywords = [keyword for keyword in fold(self.query.split()) if keyword]
        texts = fold([item.text for item in chosen])
        return [
            item
            for item, text in zip(chosen, texts, strict=True)
            if keywords and all(keyword in text for keyword in keywords)
        ]


@dataclass
class _Lease:
    item: Item
    until: float


class Queue:
    """Most reviews go out by priority. Audits are mixed in by chance, and no filter ever finds one."""

    def __init__(self, settings: ConsoleSettings, clock: Callable[[], float] = time.monotonic) -> None:
        self.random = random.Random()
        self._settings = settings
        self._clock = clock
        self._lock = threading.RLock()
        self._items: dict[tuple[int, bool], Item] = {}
        self._leases: dict[str, _Lease] = {}

    def items(self) -> list[Item]:
        with self._lock:
            return list(self._items.values())

    def reviews(self) -> list[Item]:
        return [item for item in self.items() if not item.audit]

    def update(self, add: Iterable[Item] = (), drop: Iterable[Item] = ()) -> None:
        """What an analyst holds is never dropped."""
        with self._lock:
            held = self.held()
            for item in drop:
                if item.key not in held:
                    self._items.pop((item.key, item.audit), None)
            for item in add:
                self._items.setdefault((item.key, item.audit), item)

    def take(self, analyst: str, wanted: Filter, *, avoid: int | None = None) -> Item | None:
        """The item that the analyst holds, if it is still wanted, or else the next."""
        with self._lock:
            item = self.held_by(analyst)
            if item is None or (wanted and (item.audit or not wanted.apply([item]))):
                self._leases.pop(analyst, None)
                item = self._next(analyst, wanted, self.held() | {avoid})
            if item is not None:
                self.give(analyst, item)
            return item

    def held_by(self, analyst: str) -> Item | None:
        with self._lock:
            self.held()
            lease = self._leases.get(analyst)
            return lease.item if lease else None

    def claim(self, analyst: str, key: int) -> Item | None:
        """The item that the analyst is looking at. A lease that ran out is renewed if nobody took over."""
        with self._lock:
            item = self.held_by(analyst)
            if item is None and key not in self.held():
                item = self._items.get((key, False)) or self._items.get((key, True))
            if item is None or item.key != key:
                return None
            self.give(analyst, item)
            return item

    def give(self, analyst: str, item: Item) -> None:
        with self._lock:
            self._items[item.key, item.audit] = item
            self._leases[analyst] = _Lease(item, self._clock() + self._settings.lease)

    def skip(self, analyst: str, item: Item) -> None:
        """Leave a review to the others. An audit comes back, or the hard ones would go unmeasured."""
        with self._lock:
            item.skipped_by |= {analyst}
            self._leases.pop(analyst, None)

    def finish(self, item: Item) -> None:
        with self._lock:
            self._leases = {name: lease for name, lease in self._leases.items() if lease.item.key != item.key}
            for audit in (False, True):
                self._items.pop((item.key, audit), None)

    def held(self) -> set[int]:
        """The keys under a lease that has not run out."""
        with self._lock:
            now = self._clock()
            self._leases = {name: lease for name, lease in self._leases.items() if lease.until > now}
            return {lease.item.key for lease in self._leases.values()}

    def _next(self, analyst: str, wanted: Filter, taken: set[int | None]) -> Item | None:
        free = [item for item in self._items.values() if item.key not in taken]
        reviews = wanted.apply(item for item in free if not item.audit and analyst not in item.skipped_by)
        audits = [item for item in free if item.audit]
        chance = self.random.random()
        if wanted or not audits or (reviews and chance >= self._settings.audit_share):
            return max(reviews, key=DRAW if chance < _DRAWN and not wanted else PRIORITY, default=None)
        audit = max(audits, key=PRIORITY)
        # Once seen it stays first until it is answered, however the analyst gets away from it.
        audit.priority = math.inf
        return audit
