"""A run of a file's rows, as the pipeline takes them and as the file had them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from streamnb.files.cells import Row
from streamnb.messages import Records


@dataclass
class Batch:
    records: Records
    """One message a good row. The topic is the file's name and the offsets are row numbers."""
    faults: dict[int, str] = field(default_factory=dict)
    """The rows that made no message, with the cause."""
    header: Sequence[str] = ()
    rows: Sequence[Row] = ()
    """A table's own rows, bad ones included. JSON Lines and plain text have none."""


def records(name: str, values: list[bytes], numbers: Sequence[int]) -> Records:
    return Records(values, [None] * len(values), name, 0, numbers)
