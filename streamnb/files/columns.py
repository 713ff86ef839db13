"""Which column holds which part of a message, and the message that a row makes."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from streamnb.errors import InputError, SettingsError
from streamnb.files.cells import (
    Cell,
    Row,
    as_label,
    as_name,
    as_number,
    as_text,
    as_truth,
    as_unambiguous_number,
    is_blank,
)
from streamnb.files.dates import as_time
from streamnb.files.options import ReadOptions
from streamnb.settings import PLAIN_TASK, Settings

Path = tuple[str, ...]

_SERVED = {"prediction": as_label, "decision": as_name, "confidence": as_number, "audit": as_number}


@dataclass(frozen=True)
class Part:
    """A part of a message, and the names that its column may have."""

    path: Path
    names: tuple[str, ...]
    convert: Callable[[Cell], Any]
    option: str = ""
    """The option that names its column."""
    required: bool = False


def _field(name: str, column: str | None, convert: Callable[[Cell], Any], option: str = "") -> Part:
    return Part(tuple(name.split(".")), (column or name,), convert, option, required=column is not None)


def label_columns(settings: Settings, options: ReadOptions) -> dict[str, str]:
    """The columns that `--label-column` gives to the tasks."""
    if not settings.tasks:
        if len(options.label_columns) > 1:
            raise SettingsError("several label columns need a task each: add [tasks.NAME] to the config")
        return dict.fromkeys([PLAIN_TASK], options.label_columns[0]) if options.label_columns else {}
    named = {}
    for given in options.label_columns:
        task, _, column = given.partition("=")
        if task not in settings.tasks or not column:
            raise SettingsError(
                f"--label-column: expected TASK=COLUMN for one of the tasks {list(settings.tasks)}, "
                f"got {given!r}"
            )
        named[task] = column
    return named


def plain(name: Cell) -> str:
    """A column's name, less the case, width, spaces and separators that people do not see as part of it."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", as_text(name)).casefold())


class Wanted:
    """The parts of a message that the settings and the options ask of a file."""

    def __init__(self, settings: Settings, options: ReadOptions, labelled: bool) -> None:
        fields, named = settings.fields, label_columns(settings, options)
        self.labelled = labelled
        columns = options.text_columns or fields.text
        # Columns beyond the text fields join the last of them.
        targets = [*fields.text, *fields.text[-1:] * len(columns)]
        self.texts = [
            _field(target, column, as_text, "--text-column")
            for target, column in zip(targets, columns, strict=False)
        ]
        self.labels = [
            Part(
                ("labels", task),
                (named[task],) if task in named else (task, f"labels.{task}"),
                as_label,
                f"--label-column {task}=COLUMN",
                required=task in named,
            )
            for task in settings.tasks
        ] or [_field(fields.label, named.get(PLAIN_TASK), as_label, "--label-column")]
        self.retract = _field("retract", None, as_truth)
        time = partial(as_time, order=options.date_order, strict=labelled)
        others = [
            _field(fields.id, options.id_column, as_text, "--id-column"),
            _field(fields.time, options.time_column, time, "--time-column"),
            *(_field(name, None, as_name) for name in fields.categorical),
            *(_field(name, None, as_number) for name in fields.numeric),
            *(_field(name, None, _as_kept) for name in fields.keep),
        ]
        if labelled:
            others += [*self.labels, self.retract, _field("source", None, as_name)]
            others.append(_field("prediction", None, as_label))
            others += [_field(name, None, as_number) for name in ("weight", "audit", "confidence")]
            # What a table of predictions says of each task, for when it comes back with labels.
            others += [
                Part(("tasks", task, key), (f"{task}.{key}",), convert)
                for task in settings.tasks
                for key, convert in _SERVED.items()
            ]
        self.parts = list(self.texts)
        for part in others:
            if all(part.path != known.path for known in self.parts):
                self.parts.append(part)

    def missing(self, header: Sequence[Cell]) -> list[Part]:
        """The parts without which this row cannot be the header."""
        names = set(map(plain, header))
        absent = [part for part in self.parts if names.isdisjoint(map(plain, part.names))]
        unanswered = self.labelled and all(part in absent for part in [*self.labels, self.retract])
        return [part for part in absent if part.required or (unanswered and part in self.labels)]

    def header_in(self, rows: Iterable[Row]) -> Row | None:
        return next((row for row in rows if not self.missing(row.cells)), None)

    def refusal(self, place: str, rows: Iterable[Row]) -> InputError:
        """Why none of these rows is a header, told of the one that looks most like it."""
        filled = ([as_name(cell) for cell in row.cells if not is_blank(cell)] for row in rows)
        names = min(filter(None, filled), key=lambda row: (len(self.missing(row)), len(row) < 2), default=[])
        if not names:
            return InputError(f"{place} is empty")
        parts = self.missing(names)
        wanted = " or ".join(repr(part.names[0]) for part in parts)
        options = " and ".join(dict.fromkeys(part.option for part in parts))
        shown = ", ".join(repr(name if len(name) <= 30 else name[:30] + "…") for name in names[:20])
        return InputError(
            f"{place} has no column {wanted}; its columns are {shown}. "
            f"Name yours with {options}, or with --columns if the file has no header"
        )


