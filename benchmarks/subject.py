"""streamnb behind the peers' interface."""

from collections.abc import Sequence
from typing import Any

import streamnb
from benchmarks.peers.base import Answers, System
from streamnb.settings.root import validated


class Streamnb(System):
    """The defaults, apart from `changes`. The environment has no say."""

    name = "streamnb"

    def __init__(self, **changes: Any) -> None:
        self.settings = validated(changes)

    def count(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        """`Classifier.learn` alone, with no refit."""
        self.model = streamnb.Classifier(self.settings)
        self.model.learn(texts, labels)

    def learn(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        self.count(texts, labels)
        self.model.refit()

    def predict(self, texts: Sequence[str]) -> Answers:
        result = self.model.predict(texts)
        return result.labels, result.confidence.tolist()

    def predict_one(self, text: str) -> tuple[str | None, float]:
        result = self.model.predict([text])
        return result.labels[0], result.confidence[0]
