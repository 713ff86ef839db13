"""Reading, on confluent-kafka."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import confluent_kafka as rd
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from streamnb.kafka import port
from streamnb.kafka.confluent.handle import Handle, at_offsets, listed
from streamnb.kafka.confluent.runs import Runs
from streamnb.kafka.port import (
    Partition,
    Polled,
)
from streamnb.settings.kafka import KafkaSettings

_PIECE = 500
"""The messages that exist at a time. The client's objects for them fit in the processor's own cache."""


class Consumer(Handle):
    def __init__(self, settings: KafkaSettings, group: str, client_id: str = port.CLIENT_ID) -> None:
        super().__init__(settings)
        config = {
            "group.id": group,
            "client.id": client_id,
            "partition.assignment.strategy": "cooperative-sticky",
            "session.timeout.ms": round(settings.session_timeout * 1000),
            "heartbeat.interval.ms": round(settings.session_timeout * 1000 / 16),
            "isolation.level": "read_committed",
            "enable.auto.commit": False,
            "auto.offset.reset": "error",
            "fetch.wait.max.ms": 200,
            "fetch.error.backoff.ms": 100,
            # By default a full queue stops the fetching for a second, and the worker drains it far sooner.
            "fetch.queue.backoff.ms": 5,
            "queued.max.messages.kbytes": 32 << 10,
        }
        with self._translated():
            self._client = rd.Consumer(self._config(config))
        self._member = False
        self._sampled: Collection[str] = ()

    def assign(self, offsets: Mapping[Partition, int]) -> None:
        with self._translated():
            # A partition that is adrift refuses seek(), so it is taken away and given again.
            self._client.incremental_unassign(listed(self.assignment() & set(offsets)))
            self._client.incremental_assign(at_offsets(offsets))

    def subscribe(self, topics: Sequence[str], sampled: Collection[str] = ()) -> None:
        with self._translated():
            self._client.subscribe(list(topics))
        self._member, self._sampled = True, sampled

    def poll(self, most: int, timeout: float) -> Polled:
        with self._translated():
            # consume() waits for a full batch, so only the first record is waited for.
            messages = self._client.consume(1, timeout)
            # Taken before more is read: if the group moves on meanwhile, the broker refuses the commit.
            polled = Polled(membership=self._client.consumer_group_metadata() if self._member else None)
            runs, wanted = Runs(self._sampled), 1
            while messages:
                most, full = most - len(messages), len(messages) == wanted
                if any(map(Message.error, messages)):
                    messages = self._without_events(messages, polled)
                runs.add(messages)
                messages.clear()
                if full and (wanted := min(most, _PIECE)):
                    messages = self._client.consume(wanted, 0)
        polled.runs = runs.records()
        return polled

    def _without_events(self, messages: list[Any], polled: Polled) -> list[Any]:
        for message in messages:
            if (error := message.error()) is None:
                continue
            if error.code() != KafkaError._AUTO_OFFSET_RESET:
                raise self._error(error)
            polled.adrift.add(Partition(message.topic(), message.partition()))
        return [message for message in messages if message.error() is None]

    def assignment(self) -> set[Partition]:
        with self._translated():
            return {Partition(entry.topic, entry.partition) for entry in self._client.assignment()}

    def positions(self) -> dict[Partition, int]:
        with self._translated():
            return self._offsets(self._client.position(self._client.assignment()))

    def committed(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        with self._translated():
            return self._offsets(self._client.committed(listed(partitions), self._timeout))

    def seek(self, partition: Partition, offset: int) -> None:
        with self._translated():
            self._client.seek(TopicPartition(*partition, offset))

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        with self._translated():
            self._offsets(self._client.commit(offsets=at_offsets(offsets), asynchronous=False))

    def _close(self) -> None:
        with suppress(KafkaException):
            self._client.close()
