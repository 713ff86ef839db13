"""Labelled messages: reading them from records, and writing one for a message."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from streamnb.messages.answers import SERVED_KEYS, AnswerReader, Answers, Said, answers
from streamnb.messages.reading import MessageReader, Messages, picked, without_faults
from streamnb.messages.records import Cause, Fault, Records, Unusable
from streamnb.messages.table import Parser, Table, mended
from streamnb.messages.values import as_name, as_number
from streamnb.settings import PLAIN_TASK, Settings
from streamnb.settings.messages import Fields
from streamnb.times import epoch

SELF_TRAINING = "self-training"
"""The source of the labels that the model gives itself."""

decode_keys = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
"""An object's keys, with each value left as it is spelt."""


class Label(NamedTuple):
    """What one record says about one task."""

    row: int
    """The place of its message in the batch's columns."""
    offset: int
    task: str
    name: str | None
    """None retracts."""
    id: str | None
    text: str
    fields: dict[str, Any]
    time: float | None
    weight: float
    source: str | None
    audit: float
    reviewed: bool
    served: str | None
    served_confidence: float
    value: bytes


@dataclass(slots=True)
class LabelBatch(Messages):
    """Columns over the good records. One that also names an unknown task is both there and in `faults`."""

    offsets: list[int]
    times: list[float]
    """Epoch seconds; NaN where the message has none."""
    weights: list[float]
    sources: list[str | None]
    answers: dict[str, Answers]

    def __iter__(self) -> Iterator[Label]:
        """One label for each record and task that it answers, in the order of the records."""
        labels = [
            self._label(task, own, place)
            for task, own in self.answers.items()
            for place in range(len(own.rows))
        ]
        return iter(sorted(labels, key=attrgetter("row")))

    def _label(self, task: str, own: Answers, place: int) -> Label:
        row = own.rows[place]
        return Label(
            row,
            self.offsets[row],
            task,
            own.names[place],
            self.ids[row],
            self.texts[row],
            {path: column[row] for path, column in self.fields.items()} if self.fields else {},
            None if math.isnan(self.times[row]) else self.times[row],
            self.weights[row],
            self.sources[row],
            own.audits[place],
            own.reviewed[place],
            own.served[place],
            own.served_confidence[place],
            self.values[row],
        )


class LabelReader:
    def __init__(self, settings: Settings, *, needs_time: bool = True) -> None:
        """`needs_time` is false for a reader that learns nothing: a worker will have the broker's time."""
        self._fields, limits = settings.fields, settings.limits
        self._messages, self._answers = MessageReader(settings), AnswerReader(settings)
        self._forgetting = [
            task for task in settings.task_names if needs_time and settings.task(task).model.half_life
        ]
        self._as_weight = partial(as_number, low=0, high=limits.weight)
        paths = (*self._messages.paths, *self._answers.paths, "weight", "source")
        # A prediction holds its input one level down.
        self._parser = Parser(paths, limits.record_bytes, limits.json_depth + 1, raw=("input",))
        self._input_parser = Parser(self._messages.paths, limits.record_bytes, limits.json_depth)

    def read(self, records: Records) -> LabelBatch:
        outer = self._parser.parse(records.values)
        inputs = {row: raw for row, raw in enumerate(outer.column("input")) if raw and _is_object(raw)}
        inner = self._unwrapped(outer, inputs) if inputs else outer
        every = self._messages.columns(inner)
        returned = list(inputs)
        said = self._answers.read(outer, returned)
        times = self._times(inner, records, said, returned)
        weights = outer.convert("weight", outer.column("weight"), self._as_weight)
        sources = _read(outer, "source", as_name, returned)
        good = without_faults(every, outer, records)
        partly = [
            Fault(row, records.offsets[row], Cause.UNKNOWN_TASK, f"{detail}; its other answers count")
            for row, detail in said.strangers.items()
            if row not in outer.faults
        ]
        return LabelBatch(
            *(good.rows, good.values, good.texts, good.ids, good.given_ids, good.given_times),
            fields=good.fields,
            kept={},
            faults=sorted(good.faults + partly, key=attrgetter("index")),
            offsets=picked(records.offsets, good.rows),
            times=[math.nan if time is None else time for time in picked(times, good.rows)],
            weights=[1.0 if weight is None else weight for weight in picked(weights, good.rows)],
            sources=picked(sources, good.rows),
            answers={task: answers(outer, said, task, good.rows) for task in said.names},
        )

    def _unwrapped(self, outer: Table, inputs: dict[int, msgspec.Raw]) -> Table:
        """The table of the messages: a record's `input` where that has a text, else the record itself."""
        held = self._input_parser.parse(list(map(bytes, inputs.values())))
        rows = list(outer.rows)
        texts = zip(*map(held.column, self._fields.text), strict=True)
        for row, message, parts in zip(inputs, held.rows, texts, strict=True):
            if parts.count(None) < len(parts):
                rows[row] = message
        return replace(outer, rows=rows)

    def _times(self, table: Table, records: Records, said: Said, returned: list[int]) -> list[float | None]:
        """Only forgetting falls back on the broker's time, which a file of the same labels lacks."""
        times = _read(table, self._fields.time, _as_time, returned)
        for task in self._forgetting:
            for row, name in enumerate(said.names[task]):
                if name and times[row] is None:
                    times[row] = _unless_unusable(
                        _as_time, None if records.times is None else float(records.times[row])
                    )
                    if times[row] is None:
                        table.refuse(row, Cause.MISSING_FIELD, f"{self._fields.time}: a half-life needs it")
        return times


