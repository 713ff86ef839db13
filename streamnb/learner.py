"""Keeps one task's table and thresholds in step with its labels, across threads."""

import threading
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.decisions import HeldOut, Policy, Result, calibrate
from streamnb.errors import InputError
from streamnb.model import Labels, State
from streamnb.model.columns import Weighing
from streamnb.model.contents import contents, fingerprint
from streamnb.model.explanation import Explanation, explain
from streamnb.model.labels import name_code
from streamnb.model.refit import Fit, refit
from streamnb.model.state import Change
from streamnb.model.table import Table
from streamnb.settings import PLAIN_TASK, Settings
from streamnb.text import Features, Featurizer

_DUE_SHARE = 0.02
_QUIET_SECONDS = 1.0
_MOST_PENDING_FEATURES = 2_000_000


class _Serving(NamedTuple):
    """What a refit swaps in, all at once."""

    table: Table
    policy: Policy
    held_out: HeldOut


class _Backlog:
    """The changes that a table has yet to take in. Past a size it takes no more: a refit is due by then."""

    def __init__(self) -> None:
        self.changes: list[Change] = []
        self.features = 0

    def add(self, changes: list[Change]) -> None:
        self.features += sum(len(change.features.values) for change in changes)
        if self.features <= _MOST_PENDING_FEATURES:
            self.changes += changes


class Learner:
    """Works on features, so that a pipeline can make them once for all tasks, and refits only when told to.

    Threads may share one: scoring takes no lock, and a refit works on a copy.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        task: str = PLAIN_TASK,
        *,
        state: State | None = None,
        featurizer: Featurizer | None = None,
    ) -> None:
        self.settings, self.task = settings or Settings(), task
        self.state = state or State(self.settings, task)
        self.state.task, self.state.limits = self.settings.task(task), self.settings.limits
        self.featurizer = featurizer or Featurizer(self.settings)
        self.refitted_at = 0.0
        self._refitting = threading.Lock()
        self._changed, self._changed_at = int(self.state.columns.totals["labels"].sum()), 0.0
        self._backlog, self._next_backlog = _Backlog(), _Backlog()
        weighing = Weighing((), self.state.task.model, 0.0)
        self._serving = self._serve(Fit.blank(weighing, len(self.state.counts.frequencies)), {})

    def apply(self, features: Features, labels: Labels) -> list[tuple[int, str]]:
        """Learn a batch. Returns the index and the cause of each label that a limit refused."""
        with self.state.lock:
            changes, refused = self.state.apply(features, labels)
            if count := sum(len(change.messages) for change in changes):
                self._changed, self._changed_at = self._changed + count, time.monotonic()
                self._backlog.add(changes)
                if self._refitting.locked():
                    self._next_backlog.add(changes)
        return refused

    def catch_up(self) -> None:
        """Let the labels since the last refit count, by rewriting their rows."""
        with self.state.lock:
            changes, self._backlog.changes = self._backlog.changes, []
            if changes:
                self._serving.table.rewrite(self.state, changes)

    @property
    def refit_due(self) -> bool:
        """Whether 2% of the memory has changed, or a class has come or gone, or labels have gone quiet."""
        with self.state.lock:
            return self._changed > 0 and (
                self._changed >= _DUE_SHARE * self.state.memory.usage[0]
                or self._backlog.features > _MOST_PENDING_FEATURES
                or tuple(self.label_counts) != self.classes
                or time.monotonic() - self._changed_at > _QUIET_SECONDS
            )

    def refit(self, *, if_due: bool = False) -> None:
        """Derive the table and the thresholds anew from the standing labels."""
        with self._refitting:
            if if_due and not self.refit_due:
                return
            with self.state.lock:
                copy, counts = contents(self.state, for_refit=True), self.label_counts
                changed, self._next_backlog = self._changed, _Backlog()
            serving = self._serve(refit(copy, self.state.task.model), counts)
            if serving.table.rows.dtype != self.table.rows.dtype:
                # Rows of another type need another kernel, and no batch should wait for its compiling.
                serving.table.score(self.featurizer.features([]))
            serving.policy.inherit(self.policy)
            with self.state.lock:
                backlog, self._next_backlog = self._next_backlog, _Backlog()
                if backlog.changes:
                    serving.table.rewrite(self.state, backlog.changes)
                backlog.changes = []
                self._serving, self._backlog, self._changed = serving, backlog, self._changed - changed
                self.refitted_at = time.time()

    def _serve(self, fit: Fit, counts: dict[str, int]) -> _Serving:
        classes, notes = fit.table.weighing.classes, fit.notes
        served = np.full(len(notes), -1, np.int32)
        if notes["served"].any():
            for number, name in enumerate(classes):
                served[notes["served"] == name_code(name)] = number
        held_out = HeldOut(
            classes=classes,
            scores=fit.scores,
            truth=fit.truth,
            familiarity=fit.familiarity,
            audit=notes["audit"].copy(),
            reviewed=notes["reviewed"] != 0,
            served=served,
            served_confidence=notes["served_confidence"].copy(),
            time=notes["time"].copy(),
            labels=np.array([counts[name] for name in classes], np.int64),
        )
        return _Serving(fit.table, calibrate(held_out, self.state.task.decisions), held_out)

    def classify(self, features: Features, policy: Policy | None = None) -> Result:
        """Answer with the table as it is, and with its own thresholds unless others are given."""
        table, own, _ = self._serving
        scores, familiarity, unseen, _ = table.score(features)
        return (policy or own).decide(scores, familiarity, unseen)

    def explain_as_served(
        self, text: str, label: str | None = None, fields: Mapping[str, Any] | None = None
    ) -> Explanation:
        """As `explain`, with the table as it is."""
        table = self._serving.table
        if label is not None and label not in table.weighing.classes:
            raise InputError(f"the model has no class {label!r}")
        return explain(table, text, self.featurizer.trace(text, fields), self.settings.fields, label)

    def observe(self, result: Result) -> None:
        """Count a result as traffic. Thresholds follow the mix of classes; predictions never do."""
        self.policy.observe(result)

    def standing(self, identities: NDArray[np.uint64]) -> list[str | None]:
        """The class that a person's standing label gives each identity, or None."""
        return self.state.standing(identities)

    def fingerprint(self) -> str:
        """Equal for two models with the same standing labels."""
        return fingerprint(self.state)

    @property
    def classes(self) -> tuple[str, ...]:
        """As of the last refit, sorted."""
        return self._serving.table.weighing.classes

    @property
    def label_counts(self) -> dict[str, int]:
        with self.state.lock:
            return self.state.columns.label_counts()

    @property
    def table(self) -> Table:
        return self._serving.table

    @property
    def policy(self) -> Policy:
        return self._serving.policy

    @property
    def held_out(self) -> HeldOut:
        return self._serving.held_out

    @property
    def ready(self) -> bool:
        return self.policy.ready
