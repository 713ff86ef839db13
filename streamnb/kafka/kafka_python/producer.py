"""Writing and transactions, on kafka-python."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from kafka import KafkaProducer

from streamnb.kafka.bounded import Meanwhile
from streamnb.kafka.kafka_python.handle import Handle, at_offsets
from streamnb.kafka.port import (
    BrokerError,
    Partition,
)
from streamnb.settings.kafka import KafkaSettings


class Producer(Handle):
    """It skips `meanwhile`: a join that a brief poll begins there would be begun again by the next."""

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

    def flush(self, meanwhile: Meanwhile = ()) -> None:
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

    def send_offsets(
        self, offsets: Mapping[Partition, int], membership: Any, meanwhile: Meanwhile = ()
    ) -> None:
        # An evicted member has generation -1, which the broker takes for a commit that needs no fencing.
        if membership.generation_id < 0 or not membership.member_id:
            raise BrokerError("this worker is no longer a member of its group")
        self._bounded(self._client.send_offsets_to_transaction, at_offsets(offsets), membership)

    def commit(self, meanwhile: Meanwhile = ()) -> None:
        self._bounded(self._client.commit_transaction)

    def abort(self) -> None:
        self._bounded(self._client.abort_transaction)

    def close(self) -> None:
        with suppress(BrokerError):
            self._bounded(self._client.close, 0)
