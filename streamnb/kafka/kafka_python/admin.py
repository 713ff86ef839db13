"""Topics and offsets, on kafka-python."""

from collections.abc import Collection, Mapping
from uuid import UUID

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource

from streamnb.kafka.kafka_python.handle import Handle, at_offsets
from streamnb.kafka.port import (
    Member,
    Moment,
    Partition,
    Refused,
    Topic,
)
from streamnb.settings.kafka import KafkaSettings

_ENDS = {"latest": -1, "earliest": -2}


class Admin(Handle):
    def __init__(self, settings: KafkaSettings) -> None:
        super().__init__(settings, KafkaAdminClient)

    def topics(self, names: Collection[str]) -> dict[str, Topic]:
        topics = {}
        for found in self._bounded(self._client.describe_topics, list(names)):
            name, error = found["name"], errors.for_code(found["error_code"])
            if error is errors.NoError:
                uuid = UUID(str(found.get("topic_id") or UUID(int=0)))
                partitions = sorted(Partition(name, each["partition_index"]) for each in found["partitions"])
                topics[name] = Topic(name, str(uuid) if uuid.int else None, tuple(partitions))
            elif error is not errors.UnknownTopicOrPartitionError:
                raise self._error(error(name))
        return topics

    def config(self, topic: str) -> dict[str, str]:
        try:
            found = self._bounded(
                self._client.describe_configs, [ConfigResource("topic", topic)], False, "all"
            )
        except Refused:
            return {}
        entries = found["topic"][topic].items()
        return {name: entry["value"] for name, entry in entries if entry["value"] is not None}

    def create(self, topic: str, partitions: int, replicas: int, config: Mapping[str, str]) -> None:
        new = {topic: {"num_partitions": partitions, "replication_factor": replicas, "configs": config}}
        (found,) = self._bounded(lambda: self._client.create_topics(new, raise_errors=False))["topics"]
        error = errors.for_code(found["error_code"])
        if error not in (errors.NoError, errors.TopicAlreadyExistsError):
            raise self._error(error(found["error_message"]))

    def offsets(self, partitions: Collection[Partition], at: Moment) -> dict[Partition, int]:
        spec = _ENDS[at] if isinstance(at, str) else round(at * 1000)
        asked = {TopicPartition(*partition): spec for partition in partitions}
        found = self._bounded(self._client.list_partition_offsets, asked, "read_committed")
        return {Partition(*key): answer.offset for key, answer in found.items()}

    def committed(self, group: str, partitions: Collection[Partition]) -> dict[Partition, int]:
        asked = {group: [TopicPartition(*partition) for partition in partitions]}
        found = self._bounded(self._client.list_group_offsets, asked)[group]
        return {Partition(*key): answer.offset for key, answer in found.items() if answer.offset >= 0}

    def place(self, group: str, offsets: Mapping[Partition, int]) -> None:
        for error in self._bounded(self._client.alter_group_offsets, group, at_offsets(offsets)).values():
            if error not in (errors.NoError, errors.UnknownMemberIdError):
                raise self._error(error())

    def members(self, group: str) -> list[Member]:
        members = self._bounded(self._client.describe_groups, [group])[group]["members"]
        return [Member(each["client_id"], each["client_host"].lstrip("/")) for each in members]

    def close(self) -> None:
        self._client.close()
