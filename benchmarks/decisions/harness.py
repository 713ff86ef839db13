"""A pipeline with its default settings, fed from a corpus, and the tally of what it accepted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from benchmarks import corpora
from benchmarks.corpora import Split
from streamnb import Settings
from streamnb.decisions import ACCEPT, Result
from streamnb.messages import Records
from streamnb.pipeline import Pipeline
from streamnb.settings import PLAIN_TASK

BATCH = 500


@dataclass(frozen=True)
class Data:
    folder: Path
    validate: bool
    """Measure on a fifth of train, which is what settings are chosen on, and leave test alone."""
    draws: int

    def splits(self, name: str) -> tuple[Split, Split]:
        corpus = corpora.load(self.folder, name)
        if not self.validate:
            return corpus.train, corpus.test
        count = len(corpus.train)
        order = np.arange(count) if corpus.train.times else np.random.default_rng(0).permutation(count)
        return take(corpus.train, order[: count * 4 // 5]), take(corpus.train, order[count * 4 // 5 :])


def take(split: Split, rows: Any) -> Split:
    rows = np.asarray(rows).tolist()
    columns = split.texts, split.labels, split.ids, split.times
    return Split(*(column and [column[row] for row in rows] for column in columns))


def messages(split: Split, labelled: bool) -> Records:
    columns = {"id": split.ids, "text": split.texts, "time": split.times, "label": labelled and split.labels}
    columns = {key: column for key, column in columns.items() if column}
    rows = zip(*columns.values(), strict=True)
    return Records.of([msgspec.json.encode(dict(zip(columns, row, strict=True))) for row in rows])


def trained(train: Split, **decisions: Any) -> Pipeline:
    pipeline = Pipeline(Settings(decisions=decisions), drift=False)
    pipeline.learn(messages(train, labelled=True))
    pipeline.refit(force=True)
    return pipeline


@dataclass(frozen=True)
class Outcome:
    """One entry a message."""

    predicted: NDArray[Any]
    truth: NDArray[Any]
    accepted: NDArray[np.bool_]
    confidence: NDArray[np.float32]

    @classmethod
    def of(cls, results: Sequence[Result], truth: Sequence[str]) -> Outcome:
        return cls(
            np.array([label for result in results for label in result.labels], object),
            np.array(truth, object),
            np.concatenate([result.codes == ACCEPT for result in results]),
            np.concatenate([result.confidence for result in results]),
        )

    @classmethod
    def pooled(cls, outcomes: Sequence[Outcome]) -> Outcome:
        columns = zip(*(vars(outcome).values() for outcome in outcomes), strict=True)
        return cls(*map(np.concatenate, columns))

    @property
    def right(self) -> NDArray[np.bool_]:
        return self.predicted == self.truth

    @property
    def coverage(self) -> float:
        return float(self.accepted.mean())

    @property
    def precision(self) -> float:
        return float(self.right[self.accepted].mean()) if self.accepted.any() else math.nan

    def by_class(self) -> dict[str, tuple[float, int]]:
        """The precision and the number accepted, for each class that has any."""
        predicted, right = self.predicted[self.accepted], self.right[self.accepted]
        chosen = {name: predicted == name for name in set(predicted)}
        return {name: (float(right[own].mean()), int(own.sum())) for name, own in chosen.items()}

    def calibration_error(self) -> float:
        """The mean gap between confidence and accuracy, over 15 bins of equal width."""
        bins = np.minimum(self.confidence * 15, 14).astype(int)
        return float(np.abs(np.bincount(bins, self.right - self.confidence)).sum() / len(bins))


def results(pipeline: Pipeline, traffic: Split, batch: int = BATCH) -> list[Result]:
    values = messages(traffic, labelled=False).values
    batches = (Records.of(values[start : start + batch]) for start in range(0, len(values), batch))
    return [pipeline.score(records).results[PLAIN_TASK] for records in batches]


def served(pipeline: Pipeline, traffic: Split, batch: int = BATCH) -> Outcome:
    return Outcome.of(results(pipeline, traffic, batch), traffic.labels)


def sampling_error(target: float, count: int) -> float:
    """Two standard errors of a precision that is exactly on target."""
    return 2 * math.sqrt(target * (1 - target) / max(1, count))


def figure(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:.3f}"
