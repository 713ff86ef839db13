"""Publishing to one topic, with every record acknowledged."""

from collections.abc import Sequence
from typing import Self

from streamnb.kafka.port import Producer, TooLarge

FRAMING_BYTES = 200
"""More than a batch's header and a record's own fields take."""

_UNACKNOWLEDGED = 50_000


class Publisher:
    """Records keep their order within a partition. Leaving the `with` block flushes.

    After a `BrokerError`, some of the records since the last flush may have arrived: make a new publisher.
    """

    def __init__(self, producer: Producer, topic: str, batch_bytes: int) -> None:
        self.topic = topic
        self.max_bytes = batch_bytes - FRAMING_BYTES
        """The most that a value and its key may hold together."""
        self._producer = producer
        self._waiting = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self.flush()
        finally:
            self.close()

    def send(self, values: Sequence[bytes], keys: Sequence[bytes | None] | None = None) -> None:
        """Queue records. If one is too large, none of them is sent."""
        keys = keys or [None] * len(values)
        largest = max(
            (len(value) + len(key or b"") for value, key in zip(values, keys, strict=True)), default=0
        )
        if largest > self.max_bytes:
            raise TooLarge(f"a record has {largest} bytes, and {self.topic} takes at most {self.max_bytes}")
        self._producer.send(self.topic, values, keys)
        self._waiting += len(values)
        if self._waiting >= _UNACKNOWLEDGED:
            self.flush()

    def flush(self) -> None:
        """Return once Kafka has every record sent so far."""
        self._waiting = 0
        self._producer.flush()

    def close(self) -> None:
        self._producer.close()
