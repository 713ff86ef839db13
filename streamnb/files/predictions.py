"""Predictions written as JSON Lines, or as the input's own table with the answers beside it."""

import pickle
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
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
    """Rows wait in a private file, because the last line of JSON may still bring a new column."""

    def __init__(self, spool: IO[bytes], settings: Settings) -> None:
        self._spool, self._batches = spool, 0
        self._inputs: dict[str | int, str] = {}
        """The name of each column of the input, by its place in a table or its key in a message."""
        prefixes = [f"{task}." for task in settings.tasks] or [""]
        self._answers = [prefix + key for prefix in prefixes for key in (*_ALWAYS, *_SOMETIMES)]
        self._answers = list(dict.fromkeys([*self._answers, "flags", "audit", "error"]))
        self._filled = {prefix + key for prefix in prefixes for key in _ALWAYS}

    def write(self, batch: Batch, lines: bytes, rejected: Mapping[int, str]) -> None:
        faults, answers, rows = {**batch.faults, **rejected}, iter(lines.splitlines()), []
        for number, given in self._given(batch):
            answer = {"error": faults[number]} if number in faults else _answer(next(answers))
            self._filled.update(answer)
            rows.append((given, answer))
        pickle.dump(rows, self._spool)
        self._batches += 1

    def _given(self, batch: Batch) -> Iterator[tuple[int, Mapping[Any, Cell]]]:
        if batch.header:
            self._inputs.update(enumerate(batch.header))
            for number, cells, _ in batch.rows:
                for column in range(len(batch.header), len(cells)):
                    if cells[column]:
                        self._inputs.setdefault(column, "")
                yield number, dict(enumerate(cells))
            return
        for number, value in zip(batch.records.offsets, batch.records.values, strict=True):
            line = value or b""
            message = dict(_flattened(as_object(line) or {"line": line.decode(errors="replace")}))
            self._inputs.update(zip(message, message, strict=True))
            yield number, message

    def finished(self) -> tuple[list[str], Iterator[list[Cell]]]:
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

    def _rows(self, answers: list[str]) -> Iterator[list[Cell]]:
        self._spool.seek(0)
        for _ in range(self._batches):
            for given, answer in pickle.load(self._spool):
                yield [*map(given.get, self._inputs), *map(answer.get, answers)]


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


def _answer(prediction: bytes) -> dict[str, Cell]:
    record = msgspec.json.decode(prediction)
    parts = {"": record} | {f"{task}.": part for task, part in record.get("tasks", {}).items()}
    return {
        prefix + key: _shown(value)
        for prefix, part in parts.items()
        for key in (*_ALWAYS, *_SOMETIMES)
        if (value := part.get(key)) not in (None, [])
    }


def _shown(value: Any) -> Cell:
    """Flags as a list of names, and an explanation as its weightiest pieces."""
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    if isinstance(value, dict):
        pieces = sorted(value["pieces"], key=lambda piece: -abs(piece["weight"]))[:10]
        return "; ".join(f"{piece['text']} {piece['weight']:+.2f}" for piece in pieces)
    return value
