"""The port on kafka-python."""

import logging
import ssl
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition, errors
from kafka.admin import ConfigResource
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.net.compat import KafkaNetClient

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

_NO_TRANSACTIONS = (
    errors.IncompatibleBrokerVersion,
    errors.UnsupportedVersionError,
    errors.UnsupportedForMessageFormatError,
    errors.TransactionalIdAuthorizationFailedError,
)
_KINDS: dict[type[BrokerError], tuple[type[Exception], ...]] = {
    TooLarge: (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError),
    Forbidden: (
        errors.ClusterAuthorizationFailedError,
        errors.GroupAuthorizationFailedError,
        errors.TopicAuthorizationFailedError,
        errors.TransactionalIdAuthorizationFailedError,
        errors.PolicyViolationError,
    ),
    Refused: (
        *_NO_TRANSACTIONS,
        errors.SaslAuthenticationFailedError,
        errors.UnsupportedSaslMechanismError,
        errors.InconsistentGroupProtocolError,
        errors.InvalidRecordError,
        errors.InvalidReplicationFactorError,
        errors.InvalidSessionTimeoutError,
        errors.InvalidTransactionTimeoutError,
    ),
}
_ENDS = {"latest": -1, "earliest": -2}


class _Faults(logging.Handler):
    """Keeps why a connection failed, which the library only logs. Its other lines may hold message text."""

    cause: Exception | None = None

    def emit(self, record: logging.LogRecord) -> None:
        arguments: Any = record.args
        if record.msg != "%s: Connection lost: %s" or not str(arguments[0].node_id).startswith("bootstrap"):
            return
        connection, fault = arguments
        # A broker that refuses a password hangs up, and the library often drops the answer that came first.
        if connection.sasl_enabled and connection.broker_version_data and "disconnected" in str(fault):
            fault = errors.SaslAuthenticationFailedError(
                "the broker hung up: check kafka.username and password"
            )
        if self.cause is None or isinstance(fault, errors.SaslAuthenticationFailedError):
            self.cause = fault


_faults = _Faults()
logging.getLogger("kafka").setLevel(logging.WARNING)
logging.getLogger("kafka").addHandler(_faults)
logging.getLogger("kafka").propagate = False


def _tls(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            password = settings.key_password.get_secret_value() if settings.key_password else ""
            context.load_cert_chain(settings.cert_file, settings.key_file, password)
    except OSError as error:
        raise Refused(f"cannot use kafka.ca_file, cert_file, key_file or key_password: {error}") from None
    return context


class _Handle:
    """What the three clients share: their settings, and the meaning of their errors."""

    def __init__(self, settings: KafkaSettings, kind: Callable[..., Any], **own: Any) -> None:
        self._settings = settings
        self._timeout_ms = round(settings.timeout * 1000)
        networks: list[Any] = []

        def network(**config: Any) -> Any:
            networks.append(KafkaNetClient(**config))
            return networks[0]

        _faults.cause = None
        try:
            self._client = kind(
                bootstrap_servers=settings.bootstrap_servers.split(","),
                client_id=own.pop("client_id", port.CLIENT_ID),
                security_protocol=settings.security_protocol,
                ssl_context=_tls(settings) if settings.tls else None,
                sasl_mechanism=settings.sasl_mechanism,
                sasl_plain_username=settings.username,
                sasl_plain_password=settings.password and settings.password.get_secret_value(),
                bootstrap_timeout_ms=self._timeout_ms,
                request_timeout_ms=self._timeout_ms,
                metadata_max_age_ms=port.METADATA_AGE_MS,
                reconnect_backoff_max_ms=1000,
                kafka_client=network,
                **own,
            )
        except errors.KafkaError as error:
            # A client that fails to start leaves its thread running, one more at every attempt.
            for each in networks:
                each.close()
            raise self._error(_faults.cause or error) from None

    def _error(self, error: BaseException) -> BrokerError:
        error = next((cause for cause in error.args if isinstance(cause, Exception)), error)
        kind = next((kind for kind, causes in _KINDS.items() if isinstance(error, causes)), BrokerError)
        words = str(error) or type(error).__name__
        if "CERTIFICATE_VERIFY_FAILED" in words:
            kind = Refused
        return kind(port.explained(self._settings, words, isinstance(error, _NO_TRANSACTIONS)))

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # When a topic or a connection has just gone it raises errors of all kinds, not only its own.
            raise self._error(error) from None

    def _bounded(self, call: Callable[..., Any], *arguments: Any) -> Any:
        """For the calls that have no time-out of their own."""
        outcome: Future[Any] = Future()

        def run() -> None:
            try:
                outcome.set_result(call(*arguments))
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=run, name="kafka-call", daemon=True).start()
        with self._translated():
            return outcome.result(self._settings.timeout)


