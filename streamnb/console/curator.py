"""Keeping the queue small and in order: reposts collapsed, the labelled gone, what teaches most first."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, compress

import numpy as np

from streamnb.console.intake import Intake
from streamnb.console.labelled import RecentLabels, answered
from streamnb.console.queue import DRAW, PRIORITY, Item, Queue
from streamnb.console.teaching import worths
from streamnb.messages import Records
from streamnb.messages.labels import LabelReader
from streamnb.model.stories import stories
from streamnb.pipeline import Pipeline

_BYTES = 32 << 20
"""Of records, in the whole queue."""
_AUDITS = 0.1
_FLAGGED = 0.25
_DRAWS = 0.15
"""The shares of the queue that are kept for audits, flagged messages, and the reviews next to be drawn."""
_JITTER = 0.01
"""Breaks ties by chance, so that a file sorted by class is not offered in its order."""
_AGEING = 86_400.0
"""The seconds in which a priority falls by 1, so that old news gives way."""


class Curator:
    def __init__(self, pipeline: Pipeline, intake: Intake, queue: Queue, recent: RecentLabels) -> None:
        self._pipeline, self._intake, self._queue, self._recent = pipeline, intake, queue, recent
        self._size = pipeline.settings.console.queue_size
        self._labels = LabelReader(pipeline.settings, needs_time=False)
        self._lock = threading.RLock()
        self._arrived: list[Item] = []
        self._arrived_bytes = 0
        self._arranged_for: object = None

    def offer(self, items: Sequence[Item]) -> None:
        """The items enter the queue, if they earn a place, when it is next arranged."""
        with self._lock:
            self._arrived += items
            self._arrived_bytes += sum(len(item.record) for item in items)
            if len(self._arrived) >= 4 * self._size or self._arrived_bytes >= _BYTES:
                self.arrange()

    def arrange(self) -> None:
        with self._lock:
            models = self._pipeline.classifiers
            model = self._pipeline.offset, [classifier.refitted_at for classifier in models.values()]
            if not self._arrived and model == self._arranged_for:
                return
            arrived, self._arrived, self._arrived_bytes, self._arranged_for = self._arrived, [], 0, model
            waiting = self._queue.items()
            # Of the copies of a story, the one on somebody's screen has to stand for the others.
            held = self._queue.held()
            items = sorted(waiting, key=lambda item: item.key not in held) + arrived
            done = answered(models, [item.key for item in items])
            items = [item for item, labelled in zip(items, done, strict=True) if not labelled]
            audits = self._audits(item for item in items if item.audit)
            reviews = self._reviews(
                [item for item in items if not item.audit], held, self._size - len(audits)
            )
            kept = {id(item): item for item in audits + reviews}
            self._queue.update(
                drop=[item for item in waiting if id(item) not in kept],
                add=[item for item in arrived if id(item) in kept],
            )

    def _audits(self, items: Iterable[Item]) -> list[Item]:
        """A random sample in random order, which weighs each by its age and by nothing else."""
        audits: dict[int, Item] = {}
        for item in items:
            if audits.setdefault(item.key, item) is item and item.luck is None:
                item.priority = self._luck(item) + item.time / _AGEING
        return _first(audits.values(), PRIORITY, _AUDITS * self._size, _AUDITS * _BYTES)

    def _reviews(self, items: list[Item], held: set[int], room: int) -> list[Item]:
        if not items:
            return []
        labelled = self._labelled()
        features = self._intake.features(items + labelled)
        story = stories(features).tolist()
        known = set(story[len(items) :])
        copies: dict[int, list[int]] = defaultdict(list)
        for at, item in enumerate(items):
            if item.flags or story[at] not in known:
                copies[story[at]].append(at)
        places = [_collapse(items, own, held) for own in copies.values()]
        reviews = [items[at] for at in places]
        doubts, surenesses = worths(self._pipeline.classifiers.values(), features.take(places))
        for item, doubt, sureness in zip(reviews, doubts.tolist(), surenesses.tolist(), strict=True):
            luck, age = self._luck(item), item.time / _AGEING
            item.priority = doubt + math.log(item.copies) + _JITTER * luck + age
            item.draw = sureness + luck + age
        return self._kept(reviews, room)

    def _kept(self, reviews: list[Item], room: int) -> list[Item]:
        flagged = (item for item in reviews if item.flags)
        safe = _first(flagged, PRIORITY, _FLAGGED * self._size, _FLAGGED * _BYTES)
        safe += _first(reviews, DRAW, _DRAWS * self._size, _DRAWS * _BYTES)
        kept = {id(item): item for item in safe}
        others = (item for item in reviews if id(item) not in kept)
        spare = (1 - _AUDITS) * _BYTES - sum(len(item.record) for item in kept.values())
        return [*kept.values(), *_first(others, PRIORITY, room - len(kept), spare)]

    def _luck(self, item: Item) -> float:
        if item.luck is None:
            item.luck = -math.log(self._queue.random.expovariate(1))
        return item.luck

    def _labelled(self) -> list[Item]:
        batch = self._labels.read(Records.of(self._recent.values()))
        items = self._intake.items(batch, np.zeros(len(batch)))
        return list(compress(items, answered(self._pipeline.classifiers, [item.key for item in items])))


def _collapse(items: Sequence[Item], places: list[int], held: set[int]) -> int:
    """The place of the copy that stands for a story, which takes over the others' count."""
    if len(places) == 1:
        return places[0]
    # A copy on a second screen stays in the queue, with its own count.
    places = [places[0], *(at for at in places[1:] if items[at].key not in held - {items[places[0]].key})]
    # A sample comes again as a prediction once there is a model, and is then not counted twice.
    counted = [at for at in places if not items[at].sampled] or places
    first = places[0] if items[places[0]].key in held else max(counted, key=lambda at: bool(items[at].flags))
    items[first].copies = sum(items[at].copies for at in counted)
    return first


def _first(items: Iterable[Item], rank: Callable[[Item], float], count: float, size: float) -> list[Item]:
    """Those of the highest rank, up to a count and a size in bytes."""
    ranked = sorted(items, key=rank, reverse=True)[: int(count)]
    sizes = accumulate(len(item.record) for item in ranked)
    return [item for item, total in zip(ranked, sizes, strict=True) if total <= size]
