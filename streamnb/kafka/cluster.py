"""A connection to a cluster: what its topics hold, and the readers and publishers made from it."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Self

from streamnb.errors import SettingsError
from streamnb.kafka.port import (
    Admin,
    Bounds,
    BrokerError,
    Client,
    Member,
    MissingTopic,
    Moment,
    Partition,
    Refused,
    Topic,
)
from streamnb.kafka.publisher import Publisher
from streamnb.kafka.reader import Reader
from streamnb.settings import Settings

_BROKER_DEFAULT_BYTES = 1_048_588


def _client(choice: str) -> Client:
    installed = find_spec("confluent_kafka") is not None
    if choice == "confluent" and not installed:
        raise SettingsError('kafka.client = "confluent" needs confluent-kafka: install streamnb[fast]')
    module = "confluent" if installed and choice != "kafka-python" else "kafka_python"
    client: Client = import_module(f"streamnb.kafka.{module}").CLIENT
    return client


class Cluster:
    """Connects at the first request, and again after a failed one. Threads may share it.

    Every request ends within about `kafka.timeout`, with a `BrokerError` if it has to.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings.kafka
        self.group = settings.name
        self.client = _client(settings.kafka.client)
        self._admin: Admin | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        admin, self._admin = self._admin, None
        if admin is not None:
            admin.close()

    @contextmanager
    def _asking(self) -> Iterator[Admin]:
        if not self._lock.acquire(timeout=self.settings.timeout):
            raise BrokerError(f"Kafka at {self.settings.bootstrap_servers} does not answer")
        try:
            self._admin = self._admin or self.client.admin(self.settings)
            yield self._admin
        except BrokerError:
            self.close()
            raise
        finally:
            self._lock.release()

    def _patiently[Answer](self, request: Callable[[Admin], Answer]) -> Answer:
        """For what fails a moment while one broker restarts, or while a group coordinator is made."""
        deadline = time.monotonic() + self.settings.timeout
        while True:
            try:
                with self._asking() as admin:
                    return request(admin)
            except BrokerError as error:
                if isinstance(error, Refused) or time.monotonic() > deadline:
                    raise
            time.sleep(0.2)

    def existing(self, names: Collection[str]) -> dict[str, Topic]:
        return self._patiently(lambda admin: admin.topics(names))

    def topics(self, names: Collection[str]) -> list[Topic]:
        found = self.existing(names)
        if missing := [name for name in names if name not in found]:
            raise MissingTopic(missing[0])
        return [found[name] for name in names]

    def topic(self, name: str) -> Topic:
        return self.topics([name])[0]

    def partitions(self, names: Collection[str]) -> list[Partition]:
        return [partition for topic in self.topics(names) for partition in topic.partitions]

    def config(self, topic: str) -> dict[str, str]:
        """The topic's settings; empty without the right to see them."""
        with self._asking() as admin:
            return admin.config(topic)

    def batch_bytes(self, topic: str) -> int:
        """The largest batch of records that the topic takes."""
        return int(self.config(topic).get("max.message.bytes", _BROKER_DEFAULT_BYTES))

    def create(
        self, topic: str, partitions: int = 1, replicas: int = -1, config: Mapping[str, str] | None = None
    ) -> None:
        """Returns once the topic can be used, which is a moment after it has been made."""
        with self._asking() as admin:
            admin.create(topic, partitions, replicas, config or {})
        deadline = time.monotonic() + self.settings.timeout
        while True:
            try:
                self.offsets(self.partitions([topic]), "latest")
                return
            except BrokerError:
                if time.monotonic() > deadline:
                    raise MissingTopic(topic) from None
                time.sleep(0.05)

    def offsets(self, partitions: Collection[Partition], at: Moment) -> dict[Partition, int]:
        # The ends come first, so that a record written between the two requests is not passed over.
        ends = {} if isinstance(at, str) else self.offsets(partitions, "latest")
        with self._asking() as admin:
            found = admin.offsets(partitions, at)
        # librdkafka gives -1 and no error for a partition whose leader is leaving.
        if unknown := [partition for partition in partitions if found[partition] < 0]:
            if not ends:
                raise BrokerError(
                    f"Kafka at {self.settings.bootstrap_servers} has no leader for {unknown[0]}"
                )
            self.offsets(unknown, "latest")
        return found | {partition: ends[partition] for partition in unknown}

    def bounds(self, partitions: Collection[Partition]) -> dict[Partition, Bounds]:
        starts, ends = self.offsets(partitions, "earliest"), self.offsets(partitions, "latest")
        return {partition: Bounds(starts[partition], ends[partition]) for partition in partitions}

    def committed(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """The workers' committed offsets."""
        return self._patiently(lambda admin: admin.committed(self.group, partitions))

    def place(self, offsets: Mapping[Partition, int]) -> None:
        """Set the workers' committed offsets, unless one of them has joined the group."""
        self._patiently(lambda admin: admin.place(self.group, offsets))

    def members(self) -> list[Member]:
        """The workers that are in the group now."""
        return self._patiently(lambda admin: admin.members(self.group))

    def lag(self, topics: Collection[str]) -> dict[Partition, int]:
        """The offsets that the workers have yet to commit."""
        partitions = self.partitions(topics)
        committed = self.committed(partitions)
        return {
            partition: bounds.lag(committed.get(partition))
            for partition, bounds in self.bounds(partitions).items()
        }

    def reader(
        self, topic: str, start: Moment | Mapping[int, int] = "earliest", *, strict: bool = False
    ) -> Reader:
        """Read from an end, a time, or `{partition: offset}` (other partitions from their start)."""
        return Reader(self, topic, start, strict)

    def publisher(self, topic: str) -> Publisher:
        self.topic(topic)
        batch_bytes = self.batch_bytes(topic)
        return Publisher(self.client.producer(self.settings, batch_bytes, None), topic, batch_bytes)
