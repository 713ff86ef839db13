"""The settings and the errors of confluent-kafka, for all three of its clients."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicPartition

from streamnb.kafka import port
from streamnb.kafka.bounded import Meanwhile, bounded
from streamnb.kafka.port import (
    BrokerError,
    Forbidden,
    Partition,
    Refused,
    TooLarge,
)
from streamnb.settings.kafka import KafkaSettings

log = logging.getLogger(__name__)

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


class Handle:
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
            # Even at level 0 it would print plain lines among the JSON logs, for errors that are raised too.
            "log_level": 0,
            "log.queue": True,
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

    def _bounded(self, call: Callable[..., Any], *arguments: Any, meanwhile: Meanwhile = ()) -> None:
        """Passes the time-out last. When a broker restarts, librdkafka may overrun it for good."""
        with self._translated():
            try:
                bounded(self._timeout + 1, call, *arguments, self._timeout, meanwhile=meanwhile)
            except TimeoutError:
                raise self._error(KafkaError(KafkaError._TIMED_OUT)) from None

    def close(self) -> None:
        """Closing has no time-out of its own."""
        try:
            bounded(self._timeout, self._close)
        except TimeoutError:
            log.warning("A Kafka client did not close in time", extra={"event": "client_abandoned"})

    def _close(self) -> None:
        raise NotImplementedError

    def _offsets(self, found: Sequence[TopicPartition]) -> dict[Partition, int]:
        for entry in found:
            if entry.error is not None:
                raise self._error(entry.error)
        return {Partition(entry.topic, entry.partition): entry.offset for entry in found if entry.offset >= 0}


def listed(partitions: Collection[Partition]) -> list[TopicPartition]:
    return [TopicPartition(*partition) for partition in partitions]


def at_offsets(offsets: Mapping[Partition, int]) -> list[TopicPartition]:
    return [TopicPartition(*partition, offset) for partition, offset in offsets.items()]
