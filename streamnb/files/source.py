"""A file or standard input as a stream of bytes, unpacked if it is gzipped, and as runs of UTF-8 lines."""

import codecs
import gzip
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from pathlib import Path
from typing import NoReturn, cast

from streamnb.errors import InputError

BLOCK = 1 << 19
"""The bytes that are read at a time."""


class Source:
    def __init__(self, name: str, file: BufferedReader) -> None:
        self.name = name
        self.size = os.fstat(file.fileno()).st_size if file.seekable() else None
        self.stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        self._file = file

    @property
    def position(self) -> int:
        return self._file.tell() if self.size else 0

    def starts_with(self, magic: bytes) -> bool:
        return self.stream.peek(len(magic)).startswith(magic)

    def runs(self, encoding: str, longest: int) -> Iterator[bytes]:
        """Runs of whole lines, as they arrive. A line far over `longest` bytes is cut, but stays over."""
        rest = b""
        for block in self._blocks(encoding):
            block = rest + block
            # A final CR may be the first half of a CRLF.
            end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
            rest = block[end:]
            if len(rest) > longest and not rest.endswith(b"\r"):
                rest = rest[: longest + 1]
            if end:
                yield block[:end]
        if rest:
            yield rest

    def refuse_encoding(self, encoding: str, line: int | None = None) -> NoReturn:
        place = f"{self.name}, line {line}" if line else self.name
        raise InputError(
            f"{place} is not {encoding} text: name the file's encoding, such as --encoding gb18030 for "
            'what Chinese Excel saves as CSV, or --encoding utf-16 for its "Unicode text"'
        )

    def _blocks(self, encoding: str) -> Iterator[bytes]:
        # A pipe is served with what it holds, so that a slow producer gets its answers at once.
        read = self.stream.read if self.size else self.stream.read1
        blocks: Iterator[bytes] = iter(lambda: read(BLOCK), b"")
        try:
            # UTF-8 passes unchecked: one damaged line of JSON is a bad row, not a bad file.
            if codecs.lookup(encoding).name != "utf-8":
                blocks = map(str.encode, codecs.iterdecode(blocks, encoding))
            yield next(blocks, b"").removeprefix(codecs.BOM_UTF8)
            yield from blocks
        except UnicodeError:
            self.refuse_encoding(encoding)


@contextmanager
def opened(path: Path | None) -> Iterator[Source]:
    """Open a file, or standard input for `None` and `-`. A failure to read it becomes an `InputError`."""
    piped = path is None or str(path) == "-"
    name = "stdin" if piped else str(path)
    try:
        with ExitStack() as stack:
            file = cast(BufferedReader, sys.stdin.buffer) if piped else stack.enter_context(open(name, "rb"))
            yield Source(name, file)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{name} is a damaged gzip file: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
