"""Unlabelled records, read as far as scoring needs them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from streamnb.messages import Fault, Records
from streamnb.messages.blobs import Blobs
from streamnb.messages.reading import MessageReader, Messages
from streamnb.messages.skimming import Skimmer
from streamnb.settings import Settings

_encode_lines = msgspec.json.Encoder().encode_lines


@dataclass(slots=True)
class Inputs:
    """As `Messages`, but the texts and the ids may be packed."""

    rows: Sequence[int]
    values: Sequence[Any]
    packed_values: Blobs
    texts: Sequence[str]
    ids: Sequence[str | None]
    spelt_ids: bytes
    """JSON, one a line."""
    fields: dict[str, list[Any]] | None = None
    kept: dict[str, list[Any]] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.rows)


class Intake:
    def __init__(self, settings: Settings) -> None:
        self._skimmer, self._reader = Skimmer(settings), MessageReader(settings)

    def read(self, records: Records) -> Inputs:
        if skimmed := self._skimmer.skim(records.values):
            return Inputs(range(len(records)), records.values, *skimmed)
        read = self._reader.read(records)
        packed, spelt_ids = Blobs.of(read.values), _encode_lines(read.given_ids)
        return Inputs(
            read.rows,
            read.values,
            packed,
            read.texts,
            read.ids,
            spelt_ids,
            read.fields,
            read.kept,
            read.faults,
        )

    def whole(self, inputs: Inputs, row: int) -> Messages:
        """One of them again, with all its parts."""
        return self._reader.read(Records.of([inputs.values[row]]))
