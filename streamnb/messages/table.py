"""A batch of JSON records as columns. A bad record is noted, and never stops the batch."""

import codecs
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from streamnb.messages.records import Cause, Unusable

_STAND_IN = b"{}"
_ESCAPE = re.compile(rb"\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2})|.)", re.IGNORECASE | re.DOTALL)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


def mended(value: bytes) -> bytes:
    """Without a BOM, and with U+FFFD for half an emoji, which crawlers leave where they cut a text."""
    return _ESCAPE.sub(
        lambda found: rb"\ufffd" if found[1] else found[0], value.removeprefix(codecs.BOM_UTF8)
    )


def depth(value: bytes) -> int:
    """How deeply the arrays and objects of a JSON text nest."""
    structure = value.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_STEPS, _NOT_STRUCTURE)
    steps = np.frombuffer(structure, np.int8)
    quotes = steps == ord('"')
    in_string = np.logical_xor.accumulate(quotes) | quotes
    return int(steps[~in_string].cumsum(dtype=np.int32).max(initial=0))


@dataclass(slots=True)
class Table:
    """A row for each record. Where a record could not be decoded, every field of its row is missing."""

    values: list[bytes]
    rows: list[Any]
    faults: dict[int, Unusable]
    """The first fault of each row that has one."""
    getters: dict[str, Callable[[Any], Any]]
    longest: int
    """The bytes of the largest record."""

    def column(self, path: str) -> list[Any]:
        """The values at a key, or else at a dotted path; None where there is none."""
        found = list(map(self.getters[path], self.rows))
        key, *rest = path.split(".")
        if not rest:
            return found
        inner = list(map(self.getters[key], self.rows))
        for key in rest:
            inner = [parent.get(key) if type(parent) is dict else None for parent in inner]
        return [nested if flat is None else flat for flat, nested in zip(found, inner, strict=True)]

    def convert[T](self, path: str, column: list[Any], read: Callable[[Any], T]) -> list[T | None]:
        """`read` of each value that is there. One that it refuses becomes None, and a fault of its row."""
        if holds_only(column, None):
            return column
        if holds_only(column, str | int | None) and len(distinct := set(column) - {None}) * 2 <= len(column):
            # Labels, sources and sites repeat, so each is read once.
            with suppress(Unusable):
                return list(map({value: read(value) for value in distinct}.get, column))
        converted: list[T | None] = []
        for row, value in enumerate(column):
            try:
                converted.append(None if value is None else read(value))
            except Unusable as fault:
                converted.append(None)
                self.refuse(row, fault.cause, f"{path}: {fault.detail}")
        return converted

    def refuse(self, row: int, cause: Cause, detail: str) -> None:
        self.faults.setdefault(row, Unusable(cause, detail))


def holds_only(column: list[Any], kinds: Any) -> bool:
    """Whether every value has one of these types, such as `str | None`. No Python code runs for a value."""
    try:
        msgspec.convert(column, list[kinds])
    except msgspec.ValidationError:
        return False
    return True


class Parser:
    """Decodes the given paths of each record, and only checks the syntax of the rest.

    The keys in `raw` stay undecoded, as `msgspec.Raw`, which is empty when the key is absent. Where the
    paths of two parsers begin alike, a table of either can read those paths from the rows of the other.
    """

    def __init__(self, paths: Iterable[str], max_bytes: int, max_depth: int, raw: Sequence[str] = ()) -> None:
        keys = dict.fromkeys(key for path in (*paths, *raw) for key in (path, path.partition(".")[0]))
        slots = {f"slot{number}": key for number, key in enumerate(keys)}
        fields: list[Any] = [
            (slot, msgspec.Raw, msgspec.Raw()) if key in raw else (slot, Any, None)
            for slot, key in slots.items()
        ]
        self._decode = msgspec.json.Decoder(msgspec.defstruct("Row", fields, rename=slots, gc=False)).decode
        self._getters: dict[str, Callable[[Any], Any]] = {
            key: attrgetter(slot) for slot, key in slots.items()
        }
        self._max_bytes, self._max_depth = max_bytes, max_depth

    def parse(self, values: Sequence[bytes | None]) -> Table:
        given: list[Any] = list(values)
        try:
            joined = b"\n".join(given)
        except TypeError:
            return self.parse([value or b"" for value in values])
        table = Table(given, [], {}, self._getters, max(map(len, given), default=0))
        for row in self._suspects(given, joined, table.longest):
            try:
                self._screen(table.values[row])
            except Unusable as fault:
                table.refuse(row, fault.cause, fault.detail)
                table.values[row] = _STAND_IN
        waiting = iter(table.values)
        while len(table.rows) < len(values):
            try:
                # `extend` keeps what it has taken when a record raises, so the batch goes on from there.
                table.rows.extend(map(self._decode, waiting))
            except msgspec.DecodeError:
                table.rows.append(self._second_try(table, len(table.rows)))
        return table

    def _suspects(self, values: list[bytes], joined: bytes, longest: int) -> Iterable[int]:
        """The rows that `_screen` might refuse. Most batches are cleared as a whole."""
        try:
            joined.decode()
        except UnicodeDecodeError:
            return range(len(values))
        if longest > self._max_bytes:
            return range(len(values))
        if longest <= self._max_depth:
            return ()
        # "[" and "{" differ in one bit.
        brackets = np.frombuffer(joined, np.uint8) | 0x20 == ord("{")
        opening = brackets.nonzero()[0]
        # Nesting past the limit needs more brackets than the limit within one record's length.
        if not (opening[self._max_depth :] - opening[: -self._max_depth] < longest).any():
            return ()
        ends = np.cumsum(np.fromiter(map(len, values), np.int64, len(values)) + 1)
        counts = np.diff(np.searchsorted(opening, ends), prepend=0)
        return map(int, np.flatnonzero(counts > self._max_depth))

    def _screen(self, value: bytes) -> None:
        """Refuse what the decoder would pass over in an unknown field, or spend too much on."""
        if len(value) > self._max_bytes:
            detail = f"{len(value)} bytes, over limits.record_bytes = {self._max_bytes}"
            raise Unusable(Cause.RECORD_TOO_LARGE, detail)
        try:
            value.decode()
        except UnicodeDecodeError as error:
            raise Unusable(Cause.NOT_UTF8, f"not UTF-8 at byte {error.start}") from None
        if value.count(b"[") + value.count(b"{") > self._max_depth and depth(value) > self._max_depth:
            raise Unusable(Cause.TOO_DEEP, "nested more deeply than limits.json_depth")

    def _second_try(self, table: Table, row: int) -> Any:
        value = table.values[row] = mended(table.values[row])
        try:
            return self._decode(value)
        except msgspec.DecodeError as error:
            table.refuse(row, *_diagnosis(value, error))
            return self._decode(_STAND_IN)


def _diagnosis(value: bytes, error: msgspec.DecodeError) -> tuple[Cause, str]:
    if not value.strip():
        return Cause.EMPTY_RECORD, "the record is empty"
    try:
        msgspec.json.decode(value, type=msgspec.Raw)
    except msgspec.DecodeError as malformed:
        hint = "; JSON has no NaN or Infinity" if re.search(rb"[:,\[]\s*-?(NaN|Infinity)", value) else ""
        return Cause.NOT_JSON, f"{malformed}{hint}"
    if not value.lstrip().startswith(b"{"):
        return Cause.NOT_OBJECT, "expected a JSON object"
    return Cause.BAD_VALUE, str(error)
