"""Noticing what a poll does not tell: that the broker is gone, or that a topic was made again."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from streamnb.kafka.port import Topic, TopicReplaced

if TYPE_CHECKING:
    from streamnb.kafka.cluster import Cluster

_BUSY_SECONDS = 0.25
_IDLE_SECONDS = 2.0


class Watch:
    def __init__(self, cluster: Cluster, names: Sequence[str]) -> None:
        self._cluster = cluster
        self.topics: list[Topic] = cluster.topics(names)
        self._checked = time.monotonic()

    def check(self, *, busy: bool) -> None:
        """Call after each poll. Clients keep their offsets across a re-creation, so the ids are compared."""
        if time.monotonic() - self._checked >= (_BUSY_SECONDS if busy else _IDLE_SECONDS):
            self.check_now()

    def check_now(self) -> None:
        topics = self._cluster.topics([topic.name for topic in self.topics])
        for known, found in zip(self.topics, topics, strict=True):
            if known.id != found.id:
                raise TopicReplaced(found.name)
        self.topics, self._checked = topics, time.monotonic()
