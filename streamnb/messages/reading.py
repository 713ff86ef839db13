"""Unlabelled messages: from records to the columns that the model takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from streamnb.messages.records import Cause, Fault, Records
from streamnb.messages.table import Parser, Table, holds_only
from streamnb.messages.values import as_category, as_id, as_number, as_text
from streamnb.settings import Settings


@dataclass(slots=True)
class Messages:
    """The good records of a batch, as columns, and the faults of the others."""

    rows: Sequence[int]
    """The place of each in the `Records`."""
    values: list[bytes]
    """Valid JSON: the record, less a BOM or half an emoji."""
    texts: list[str]
    ids: list[str | None]
    given_ids: list[Any]
    """As the records spell them: a number is still a number."""
    given_times: list[Any]
    fields: dict[str, list[Any]] | None
    """The categorical and numeric fields, as `Featurizer.features` takes them."""
    kept: dict[str, list[Any]]
    faults: list[Fault]

    def __len__(self) -> int:
        return len(self.rows)


def picked[T](column: Sequence[T], rows: Sequence[int]) -> list[T]:
    """The entries at these ascending rows. When that is all of a list, it is the list itself."""
    if len(rows) == len(column):
        return column if isinstance(column, list) else list(column)
    return [column[row] for row in rows]


class MessageReader:
    def __init__(self, settings: Settings) -> None:
        self._fields, self._limits = settings.fields, settings.limits
        self._keep = self._fields.kept
        self.paths = (
            *self._fields.text,
            *self._fields.categorical,
            *self._fields.numeric,
            self._fields.id,
            self._fields.time,
        )
        self._parser = Parser((*self.paths, *self._keep), self._limits.record_bytes, self._limits.json_depth)

    def read(self, records: Records) -> Messages:
        table = self._parser.parse(records.values)
        messages = self.columns(table)
        messages.kept = {path: table.column(path) for path in self._keep}
        return without_faults(messages, table, records)

    def columns(self, table: Table) -> Messages:
        """Every row of the table, with faults noted in it."""
        texts = self._texts(table)
        ids = given = table.column(self._fields.id)
        if not holds_only(given, str | None) or (not all(given) and "" in given):
            ids = table.convert(self._fields.id, given, as_id)
        # A prediction does not depend on the time, so an odd spelling of it is no reason to withhold one.
        if not holds_only(times := table.column(self._fields.time), str | int | float | None):
            table.convert(self._fields.time, times, as_id)
        readers = dict.fromkeys(self._fields.categorical, as_category)
        fields: dict[str, list[Any]] = {
            path: table.convert(path, table.column(path), readers.get(path, as_number))
            for path in (*self._fields.categorical, *self._fields.numeric)
        }
        return Messages(range(len(texts)), table.values, texts, ids, given, times, fields or None, {}, [])

    def _texts(self, table: Table) -> list[str]:
        paths, limit = self._fields.text, self._limits.text_length
        texts = table.column(paths[0])
        if len(paths) > 1 or not holds_only(texts, str):
            parts = zip(*(table.convert(path, table.column(path), as_text) for path in paths), strict=True)
            texts = []
            for row, own in enumerate(parts):
                if own.count(None) == len(own):
                    table.refuse(row, Cause.MISSING_FIELD, f"{' or '.join(paths)}: missing")
                texts.append("\n".join(filter(None, own)))
        if table.longest > limit:
            for row, text in enumerate(texts):
                if len(text) > limit:
                    detail = f"{len(text)} characters, over limits.text_length = {limit}"
                    table.refuse(row, Cause.TEXT_TOO_LONG, detail)
        return texts


def without_faults(messages: Messages, table: Table, records: Records) -> Messages:
    if not table.faults:
        return messages
    rows = [row for row in messages.rows if row not in table.faults]
    return Messages(
        rows,
        picked(messages.values, rows),
        picked(messages.texts, rows),
        picked(messages.ids, rows),
        picked(messages.given_ids, rows),
        picked(messages.given_times, rows),
        messages.fields and {path: picked(column, rows) for path, column in messages.fields.items()},
        {path: picked(column, rows) for path, column in messages.kept.items()},
        [
            Fault(row, records.offsets[row], fault.cause, fault.detail)
            for row, fault in sorted(table.faults.items())
        ],
    )
