"""What a correction says about itself. Workers pass over it; a later undo or rename reads it."""

import msgspec

KEY = "correction"


class Undo(msgspec.Struct, frozen=True, omit_defaults=True):
    """Takes back what `source` labelled in a span of labelling time, among the records under `before`."""

    source: str
    since: float
    before: int
    until: float | None = None
    task: str | None = None


class Rename(msgspec.Struct, frozen=True):
    """The class `old` of a task is `new` in the records under the offset `before`."""

    task: str
    old: str
    new: str
    before: int


class Mark(msgspec.Struct, omit_defaults=True):
    labelled_at: float | None = None
    """When the label that this record repeats was first given."""
    undo: Undo | None = None
    rename: Rename | None = None


_QUOTED_KEY = f'"{KEY}"'.encode()
_decode = msgspec.json.Decoder(msgspec.defstruct("Marked", [(KEY, Mark)])).decode


def mark_of(value: bytes | None) -> Mark | None:
    """None for an ordinary record, also one that has a field of this name for a purpose of its own."""
    if value is None or _QUOTED_KEY not in value:
        return None
    try:
        mark: Mark = getattr(_decode(value), KEY)
    except ValueError, RecursionError:
        return None
    return mark if mark.undo or mark.rename else None
