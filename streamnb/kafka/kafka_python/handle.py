"""The settings and the errors of kafka-python, for all three of its clients."""

import logging
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition, errors
from kafka.net.compat import KafkaNetClient

from streamnb.kafka import port
from streamnb.kafka.bounded import bounded
from streamnb.kafka.port import (
    BrokerError,
    Forbidden,
    Partition,
    Refused,
    TooLarge,
)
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


class Handle:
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
        with self._translated():
            return bounded(self._settings.timeout, call, *arguments)


def at_offsets(offsets: Mapping[Partition, int]) -> dict[Any, Any]:
    return {TopicPartition(*partition): OffsetAndMetadata(at, "", -1) for partition, at in offsets.items()}
