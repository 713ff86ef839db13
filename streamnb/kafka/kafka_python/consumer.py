"""Reading, on kafka-python."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from kafka import KafkaConsumer, TopicPartition, errors
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor

from streamnb.kafka import port
from streamnb.kafka.kafka_python.handle import Handle, at_offsets
from streamnb.kafka.port import (
    BrokerError,
    Partition,
    Polled,
)
from streamnb.messages import Records
from streamnb.settings.kafka import KafkaSettings


class Consumer(Handle):
    def __init__(self, settings: KafkaSettings, group: str, client_id: str = port.CLIENT_ID) -> None:
        super().__init__(
            settings,
            KafkaConsumer,
            group_id=group,
            client_id=client_id,
            partition_assignment_strategy=(CooperativeStickyAssignor,),
            session_timeout_ms=round(settings.session_timeout * 1000),
            heartbeat_interval_ms=round(settings.session_timeout * 1000 / 16),
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="none",
            allow_auto_create_topics=False,
            fetch_max_wait_ms=200,
            metrics_enabled=False,
        )
        self._member = False

    def assign(self, offsets: Mapping[Partition, int]) -> None:
        with self._translated():
            offsets = self.positions() | dict(offsets)
            self._client.assign([TopicPartition(*partition) for partition in offsets])
        for partition, offset in offsets.items():
            self.seek(partition, offset)

    def subscribe(self, topics: Sequence[str], sampled: Collection[str] = ()) -> None:
        with self._translated():
            self._client.subscribe(list(topics))
            # A leader that has not yet looked the topics up would hand out no partitions.
            self._client.bootstrap(self._timeout_ms, refresh=True)
        self._member = True

    def poll(self, most: int, timeout: float) -> Polled:
        polled, fetched = Polled(), {}
        with self._translated():
            try:
                fetched = self._client.poll(timeout * 1000, most)
            except (errors.OffsetOutOfRangeError, errors.NoOffsetForPartitionError) as adrift:
                polled.adrift = {Partition(*key) for key in adrift.args[0]}
        if self._member:
            polled.membership = self._client.group_metadata()
            # A join that outlasts a poll is forgotten, and the consumer never heartbeats or reads again.
            if self._client._coordinator.rejoining:
                self._client._coordinator.request_rejoin()
        polled.runs = [
            Records(
                values=[record.value for record in run],
                keys=[record.key for record in run],
                topic=key.topic,
                partition=key.partition,
                offsets=[record.offset for record in run],
                times=[record.timestamp / 1000 for record in run],
            )
            for key, run in fetched.items()
        ]
        return polled

    def assignment(self) -> set[Partition]:
        return {Partition(*key) for key in self._client.assignment()}

    def positions(self) -> dict[Partition, int]:
        found = {}
        with self._translated():
            for key in self._client.assignment():
                # The next poll reports that partition as adrift.
                with suppress(errors.NoOffsetForPartitionError):
                    found[Partition(*key)] = self._client.position(key, 0)
        return {partition: offset for partition, offset in found.items() if offset is not None}

    def committed(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        with self._translated():
            found = {
                partition: self._client.committed(TopicPartition(*partition), timeout_ms=self._timeout_ms)
                for partition in partitions
            }
        return {partition: offset for partition, offset in found.items() if offset is not None}

    def seek(self, partition: Partition, offset: int) -> None:
        with self._translated():
            self._client.seek(TopicPartition(*partition), offset)

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        with self._translated():
            self._client.commit(at_offsets(offsets), self._timeout_ms)

    def close(self) -> None:
        with suppress(BrokerError):
            self._bounded(self._client.close, False, 2000)
