"""The thresholds in force, and the decisions that follow from them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.decisions.result import REASONS, Legend, Result
from streamnb.decisions.rules import HOLDS, THRESHOLDS, Table, decide, predictions


class Policy:
    def __init__(self, legend: Legend, temperature: float, rules: Table, labels: NDArray[np.int64]) -> None:
        self._legend, self._rules, self._labels = legend, rules, labels
        self.classes, self.temperature = legend.classes, temperature
        self.ready = bool((labels >= 10).sum() >= 2)

    @property
    def thresholds(self) -> NDArray[np.float32]:
        return self._rules[THRESHOLDS, : len(self.classes)]

    def decide(self, scores: Table, familiarity: NDArray[np.float32], unseen: NDArray[np.float32]) -> Result:
        verdicts = np.empty((4, len(scores)), np.float32)
        decide(scores, familiarity, self._rules, verdicts)
        return Result(self._legend, scores, verdicts, unseen)

    def probabilities(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        return predictions(scores, len(self.classes), self.temperature)[0][:, : len(self.classes)]

    def observe(self, result: Result) -> None:
        """The class mix is not followed yet."""

    def inherit(self, previous: "Policy") -> None:
        """The class mix is not followed yet."""

    def status(self) -> dict[str, Any]:
        rows = zip(
            self.classes, self._labels.tolist(), self.thresholds.tolist(), self._rules[HOLDS], strict=False
        )
        classes = {
            name: {"labels": labels, "served": not hold, "threshold": threshold, "target": None}
            | {"reason": REASONS[int(hold)], "why": REASONS[int(hold)], "expected_precision": None}
            | {"label_share": None, "traffic_share": None, "tightened": False, "audits": None, "recall": None}
            for name, labels, threshold, hold in rows
        }
        return {"temperature": self.temperature, "mix_shifted": False, "audits": None, "classes": classes}
