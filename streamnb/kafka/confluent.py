"""The port on confluent-kafka."""

from base64 import b64decode
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import Any
from uuid import UUID

import confluent_kafka as rd
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition, admin

from streamnb.kafka import port
from streamnb.kafka.port import (
    BrokerError,
    Forbidden,
    Member,
    Moment,
    Partition,
    Polled,
    Refused,
    TooLarge,
    Topic,
)
from streamnb.messages import Records
from streamnb.settings.kafka import KafkaSettings

QUEUE_MESSAGES = 200_000

_CHUNK = 4_000
"""Records that are walked together, here and by the pipeline, while they are in the CPU's cache."""

_NO_TRANSACTIONS = (
    KafkaError._UNSUPPORTED_FEATURE,
    KafkaError.UNSUPPORTED_VERSION,
    KafkaError.UNSUPPORTED_FOR_MESSAGE_FORMAT,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
)
_KINDS: dict[type[BrokerError], tuple[int, ...]] = {
    TooLarge: (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE),
    Forbidden: (
        KafkaError.CLUSTER_AUTHORIZATION_FAILED,
        KafkaError.GROUP_AUTHORIZATION_FAILED,
        KafkaError.TOPIC_AUTHORIZATION_FAILED,
        KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
        KafkaError.POLICY_VIOLATION,
    ),
    Refused: (
        *_NO_TRANSACTIONS,
        KafkaError._AUTHENTICATION,
        KafkaError._INVALID_ARG,
        KafkaError.INCONSISTENT_GROUP_PROTOCOL,
        KafkaError.INVALID_RECORD,
        KafkaError.INVALID_REPLICATION_FACTOR,
        KafkaError.INVALID_SESSION_TIMEOUT,
        KafkaError.INVALID_TRANSACTION_TIMEOUT,
    ),
}