def _read[T](table: Table, path: str, read: Callable[[Any], T], returned: list[int]) -> list[T | None]:
    """A prediction comes back as a valid label, whatever its message had in this field."""
    column = table.column(path)
    for row in returned:
        column[row] = _unless_unusable(read, column[row])
    return table.convert(path, column, read)


def _unless_unusable[T](read: Callable[[Any], T], value: Any) -> T | None:
    try:
        return read(value)
    except Unusable:
        return None


def _is_object(raw: msgspec.Raw) -> bool:
    return memoryview(raw)[0] == ord("{")


def _has_input(record: dict[str, msgspec.Raw]) -> bool:
    return "input" in record and _is_object(record["input"])


def _as_time(value: Any) -> float | None:
    if type(value) not in (str, int, float) or value == "":
        return None
    try:
        return epoch(value)
    except ValueError as error:
        raise Unusable(Cause.BAD_VALUE, str(error)) from None


def as_input(message: bytes) -> bytes:
    """A record to label an unlabelled message by. Its own `weight` or `decision` then says nothing."""
    return b'{"input":%b}' % message.strip()


def message_in(value: bytes) -> bytes:
    """A record's `input`, or the record itself if it has none."""
    record = decode_keys(mended(value))
    return bytes(record["input"]) if _has_input(record) else value


def label_message(value: bytes, names: Mapping[str, str | None], source: str | None = None) -> bytes:
    """A labelled message that answers just these tasks; None retracts a task's label.

    `value` is a message, labelled or not, or a prediction with its `input`. The new label has the same
    identity, time and weight, and says the same about what was served.
    """
    value = mended(value)
    record: dict[str, Any] = decode_keys(value)
    if not _has_input(record):
        carried = {key: record[key] for key in (*SERVED_KEYS, "tasks", "weight") if key in record}
        record = carried | {"input": msgspec.Raw(value.strip())}
    for key in ("label", "labels", "retract", "source"):
        record.pop(key, None)
    return msgspec.json.encode(record | answering(names) | ({"source": source} if source else {}))


def with_source(value: bytes, source: str, fields: Fields) -> bytes:
    """A valid labelled message, with this source in place of its own."""
    record: dict[str, Any] = decode_keys(value)
    used = (*fields.text, *fields.categorical, *fields.numeric, fields.id)
    if not _has_input(record) and any(path.partition(".")[0] == "source" for path in used):
        # There it is the message's field, such as a publisher, and the model must still see it.
        record["input"] = msgspec.Raw(value.strip())
    return msgspec.json.encode(record | {"source": source})


def answering(names: Mapping[str, str | None]) -> dict[str, Any]:
    """The keys by which a labelled message gives these answers."""
    if PLAIN_TASK in names:
        return {"retract": True} if names[PLAIN_TASK] is None else {"label": names[PLAIN_TASK]}
    labels = {task: name for task, name in names.items() if name is not None}
    retracted = [task for task in names if task not in labels]
    return {"labels": labels} | ({"retract": retracted} if retracted else {})
