"""The rows of an xlsx workbook's sheet, streamed."""

import re
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import openpyxl

from streamnb.errors import InputError
from streamnb.files.cells import Cell, Row
from streamnb.files.source import Source

_LARGEST_PART = 1 << 30
"""The bytes that the parts which must be held whole, chiefly the shared strings, may unpack to."""

_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005F|FFF[EF])_")


class Sheet:
    def __init__(self, sheet: Any, file: str) -> None:
        self.title: str = sheet.title
        self.visible: bool = sheet.sheet_state == "visible"
        self.height: int | None = sheet.max_row
        # Some programs state a size of one cell whatever the sheet holds.
        sheet.reset_dimensions()
        self._sheet, self._file = sheet, file

    def rows(self) -> Iterator[Row]:
        values = enumerate(self._sheet.iter_rows(values_only=True), 1)
        while True:
            with _parsing(self._file):
                run = list(islice(values, 64))
            if not run:
                return
            for number, cells in run:
                yield Row(number, [_unescaped(cell) for cell in cells])


def _unescaped(cell: Cell) -> Cell:
    """Excel writes a control character as `_x000D_`, and openpyxl leaves it so."""
    if isinstance(cell, str) and "_x" in cell:
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), cell)
    return cell


@contextmanager
def _parsing(name: str) -> Iterator[None]:
    """openpyxl has no error of its own for a damaged file, and warns of every feature that it skips."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{name} is not a readable xlsx workbook ({error}): save it again as .xlsx"
        ) from None


@contextmanager
def sheets(source: Source) -> Iterator[list[Sheet]]:
    # A zip file is read from its end, which a pipe or a gzip stream cannot offer.
    with tempfile.TemporaryFile() as file:
        shutil.copyfileobj(source.stream, file)
        with _parsing(source.name):
            parts = zipfile.ZipFile(file).infolist()
            if sum(part.file_size for part in parts if "worksheets/" not in part.filename) > _LARGEST_PART:
                raise InputError(f"{source.name} unpacks to more than 1 GiB: save it as CSV")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            found = [Sheet(sheet, source.name) for sheet in book.worksheets]
        yield found