class _Handle:
    """What the three clients share: their settings, and the meaning of their errors."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._timeout = settings.timeout
        # A request that times out says only that. The reason comes through the error callback.
        self._faults: list[KafkaError] = []

    def _config(self, own: Mapping[str, Any]) -> dict[str, Any]:
        settings, faults = self._settings, self._faults

        def remember(error: KafkaError) -> None:
            if error.code() != KafkaError._ALL_BROKERS_DOWN:
                faults[:] = [error]

        config = {
            "bootstrap.servers": settings.bootstrap_servers,
            "client.id": port.CLIENT_ID,
            "security.protocol": settings.security_protocol,
            "ssl.ca.location": settings.ca_file and str(settings.ca_file),
            "ssl.certificate.location": settings.cert_file and str(settings.cert_file),
            "ssl.key.location": settings.key_file and str(settings.key_file),
            "ssl.key.password": settings.key_password and settings.key_password.get_secret_value(),
            "sasl.mechanism": settings.sasl_mechanism,
            "sasl.username": settings.username,
            "sasl.password": settings.password and settings.password.get_secret_value(),
            "allow.auto.create.topics": False,
            "topic.metadata.refresh.interval.ms": port.METADATA_AGE_MS,
            "reconnect.backoff.max.ms": 1000,
            "socket.keepalive.enable": True,
            "socket.nagle.disable": True,
            "enable.metrics.push": False,
            "log_level": 0,
            "error_cb": remember,
        }
        return {key: value for key, value in (config | dict(own)).items() if value is not None}

    def _error(self, error: KafkaError) -> BrokerError:
        words = error.str()
        if error.code() in (KafkaError._TIMED_OUT, KafkaError._TRANSPORT) and self._faults:
            error = self._faults[0]
            words = error.str() if words == error.str() else f"{words} (last heard: {error.str()})"
        kind = next((kind for kind, codes in _KINDS.items() if error.code() in codes), BrokerError)
        if error.code() == KafkaError._SSL and "certificate" in error.str():
            kind = Refused
        return kind(port.explained(self._settings, words, error.code() in _NO_TRANSACTIONS))

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as failure:
            raise self._error(failure.args[0]) from None

    def _offsets(self, found: Sequence[TopicPartition]) -> dict[Partition, int]:
        for entry in found:
            if entry.error is not None:
                raise self._error(entry.error)
        return {Partition(entry.topic, entry.partition): entry.offset for entry in found if entry.offset >= 0}


def _listed(partitions: Collection[Partition]) -> list[TopicPartition]:
    return [TopicPartition(*partition) for partition in partitions]


def _at(offsets: Mapping[Partition, int]) -> list[TopicPartition]:
    return [TopicPartition(*partition, offset) for partition, offset in offsets.items()]


class Admin(_Handle):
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
            dict.fromkeys(_listed(partitions), spec),
            isolation_level=rd.IsolationLevel.READ_COMMITTED,
            request_timeout=self._timeout,
        )
        return {
            Partition(key.topic, key.partition): self._result(answer).offset for key, answer in asked.items()
        }

    def committed(self, group: str, partitions: Collection[Partition]) -> dict[Partition, int]:
        with self._translated():
            return self._offsets(self._outsider(group).committed(_listed(partitions), self._timeout))

    def place(self, group: str, offsets: Mapping[Partition, int]) -> None:
        try:
            self._offsets(self._outsider(group).commit(offsets=_at(offsets), asynchronous=False))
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

    def close(self) -> None:
        for consumer in self._outsiders.values():
            consumer.close()
        del self._client


class Consumer(_Handle):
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

    def assign(self, offsets: Mapping[Partition, int]) -> None:
        with self._translated():
            # A partition that is adrift refuses seek(), so it is taken away and given again.
            self._client.incremental_unassign(_listed(self.assignment() & set(offsets)))
            self._client.incremental_assign(_at(offsets))

    def subscribe(self, topics: Sequence[str]) -> None:
        with self._translated():
            self._client.subscribe(list(topics))
        self._member = True

    def poll(self, most: int, timeout: float) -> Polled:
        with self._translated():
            # consume() waits for a full batch, so only the first record is waited for.
            messages = self._client.consume(1, timeout)
            # Taken before more is read: if the group moves on meanwhile, the broker refuses the commit.
            polled = Polled(membership=self._client.consumer_group_metadata() if self._member else None)
            if messages and most > 1:
                messages += self._client.consume(min(most, _CHUNK) - 1, 0)
            while messages:
                most, full = most - len(messages), len(messages) == _CHUNK
                if any(map(Message.error, messages)):
                    messages = self._without_events(messages, polled)
                polled.runs += _runs(messages)
                messages = self._client.consume(min(most, _CHUNK), 0) if full and most else []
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
            return self._offsets(self._client.committed(_listed(partitions), self._timeout))

    def seek(self, partition: Partition, offset: int) -> None:
        with self._translated():
            self._client.seek(TopicPartition(*partition, offset))

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        with self._translated():
            self._offsets(self._client.commit(offsets=_at(offsets), asynchronous=False))

    def close(self) -> None:
        with suppress(KafkaException):
            self._client.close()


class _Times(Sequence[float]):
    """Timestamps, fetched only for the few records whose time is asked for."""

    def __init__(self, messages: list[Any]) -> None:
        self._messages = messages

    def __len__(self) -> int:
        return len(self._messages)

    def __iter__(self) -> Iterator[float]:
        return iter([message.timestamp()[1] / 1000 for message in self._messages])

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Times(self._messages[index])
        return self._messages[index].timestamp()[1] / 1000


def _runs(messages: list[Any]) -> Iterator[Records]:
    """Split by partition, with no Python frame for each message."""
    for _, of_topic in groupby(messages, Message.topic):
        for _, of_partition in groupby(of_topic, Message.partition):
            run = list(of_partition)
            span = range(run[0].offset(), run[-1].offset() + 1)
            offsets = span if len(span) == len(run) else [message.offset() for message in run]
            values, keys = list(map(Message.value, run)), list(map(Message.key, run))
            yield Records(values, keys, run[0].topic(), run[0].partition(), offsets, _Times(run))


class Producer(_Handle):
    def __init__(self, settings: KafkaSettings, batch_bytes: int, transactional_id: str | None) -> None:
        super().__init__(settings)
        failures: list[KafkaError] = []
        self._failures = failures
        self._known: set[str] = set()
        limit_ms = round(1000 * (settings.transaction_timeout if transactional_id else settings.timeout))
        config = {
            "transactional.id": transactional_id,
            "transaction.timeout.ms": limit_ms if transactional_id else None,
            "message.timeout.ms": limit_ms,
            "enable.idempotence": settings.transactional,
            # Without idempotence, only one request in flight keeps the order through a retry.
            "max.in.flight": 5 if settings.transactional else 1,
            "acks": "all",
            "partitioner": "murmur2_random",
            "message.max.bytes": min(max(batch_bytes, 1 << 20), 1_000_000_000),
            "batch.size": min(batch_bytes, 1_000_000),
            "queue.buffering.max.messages": QUEUE_MESSAGES,
            "queue.buffering.max.kbytes": max(batch_bytes, 128 << 20) >> 9,
            "retry.backoff.ms": 5,
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: failures.append(error),
        }
        with self._translated():
            self._client = rd.Producer(self._config(config))
            if transactional_id:
                self._client.init_transactions(self._timeout)

    def send(self, topic: str, values: Sequence[bytes], keys: Sequence[bytes | None]) -> None:
        produce = self._client.produce
        with self._translated():
            if topic not in self._known:
                # Left to itself, the client looks a new topic up at its next scan, as much as a second later.
                self._client.list_topics(topic, self._timeout)
                self._known.add(topic)
            for value, key in zip(values, keys, strict=True):
                try:
                    produce(topic, value, key)
                except BufferError:
                    self.flush()
                    produce(topic, value, key)

    def flush(self) -> None:
        with self._translated():
            waiting = self._client.flush(self._timeout + 1)
        if self._failures:
            raise self._error(self._failures[0])
        if waiting:
            raise self._error(KafkaError(KafkaError._TIMED_OUT, f"{waiting} records were not acknowledged"))

    def begin(self) -> None:
        with self._translated():
            self._client.begin_transaction()

    def send_offsets(self, offsets: Mapping[Partition, int], membership: object) -> None:
        with self._translated():
            self._client.send_offsets_to_transaction(_at(offsets), membership, self._timeout)

    def commit(self) -> None:
        with self._translated():
            self._client.commit_transaction(self._timeout)

    def abort(self) -> None:
        with self._translated():
            self._client.abort_transaction(self._timeout)

    def close(self) -> None:
        with suppress(KafkaException):
            self._client.purge()
            self._client.flush(0)
        del self._client


CLIENT = port.Client("confluent", Admin, Consumer, Producer)
