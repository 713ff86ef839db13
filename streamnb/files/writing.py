"""Tables written as JSON Lines, CSV, TSV or xlsx. Text stays text, and reads back as it was."""

import csv
import gzip
import io
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

import msgspec

from streamnb.durable import replacing
from streamnb.errors import SettingsError, StreamnbError
from streamnb.files.cells import Cell, as_text, guarded
from streamnb.files.options import Format, format_named

Table = tuple[Sequence[str], Iterable[Sequence[Cell]]]
"""A header and its rows."""


def output_format(path: Path | None) -> Format:
    """The format that an output's name asks for. A name that asks for none gets JSON Lines."""
    if path and path.suffix.lower() in (".xls", ".xlsm", ".ods"):
        raise SettingsError(f"cannot write {path}: name it .xlsx, .csv, .tsv or .jsonl")
    return (path and format_named(path.name)) or "jsonl"


@contextmanager
def output(path: Path | None) -> Iterator[BinaryIO]:
    """Standard output for `None` and `-`, else a file that takes its place only once it is whole."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        with replacing(path) as file:
            if path.suffix.lower() != ".gz":
                yield file
                return
            with gzip.GzipFile(path.name, "wb", compresslevel=3, fileobj=file) as packed:
                yield cast(BinaryIO, packed)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StreamnbError(f"cannot write {path}: {error.strerror}") from None


def write_table(path: Path | None, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Write one table in the format of the file's name."""
    format = output_format(path)
    with output(path) as file:
        write_rows(file, format, (header, rows))


def write_workbook(path: Path, sheets: Mapping[str, Table]) -> None:
    from streamnb.files.sheets import write_sheets

    with output(path) as file:
        write_sheets(file, sheets)


def write_rows(file: BinaryIO, format: Format, table: Table, *, cut: bool = False) -> None:
    """`cut` shortens a text that is too long for a workbook's cell, instead of refusing it."""
    header, rows = table
    if format == "xlsx":
        from streamnb.files.sheets import write_sheets

        write_sheets(file, {"Sheet1": table}, cut=cut)
    elif format in ("csv", "tsv"):
        # Excel takes a file with no byte-order mark for the local code page.
        text = io.TextIOWrapper(file, encoding="utf-8-sig", newline="")
        writer = csv.writer(text, delimiter="," if format == "csv" else "\t", quoting=csv.QUOTE_NONNUMERIC)
        try:
            writer.writerow(map(_field, header))
            writer.writerows(map(_field, row) for row in rows)
        finally:
            text.detach()
    else:
        for row in rows:
            filled = {name: cell for name, cell in zip(header, row, strict=True) if cell is not None}
            file.write(msgspec.json.encode(filled) + b"\n")


def _field(cell: Cell) -> str | float:
    """Every text is quoted, so that a spreadsheet that splits at semicolons finds no formula inside one."""
    if type(cell) is str:
        return cell if cell[:1].isalpha() else guarded(cell)
    if cell is None:
        return ""
    if type(cell) is float or (type(cell) is int and abs(cell) < 10**11):
        return cell
    return guarded(as_text(cell))
