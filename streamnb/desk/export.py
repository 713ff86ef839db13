"""The standing labels as a file that `streamnb send --labelled` takes back."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec

from streamnb.desk.corrections import served
from streamnb.desk.history import Entries
from streamnb.desk.log import LabelLog
from streamnb.errors import SettingsError
from streamnb.files.writing import output, output_format, write_table
from streamnb.messages.answers import SERVED_KEYS
from streamnb.messages.labels import Label
from streamnb.messages.table import Parser
from streamnb.settings import Settings
from streamnb.times import ZONE

Message = dict[str, Any]


def export(log: LabelLog, entries: Entries, path: Path | None) -> None:
    """One row a message, with a column for each task. `path` None is JSON Lines on standard output."""
    messages = _Messages(log.settings)
    rows = (
        row
        for labels in log.labels(entries["offset"], entries["task"])
        for row in messages.of([label for _, label in labels])
    )
    if output_format(path) == "jsonl":
        with output(path) as file:
            file.writelines(msgspec.json.encode(row) + b"\n" for row in rows)
    else:
        header = messages.header()
        write_table(path, header, (list(map(_flat(row).get, header)) for row in rows))


def _flat(message: Message) -> Message:
    for task, said in message.pop("tasks", {}).items():
        message |= {f"{task}.{key}": value for key, value in said.items()}
    message.update(message.pop("labels", {}))
    return message


class _Messages:
    def __init__(self, settings: Settings) -> None:
        self._fields, self._tasks = settings.fields, list(settings.tasks)
        fields, limits = settings.fields, settings.limits
        self._own = [fields.id, *fields.text, *fields.categorical, *fields.numeric, fields.time]
        taken = {
            *(self._tasks or [fields.label]),
            "labels",
            "tasks",
            "retract",
            "input",
            "weight",
            *SERVED_KEYS,
        }
        if clashing := taken.intersection(self._own):
            raise SettingsError(
                f"cannot export: {min(clashing)!r} is both a field of the messages and of labels"
            )
        self._kept = [path for path in fields.keep if path not in {*taken, *self._own, "source"}]
        self._copied = [*fields.text, *self._kept]
        self._parser = Parser(self._copied, limits.record_bytes, limits.json_depth + 1, raw=("input",))

    def header(self) -> list[str]:
        fields = self._fields
        columns = [fields.id, *fields.text, *(self._tasks or [fields.label]), *self._own, "weight", "source"]
        prefixes = [f"{task}." for task in self._tasks] or [""]
        columns += self._kept + [prefix + key for prefix in prefixes for key in SERVED_KEYS]
        return list(dict.fromkeys(columns))

    def of(self, labels: Sequence[Label]) -> Iterator[Message]:
        groups = [list(group) for _, group in groupby(labels, attrgetter("offset", "time"))]
        copies = self._copies([group[0].value for group in groups])
        return map(self._message, groups, copies, strict=True)

    def _copies(self, values: list[bytes]) -> Iterator[Message]:
        """The texts and kept fields as they were written: in a returned prediction, those of its input."""
        outer = self._parser.parse(values)
        inner = (
            self._parser.parse(list(map(bytes, outer.column("input"))))
            if any(outer.column("input"))
            else outer
        )
        texts = len(self._fields.text)
        held, own = (zip(*map(table.column, self._copied), strict=True) for table in (inner, outer))
        for one, other in zip(held, own, strict=True):
            yield dict(zip(self._copied, one if one[:texts].count(None) < texts else other, strict=True))

    def _message(self, labels: list[Label], copied: Message) -> Message:
        first = labels[0]
        message: Message = {self._fields.id: first.id, **copied}
        if self._tasks:
            message["labels"] = {label.task: label.name for label in labels}
            message["tasks"] = {label.task: said for label in labels if (said := served(label))} or None
        else:
            message |= {self._fields.label: first.name, **served(first)}
        if first.time is not None:
            message[self._fields.time] = datetime.fromtimestamp(first.time, ZONE).isoformat()
        # A model field called `source` is part of the label's identity, so it keeps that column.
        message |= {"weight": first.weight, "source": first.source, **first.fields}
        return {key: value for key, value in message.items() if value is not None}