def _as_kept(cell: Cell) -> Cell:
    return cell if isinstance(cell, str | int | float) else as_text(cell)


def put(message: dict[str, Any], path: Path, value: Any) -> None:
    for key in path[:-1]:
        if not isinstance(message.get(key), dict):
            message[key] = {}
        message = message[key]
    message[path[-1]] = value


class Layout:
    """Turns the rows under one header into messages. Columns that no setting names go along as they are."""

    def __init__(self, wanted: Wanted, header: Sequence[Cell], place: str, delimiter: str | None) -> None:
        self.header = [as_text(cell) for cell in header]
        self._place = place
        found = [(part, column) for part in wanted.parts if (column := self._column(part)) is not None]
        self._texts: dict[Path, list[int]] = {}
        for part, column in found[: len(wanted.texts)]:
            self._texts.setdefault(part.path, []).append(column)
        self._parts = [(column, part.path, part.convert) for part, column in found[len(wanted.texts) :]]
        if delimiter == ";":
            self._parts = [
                (column, path, as_unambiguous_number if convert is as_number else convert)
                for column, path, convert in self._parts
            ]
        self._parts += self._spare(wanted, {column for _, column in found})

    def _column(self, part: Part) -> int | None:
        for spelling in (as_text, plain):
            names = set(map(spelling, part.names))
            columns = [column for column, name in enumerate(self.header) if spelling(name) in names]
            if len(columns) > 1:
                raise InputError(
                    f"{self._place}: columns {columns[0] + 1} and {columns[1] + 1} are both called "
                    f"{part.names[0]!r}: rename one"
                )
            if columns:
                return columns[0]
        return None

    def _spare(self, wanted: Wanted, used: set[int]) -> Iterator[tuple[int, Path, Callable[[Cell], Any]]]:
        # In a message these keys hold objects, so a cell under one would make the message malformed.
        reserved = {"", "input", "labels", "tasks", "top", *(part.path[0] for part in wanted.parts)}
        reserved |= {part.path[-1] for part in wanted.labels if wanted.labelled}
        for column, name in enumerate(map(str.strip, self.header)):
            if column not in used and name not in reserved:
                yield column, (name,), _as_kept

    def message(self, row: Row) -> dict[str, Any]:
        cells = row.cells
        if len(cells) < len(self.header):
            cells = [*cells, *[None] * len(self.header)]
        message: dict[str, Any] = {}
        for path, columns in self._texts.items():
            put(message, path, "\n".join([text for column in columns if (text := as_text(cells[column]))]))
        try:
            for column, path, convert in self._parts:
                if not is_blank(cell := cells[column]):
                    put(message, path, convert(cell))
        except InputError as error:
            raise InputError(f"{self._place}, row {row.number}: {error}") from None
        return message
