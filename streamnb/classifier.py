"""The public Python class: learn labels, predict with decisions, explain, save."""

import threading
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from streamnb import archive
from streamnb.arguments import as_fields, as_names, as_texts, as_times
from streamnb.decisions import HeldOut, Policy, Result, calibrate
from streamnb.errors import InputError, SnapshotError
from streamnb.model import Labels, State
from streamnb.model.contents import contents, fingerprint
from streamnb.model.explanation import Explanation, explain
from streamnb.model.labels import name_code
from streamnb.model.refit import Fit, refit
from streamnb.model.state import Change
from streamnb.model.table import Table
from streamnb.settings import PLAIN_TASK, Settings
from streamnb.shortcut import answer
from streamnb.text import Features, Featurizer

_DUE_SHARE = 0.02
_QUIET_SECONDS = 1.0
_MOST_PENDING_FEATURES = 2_000_000
_FLOAT = np.dtype(np.float32)

Columns = Mapping[str, Iterable[Any]]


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


class Classifier:
    """A naive Bayes model that keeps learning, and says which of its answers can be used unchecked.

    >>> model = Classifier()
    >>> model.learn(["央行宣布降准", "主队加时取胜"], ["财经", "体育"])
    >>> model.predict(["央行再次降准", ""]).labels
    ['财经', None]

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
        self._serving = self._serve(refit(contents(State(self.settings, task)), self.state.task.model), {})

    def learn(
        self,
        texts: Iterable[str],
        labels: Iterable[Any],
        ids: Iterable[Any] | None = None,
        times: Iterable[Any] | None = None,
        weights: Iterable[float] | None = None,
        fields: Columns | None = None,
    ) -> None:
        """Add labels. One with the id and text of an earlier one replaces it.

        `times` are datetimes or seconds since 1970, and default to now. `fields` has one value a text for
        each of the categorical and numeric fields. Bad input raises InputError, and nothing is learned.
        """
        names = as_names(labels, "label")
        if None in names:
            raise InputError(f"label {names.index(None)} is missing")
        features = self._identified(texts, ids, fields)
        listed = None if weights is None else list(weights)
        self._apply_all(features, Labels(names, listed, self._times(times, len(names))))

    def retract(self, ids: Iterable[Any] | None, texts: Iterable[str], fields: Columns | None = None) -> None:
        """Take labels back, as if they had never been given. One that does not stand is passed over."""
        features = self._identified(texts, ids, fields)
        self.apply(features, Labels([None] * len(features)))

    def self_train(
        self, texts: Iterable[str], ids: Iterable[Any] | None = None, fields: Columns | None = None
    ) -> int:
        """Learn the predictions that `model.self_training` finds sure enough. Returns how many there were."""
        rule = self.state.task.model.self_training
        if rule is None:
            raise InputError("self-training is off: set model.self_training")
        features = self._identified(texts, ids, fields)
        self._update()
        result = self.classify(features)
        sure = np.flatnonzero((result.confidence >= rule.confidence) & np.equal(result.decisions, "accept"))
        names, ones = [result.labels[i] for i in sure], np.ones(len(sure))
        labels = Labels(names, ones * rule.weight, self._times(None, len(sure)), guessed=ones)
        self._apply_all(features.take(sure), labels)
        return len(sure)

    def predict(self, texts: Iterable[str], fields: Columns | None = None) -> Result:
        """One answer a text. It refits first if that is due."""
        if self._changed:
            self._update()
        tables, listed = self.featurizer.tables, as_texts(texts)
        if fields or not tables:
            return self.classify(self.featurizer.features(listed, fields and as_fields(fields)))
        (table, policy, _), count = self._serving, len(listed)
        rules = policy.rules
        outputs = (
            np.empty((count, rules.shape[1]), _FLOAT),
            np.empty((4, count), _FLOAT),
            np.empty(count, _FLOAT),
        )
        answer(*self.featurizer.pack(listed), *tables, *table.arguments, rules, *outputs)
        return policy.result(*outputs)

    def explain(self, text: str, label: Any = None, fields: Mapping[str, Any] | None = None) -> Explanation:
        """The pieces of a text that push for and against a class: by default, the predicted one."""
        if self._changed:
            self._update()
        return self.explain_as_served(text, as_names([label], "label")[0], fields)

    def save(self, path: str | Path) -> None:
        archive.write(path, self._dumps())

    @classmethod
    def load(cls, path: str | Path, task: str = PLAIN_TASK, *, settings: Settings | None = None) -> Self:
        """With the saved settings, or with `settings` if they agree in all that shapes the counts."""
        snapshot = archive.read(path)
        if settings:
            archive.require_shape(snapshot, settings)
        if task not in snapshot.states:
            raise SnapshotError(f"{path} holds the tasks {list(snapshot.states)}: name one, not {task!r}")
        return cls(settings or snapshot.settings, task, state=snapshot.states[task])

    def __getstate__(self) -> tuple[Settings, str, bytes]:
        return self.settings, self.task, self._dumps()

    def __setstate__(self, saved: tuple[Settings, str, bytes]) -> None:
        settings, task, data = saved
        Classifier.__init__(self, settings, task, state=archive.loads(data).states[task])

    def _dumps(self) -> bytes:
        with self.state.lock:
            seen = int(self.state.columns.totals["labels"].sum())
            return archive.dumps(archive.Snapshot(self.settings, {self.task: self.state}, seen, created=0.0))

    def _identified(
        self, texts: Iterable[str], ids: Iterable[Any] | None, fields: Columns | None
    ) -> Features:
        listed, named = as_texts(texts), None if ids is None else as_names(ids, "id")
        if named is not None and len(named) != len(listed):
            raise InputError(f"expected {len(listed)} ids, one a text, got {len(named)}")
        return self.featurizer.features(listed, fields and as_fields(fields), named, identify=True)

    def _times(self, times: Iterable[Any] | None, count: int) -> Any:
        if times is not None:
            return as_times(times)
        return np.full(count, time.time()) if self.state.task.model.half_life else None

    def _apply_all(self, features: Features, labels: Labels) -> None:
        if refused := self.apply(features, labels):
            first, cause = refused[0]
            raise InputError(f"{len(refused)} labels, from label {first} on, were not learned: {cause}")

    def _update(self) -> None:
        if self.refit_due:
            self.refit()
        else:
            self.catch_up()

    # What follows serves the pipeline, which makes features once for all tasks and refits on its own thread.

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

    def refit(self) -> None:
        """Derive the table and the thresholds anew from the standing labels."""
        with self._refitting:
            with self.state.lock:
                copy, counts = contents(self.state, for_refit=True), self.label_counts
                changed, self._next_backlog = self._changed, _Backlog()
            serving = self._serve(refit(copy, self.state.task.model), counts)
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
        """Count a result as traffic. As the mix of classes shifts, thresholds follow; predictions never do."""
        self.policy.observe(result)

    def standing(self, identities: Any) -> list[str | None]:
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
