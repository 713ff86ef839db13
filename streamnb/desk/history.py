"""Who gave which label when: one small entry for each label in the log, and no text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.desk.log import LabelLog, Run
from streamnb.desk.marks import Rename, Undo, mark_of
from streamnb.messages.labels import SELF_TRAINING

Mask = NDArray[np.bool_]
Places = NDArray[np.intp]
Entries = NDArray[np.void]

NONE = 0
"""The code of no name: a retraction, no source, nothing served."""

_ENTRY = np.dtype(
    [
        ("key", np.uint64),
        ("offset", np.int64),
        ("labelled_at", np.float64),
        ("name", np.int32),
        ("served", np.int32),
        ("source", np.int32),
        ("audit", np.float32),
        ("task", np.uint16),
    ]
)


class History:
    """`entries` are in the order of the log. Classes and sources are codes, which `names` spells out."""

    def __init__(self, log: LabelLog, start: int | None = None) -> None:
        self.log, self.tasks = log, log.settings.task_names
        self.undos: set[Undo] = set()
        self.renames: set[Rename] = set()
        self._faults = 0
        self._codes: dict[str | None, int] = defaultdict(count(NONE + 1).__next__, {None: NONE})
        packed = bytearray()
        for run in log.runs(log.start if start is None else start):
            packed += self._entries(run).tobytes()
        self.entries: Entries = np.frombuffer(packed, _ENTRY)

    @property
    def names(self) -> list[str | None]:
        return list(self._codes)

    @property
    def malformed(self) -> int:
        """The records that the workers make dead letters of."""
        return self._faults + len(np.unique(self.entries["offset"][~self.allowed(self.entries)]))

    def code(self, name: str | None) -> int:
        return self._codes[name]

    def _coded(self, names: Iterable[str | None]) -> NDArray[np.int32]:
        return np.fromiter(map(self._codes.__getitem__, names), np.int32)

    def _entries(self, run: Run) -> Entries:
        batch, keys = run.batch, self.log.keys(run.batch)
        self._faults += len(batch.faults)
        offsets, sources, times = np.array(batch.offsets), self._coded(batch.sources), self._labelled_at(run)
        # The model takes a weight of 0 as a retraction.
        weightless, parts = np.array(batch.weights) == 0, []
        for number, task in enumerate(self.tasks):
            own = batch.answers[task]
            rows, part = np.asarray(own.rows, np.intp), np.empty(len(own.rows), _ENTRY)
            part["key"], part["task"], part["audit"] = keys[task], number, own.audits
            part["offset"], part["source"], part["labelled_at"] = offsets[rows], sources[rows], times[rows]
            part["name"], part["served"] = self._coded(own.names), self._coded(own.served)
            part["name"][weightless[rows]] = NONE
            parts.append(part)
        entries = np.concatenate(parts)
        return entries if len(parts) == 1 else entries[np.argsort(entries["offset"], kind="stable")]

    def _labelled_at(self, run: Run) -> NDArray[np.float64]:
        """Also notes the undos and renames that these records carry out."""
        times = run.stamps.copy()
        for row, mark in enumerate(map(mark_of, run.batch.values)):
            if mark is None:
                continue
            if mark.labelled_at is not None:
                times[row] = mark.labelled_at
            if mark.undo and mark.undo.task in (None, *self.tasks):
                self.undos.add(mark.undo)
            if mark.rename and mark.rename.task in self.tasks:
                self.renames.add(mark.rename)
        return times

    def of_task(self, entries: Entries, task: str) -> Mask:
        own: Mask = entries["task"] == self.tasks.index(task)
        return own

    def allowed(self, entries: Entries, also: Sequence[str] = ()) -> Mask:
        """Which entries a worker learns: it refuses a whole record for one name that is not in `classes`."""
        strange = np.zeros(len(entries), np.bool_)
        for task in self.tasks:
            if classes := self.log.settings.task(task).classes:
                known = self._coded([None, *classes, *also])
                strange |= self.of_task(entries, task) & ~np.isin(entries["name"], known)
        return ~np.isin(entries["offset"], entries["offset"][strange])

    def guessed(self, entries: Entries) -> Mask:
        guessed: Mask = (entries["source"] == self.code(SELF_TRAINING)) & (entries["name"] != NONE)
        return guessed

    def standing(self, entries: Entries, among: Mask) -> Places:
        """For each key, in the keys' order, the entry that stands if only those `among` count.

        That is its last, which may be a retraction, except that a guess never replaces a person's label.
        """
        order = np.flatnonzero(among)
        if not len(order):
            return order
        order = order[np.argsort(entries["key"][order], kind="stable")]
        keys = entries["key"][order]
        last = np.flatnonzero(np.append(keys[1:] != keys[:-1], True))
        personal = np.arange(len(order))
        personal[self.guessed(entries)[order]] = -1
        personal = np.maximum.accumulate(personal, out=personal)[last]
        holds = (personal >= 0) & (keys[personal] == keys[last]) & (entries["name"][order[personal]] != NONE)
        return order[np.where(holds, personal, last)]

    def standing_labels(self) -> Places:
        """The entries that the model is made of, in the order of the log."""
        places = self.standing(self.entries, self.allowed(self.entries))
        named: Places = places[self.entries["name"][places] != NONE]
        return np.sort(named)

    def undone(self, entries: Entries, undo: Undo) -> Mask:
        matches: Mask = entries["source"] == self.code(undo.source or None)
        matches &= (entries["offset"] < undo.before) & (entries["labelled_at"] >= undo.since)
        if undo.until is not None:
            matches &= entries["labelled_at"] < undo.until
        return matches if undo.task is None else matches & self.of_task(entries, undo.task)

    def renamed(self, entries: Entries, renames: Iterable[Rename]) -> Entries:
        """A copy, with each class under the name that it has after these renames."""
        entries = entries.copy()
        for rename in sorted(renames, key=attrgetter("before")):
            concerned = self.of_task(entries, rename.task) & (entries["offset"] < rename.before)
            for column in (entries["name"], entries["served"]):
                column[concerned & (column == self.code(rename.old))] = self.code(rename.new)
        return entries

    def tally(self, *columns: NDArray[Any]) -> dict[tuple[int, ...], int]:
        """How often each combination of these columns' codes occurs."""
        sizes = [int(column.max(initial=0)) + 1 for column in columns]
        found, counts = np.unique(np.ravel_multi_index(columns, sizes), return_counts=True)
        combinations = zip(*(codes.tolist() for codes in np.unravel_index(found, sizes)), strict=True)
        return dict(zip(combinations, counts.tolist(), strict=True))
