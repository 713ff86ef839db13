"""The state of one task: counts, ledger and memory. Labels are the only thing that changes it."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.model import moments
from streamnb.model.columns import Column, Columns, amounts_and_eras
from streamnb.model.counts import Counts, homes
from streamnb.model.labels import Labels, check
from streamnb.model.ledger import Ledger
from streamnb.model.likelihoods import highest_tally
from streamnb.model.memory import Memory
from streamnb.model.posting import POSTING, TOO_MANY_CELLS, TOO_MANY_CLASSES, Batch, Books, Rules, post
from streamnb.settings import Settings
from streamnb.text import Features

_STEP_LABELS, _STEP_FEATURES = 8192, 1 << 17


@dataclass(frozen=True)
class Change:
    """What some labels did to the counts: for each entry, a message gained or lost an amount in a column."""

    features: Features
    messages: NDArray[np.intp]
    columns: NDArray[np.int32]
    amounts: NDArray[np.int64]
    known_columns: tuple[Column | None, ...]


class State:
    def __init__(self, settings: Settings, task: str) -> None:
        self.task, self.limits = settings.task(task), settings.limits
        self.columns = Columns()
        self.counts = Counts(1 << settings.text.hash_bits)
        self.ledger = Ledger()
        self.memory = Memory(len(settings.fields.numeric))
        self.moments = moments.empty(0, len(settings.fields.numeric))
        self.lock = threading.RLock()

    def apply(self, features: Features, labels: Labels) -> tuple[list[Change], list[tuple[int, str]]]:
        """Learn labels, in order. Returns what changed, and the index and cause of each refusal."""
        if len(features.identities) != len(features):
            raise ValueError("learning needs features that were made with identify=True")
        checked = check(labels, len(features), self.task, self.limits)
        amounts, eras = amounts_and_eras(checked, self.task.model.half_life)
        changes, refused = [], []
        with self.lock:
            # Room for a whole batch at once saves moving it while it is learned.
            self._reserve(
                min(len(features), 1 << 18), min(len(features.values), self.limits.memory_bytes // 4)
            )
            self.counts.reserve(min(len(features.values) * 2 // 3, 1 << 20) - int(self.counts.usage[0]))
            for step in _steps(features.bounds):
                postings = np.zeros(step.stop - step.start, POSTING)
                postings["amount"], postings["old_column"] = amounts[step], -1
                postings["column"] = self.columns.assign(
                    checked.names, checked.classes[step], eras[step], checked.guessed[step]
                )
                changes.append(self._post(features.part(step), checked.notes[step], postings))
                self.columns.release_empty()
                for outcome, limit in ((TOO_MANY_CLASSES, "classes"), (TOO_MANY_CELLS, "cells")):
                    cause = f"the model is full: limits.{limit} is {getattr(self.limits, limit)}"
                    places = np.flatnonzero(postings["outcome"] == outcome) + step.start
                    refused += [(place, cause) for place in places.tolist()]
        return changes, sorted(refused)

    def _reserve(self, labels: int, values: int) -> None:
        self.ledger.reserve(labels)
        if self.memory.reserve(labels, values):
            self.ledger.link(self.memory.examples["identity"][: self.memory.size])

    def _post(self, features: Features, notes: NDArray[Any], postings: NDArray[Any]) -> Change:
        counts, ledger, memory, totals = self.counts, self.ledger, self.memory, self.columns.totals
        counts.reserve(len(features.values))
        self._reserve(len(features), len(features.values))
        first, classes = memory.size, self.columns.classes()
        memory.append(features, notes)
        books = Books(
            cells=counts.cells,
            cell_usage=counts.usage,
            frequencies=counts.frequencies,
            entries=ledger.entries,
            slots=ledger.index,
            ledger_usage=ledger.usage,
            examples=memory.examples,
            memory_usage=memory.usage,
            totals=totals,
            guessed=self.columns.guessed(),
            classes=classes,
            class_labels=np.bincount(classes, totals["labels"]).astype(np.int64),
        )
        limits = self.limits
        rules = Rules(
            highest_tally(self.task.model.kind),
            limits.classes,
            limits.cells,
            limits.ledger,
            limits.memory_bytes,
        )
        found = homes(counts.cells, features.values, features.bounds, postings["column"].copy())
        batch, done = Batch(features.values, features.bounds, found), 0
        while done < len(postings):
            done = post(books, rules, batch, postings, first, done)
            if memory.usage[1] > limits.memory_bytes:
                memory.evict(limits.memory_bytes, classes, totals["labels"])

        columns = np.concatenate([postings["column"], postings["old_column"]])
        amounts = np.concatenate([postings["amount"], -postings["old_amount"]])
        made = np.flatnonzero(columns >= 0)
        change = Change(features, made % len(postings), columns[made], amounts[made], tuple(self.columns.all))
        if fields := features.numbers.shape[1]:
            self.moments = np.concatenate(
                [self.moments, moments.empty(len(totals) - len(self.moments), fields)]
            )
            moments.add(self.moments, change.columns, change.amounts, features.numbers[change.messages])
        return change

    def standing(self, identities: NDArray[np.uint64]) -> list[str | None]:
        """The class that a person's standing label gives each identity, or None."""
        with self.lock:
            names = [column.name if column and not column.guessed else None for column in self.columns.all]
            names.append(None)
            return [names[column] for column in self.ledger.columns_of(identities).tolist()]


def _steps(bounds: NDArray[np.int64]) -> Iterator[slice]:
    """Runs of labels small enough that making room for the worst case wastes little."""
    start = 0
    while start < len(bounds) - 1:
        fitting = int(np.searchsorted(bounds, bounds[start] + _STEP_FEATURES, "right")) - 1
        stop = max(start + 1, min(fitting, start + _STEP_LABELS))
        yield slice(start, stop)
        start = stop
