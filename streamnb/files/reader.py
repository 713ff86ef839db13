"""Any file that streamnb takes, as a stream of batches of messages."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from streamnb.errors import InputError
from streamnb.files import delimited, jsonlines, tables
from streamnb.files.batch import Batch
from streamnb.files.columns import Wanted
from streamnb.files.options import ReadOptions, format_named
from streamnb.files.progress import progress
from streamnb.files.source import Source, opened
from streamnb.settings import Settings


def read(
    path: Path | None, settings: Settings, options: ReadOptions | None = None, *, labelled: bool = False
) -> Iterator[Batch]:
    """Read a file, or standard input for `None`, in constant memory."""
    options = options or ReadOptions()
    wanted = Wanted(settings, options, labelled)
    with opened(path) as source:
        reader = _Reader(source, wanted, options, settings.limits.record_bytes)
        typed = source.name == "stdin" and sys.stdin.isatty()
        with progress(source.name, 1000 if source.size else None, shown=not typed) as advance:
            count = 0
            for batch in reader.batches():
                yield batch
                count += len(batch.records.values) + len(batch.faults)
                advance(round(1000 * reader.share_read(count)), f"{count:,} rows")


class _Reader:
    def __init__(self, source: Source, wanted: Wanted, options: ReadOptions, longest: int) -> None:
        self.source, self.name = source, source.name
        self.wanted, self.options, self.longest = wanted, options, longest
        self.format = options.format or format_named(source.name)
        self.height: int | None = None

    def share_read(self, rows: int) -> float:
        return rows / self.height if self.height else self.source.position / (self.source.size or 1)

    def batches(self) -> Iterator[Batch]:
        if self.source.starts_with(b"\xd0\xcf\x11\xe0"):
            raise InputError(
                f"{self.name} is an .xls or a locked workbook: save it as .xlsx with no password"
            )
        if self.format == "xlsx" or self.source.starts_with(b"PK\x03\x04"):
            return self._workbook()
        runs = self.source.runs(self.options.encoding, self.longest)
        first = next(runs, b"")
        head, runs = first.splitlines(keepends=True)[: tables.HEAD], chain([first], runs)
        if not first.strip() and self.source.size == self.source.position:
            return iter(())
        if self.format == "jsonl" or (self.format is None and any(map(jsonlines.as_object, head))):
            return self._json_lines(head, runs)
        if self.format in ("csv", "tsv") or (
            self.format is None and self._is_table(list(self._decoded(head)))
        ):
            return self._delimited(
                self._decoded(line for run in runs for line in run.splitlines(keepends=True))
            )
        return jsonlines.line_batches(self.name, runs, self._text_messages)

    def _decode(self, line: bytes, number: int) -> str:
        try:
            return line.decode()
        except UnicodeDecodeError:
            # A line that was cut for its length may end inside a character; it is refused for that length.
            if len(line) > self.longest:
                return line.decode(errors="replace")
            self.source.refuse_encoding(self.options.encoding, number)

    def _decoded(self, lines: Iterable[bytes]) -> Iterator[str]:
        return (self._decode(line, number) for number, line in enumerate(lines, 1))

    def _json_lines(self, head: list[bytes], runs: Iterator[bytes]) -> Iterator[Batch]:
        # A few lines that are not UTF-8 are bad rows; when no line of Chinese is, the file is to blame.
        objects = [line for line in head if jsonlines.as_object(line)]
        if all(map(bytes.isascii, objects)) and sum(not line.isascii() for line in head) * 2 > len(objects):
            list(self._decoded(head))
        if head and (head[0].strip() in (b"[", b"{") or (head[0].startswith(b"[{") and not objects)):
            raise InputError(
                f"{self.name} is one JSON document: write one object a line, as `jq -c '.[]'` does"
            )
        return jsonlines.line_batches(self.name, runs, self._renamed if self.options.renames else None)

    def _is_table(self, head: list[str]) -> bool:
        """Whether a file that is named as no format has columns."""
        options = self.options
        if options.columns or options.delimiter or options.renames:
            return True
        if self.wanted.labelled:
            return not any(line.startswith("__label__") for line in head)
        return tables.find_delimiter(head[:1], "\t", self.wanted, self.longest) is not None

    def _text_messages(self, lines: list[bytes], numbers: Sequence[int]) -> list[bytes]:
        return jsonlines.text_messages(self.wanted, list(map(self._decode, lines, numbers, strict=True)))

    def _renamed(self, lines: list[bytes], numbers: Sequence[int]) -> list[bytes]:
        return [jsonlines.renamed(self.wanted, line) for line in lines]

    def _delimited(self, lines: Iterator[str]) -> Iterator[Batch]:
        head = list(islice(lines, tables.HEAD))
        likeliest = "," if self.format == "csv" else "\t"
        delimiter = (
            self.options.delimiter
            or tables.find_delimiter(head, likeliest, self.wanted, self.longest)
            or tables.commonest_delimiter(head, likeliest)
        )
        rows = delimited.rows(self.name, chain(head, lines), delimiter, self.longest)
        return tables.table_batches(self.name, rows, self.wanted, self.options, delimiter)

    def _workbook(self) -> Iterator[Batch]:
        from streamnb.files.workbook import sheets

        with sheets(self.source) as found:
            titles, named = [sheet.title for sheet in found], self.options.sheet
            found = [sheet for sheet in found if (sheet.title == named if named else sheet.visible)]
            if not found:
                raise InputError(f"{self.name} has no sheet {named!r}; its sheets are {titles}")
            heads = [list(islice(sheet.rows(), tables.HEAD)) for sheet in found]
            fitting = [
                sheet
                for sheet, head in zip(found, heads, strict=True)
                if (head if self.options.columns else self.wanted.header_in(head))
            ]
            if not fitting:
                raise self.wanted.refusal(self.name, chain.from_iterable(heads))
            if len(fitting) > 1:
                titles = [sheet.title for sheet in fitting]
                raise InputError(
                    f"{self.name} has rows to read on the sheets {titles}: choose one with --sheet"
                )
            self.height = fitting[0].height
            yield from tables.table_batches(self.name, fitting[0].rows(), self.wanted, self.options)
