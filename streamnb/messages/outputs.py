"""Predictions and dead letters, as their readers see them."""

import base64
from dataclasses import dataclass
from typing import Any

import msgspec

from streamnb.settings import PLAIN_TASK


class Answer(msgspec.Struct, gc=False):
    """What a prediction says about one task."""

    prediction: str | None = None
    confidence: float = 0.0
    decision: str = ""
    threshold: float | None = None
    top: dict[str, float] = {}
    reason: str | None = None
    flags: list[str] = []
    audit: float | None = None


class _Published(Answer, gc=False):
    id: str | int | float | None = None
    tasks: dict[str, Answer] = {}
    model: str = ""
    origin: str = ""
    input: msgspec.Raw = msgspec.Raw()
    truncated: bool = False


@dataclass(slots=True)
class Prediction:
    id: str | int | float | None
    answers: dict[str, Answer]
    flags: list[str]
    """The watchlist's, and every task's."""
    model: str
    origin: str
    input: bytes | None
    truncated: bool


class DeadLetter(msgspec.Struct, omit_defaults=True, gc=False):
    cause: str
    detail: str
    topic: str
    partition: int
    offset: int
    origin: str
    value: str | None = None
    """The record, if it is UTF-8."""
    value_base64: str | None = None
    """The record, if it is not."""
    truncated: bool = False

    @property
    def original(self) -> bytes | None:
        """The record's bytes, or their beginning if `truncated`. None for a record with no value."""
        if self.value_base64 is not None:
            return base64.b64decode(self.value_base64)
        return None if self.value is None else self.value.encode()


_PREDICTION, _DEAD_LETTER = msgspec.json.Decoder(_Published), msgspec.json.Decoder(DeadLetter)


def read_prediction(value: bytes | None) -> Prediction:
    """Raises ValueError if the record is not a prediction."""
    read: _Published = _decoded(_PREDICTION, value, "a prediction")
    answers = read.tasks or {PLAIN_TASK: read}
    if not all(answer.decision for answer in answers.values()):
        raise ValueError("not a prediction: it has no decision")
    flags = read.flags + [flag for answer in read.tasks.values() for flag in answer.flags]
    return Prediction(
        read.id, answers, flags, read.model, read.origin, bytes(read.input) or None, read.truncated
    )


def read_dead_letter(value: bytes | None) -> DeadLetter:
    """Raises ValueError if the record is not a dead letter."""
    letter: DeadLetter = _decoded(_DEAD_LETTER, value, "a dead letter")
    return letter


def _decoded(decoder: msgspec.json.Decoder[Any], value: bytes | None, expected: str) -> Any:
    try:
        return decoder.decode(value or b"")
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"not {expected}: {error}") from None
