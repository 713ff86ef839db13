"""What a user can say about a file that its name and the settings do not."""

import codecs
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from streamnb.errors import SettingsError

Format = Literal["jsonl", "csv", "tsv", "xlsx", "text"]
DateOrder = Literal["dmy", "mdy"]

_SUFFIXES: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
}


def format_named(name: str) -> Format | None:
    """The format that a file's name promises, with or without `.gz`."""
    return _SUFFIXES.get(PurePath(name.lower().removesuffix(".gz")).suffix)


@dataclass(frozen=True)
class ReadOptions:
    """A column named here stands in for the field that the settings name; the messages keep their shape."""

    text_columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    """One name, or `task=name` for each task whose column is not named after it."""
    id_column: str | None = None
    time_column: str | None = None
    encoding: str = "utf-8"
    format: Format | None = None
    delimiter: str | None = None
    sheet: str | None = None
    columns: tuple[str, ...] = ()
    """The header of a file that has none."""
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        try:
            "a".encode(codecs.lookup(self.encoding).name)
        except LookupError:
            raise SettingsError(f"--encoding: no text encoding is called {self.encoding!r}") from None
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise SettingsError(f"--delimiter: expected one character or 'tab', got {self.delimiter!r}")

    @property
    def renames(self) -> bool:
        return bool(self.text_columns or self.label_columns or self.id_column or self.time_column)
