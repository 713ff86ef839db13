"""What every measured system offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

Answers = tuple[Sequence[str | None], Sequence[float]]
"""A label and a confidence for each text."""


class System(ABC):
    """A classifier of raw text. Tokenizing is part of its work."""

    name: ClassVar[str]

    @abstractmethod
    def learn(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        """Start afresh and learn these examples."""

    @abstractmethod
    def predict(self, texts: Sequence[str]) -> Answers: ...

    def predict_one(self, text: str) -> tuple[str | None, float]:
        labels, confidences = self.predict([text])
        return labels[0], confidences[0]
