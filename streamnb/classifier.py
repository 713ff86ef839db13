"""The public Python class: learn labels, predict with decisions, explain, save."""

import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from streamnb import archive
from streamnb.arguments import as_fields, as_labels, as_list, as_names, as_texts, as_times
from streamnb.compiled import undispatched
from streamnb.decisions import ACCEPT, Result
from streamnb.errors import InputError, SnapshotError
from streamnb.learner import Learner
from streamnb.model import Labels, State
from streamnb.model.explanation import Explanation
from streamnb.settings import PLAIN_TASK, Settings
from streamnb.shortcut import answer
from streamnb.text import Features

_FLOAT = np.dtype(np.float32)
_ANSWERS: dict[int, Callable[..., None]] = {}
"""The kernel for each way of storing rows, by the bytes of a value."""

Columns = Mapping[str, Iterable[Any]]


class Classifier(Learner):
    """A naive Bayes model that keeps learning, and says which of its answers can be used unchecked.

    >>> model = Classifier()
    >>> model.learn(["央行宣布降准", "主队加时取胜"], ["财经", "体育"])
    >>> model.predict(["央行再次降准", ""]).labels
    ['财经', None]

    Threads may share one.
    """

    _loaded: Mapping[str, State] = MappingProxyType({})
    """Every task of the file that it came from, so that saving it loses none."""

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
        names = as_labels(labels)
        if not all(names) and None in names:
            raise InputError(f"label {names.index(None)} is missing")
        features = self._identified(texts, ids, fields)
        listed = None if weights is None else as_list(weights, "weight")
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
        sure = np.flatnonzero((result.confidence >= rule.confidence) & (result.codes == ACCEPT))
        names, ones = [result.labels[i] for i in sure], np.ones(len(sure))
        labels = Labels(names, ones * rule.weight, self._times(None, len(sure)), guessed=ones)
        self._apply_all(features.take(sure), labels)
        return len(sure)

    def predict(self, texts: Iterable[str], fields: Columns | None = None) -> Result:
        """One answer a text. It refits first if that is due."""
        if self._changed:
            self._update()
        tables, listed = self.featurizer.tables, as_texts(texts)
        if fields is not None or not tables:
            return self.classify(self.featurizer.features(listed, self._fields(fields)))
        (table, policy, _), count = self._serving, len(listed)
        rules = policy.rules
        scores = np.empty((count, rules.shape[1]), _FLOAT)
        verdicts, unseen = np.empty((4, count), _FLOAT), np.empty(count, _FLOAT)
        arguments = self.featurizer.pack(listed), tables, table.arguments, rules, scores, verdicts, unseen
        if not (kernel := _ANSWERS.get(size := table.rows.itemsize)):
            kernel = _ANSWERS[size] = undispatched(answer, *arguments)
        kernel(*arguments)
        return policy.result(scores, verdicts, unseen)

    def explain(self, text: str, label: Any = None, fields: Mapping[str, Any] | None = None) -> Explanation:
        """The pieces of a text that push for and against a class: by default, the predicted one."""
        if self._changed:
            self._update()
        columns = self._fields({name: [value] for name, value in (fields or {}).items()}) or {}
        row = {name: column[0] for name, column in columns.items()}
        return self.explain_as_served(text, as_labels([label])[0], row)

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
        model = cls(settings or snapshot.settings, task, state=snapshot.states[task])
        model._loaded = snapshot.states
        return model

    def __getstate__(self) -> tuple[Settings, str, bytes]:
        return self.settings, self.task, self._dumps()

    def __setstate__(self, saved: tuple[Settings, str, bytes]) -> None:
        settings, task, data = saved
        self._loaded = archive.loads(data).states
        Classifier.__init__(self, settings, task, state=self._loaded[task])

    def _dumps(self) -> bytes:
        with self.state.lock:
            seen = int(self.state.columns.totals["labels"].sum())
            return archive.dumps(
                archive.Snapshot(self.settings, {**self._loaded, self.task: self.state}, seen, created=0.0)
            )

    def _identified(
        self, texts: Iterable[str], ids: Iterable[Any] | None, fields: Columns | None
    ) -> Features:
        listed, named = as_texts(texts), None if ids is None else as_names(ids, "id")
        if named is not None and len(named) != len(listed):
            raise InputError(f"expected {len(listed)} ids, one a text, got {len(named)}")
        return self.featurizer.features(listed, self._fields(fields), named, identify=True)

    def _fields(self, fields: Columns | None) -> dict[str, list[Any]] | None:
        return None if fields is None else as_fields(fields, self.settings.fields.categorical)

    def _times(self, times: Iterable[Any] | None, count: int) -> list[float] | None:
        now = time.time() if self.state.task.model.half_life else np.nan
        if times is None:
            return None if np.isnan(now) else [now] * count
        return [now if moment is None else moment for moment in as_times(times)]

    def _apply_all(self, features: Features, labels: Labels) -> None:
        if refused := self.apply(features, labels):
            first, cause = refused[0]
            raise InputError(f"{len(refused)} labels, from label {first} on, were not learned: {cause}")

    def _update(self) -> None:
        if self.refit_due:
            self.refit(if_due=True)  # Another thread may be at it already.
        self.catch_up()
