"""Vowpal Wabbit: one-against-all in one pass, on 1- and 2-grams of units."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray
from vowpalwabbit import Workspace

from benchmarks.peers.base import Answers, System
from benchmarks.units import all_spaced, spaced

_PROBABILITIES = ["--quiet", "--loss_function", "logistic", "--probabilities"]


def _escaped(text: str) -> str:
    """The bar and the colon are syntax in an example."""
    return text.replace("|", "｜").replace(":", "：")


def _units(texts: Sequence[str]) -> list[str]:
    return all_spaced([_escaped(text) for text in texts])


class VowpalWabbit(System):
    """Learns from a file with the native driver. Predicts through the Python API, or with the driver."""

    name = "Vowpal Wabbit"

    def __init__(self, rate: float = 0.5) -> None:
        self.rate = rate
        self._folder = TemporaryDirectory()
        self._examples, self._model, self._output = (
            Path(self._folder.name, name) for name in ("examples", "model", "predictions")
        )

    def learn(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        self.classes = sorted(set(labels))
        numbers = {label: number for number, label in enumerate(self.classes, 1)}
        lines = [f"{numbers[label]} | {text}\n" for label, text in zip(labels, _units(texts), strict=True)]
        self._examples.write_text("".join(lines), encoding="utf-8")
        self._model.unlink(missing_ok=True)
        shape = ["--oaa", str(len(numbers)), "--ngram", "2", "-b", "22", "-l", str(self.rate)]
        self.workspace = Workspace(arg_list=[*_PROBABILITIES, *shape, "-d", str(self._examples)])

    def predict(self, texts: Sequence[str]) -> Answers:
        return self._best(np.array([self.workspace.predict(f"| {text}") for text in _units(texts)]))

    def predict_with_driver(self, texts: Sequence[str]) -> Answers:
        """From file to file, which is quicker on a large batch with few classes."""
        if not self._model.exists():
            self.workspace.save(self._model)
        self._examples.write_text("".join([f"| {text}\n" for text in _units(texts)]), encoding="utf-8")
        files = ["-i", str(self._model), "-d", str(self._examples), "-p", str(self._output)]
        Workspace(arg_list=[*_PROBABILITIES, "--testonly", *files]).finish()
        pairs = self._output.read_text().replace(":", " ").splitlines()
        return self._best(np.loadtxt(pairs, ndmin=2)[:, 1::2])

    def predict_one(self, text: str) -> tuple[str | None, float]:
        probabilities = self.workspace.predict(f"| {spaced(_escaped(text))}")
        best = max(probabilities)
        return self.classes[probabilities.index(best)], best

    def _best(self, probabilities: NDArray[np.float64]) -> Answers:
        return [self.classes[i] for i in probabilities.argmax(1).tolist()], probabilities.max(1).tolist()
