"""JSON Lines and plain text as batches of messages, a line each."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from streamnb.files.batch import Batch, records
from streamnb.files.columns import Wanted, put


def as_object(line: bytes) -> dict[str, Any] | None:
    try:
        return msgspec.json.decode(line, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def line_batches(
    name: str, runs: Iterator[list[bytes]], convert: Callable[[bytes, int], bytes] | None = None
) -> Iterator[Batch]:
    """Without `convert` no line is looked into, which is what keeps JSON Lines at the speed of the disk."""
    first = 1
    for lines in runs:
        numbers: range | list[int] = range(first, first + len(lines))
        first += len(lines)
        values = list(map(bytes.rstrip, lines))
        if not all(values):
            numbers = [number for number, value in zip(numbers, values, strict=True) if value]
            values = list(filter(None, values))
        if convert:
            values = list(map(convert, values, numbers))
        if values:
            yield Batch(records(name, values, numbers))


def renamed(wanted: Wanted, line: bytes) -> bytes:
    """A message with the keys that the options name copied to where the settings look for them."""
    message = as_object(line)
    if message is None:
        return line
    moved: dict[tuple[str, ...], Any] = {}
    for part in wanted.parts:
        if part.required and (value := _reach(message, part.names[0])) is not None:
            moved[part.path] = f"{moved[part.path]}\n{value}" if part.path in moved else value
    for part in wanted.parts:
        if part.path in moved or (part.required and _reach(message, ".".join(part.path)) is not None):
            put(message, part.path, moved.get(part.path))
    return msgspec.json.encode(message)


def _reach(message: Any, name: str) -> Any:
    if name in message:
        return message[name]
    for key in name.split("."):
        message = message.get(key) if isinstance(message, dict) else None
    return message


def text_message(wanted: Wanted, line: str) -> bytes:
    """A line of plain text. A labelled one has its label as fastText does: `__label__财经 text`."""
    message: dict[str, Any] = {}
    if wanted.labelled and line.startswith("__label__"):
        label, line = [*line.split(None, 1), ""][:2]
        put(message, wanted.labels[0].path, label.removeprefix("__label__"))
    put(message, wanted.texts[0].path, line)
    return msgspec.json.encode(message)
