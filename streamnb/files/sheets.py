"""Tables written as the sheets of an xlsx workbook, a row at a time."""

import math
import shutil
import tempfile
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, BinaryIO

import xlsxwriter

from streamnb.errors import InputError
from streamnb.files.cells import Cell, as_text
from streamnb.files.progress import remark

SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
CELL_LENGTH = 32_767
"""Excel counts UTF-16 units, so an emoji is two."""


def write_sheets(
    file: BinaryIO, tables: Mapping[str, tuple[Sequence[str], Iterable[Sequence[Cell]]]], *, cut: bool = False
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # A zip file is written with seeks, which a pipe or a gzip stream cannot follow.
        draft = Path(scratch, "draft.xlsx")
        book = xlsxwriter.Workbook(draft, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        writer = _Writer(book, cut)
        try:
            for title, (header, rows) in tables.items():
                writer.table(title, header, rows)
        finally:
            _close(book)
        with draft.open("rb") as whole:
            shutil.copyfileobj(whole, file)


def _close(book: Any) -> None:
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


class _Writer:
    def __init__(self, book: Any, cut: bool) -> None:
        self._book, self._cut = book, cut
        self._heading = book.add_format({"bold": True, "bg_color": "#EEF1F5", "num_format": "@"})
        self._day = book.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        # A cell of the general format turns into a formula or a number as soon as someone edits it.
        self._text = book.add_format({"num_format": "@"})

    def table(self, title: str, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
        """Rows beyond the last of a sheet go on in another."""
        if len(header) > SHEET_COLUMNS:
            raise InputError(f"a sheet holds {SHEET_COLUMNS:,} columns, not {len(header):,}: write .jsonl")
        rest = iter(rows)
        for page in count(1):
            first = list(islice(rest, min(100, SHEET_ROWS - 1)))
            if page > 1 and not first:
                return
            sheet = self._book.add_worksheet(title if page == 1 else f"{title[:25]} ({page})")
            sheet.freeze_panes(1, 0)
            for column, name in enumerate(header):
                cells = [name, *(row[column] for row in first if column < len(row))]
                sheet.set_column(column, column, min(60, 3 + max(map(_width, cells))))
                sheet.write_string(0, column, name, self._heading)
            number = 0
            for number, row in enumerate(islice(chain(first, rest), SHEET_ROWS - 1), 1):
                for column, cell in enumerate(row):
                    if cell is not None and cell != "":
                        self._cell(sheet, number, column, cell)
            sheet.autofilter(0, 0, number, max(len(header) - 1, 0))

    def _cell(self, sheet: Any, row: int, column: int, cell: Cell) -> None:
        if isinstance(cell, str):
            sheet.write_string(row, column, self._fitted(cell, row), self._text)
        elif isinstance(cell, bool):
            sheet.write_boolean(row, column, cell)
        elif (isinstance(cell, int) and abs(cell) < 1e11) or (
            isinstance(cell, float) and math.isfinite(cell)
        ):
            sheet.write_number(row, column, cell)
        elif isinstance(cell, date) and cell.year > 1900 and getattr(cell, "tzinfo", None) is None:
            sheet.write_datetime(row, column, cell, self._moment if isinstance(cell, datetime) else self._day)
        else:
            self._cell(sheet, row, column, as_text(cell))

    def _fitted(self, text: str, row: int) -> str:
        if len(text) <= CELL_LENGTH // 2 or len(units := text.encode("utf-16-le")) <= 2 * CELL_LENGTH:
            return text
        fault = f"row {row + 1} has a text of more than the {CELL_LENGTH:,} characters that a cell holds"
        if not self._cut:
            raise InputError(f"{fault}: write .csv or .jsonl instead")
        remark(f"{fault}: the workbook shows its beginning")
        return units[: 2 * CELL_LENGTH].decode("utf-16-le", errors="ignore")


def _width(cell: Cell) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in as_text(cell)[:60])
