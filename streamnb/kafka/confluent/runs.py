"""From confluent-kafka's messages to runs of records, with no Python frame for each message."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from typing import Any

from confluent_kafka import Message

from streamnb.messages.records import Bundle, Records

_SAMPLED_EVERY, _FEWEST_SAMPLED = 64, 8
_LONGEST = 12_000
"""A run is cut at about this many records, so that its outputs can be sent while the next is scored."""


@dataclass
class _Run:
    topic: str
    partition: int
    values: Bundle = field(default_factory=Bundle)
    keys: Bundle = field(default_factory=Bundle)
    offsets: list[Sequence[int]] = field(default_factory=list)
    times: list[float] = field(default_factory=list)

    def add(self, messages: list[Any], every: int) -> None:
        self.values.extend(list(map(Message.value, messages)))
        self.keys.extend(list(map(Message.key, messages)))
        self.offsets.append(
            _unbroken(messages[0].offset(), messages[-1].offset(), len(messages))
            or [message.offset() for message in messages]
        )
        every = min(every, len(messages) // _FEWEST_SAMPLED + 1)
        timed = messages[(len(messages) - 1) % every :: every]
        self.times += [message.timestamp()[1] / 1000 for message in timed]

    def records(self) -> Records:
        offsets = _unbroken(self.offsets[0][0], self.offsets[-1][-1], len(self.values))
        every = offsets or list(chain(*self.offsets))
        return Records(self.values, self.keys, self.topic, self.partition, every, self.times)

    def takes(self, message: Any) -> bool:
        """A partition that was taken away and given back may start again further back."""
        return self.offsets[-1][-1] < message.offset() and len(self.values) < _LONGEST


def _unbroken(first: int, last: int, count: int) -> range | None:
    return range(first, last + 1) if last + 1 - first == count else None


class Runs:
    """Copies what it needs of each message, so that the next ones can take its place in the cache.

    Live traffic comes as a few records of each partition in turn. Those are joined, since a run has a price.
    """

    def __init__(self, sampled: Collection[str]) -> None:
        self._sampled = sampled
        self._runs: list[_Run] = []
        self._latest: dict[tuple[object, object], _Run] = {}

    def add(self, messages: list[Any]) -> None:
        for topic, of_topic in groupby(messages, Message.topic):
            for partition, of_partition in groupby(of_topic, Message.partition):
                own, run = list(of_partition), self._latest.get((topic, partition))
                if not (run and run.takes(own[0])):
                    run = self._latest[topic, partition] = _Run(str(topic), int(partition or 0))
                    self._runs.append(run)
                run.add(own, _SAMPLED_EVERY if topic in self._sampled else 1)

    def records(self) -> list[Records]:
        return [run.records() for run in self._runs]
