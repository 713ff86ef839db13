"""Labelled messages held in memory, with their features made once for every split and task."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.errors import InputError
from streamnb.messages.labels import SELF_TRAINING, LabelBatch
from streamnb.model import Labels
from streamnb.model.stories import stories
from streamnb.settings import Settings
from streamnb.text import Features, Featurizer

Indices = NDArray[np.intp]

_ANSWER_COLUMNS = ("names", "audits", "reviewed", "served", "served_confidence")


@dataclass(frozen=True)
class Examples:
    """The labels of one task, one entry each."""

    task: str
    messages: Indices
    """Places in the dataset."""
    classes: list[str]
    truth: Indices
    stories: Indices
    identities: NDArray[np.uint64]
    times: NDArray[np.float64]
    held_back: NDArray[np.bool_]
    """Whether it comes from the test file."""
    columns: dict[str, NDArray[Any]]
    superseded: int
    """How many of the file's labels were repeated, corrected or retracted further down."""

    def __len__(self) -> int:
        return len(self.messages)

    def labels(self, chosen: Indices) -> Labels:
        columns: dict[str, Any] = {key: column[chosen] for key, column in self.columns.items()}
        return Labels(**columns | {key: columns[key].tolist() for key in ("names", "served")})


class Dataset:
    def __init__(
        self, settings: Settings, train: Iterable[LabelBatch], test: Iterable[LabelBatch] = ()
    ) -> None:
        self.settings = settings
        self.texts: list[str] = []
        self.ids: list[str | None] = []
        self.rows: list[int] = []
        self.fields: dict[str, list[Any]] = defaultdict(list)
        self._times: list[float] = []
        self._weights: list[float] = []
        self._guessed: list[bool] = []
        self._answers: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for batch in train:
            self._add(batch)
        self._first_held_back = len(self.texts)
        for batch in test:
            self._add(batch)
        self.features = self.features_under(settings)

    def _add(self, batch: LabelBatch) -> None:
        for task, answers in batch.answers.items():
            self._answers[task]["messages"] += [len(self.texts) + row for row in answers.rows]
            for key in _ANSWER_COLUMNS:
                self._answers[task][key] += getattr(answers, key)
        self.texts += batch.texts
        self.ids += batch.ids
        self.rows += batch.offsets
        self._times += batch.times
        self._weights += batch.weights
        self._guessed += [source == SELF_TRAINING for source in batch.sources]
        for name, values in (batch.fields or {}).items():
            self.fields[name] += values

    def features_under(self, settings: Settings) -> Features:
        return Featurizer(settings).features(self.texts, self.fields or None, self.ids, identify=True)

    def answered_tasks(self) -> list[str]:
        tasks = [task for task in self.settings.task_names if any(self._answers[task]["names"])]
        if not tasks:
            raise InputError("the file has no labels")
        return tasks

    def examples(self, task: str) -> Examples:
        """The labels that stand in the first file, and every label of the test file."""
        answers = self._answers[task]
        messages = np.array(answers["messages"], np.intp)
        columns = {
            key: np.array(answers[key], object if key in ("names", "served") else float)
            for key in _ANSWER_COLUMNS
        } | {"weights": np.array(self._weights)[messages], "times": np.array(self._times)[messages]}
        identities, held_back = self.features.identities[messages], messages >= self._first_held_back
        # The model's own guesses would only show that it agrees with itself.
        by_people = ~np.array(self._guessed)[messages]
        given = columns["names"].astype(bool) & (columns["weights"] > 0) & by_people
        kept = given & (held_back | _is_last(identities, by_people & ~held_back))
        columns = {key: column[kept] for key, column in columns.items()}
        classes = sorted(set(columns["names"]))
        numbers = {name: number for number, name in enumerate(classes)}
        truth = np.array([numbers[name] for name in columns["names"]], np.intp)
        if len(np.unique(truth[~held_back[kept]])) < 2:
            subject = f"the task {task!r}" if task else "the file"
            raise InputError(f"{subject} needs labels of at least two classes")
        return Examples(
            task,
            messages[kept],
            classes,
            truth,
            self._stories(messages[kept], truth),
            identities[kept],
            columns["times"],
            held_back[kept],
            columns,
            superseded=int(given.sum() - kept.sum()),
        )

    def _stories(self, messages: Indices, truth: Indices) -> Indices:
        """Found in the order of the identities, so that the order of the rows changes nothing."""
        order = np.argsort(self.features.identities[messages], kind="stable")
        found = np.empty(len(order), np.intp)
        found[order] = stories(self.features.take(messages[order]), truth[order])
        return found


def _is_last(identities: NDArray[np.uint64], among: NDArray[np.bool_]) -> NDArray[np.bool_]:
    backwards = np.flatnonzero(among)[::-1]
    last = np.zeros(len(identities), np.bool_)
    last[backwards[np.unique(identities[backwards], return_index=True)[1]]] = True
    return last
