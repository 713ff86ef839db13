"""The kernel that posts labels to the ledger, the counts and the memory, one after another.

Every limit takes effect at a place in the sequence of labels, so the cut of the batches cannot matter.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import inlined, int64, kernel
from streamnb.compiled.lanes import prefetch
from streamnb.model import counts, ledger
from streamnb.model.ledger import OLDEST, SIZE, STANDING
from streamnb.model.memory import OVERHEAD

POSTED, OVERRULED, TOO_MANY_CLASSES, TOO_MANY_CELLS = range(4)

POSTING = np.dtype(
    [("amount", "i8"), ("old_amount", "i8"), ("column", "i4"), ("old_column", "i4"), ("outcome", "i8")]
)
"""What a label adds (column -1 for nothing), what it replaces, and whether it was posted."""


class Books(NamedTuple):
    """The arrays of a State, as a kernel can take them."""

    cells: counts.Cells
    cell_usage: NDArray[np.int64]
    frequencies: NDArray[np.int32]
    entries: ledger.Entries
    slots: ledger.Index
    ledger_usage: NDArray[np.int64]
    examples: NDArray[Any]
    memory_usage: NDArray[np.int64]
    totals: NDArray[Any]
    guessed: NDArray[np.bool_]
    classes: NDArray[np.int64]
    class_labels: NDArray[np.int64]


class Batch(NamedTuple):
    """The labels' features, and their `counts.homes`."""

    values: NDArray[np.uint32]
    bounds: NDArray[np.int64]
    homes: NDArray[np.uint32]


class Rules(NamedTuple):
    highest_tally: int
    classes: int
    cells: int
    ledger: int
    memory_bytes: int


@inlined
def _count(books: Books, batch: Batch, i: int, column: int, amount: int, most: int) -> int:
    """Add a label, or with a negative amount take it away. Returns the change in the number of classes."""
    step = 1 if amount > 0 else -1
    addition = counts.Addition(
        batch.bounds[i], batch.bounds[i + 1], column, amount, step * (not books.guessed[column])
    )
    taken, filled = counts.add(books.cells, books.frequencies, batch.values, batch.homes, addition, most)
    books.cell_usage[0] += taken
    books.cell_usage[1] += filled
    books.totals[column]["labels"] += step
    books.totals[column]["amount"] += amount
    owner = books.classes[column]
    books.class_labels[owner] += step
    return step if books.class_labels[owner] == max(step, 0) else 0


@inlined
def _strike(books: Books, at: int) -> None:
    """Take an entry off the ledger, and its example out of the memory."""
    entry = books.entries[at]
    entry["column"] = -1
    books.ledger_usage[STANDING] -= 1
    if 0 <= entry["example"] < len(books.examples):
        example = books.examples[entry["example"]]
        if example["identity"] == entry["identity"] and example["column"] >= 0:
            example["column"] = -1
            books.memory_usage[0] -= 1
            books.memory_usage[1] -= 4 * example["length"] + OVERHEAD


@inlined
def _enter(books: Books, slot: int, place: int, column: int, amount: int, limit: int) -> None:
    """Put the example at `place` on the ledger and into the memory. A full ledger gives up its oldest."""
    usage, example = books.ledger_usage, books.examples[place]
    example["column"], example["amount"] = column, amount
    books.memory_usage[0] += 1
    books.memory_usage[1] += 4 * example["length"] + OVERHEAD
    entry, books.slots[slot] = books.entries[usage[SIZE]], usage[SIZE]
    entry["identity"], entry["amount"] = example["identity"], amount
    entry["column"], entry["example"] = column, place
    usage[SIZE] += 1
    usage[STANDING] += 1
    while usage[STANDING] > limit:
        if books.entries[usage[OLDEST]]["column"] >= 0:
            _strike(books, usage[OLDEST])
        usage[OLDEST] += 1


@inlined
def _outcome(books: Books, rules: Rules, column: int, old_column: int, classes: int) -> int:
    if column < 0:
        return POSTED
    if old_column >= 0 and books.guessed[column] and not books.guessed[old_column]:
        return OVERRULED
    if classes >= rules.classes and not books.class_labels[books.classes[column]]:
        return TOO_MANY_CLASSES
    return TOO_MANY_CELLS if books.cell_usage[1] >= rules.cells and old_column < 0 else POSTED


@kernel
def post(
    books: Books, rules: Rules, batch: Batch, postings: NDArray[Any], first_example: int, start: int
) -> int:
    """Post labels from `start` until the memory is over its budget or none is left; return the next one.

    Label i is already written, not yet held, as example `first_example + i`.
    """
    classes = 0
    for labels in books.class_labels:
        classes += labels > 0
    for i in range(start, len(postings)):
        soon = books.examples[first_example + min(i + 2, len(postings) - 1)]
        prefetch(books.slots, ledger.home(books.slots, soon["identity"]))
        posting = postings[i]
        slot = ledger.slot_of(books.entries, books.slots, books.examples[first_example + i]["identity"])
        old = books.slots[slot]
        column, old_column = posting["column"], books.entries[old]["column"] if old >= 0 else -1
        posting["outcome"] = _outcome(books, rules, column, old_column, classes)
        if posting["outcome"] != POSTED:
            posting["column"] = -1
            continue
        if old_column >= 0:
            posting["old_column"], posting["old_amount"] = old_column, books.entries[old]["amount"]
            _strike(books, old)
            if old_column != column:
                counts.announce(books.cells, batch.values, batch.bounds[i], batch.bounds[i + 1], old_column)
        if column >= 0:
            _enter(books, slot, first_example + i, column, posting["amount"], rules.ledger)
        for changed, amount in (
            (int64(old_column), -posting["old_amount"]),
            (int64(column), posting["amount"]),
        ):
            if changed >= 0:
                classes += _count(books, batch, i, changed, amount, rules.highest_tally)
        if books.memory_usage[1] > rules.memory_bytes:
            return i + 1
    return len(postings)