def _at(offsets: Mapping[Partition, int]) -> dict[Any, Any]:
    return {TopicPartition(*partition): OffsetAndMetadata(at, "", -1) for partition, at in offsets.items()}


class Admin(_Handle):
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
        for error in self._bounded(self._client.alter_group_offsets, group, _at(offsets)).values():
            if error not in (errors.NoError, errors.UnknownMemberIdError):
                raise self._error(error())

    def members(self, group: str) -> list[Member]:
        members = self._bounded(self._client.describe_groups, [group])[group]["members"]
        return [Member(each["client_id"], each["client_host"].lstrip("/")) for each in members]

    def close(self) -> None:
        self._client.close()


class Consumer(_Handle):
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

    def subscribe(self, topics: Sequence[str]) -> None:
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
        with self._translated():
            found = {Partition(*key): self._client.position(key, 0) for key in self._client.assignment()}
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
            self._client.commit(_at(offsets), self._timeout_ms)

    def close(self) -> None:
        with suppress(BrokerError):
            self._bounded(self._client.close, False, 2000)


class Producer(_Handle):
    def __init__(self, settings: KafkaSettings, batch_bytes: int, transactional_id: str | None) -> None:
        super().__init__(
            settings,
            KafkaProducer,
            transactional_id=transactional_id,
            transaction_timeout_ms=round(settings.transaction_timeout * 1000),
            enable_idempotence=settings.transactional,
            # Without idempotence, only one request in flight keeps the order through a retry.
            max_in_flight_requests_per_connection=5 if settings.transactional else 1,
            acks="all",
            max_block_ms=round(settings.timeout * 1000),
            max_request_size=max(batch_bytes, 1 << 20),
            batch_size=min(batch_bytes, 1_000_000),
            linger_ms=50,
            retry_backoff_ms=5,
            allow_auto_create_topics=False,
            metrics_enabled=False,
        )
        self._sent: list[Any] = []
        if transactional_id:
            try:
                self._bounded(self._client.init_transactions)
            except BrokerError:
                self.close()
                raise

    def send(self, topic: str, values: Sequence[bytes], keys: Sequence[bytes | None]) -> None:
        send = self._client.send
        with self._translated():
            self._sent += [send(topic, value, key) for value, key in zip(values, keys, strict=True)]

    def flush(self) -> None:
        sent, self._sent = self._sent, []
        with self._translated():
            # flush() returns normally although a record failed.
            self._client.flush(self._settings.timeout)
            for future in sent:
                if not future.succeeded():
                    future.get(self._settings.timeout)

    def begin(self) -> None:
        with self._translated():
            self._client.begin_transaction()

    def send_offsets(self, offsets: Mapping[Partition, int], membership: Any) -> None:
        # An evicted member has generation -1, which the broker takes for a commit that needs no fencing.
        if membership.generation_id < 0 or not membership.member_id:
            raise BrokerError("this worker is no longer a member of its group")
        self._bounded(self._client.send_offsets_to_transaction, _at(offsets), membership)

    def commit(self) -> None:
        self._bounded(self._client.commit_transaction)

    def abort(self) -> None:
        self._bounded(self._client.abort_transaction)

    def close(self) -> None:
        with suppress(BrokerError):
            self._bounded(self._client.close, 0)


CLIENT = port.Client("kafka-python", Admin, Consumer, Producer)
