"""The rows of a CSV or TSV file. A stray quote costs its own row, not the rows after it."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator

from streamnb.files.cells import Row, unguarded

DELIMITERS = (",", "\t", ";", "|")


def rows(lines: Iterable[str], delimiter: str, longest: int) -> Iterator[Row]:
    """Rows numbered as a spreadsheet shows them: a cell with line breaks does not add to the count."""
    csv.field_size_limit(max(longest, csv.field_size_limit()))
    fresh = iter(lines)
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(fresh, ""):
            taken.append(line)
            yield line

    def parser() -> Iterator[list[str]]:
        return csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=delimiter == ",")

    reader, number = parser(), 0
    while True:
        number += 1
        taken.clear()
        fault = None
        try:
            cells = next(reader)
            misquoted = len(taken) > 1 and delimiter == "\t" and _each_is_a_row(taken, len(cells))
        except StopIteration:
            return
        except csv.Error:
            misquoted = True
        if misquoted:
            again.extendleft(reversed(taken[1:]))
            reader = parser()
            cells, fault = _literal(taken[0], delimiter)
        if len(taken[0]) > longest or max(map(len, cells), default=0) > longest:
            cells, fault = [], f"the row is longer than limits.record_bytes ({longest})"
        yield Row(number, [unguarded(cell) for cell in cells], fault)


def _each_is_a_row(lines: list[str], width: int) -> bool:
    """Many programs write TSV with no quoting, so two stray quotes can look like one cell of many lines."""
    return width > 1 and all(line.count("\t") == width - 1 for line in lines)


def _literal(line: str, delimiter: str) -> tuple[list[str], str | None]:
    """The cells of a line whose quotes are part of its text."""
    cells = line.rstrip("\r\n").split(delimiter)
    if delimiter != "\t" and any(cell.lstrip().startswith('"') and cell.count('"') % 2 for cell in cells):
        return cells, 'a quote is not closed: put the cell in quotes, and write each " inside it as ""'
    return cells, None
