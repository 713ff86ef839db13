"""Writing and transactions, on confluent-kafka."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain

import confluent_kafka as rd
from confluent_kafka import KafkaError, KafkaException

from streamnb.kafka.bounded import Meanwhile
from streamnb.kafka.confluent.handle import Handle, at_offsets
from streamnb.kafka.port import (
    Partition,
)
from streamnb.settings.kafka import KafkaSettings

_QUEUE_MESSAGES = 200_000


class Producer(Handle):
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
            "queue.buffering.max.messages": _QUEUE_MESSAGES,
            "queue.buffering.max.kbytes": max(batch_bytes, 128 << 20) >> 9,
            # A flush does not wait for this. It lets a run of outputs go in one request for each partition.
            "linger.ms": 15,
            "retry.backoff.ms": 5,
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: failures.append(error),
        }
        with self._translated():
            self._client = rd.Producer(self._config(config))
        if transactional_id:
            self._bounded(self._client.init_transactions)

    def send(self, topic: str, values: Sequence[bytes], keys: Sequence[bytes | None]) -> None:
        produce = self._client.produce
        with self._translated():
            if topic not in self._known:
                # Left to itself, the client looks a new topic up at its next scan, as much as a second later.
                self._client.list_topics(topic, self._timeout)
                self._known.add(topic)
            # No Python runs between two records. After an error, `taken` tells which one was refused.
            calls = map(produce, [topic] * len(values), values, keys, strict=True)
            taken: list[None] = []
            while len(taken) < len(values):
                try:
                    taken.extend(calls)
                except BufferError:
                    self.flush()
                    produce(topic, values[len(taken)], keys[len(taken)])
                    taken.append(None)

    def flush(self, meanwhile: Meanwhile = ()) -> None:
        with self._translated():
            for _ in meanwhile:
                if not self._client.flush(0):
                    break
            waiting = self._client.flush(self._timeout + 1)
        if self._failures:
            raise self._error(self._failures[0])
        if waiting:
            raise self._error(KafkaError(KafkaError._TIMED_OUT, f"{waiting} records were not acknowledged"))

    def begin(self) -> None:
        with self._translated():
            self._client.begin_transaction()

    def send_offsets(
        self, offsets: Mapping[Partition, int], membership: object, meanwhile: Meanwhile = ()
    ) -> None:
        # A short flush ends the lingering, and takes the delivery reports that have come.
        steps = chain(map(self._client.flush, [0.002]), meanwhile)
        self._bounded(
            self._client.send_offsets_to_transaction, at_offsets(offsets), membership, meanwhile=steps
        )

    def commit(self, meanwhile: Meanwhile = ()) -> None:
        self._bounded(self._client.commit_transaction, meanwhile=meanwhile)

    def abort(self) -> None:
        self._bounded(self._client.abort_transaction)

    def _close(self) -> None:
        with suppress(KafkaException):
            self._client.purge()
            self._client.flush(0)
        del self._client
