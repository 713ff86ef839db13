"""The rows of a CSV or TSV file. A stray quote costs its own row, not the rows after it."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator

from streamnb.errors import InputError
from streamnb.files.cells import Row, unguarded

DELIMITERS = (",", "\t", ";", "|")


class _Lines:
    """Lines for the parser, remembering those of the row in hand so that they can be read again."""

    def __init__(self, lines: Iterable[str], longest: int) -> None:
        self._fresh, self._longest = iter(lines), longest
        self._again: deque[str] = deque()
        self.taken: list[str] = []
        self.length = 0
        self.patience = 10_000
        """Each new line adds to it and each repeat takes from it, which keeps the work linear."""

    def __iter__(self) -> Iterator[str]:
        while True:
            self.patience += -1 if self._again else 4
            if not (line := self._again.popleft() if self._again else next(self._fresh, "")):
                return
            self.taken.append(line)
            self.length += len(line)
            if self.length > self._longest:
                raise csv.Error
            yield line

    def start_row(self) -> None:
        self.taken, self.length = [], 0

    def keep_only_the_first(self) -> str:
        self._again.extendleft(reversed(self.taken[1:]))
        return self.taken[0]


def rows(name: str, text: Iterable[str], delimiter: str, longest: int) -> Iterator[Row]:
    """Rows numbered as a spreadsheet shows them: a cell with line breaks does not add to the count."""
    csv.field_size_limit(max(longest, csv.field_size_limit()))
    lines, number = _Lines(text, longest), 0
    while lines.patience > 0:
        lines.start_row()
        try:
            for cells in csv.reader(
                lines, delimiter=delimiter, strict=True, skipinitialspace=delimiter == ","
            ):
                if len(lines.taken) > 1 and delimiter == "\t" and _each_is_a_row(lines.taken, len(cells)):
                    raise csv.Error
                number += 1
                whole = "".join(cells)
                yield Row(number, list(map(unguarded, cells)) if "'" in whole or "\t" in whole else cells)
                lines.start_row()
            return
        except csv.Error:
            number += 1
            yield _literal(number, lines.keep_only_the_first(), delimiter, longest)
    raise InputError(f"{name}, row {number}: quotes are left open in row after row; save the file again")


def _each_is_a_row(lines: list[str], width: int) -> bool:
    """Many programs write TSV with no quoting, so two stray quotes can look like one cell of many lines."""
    return width > 1 and all(line.count("\t") == width - 1 for line in lines)


def _literal(number: int, line: str, delimiter: str, longest: int) -> Row:
    """A line whose quotes are part of its text."""
    if len(line) > longest:
        return Row(number, [], f"the row is over limits.record_bytes = {longest}")
    cells = line.rstrip("\r\n").split(delimiter)
    if delimiter != "\t" and any(cell.lstrip().startswith('"') and cell.count('"') % 2 for cell in cells):
        return Row(number, cells, 'a quote is not closed: quote the cell, and write each " inside it as ""')
    return Row(number, cells)
