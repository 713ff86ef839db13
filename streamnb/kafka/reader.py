"""Reading a whole topic outside any group."""

import logging
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Self

from streamnb.kafka.port import Moment, OutOfRange, Partition, Topic
from streamnb.kafka.watch import Watch
from streamnb.messages import Records

if TYPE_CHECKING:
    from streamnb.kafka.cluster import Cluster

log = logging.getLogger(__name__)


class Reader:
    """Committed records of every partition, those added later included. For one thread.

    An offset that has left the log raises `OutOfRange` if `strict`, and is otherwise logged and passed.
    A broker that has gone and a topic that was made again raise a `BrokerError` from `poll`.
    """

    def __init__(self, cluster: Cluster, topic: str, start: Moment | Mapping[int, int], strict: bool) -> None:
        self._cluster, self._strict = cluster, strict
        self._watch = Watch(cluster, [topic])
        partitions = self.topic.partitions
        if isinstance(start, Mapping):
            offsets = cluster.offsets(partitions, "earliest")
            offsets = {partition: start.get(partition.number, at) for partition, at in offsets.items()}
        else:
            offsets = cluster.offsets(partitions, start)
        self.ends = {partition.number: at for partition, at in cluster.offsets(partitions, "latest").items()}
        """Where each partition ended when the reader was made."""
        self.positions: dict[int, int] = {}
        """The next offset of each partition."""
        self._consumer = cluster.client.consumer(cluster.settings, cluster.group)
        self._assign(offsets)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._consumer.close()

    @property
    def topic(self) -> Topic:
        return self._watch.topics[0]

    @property
    def at_end(self) -> bool:
        """Whether all that the topic held when the reader was made has been read."""
        return all(self.positions[number] >= end for number, end in self.ends.items())

    def poll(self, timeout: float = 0.5, most: int = 10_000) -> list[Records]:
        """What has arrived, as soon as there is anything. `Records.times` are the records' timestamps."""
        polled = self._consumer.poll(most, timeout)
        if polled.runs:
            self._watch.check_now()
        else:
            self._watch.check(busy=False)
        for partition, position in self._consumer.positions().items():
            self.positions[partition.number] = max(position, self.positions[partition.number])
        for partition in polled.adrift:
            self._restart(partition)
        if added := [
            partition for partition in self.topic.partitions if partition.number not in self.positions
        ]:
            self._assign(self._cluster.offsets(added, "earliest"))
        return polled.runs

    def to_end(self) -> Iterator[Records]:
        """Read until `at_end`. The last runs may hold newer records too."""
        while not self.at_end:
            yield from self.poll(0.1)

    def _assign(self, offsets: Mapping[Partition, int]) -> None:
        self._consumer.assign(offsets)
        self.positions |= {partition.number: offset for partition, offset in offsets.items()}

    def _restart(self, partition: Partition) -> None:
        self._watch.check_now()
        bounds = self._cluster.bounds([partition])[partition]
        gap = OutOfRange(partition, self.positions[partition.number], bounds)
        if self._strict:
            raise gap
        log.warning("%s: reading from its start", gap)
        self._assign({partition: bounds.start})
