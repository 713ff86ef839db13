"""Topics and offsets, on confluent-kafka."""

from base64 import b64decode
from collections.abc import Collection, Mapping
from concurrent.futures import wait
from typing import Any
from uuid import UUID

import confluent_kafka as rd
from confluent_kafka import KafkaError, KafkaException, admin

from streamnb.kafka import port
from streamnb.kafka.confluent.handle import Handle, at_offsets, listed
from streamnb.kafka.port import (
    BrokerError,
    Member,
    Moment,
    Partition,
    Refused,
    Topic,
)
from streamnb.settings.kafka import KafkaSettings


class Admin(Handle):
    def __init__(self, settings: KafkaSettings) -> None:
        super().__init__(settings)
        with self._translated():
            self._client = admin.AdminClient(self._config({}))
        self._outsiders: dict[str, Any] = {}

    def _result(self, future: Any, *harmless: int) -> Any:
        """None for a harmless error. Wrong credentials are reported at once, not at the time-out."""
        while not wait([future], 0.05).done:
            self._client.poll(0)
            if self._faults and isinstance(refusal := self._error(self._faults[0]), Refused):
                raise refusal
        if (failure := future.exception()) is None:
            return future.result()
        if not isinstance(failure, KafkaException):
            raise BrokerError(port.explained(self._settings, str(failure), False))
        if failure.args[0].code() not in harmless:
            raise self._error(failure.args[0])
        return None

    def topics(self, names: Collection[str]) -> dict[str, Topic]:
        asked = self._client.describe_topics(rd.TopicCollection(list(names)), request_timeout=self._timeout)
        topics = {}
        for name, future in asked.items():
            if found := self._result(future, KafkaError.UNKNOWN_TOPIC_OR_PART):
                uuid = UUID(bytes=b64decode(f"{found.topic_id}=="))
                partitions = sorted(Partition(name, partition.id) for partition in found.partitions)
                topics[name] = Topic(name, str(uuid) if uuid.int else None, tuple(partitions))
        return topics

    def config(self, topic: str) -> dict[str, str]:
        resource = admin.ConfigResource(admin.ResourceType.TOPIC, topic)
        future = self._client.describe_configs([resource], request_timeout=self._timeout)[resource]
        found = self._result(future, KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError._UNSUPPORTED_FEATURE)
        return {name: entry.value for name, entry in (found or {}).items() if entry.value is not None}

    def create(self, topic: str, partitions: int, replicas: int, config: Mapping[str, str]) -> None:
        new = admin.NewTopic(topic, partitions, replicas, config=dict(config))
        future = self._client.create_topics([new], request_timeout=self._timeout)[topic]
        self._result(future, KafkaError.TOPIC_ALREADY_EXISTS)

    def offsets(self, partitions: Collection[Partition], at: Moment) -> dict[Partition, int]:
        specs = admin.OffsetSpec
        spec = getattr(specs, at)() if isinstance(at, str) else specs.for_timestamp(round(at * 1000))
        asked = self._client.list_offsets(
            dict.fromkeys(listed(partitions), spec),
            isolation_level=rd.IsolationLevel.READ_COMMITTED,
            request_timeout=self._timeout,
        )
        return {
            Partition(key.topic, key.partition): self._result(answer).offset for key, answer in asked.items()
        }

    def committed(self, group: str, partitions: Collection[Partition]) -> dict[Partition, int]:
        with self._translated():
            return self._offsets(self._outsider(group).committed(listed(partitions), self._timeout))

    def place(self, group: str, offsets: Mapping[Partition, int]) -> None:
        try:
            self._offsets(self._outsider(group).commit(offsets=at_offsets(offsets), asynchronous=False))
        except KafkaException as failure:
            if failure.args[0].code() != KafkaError.UNKNOWN_MEMBER_ID:
                raise self._error(failure.args[0]) from None

    def _outsider(self, group: str) -> Any:
        """A consumer that never joins. The admin client crashes on offsets while a coordinator is moving."""
        if group not in self._outsiders:
            # With read_committed it would wait for a moment at which no worker has a transaction open.
            config = {"group.id": group, "isolation.level": "read_uncommitted", "enable.auto.commit": False}
            self._outsiders[group] = rd.Consumer(self._config(config))
        self._outsiders[group].poll(0)
        return self._outsiders[group]

    def members(self, group: str) -> list[Member]:
        future = self._client.describe_consumer_groups([group], request_timeout=self._timeout)[group]
        found = self._result(future, KafkaError.GROUP_ID_NOT_FOUND)
        return [Member(each.client_id, each.host.lstrip("/")) for each in (found.members if found else ())]

    def _close(self) -> None:
        for consumer in self._outsiders.values():
            consumer.close()
        del self._client
