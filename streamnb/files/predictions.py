"""Predictions written as JSON Lines, or as the input's own table with the answers beside it."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count, repeat, zip_longest
from operator import attrgetter
from pathlib import Path
from typing import IO, Any, BinaryIO, Protocol

import msgspec

from streamnb.files.batch import Batch
from streamnb.files.cells import Cell, as_text
from streamnb.files.columns import plain
from streamnb.files.jsonlines import as_object
from streamnb.files.options import Format
from streamnb.files.writing import output, output_format, write_rows
from streamnb.messages.answers import SERVED_KEYS
from streamnb.settings import Settings

_ALWAYS = ("prediction", "confidence", "decision", "reason")
_SOMETIMES = ("flags", "audit", "explanation")

Columns = dict[Any, Any]


class _Answer(msgspec.Struct, gc=False):
    prediction: str | None = None
    confidence: float | None = None
    decision: str | None = None
    reason: str | None = None
    flags: Any = None
    audit: Any = None
    explanation: Any = None
    tasks: dict[str, _Answer] = {}


_DECODER = msgspec.json.Decoder(_Answer)


class PredictionWriter(Protocol):
    def write(self, batch: Batch, lines: bytes, rejected: Mapping[int, str]) -> None:
        """`lines` answers, in order, each record of the batch whose row number is not in `rejected`."""


@contextmanager
def prediction_writer(
    path: Path | None, settings: Settings, format: Format | None = None
) -> Iterator[PredictionWriter]:
    format = format or output_format(path)
    with output(path) as file:
        if format == "jsonl":
            yield _Lines(file)
            return
        with tempfile.TemporaryFile() as spool:
            table = _Table(spool, settings)
            yield table
            write_rows(file, format, table.finished(), cut=True)


class _Lines:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def write(self, batch: Batch, lines: bytes, rejected: Mapping[int, str]) -> None:
        self._file.write(lines)
        self._file.flush()


class _Table:
    """Columns wait in a private file, because the last line of JSON may still bring a new column."""

    def __init__(self, spool: IO[bytes], settings: Settings) -> None:
        self._spool, self._batches, self._tasks = spool, 0, list(settings.tasks)
        self._inputs: dict[str | int, str] = {}
        """The name of each column of the input, by its place in a table or its key in a message."""
        prefixes = [f"{task}." for task in settings.tasks] or [""]
        self._answers = [prefix + key for prefix in prefixes for key in (*_ALWAYS, *_SOMETIMES)]
        self._answers = list(dict.fromkeys([*self._answers, "flags", "audit", "error"]))
        self._filled = {prefix + key for prefix in prefixes for key in _ALWAYS}

    def write(self, batch: Batch, lines: bytes, rejected: Mapping[int, str]) -> None:
        faults, (numbers, given) = {**batch.faults, **rejected}, self._given(batch)
        answers = _answers(lines, self._tasks)
        if faults:
            for key, column in answers.items():
                waiting = iter(column)
                answers[key] = [None if number in faults else next(waiting) for number in numbers]
            answers["error"] = list(map(faults.get, numbers))
        self._filled.update(answers)
        pickle.dump((len(numbers), given, answers), self._spool)
        self._batches += 1

    def _given(self, batch: Batch) -> tuple[Sequence[int], Columns]:
        """The number of each row, and the input's own columns."""
        if batch.header:
            columns: Columns = dict(enumerate(zip_longest(*(row.cells for row in batch.rows))))
            self._inputs.update(enumerate(batch.header))
            for place, column in columns.items():
                if any(column):
                    self._inputs.setdefault(place, "")
            return [row.number for row in batch.rows], columns
        columns = defaultdict(lambda: [None] * len(batch.records))
        for row, value in enumerate(batch.records.values):
            line = value or b""
            for key, cell in _flattened(as_object(line) or {"line": line.decode(errors="replace")}):
                columns[key][row] = cell
        self._inputs.update(zip(columns, columns, strict=True))
        return batch.records.offsets, dict(columns)

    def finished(self) -> tuple[list[str], Iterator[Sequence[Cell]]]:
        answers = [key for key in self._answers if key in self._filled]
        header = list(self._inputs.values())
        # What was served is read back by name when the table returns with labels, so the input gives way.
        served = {plain(key) for key in self._answers if key.rpartition(".")[2] in SERVED_KEYS}
        for column, name in enumerate(header):
            if plain(name) in served:
                header[column] = _unused(name, header)
        for key in answers:
            header.append(_unused(key, header))
        return header, self._rows(answers)

    def _rows(self, answers: list[str]) -> Iterator[Sequence[Cell]]:
        self._spool.seek(0)
        for _ in range(self._batches):
            size, given, found = pickle.load(self._spool)
            columns = [*map(given.get, self._inputs), *map(found.get, answers)]
            yield from zip(*(column or repeat(None, size) for column in columns), strict=True)


def _unused(name: str, header: list[str]) -> str:
    taken = set(map(plain, header))
    names = (f"{name}_{number}" if number > 1 else name for number in count(1))
    return next(own for own in names if plain(own) not in taken)


def _flattened(message: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Cell]]:
    """Inner objects become dotted columns, which is how the settings name them."""
    for key, value in message.items():
        if isinstance(value, dict) and prefix.count(".") < 4:
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _answers(lines: bytes, tasks: Sequence[str]) -> Columns:
    """The columns in which some prediction has a value."""
    records, columns = _DECODER.decode_lines(lines), {}
    parts = {"": records} | {f"{task}.": [record.tasks[task] for record in records] for task in tasks}
    for prefix, part in parts.items():
        for key in (*_ALWAYS, *_SOMETIMES):
            column = list(map(attrgetter(key), part))
            if column.count(None) < len(column):
                columns[prefix + key] = column if key in _ALWAYS else list(map(_shown, column))
    return columns


def _shown(value: Any) -> Cell:
    """Flags as a list of names, and an explanation as its weightiest pieces."""
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    if isinstance(value, dict):
        pieces = sorted(value["pieces"], key=lambda piece: -abs(piece["weight"]))[:10]
        return "; ".join(f"{piece['text']} {piece['weight']:+.2f}" for piece in pieces)
    return value
