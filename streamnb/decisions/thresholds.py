"""The lowest confidence at which each class meets its precision target."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamnb.decisions.curves import EDGES, Curves, from_above, logistic
from streamnb.decisions.held_out import Floats

STANDARD_ERRORS = 2.0


@dataclass(frozen=True)
class Outlook:
    """What each threshold would give. Arrays are classes × bins."""

    right: Floats
    wrong: Floats
    """The traffic of each bin, split by the class's curve."""
    variance: Floats
    """Of the log odds of being right, from each bin up."""
    vacant: NDArray[np.bool_]
    """The bins under every held-out prediction of the class."""

    @classmethod
    def of(cls, curves: Curves, traffic: Floats) -> "Outlook":
        vacant, traffic = traffic.cumsum(axis=1) == 0, traffic + 1e-6
        right, wrong = traffic * logistic(curves.logits), traffic * logistic(-curves.logits)
        return cls(right, wrong, curves.variance(traffic), vacant)

    def thresholds(self, targets: Floats) -> NDArray[np.float32]:
        """The lowest at which the cautious precision meets each class's target, or infinity."""
        needed = (targets / (1 - targets))[:, None]
        odds = from_above(self.right) / from_above(self.wrong)
        meets = odds * np.exp(-STANDARD_ERRORS * np.sqrt(self.variance)) >= needed
        # An average says nothing of confidences that it has not met, so there the curve itself must do.
        meets &= ~self.vacant | (self.right >= needed * self.wrong)
        return np.where(meets.any(axis=1), EDGES[meets.argmax(axis=1)], np.float32(np.inf))

    def precision(self, thresholds: NDArray[np.float32]) -> Floats:
        """The expected precision of each class at its threshold."""
        right = from_above(self.right)
        precision = right / (right + from_above(self.wrong))
        first = np.minimum(np.searchsorted(EDGES, thresholds), len(EDGES) - 1)
        return np.asarray(precision[np.arange(len(first)), first])
