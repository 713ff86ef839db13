"""A table's rows as batches of messages."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import msgspec

from streamnb.files import delimited
from streamnb.files.batch import Batch, records
from streamnb.files.cells import Cell, Row, is_blank
from streamnb.files.columns import Layout, Wanted
from streamnb.files.options import ReadOptions
from streamnb.files.progress import remark
from streamnb.files.source import BLOCK

HEAD = 50
"""The rows in which a header is looked for."""


def table_batches(
    name: str, rows: Iterator[Row], wanted: Wanted, options: ReadOptions, delimiter: str | None = None
) -> Iterator[Batch]:
    """A workbook has no delimiter. The last batch may be empty, so that a bare header is seen too."""
    header, rows = _header(name, rows, wanted, options)
    layout, width = Layout(wanted, header, name, delimiter), len(header)
    encode = msgspec.json.Encoder().encode
    while True:
        kept, values, numbers, faults, size = [], [], [], {}, 0
        for row in rows:
            number, cells, fault = row
            # Exports that were joined end to end repeat their header.
            if not fault and (all(map(is_blank, cells)) or (width > 1 and cells == header)):
                continue
            if len(cells) > width and delimiter and not (fault or all(map(is_blank, cells[width:]))):
                fault = f"{len(cells)} cells under {width} columns: quote a text that holds {delimiter!r}"
            kept.append(row)
            if fault:
                faults[number] = fault
                size += len(fault) + sum(map(len, cells))
            else:
                values.append(encode(layout.message(row)))
                numbers.append(number)
                size += len(values[-1])
            if size >= BLOCK:
                break
        yield Batch(records(name, values, numbers), faults, layout.header, kept)
        if size < BLOCK:
            return


def _header(
    name: str, rows: Iterator[Row], wanted: Wanted, options: ReadOptions
) -> tuple[Sequence[Cell], Iterator[Row]]:
    head = [Row(0, list(options.columns))] if options.columns else list(islice(rows, HEAD))
    header = wanted.header_in(head)
    if header is None:
        raise wanted.refusal(name, head)
    if any(not all(map(is_blank, row.cells)) for row in head if row.number < header.number):
        remark(f"{name}: the header is row {header.number}; what stands above it is not read")
    return header.cells, chain((row for row in head if row.number > header.number), rows)


def find_delimiter(head: list[str], likeliest: str, wanted: Wanted, longest: int) -> str | None:
    """The delimiter by which one of the first lines is a header with the wanted columns."""
    for delimiter in dict.fromkeys((likeliest, *delimited.DELIMITERS)):
        if wanted.header_in(delimited.rows("", head, delimiter, longest)):
            return delimiter
    return None


def commonest_delimiter(head: list[str], likeliest: str) -> str:
    """The delimiter that most lines hold, for a file whose header gives no clue."""
    return max((likeliest, *delimited.DELIMITERS), key=lambda mark: sum(mark in line for line in head))
