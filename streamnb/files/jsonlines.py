"""JSON Lines and plain text as batches of messages, a line each."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec

from streamnb.files.batch import Batch, records
from streamnb.files.columns import Wanted, put

Convert = Callable[[list[bytes], Sequence[int]], list[bytes]]
"""From lines and their numbers to messages."""


def as_object(line: bytes) -> dict[str, Any] | None:
    try:
        return msgspec.json.decode(line, type=dict[str, Any])
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        return None


def line_batches(name: str, runs: Iterator[bytes], convert: Convert | None = None) -> Iterator[Batch]:
    """Without `convert` no line is looked into, which keeps JSON Lines near the speed of the disk."""
    first = 1
    for run in runs:
        lines = run.splitlines() if b"\r" in run else run.removesuffix(b"\n").split(b"\n")
        numbers: Sequence[int] = range(first, first + len(lines))
        first += len(lines)
        if not all(lines) or any(map(bytes.isspace, lines)):
            numbers = [number for number, line in zip(numbers, lines, strict=True) if line.strip()]
            lines = list(filter(bytes.strip, lines))
        if lines:
            yield Batch(records(name, convert(lines, numbers) if convert else lines, numbers))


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


def text_messages(wanted: Wanted, lines: list[str]) -> list[bytes]:
    """Lines of plain text. A labelled one has its label as fastText does: `__label__财经 text`."""
    if wanted.labelled:
        return [_labelled(wanted, line) for line in lines]
    path = wanted.texts[0].path
    before, after = b"".join(b"{%s:" % msgspec.json.encode(key) for key in path), b"}" * len(path)
    strings = msgspec.json.Encoder().encode_lines(lines)[:-1]
    return (before + strings.replace(b"\n", after + b"\n" + before) + after).split(b"\n")


def _labelled(wanted: Wanted, line: str) -> bytes:
    message: dict[str, Any] = {}
    if line.startswith("__label__"):
        label, line = [*line.split(None, 1), ""][:2]
        put(message, wanted.labels[0].path, label.removeprefix("__label__"))
    put(message, wanted.texts[0].path, line)
    return msgspec.json.encode(message)
