"""Records as they arrive, and what can be wrong with one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import msgspec


class Bundle(Sequence[bytes | None]):
    """Values or keys as lists in MessagePack. They become objects again only if someone asks for one."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []
        self._count = 0

    def extend(self, values: list[Any]) -> None:
        """Only before it is read."""
        if values:
            self.pieces.append(msgspec.msgpack.encode(values))
            self._count += len(values)

    @cached_property
    def _values(self) -> list[bytes | None]:
        values = []
        for piece in self.pieces:
            values += msgspec.msgpack.decode(piece)
        return values

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[bytes | None]:
        return iter(self._values)

    def __getitem__(self, index: Any) -> Any:
        return self._values[index]


@dataclass(slots=True)
class Records:
    """A run of records from one partition. A file is a topic, with its row numbers as offsets."""

    values: Sequence[bytes | None]
    keys: Sequence[bytes | None]
    topic: str
    partition: int
    offsets: Sequence[int]
    times: Sequence[float] | None = None
    """When each record was published, in epoch seconds.

    For a topic that is read as `sampled` it may be only a sample, which ends with the last record's.
    """

    @classmethod
    def of(cls, values: Sequence[bytes | None], topic: str = "memory", start: int = 0) -> Records:
        """Records with no keys, numbered from `start`."""
        return cls(values, [None] * len(values), topic, 0, range(start, start + len(values)))

    def __len__(self) -> int:
        return len(self.values)


class Cause(StrEnum):
    """Why a record became a dead letter."""

    EMPTY_RECORD = "empty_record"
    NOT_UTF8 = "not_utf8"
    NOT_JSON = "not_json"
    NOT_OBJECT = "not_object"
    MISSING_FIELD = "missing_field"
    MISSING_LABEL = "missing_label"
    WRONG_TYPE = "wrong_type"
    BAD_VALUE = "bad_value"
    UNKNOWN_CLASS = "unknown_class"
    UNKNOWN_TASK = "unknown_task"
    RECORD_TOO_LARGE = "record_too_large"
    TOO_DEEP = "too_deep"
    TEXT_TOO_LONG = "text_too_long"
    LABEL_TOO_LONG = "label_too_long"


@dataclass(frozen=True, slots=True)
class Fault:
    """What is wrong with one record."""

    index: int
    """Its place in the `Records`."""
    offset: int
    cause: str
    """A short fixed word, fit for a metric's label."""
    detail: str
    """One line for a person. It never holds the message's text."""


class Unusable(Exception):
    """Raised with a cause and a detail while one value is read, and turned into a `Fault`."""

    def __init__(self, cause: Cause, detail: str) -> None:
        self.cause, self.detail = cause, detail
