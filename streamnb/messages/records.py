"""Records as they arrive, and what can be wrong with one."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum


@dataclass(slots=True)
class Records:
    """A run of records from one partition. A file is a topic, with its row numbers as offsets."""

    values: Sequence[bytes | None]
    keys: Sequence[bytes | None]
    topic: str
    partition: int
    offsets: Sequence[int]
    times: Sequence[float] | None = None
    """When each record was published, in epoch seconds. Read only by index, so it may be lazy."""

    @classmethod
    def of(cls, values: Sequence[bytes | None], topic: str = "memory", start: int = 0) -> "Records":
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
