"""One stay in the workers' consumer group: polling batches, and committing what came of them."""

import uuid
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from streamnb.kafka.bounded import Meanwhile
from streamnb.kafka.cluster import Cluster
from streamnb.kafka.port import CLIENT_ID, Bounds, BrokerError, Partition, Producer
from streamnb.kafka.watch import Watch
from streamnb.messages import Records


@dataclass
class Batch:
    runs: list[Records]
    membership: object
    starts: dict[Partition, int] = field(default_factory=dict)
    offsets: dict[Partition, int] = field(default_factory=dict)
    """What to commit: for each partition, the offset after the last one read."""
    adrift: bool = False
    """Some partition is no longer being read: commit this batch, then `anchor`."""
    full: bool = False
    """It has as many records as were asked for, so more are probably waiting."""

    def __len__(self) -> int:
        return sum(map(len, self.runs))


class Output(NamedTuple):
    topic: str
    values: Sequence[bytes]
    keys: Sequence[bytes | None]


class Gap(NamedTuple):
    """A committed offset that is not in its log."""

    partition: Partition
    offset: int
    bounds: Bounds


def new_producer(cluster: Cluster, batch_bytes: int) -> Producer:
    """Each has a transactional id of its own, so that workers need no stable names."""
    transactional_id = f"{cluster.group}-{uuid.uuid4().hex}" if cluster.settings.transactional else None
    return cluster.client.producer(cluster.settings, batch_bytes, transactional_id)


class Group:
    """A consumer and a producer, for one thread. After a failed commit, `rewind` or close it.

    No rebalance callback is needed. A partition changes hands only with a new generation of the group, and
    the broker refuses a transaction that carries an old one.
    """

    def __init__(
        self,
        cluster: Cluster,
        topics: Sequence[str],
        batch_bytes: int,
        client_id: str = CLIENT_ID,
        sampled: Collection[str] = (),
    ) -> None:
        self._cluster, self._batch_bytes = cluster, batch_bytes
        self._transactional = cluster.settings.transactional
        self._watch = Watch(cluster, topics)
        self._read: dict[Partition, int] = {}
        self._in_step: dict[Partition, object] = {}
        self._ahead: Batch | BrokerError | None = None
        with ExitStack() as opened:
            self._consumer = cluster.client.consumer(cluster.settings, cluster.group, client_id)
            opened.callback(self._consumer.close)
            self._producer = new_producer(cluster, batch_bytes)
            opened.callback(lambda: self._producer.close())
            self._consumer.subscribe(topics, sampled)
            self._closing = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def assignment(self) -> set[Partition]:
        return self._consumer.assignment()

    def poll(self, most: int, timeout: float) -> Batch:
        """Only the first record is waited for."""
        if (batch := self._taken_ahead()) is None:
            batch = self._next(most, timeout)
        self._watch.check(busy=bool(batch))
        return batch

    def _next(self, most: int, timeout: float) -> Batch:
        polled = self._consumer.poll(most, timeout)
        batch = Batch(polled.runs, polled.membership, adrift=bool(polled.adrift))
        for run in batch.runs:
            partition = Partition(run.topic, run.partition)
            batch.starts.setdefault(partition, run.offsets[0])
            batch.offsets[partition] = run.offsets[-1] + 1
        batch.full = len(batch) >= most
        if not batch:
            # Transaction markers take offsets, which would stand as lag if only records were committed.
            positions = self._consumer.positions().items()
            batch.starts = batch.offsets = {key: at for key, at in positions if at > self._read.get(key, at)}
        self._read |= batch.offsets
        return batch

    def read_ahead(self, most: int) -> list[Records]:
        """During a commit: the runs that the next `poll` will give, unless the group is rewound.

        Should this take part in a rebalance, the commit's offsets are either refused or hold the next owner
        back. A failure is kept for the next poll: it is not the commit's, and no `rewind` would mend it.
        """
        try:
            self._ahead = batch = self._next(most, 0)
        except BrokerError as error:
            self._ahead = error
            return []
        return batch.runs

    def _taken_ahead(self) -> Batch | None:
        ahead, self._ahead = self._ahead, None
        if isinstance(ahead, BrokerError):
            raise ahead
        return ahead

    def commit(self, batch: Batch, outputs: Iterable[Output], meanwhile: Meanwhile = ()) -> None:
        """Publish the outputs and move past the batch: both or neither, if delivery is exactly once.

        While a transaction waits for the broker, it may take some steps of `meanwhile`.
        """
        try:
            self._publish(batch, outputs, iter(meanwhile))
        except Exception:
            self.abandon()
            raise

    def _publish(self, batch: Batch, outputs: Iterable[Output], meanwhile: Meanwhile) -> None:
        producer = self._producer
        if self._transactional:
            self._require_in_step(batch)
            producer.begin()
        for output in outputs:
            if output.values:
                producer.send(*output)
        if self._transactional:
            producer.send_offsets(batch.offsets, batch.membership, meanwhile)
            producer.flush(meanwhile)
            producer.commit(meanwhile)
        else:
            producer.flush()
            # No generation fences this commit, and a partition's new owner may be further on.
            own = self.assignment()
            if offsets := {partition: at for partition, at in batch.offsets.items() if partition in own}:
                self._consumer.commit(offsets)

    def _require_in_step(self, batch: Batch) -> None:
        """Once a generation, for each partition: the batch does not start behind the committed offset.

        kafka-python keeps its position when it is evicted and then handed the same partition, although
        another worker has served it meanwhile. Its new generation is valid, so the broker would not object.
        """
        if unchecked := [key for key in batch.starts if self._in_step.get(key) != batch.membership]:
            for partition, committed in self._consumer.committed(unchecked).items():
                if committed > batch.starts[partition]:
                    raise BrokerError(f"another worker has served {partition} up to offset {committed}")
            self._in_step |= dict.fromkeys(unchecked, batch.membership)

    def rewind(self) -> None:
        """Go back to the committed offsets, with a new producer.

        Every rebalance fails the commits that it overtakes. Were those workers to leave and join again,
        each would set off the next rebalance, so the consumer stays.
        """
        if (ahead := self._taken_ahead()) is not None and ahead.adrift:
            self._ahead = Batch([], None, adrift=True)
        # kafka-python would send the aborted transaction's offsets along with the next one.
        spent, self._producer = self._producer, new_producer(self._cluster, self._batch_bytes)
        spent.close()
        read = {key: at for key, at in self._read.items() if key in self.assignment()}
        committed = self._consumer.committed(read) if read else {}
        for partition, offset in read.items():
            if partition not in committed:
                raise BrokerError(f"the group no longer has an offset for {partition}")
            if committed[partition] != offset:
                self._consumer.seek(partition, committed[partition])
        self._read.clear()

    def abandon(self) -> None:
        """An open transaction would hold back every reader, and the committed offsets too."""
        if self._transactional:
            with suppress(BrokerError):
                self._producer.abort()

    def anchor(self) -> list[Gap]:
        """Commit the log's start where there is no offset, or one outside the log. Then close the group."""
        self._watch.check_now()
        partitions = self.assignment()
        if not partitions:
            return []
        committed, bounds = self._consumer.committed(partitions), self._cluster.bounds(partitions)
        starts = {
            partition: start
            for partition, (start, end) in bounds.items()
            if not start <= committed.get(partition, -1) <= end
        }
        if starts:
            self._consumer.commit(starts)
        gaps = (
            Gap(partition, committed.get(partition, 0), bounds[partition]) for partition in sorted(starts)
        )
        return [gap for gap in gaps if gap.offset != gap.bounds.start]
