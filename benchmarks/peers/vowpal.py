"""Vowpal Wabbit: one-against-all in one pass, on 1- and 2-grams of units."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray
from vowpalwabbit import Workspace

from benchmarks.peers.base import Answers, System
from benchmarks.peers.units import all_spaced, spaced

_PROBABILITIES = ["--quiet", "--loss_function", "logistic", "--probabilities"]


def _escaped(text: str) -> str:
    """The bar and the colon are syntax in an example."""
    return text.replace("|", "｜").replace(":", "：")


def _units(texts: Sequence[str]) -> list[str]:
    return all_spaced([_escaped(text) for text in texts])


class VowpalWabbit(System):
    """Learns from a file with the native driver, and predicts through the Python API."""

    name = "Vowpal Wabbit"

    def __init__(self) -> None:
        self._folder = TemporaryDirectory()
        self._examples = Path(self._folder.name, "examples")

    def learn(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        self.classes = sorted(set(labels))
        numbers = {label: number for number, label in enumerate(self.classes, 1)}
        lines = [f"{numbers[label]} | {text}\n" for label, text in zip(labels, _units(texts), strict=True)]
        self._examples.write_text("".join(lines), encoding="utf-8")
        shape = ["--oaa", str(len(numbers)), "--ngram", "2", "-b", "22"]
        self.workspace = Workspace(arg_list=[*_PROBABILITIES, *shape, "-d", str(self._examples)])

    def predict(self, texts: Sequence[str]) -> Answers:
        probabilities = self._probabilities([f"| {text}" for text in _units(texts)])
        return [self.classes[i] for i in probabilities.argmax(1).tolist()], probabilities.max(1).tolist()

    def predict_one(self, text: str) -> tuple[str | None, float]:
        probabilities = self.workspace.predict(f"| {spaced(_escaped(text))}")
        best = max(probabilities)
        return self.classes[probabilities.index(best)], best

    def _probabilities(self, examples: list[str]) -> NDArray[np.float64]:
        return np.array([self.workspace.predict(example) for example in examples])


class VowpalWabbitDriver(VowpalWabbit):
    """Predicts with the native driver too, file to file, which is quicker on large batches of few classes."""

    name = "Vowpal Wabbit, driver"

    def learn(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        super().learn(texts, labels)
        self._model = self._examples.with_name("model")
        self.workspace.save(self._model)

    def _probabilities(self, examples: list[str]) -> NDArray[np.float64]:
        output = self._examples.with_name("predictions")
        self._examples.write_text("\n".join(examples) + "\n", encoding="utf-8")
        files = ["-i", str(self._model), "-d", str(self._examples), "-p", str(output)]
        Workspace(arg_list=[*_PROBABILITIES, "--testonly", *files]).finish()
        return np.loadtxt(output.read_text().replace(":", " ").splitlines(), ndmin=2)[:, 1::2]
