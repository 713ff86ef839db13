"""The thresholds in force, and the decisions that follow from them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.decisions.findings import FEWEST_LABELS, Findings
from streamnb.decisions.held_out import Floats
from streamnb.decisions.result import Legend, Result
from streamnb.decisions.rules import THRESHOLDS, Table, decide, predictions, rejudge
from streamnb.decisions.status import describe
from streamnb.decisions.surprise import surprise
from streamnb.decisions.traffic import Traffic

_MOVED = 2.0
_GROWN = 1.25


class Policy:
    """Made by `calibrate`. Deciding takes no lock, and any thread may do it."""

    def __init__(self, findings: Findings) -> None:
        self.classes, self.scale = findings.classes, findings.scale
        self._findings = findings
        self._legend = Legend(self.classes, findings.flag_thresholds)
        self._traffic = Traffic(len(self.classes))
        self._basis = self._traffic.counts()
        self._stance = findings.stance

    @property
    def ready(self) -> bool:
        """Whether two classes have enough labels for their predictions to be of use."""
        needed = np.where(np.isnan(self._findings.fixed), FEWEST_LABELS, 1)
        return bool(np.sum(self._findings.labels >= needed) >= 2)

    @property
    def thresholds(self) -> NDArray[np.float32]:
        """For each class; 1 if it is not served."""
        return self._stance.rules[THRESHOLDS, : len(self.classes)].copy()

    @property
    def rules(self) -> Table:
        """The table in force, for a caller that runs the `decide` kernel itself."""
        return self._stance.rules

    def result(self, probabilities: Table, verdicts: Table, unseen: NDArray[np.float32]) -> Result:
        """What the `decide` kernel wrote."""
        return Result(self._legend, probabilities, verdicts, unseen)

    def decide(self, scores: Table, familiarity: NDArray[np.float32], unseen: NDArray[np.float32]) -> Result:
        """Scores are texts × `width_for(classes)`, and are overwritten with the probabilities."""
        verdicts = np.empty((4, len(scores)), np.float32)
        decide(scores, familiarity, self._stance.rules, verdicts)
        return self.result(scores, verdicts, unseen)

    def probabilities(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        return predictions(scores, len(self.classes), self.scale)[0][:, : len(self.classes)]

    def observe(self, result: Result) -> None:
        """Follow the class mix, and hold each stretch of `result` itself to the thresholds for its mix.

        A result that another policy decided, just before a refit, is left as it is.
        """
        if self._findings.mix is None or result.legend is not self._legend:
            return
        with self._traffic.lock:
            for start, stop, counts in self._traffic.runs(result.verdicts):
                if counts.sum() > _GROWN * self._basis.sum() or surprise(counts, self._basis) > _MOVED:
                    self._adapt(counts)
                rejudge(result.verdicts, start, stop, self._stance.rules)
        result.forget_lists()

    def inherit(self, previous: Policy) -> None:
        """Go on from the traffic that the policy before a refit has seen, if it has the same classes."""
        if previous.classes == self.classes:
            self._traffic = previous._traffic
            with self._traffic.lock:
                counts = self._traffic.counts()
            self._adapt(counts)

    def status(self) -> dict[str, Any]:
        return describe(self._findings, self._stance)

    def _adapt(self, counts: Floats) -> None:
        self._basis, self._stance = counts, self._findings.facing(counts)
