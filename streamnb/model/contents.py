"""A state's contents as plain arrays: what a snapshot stores, and the copy that a refit works on.

The columns are numbered in sorted order and nothing is left of labels that no longer stand.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.errors import SnapshotError
from streamnb.model import moments
from streamnb.model.columns import TOTALS, Column, Columns
from streamnb.model.counts import Counts
from streamnb.model.labels import LATEST_TIME, NOTES
from streamnb.model.ledger import ENTRY, Ledger
from streamnb.model.memory import EXAMPLE, cost
from streamnb.model.state import State
from streamnb.text.features import TALLY, TALLY_BITS, Features

ARRAYS: dict[str, np.dtype[Any]] = {
    "totals": TOTALS,
    "moments": np.dtype("<i8"),
    "frequencies": np.dtype("<i4"),
    "row_lengths": np.dtype("<i4"),
    "cell_columns": np.dtype("<i4"),
    "cell_amounts": np.dtype("<i8"),
    "entries": ENTRY,
    "examples": EXAMPLE,
    "notes": NOTES,
    "numbers": np.dtype("<f8"),
    "values": np.dtype("<u4"),
}
"""The arrays of Contents, in the order and with the types that a snapshot stores them in."""


@dataclass
class Contents:
    columns: list[Column]
    totals: NDArray[Any]
    moments: moments.Moments
    frequencies: NDArray[np.int32]
    row_lengths: NDArray[np.int32]
    """For each bucket, how many of the cells are its own."""
    cell_columns: NDArray[np.int32]
    cell_amounts: NDArray[np.int64]
    entries: NDArray[Any]
    examples: NDArray[Any]
    notes: NDArray[Any]
    numbers: NDArray[np.float64]
    values: NDArray[np.uint32]

    @property
    def features(self) -> Features:
        return Features(
            self.values, bounds_of(self.examples["length"]), self.numbers, self.examples["identity"]
        )

    def drop_features(self) -> None:
        """Free the largest arrays, once they have been read."""
        for key in ("row_lengths", "cell_columns", "cell_amounts", "frequencies", "values"):
            setattr(self, key, np.zeros(0, ARRAYS[key]))


def bounds_of(lengths: NDArray[Any]) -> NDArray[np.int64]:
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def contents(state: State, *, for_refit: bool = False) -> Contents:
    """A copy. For a refit it lacks the ledger, and has the examples in the order of their identities."""
    with state.lock:
        order, memory = state.columns.in_order(), state.memory
        ranks = np.zeros(len(state.columns.all), np.int32)
        ranks[order] = np.arange(len(order))
        bounds, cell_columns, cell_amounts = state.counts.rows(ranks)
        held = memory.held()
        if for_refit:
            held = held[np.argsort(memory.examples["identity"][held])]
        features, fields = memory.features(held), memory.numbers.shape[1]
        copy = Contents(
            columns=[column for number in order if (column := state.columns.all[number])],
            totals=state.columns.totals[order],
            moments=state.moments[order] if fields else moments.empty(len(order), 0),
            # In range even if another release of jieba or Unicode gave a retraction other features.
            frequencies=state.counts.frequencies.clip(0, int(state.columns.totals["labels"].sum())),
            row_lengths=np.diff(bounds),
            cell_columns=cell_columns,
            cell_amounts=cell_amounts,
            entries=np.zeros(0, ENTRY) if for_refit else state.ledger.standing(),
            examples=memory.examples.take(held),
            notes=memory.notes.take(held),
            numbers=features.numbers,
            values=features.values,
        )
    copy.entries["example"] = -1
    for records in (copy.entries, copy.examples):
        # A piece at a time, since the ledger is large and an index array takes eight bytes an entry.
        for columns in np.array_split(records["column"], len(records) // 100_000 + 1):
            columns[:] = ranks[columns]
    return copy


def fingerprint(state: State) -> str:
    """A hash of the counts and the ledger. The same standing labels give the same one."""
    copy = contents(state)
    digest = hashlib.sha256(repr(copy.columns).encode())
    entries = copy.entries.take(np.argsort(copy.entries["identity"]))
    for array in (copy.moments, copy.row_lengths, copy.cell_columns, copy.cell_amounts, entries):
        digest.update(array.ravel().view(np.uint8).data)
    return digest.hexdigest()[:32]


def restore(state: State, copy: Contents) -> None:
    """Fill an empty state. Kernels check no bounds, so contents that do not hold together are refused."""
    fields = state.memory.numbers.shape[1]
    _check_counts(copy, len(state.counts.frequencies), fields)
    _check_labels(copy, len(state.counts.frequencies), fields)
    copy.numbers = copy.numbers.reshape(len(copy.examples), fields)
    state.columns = Columns(copy.columns)
    state.columns.totals[:] = copy.totals
    state.moments = copy.moments.reshape(moments.empty(len(copy.columns), fields).shape).copy()
    state.counts = Counts.from_rows(copy.row_lengths, copy.cell_columns, copy.cell_amounts, copy.frequencies)
    state.ledger = ledger = Ledger(copy.entries)
    identities = copy.examples["identity"]
    _require(np.count_nonzero(ledger.index >= 0) == len(copy.entries), "the ledger repeats a label")
    _require(ledger.columns_of(identities) == copy.examples["column"], "the memory and the ledger differ")
    ledger.link(identities)
    places = ledger.entries["example"][ledger.find(identities)]
    _require(places == np.arange(len(identities)), "the memory repeats a label")
    memory = state.memory
    memory.reserve(len(copy.examples), len(copy.values))
    memory.append(copy.features, copy.notes)
    memory.examples[: memory.size] = copy.examples
    memory.usage[:] = memory.size, cost(copy.examples["length"]).sum()


def _require(holds: Any, fault: str) -> None:
    if not np.all(holds):
        raise SnapshotError(f"the snapshot is damaged: {fault}")


def _within(values: NDArray[Any], low: float, high: float) -> bool:
    return not values.size or bool(low <= values.min() and values.max() <= high)


def _check_counts(copy: Contents, buckets: int, fields: int) -> None:
    columns = len(copy.columns)
    _require(copy.columns == sorted(set(copy.columns)), "its classes are out of order")
    _require(all(column.name.strip() for column in copy.columns), "a class has no name")
    _require(len(copy.totals) == columns, "its totals do not fit its classes")
    for total in ("labels", "amount"):
        _require(copy.totals[total] > 0, "a class has no labels")
    _require(copy.moments.size == moments.empty(columns, fields).size, "its moments do not fit its fields")
    _require(len(copy.frequencies) == len(copy.row_lengths) == buckets, "its counts do not fit its buckets")
    _require(_within(copy.frequencies, 0, copy.totals["labels"].sum()), "a frequency is out of range")
    _require(_within(copy.row_lengths, 0, columns), "a row of counts is too long")
    cells = copy.row_lengths.sum(dtype=np.int64)
    _require(len(copy.cell_columns) == len(copy.cell_amounts) == cells, "its rows do not fit its counts")
    _require(_within(copy.cell_columns, 0, columns - 1), "a count belongs to no class")
    _require(_within(copy.cell_amounts, 1, np.inf), "a count is not positive")
    rising = np.diff(copy.cell_columns, prepend=np.int32(-1)) > 0
    rising[bounds_of(copy.row_lengths[copy.row_lengths > 0])[:-1]] = True
    _require(rising, "a row of counts is out of order")


def _check_labels(copy: Contents, buckets: int, fields: int) -> None:
    examples, notes = copy.examples, copy.notes
    for records in (copy.entries, examples):
        _require(_within(records["column"], 0, len(copy.columns) - 1), "a label belongs to no class")
        _require(_within(records["amount"], 1, 1 << 40), "a label's weight is out of range")
    listed = np.bincount(copy.entries["column"], minlength=len(copy.columns))
    _require(listed <= copy.totals["labels"], "the ledger has more labels than the counts")
    _require(len(notes) == len(examples) and copy.numbers.size == len(examples) * fields, "examples are cut")
    _require(_within(examples["length"], 0, buckets), "an example is too long")
    _require(examples["length"].sum(dtype=np.int64) == len(copy.values), "examples do not fit their features")
    _require(_within(copy.values, 1, (buckets << TALLY_BITS) - 1), "a feature is out of range")
    _require(copy.values & TALLY, "a feature never occurs")
    _require(~(np.abs(notes["time"]) > LATEST_TIME), "a time is out of range")
    _require(~np.isinf(copy.numbers), "a numeric field is infinite")
    _require(
        _within(notes["audit"], 0, 1) and _within(notes["served_confidence"], 0, 1), "a rate is out of range"
    )
