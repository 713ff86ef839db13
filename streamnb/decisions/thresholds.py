"""The lowest confidence at which each class meets its precision target."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamnb.decisions.curves import BIN_WIDTH, BINS, EDGES, Curves, from_above, logistic
from streamnb.decisions.held_out import Floats

_MARGIN = 2.0
"""Standard errors, in log odds."""
_LUCK = 4.0
"""A threshold is then raised, in log odds, by this over the mistakes that its target allows in all classes.

Where a target is barely within reach, the samples that pass are the lucky ones, whatever the margin. A class
that would do without a threshold is spared.
"""
_SUPPORT = 6
"""The fewest held-out predictions of a class that its threshold can rest on."""
_BORROWED = 2.0
"""Each class's traffic gets this many more messages, with the confidences of all classes."""


@dataclass(frozen=True)
class Outlook:
    """What each threshold would give. Arrays are classes × bins."""

    right: Floats
    wrong: Floats
    """The traffic of each bin, split by the class's curve."""
    variance: Floats
    """Of the log odds of being right, from each bin up."""
    support: Floats
    """The held-out predictions from each bin up."""
    doubt: Floats
    """The odds of half a mistake more among all classes' support, as in Jeffreys's prior.

    A lucky sample has few mistakes to be uncertain about, so no number of standard errors exposes it.
    """

    @classmethod
    def of(cls, curves: Curves, seen: Floats, traffic: Floats) -> Outlook:
        """`seen` counts the held-out predictions, and `traffic` weighs them."""
        traffic = traffic + _BORROWED * traffic.sum(axis=0) / traffic.sum() + 1e-9
        right, wrong = traffic * logistic(curves.logits), traffic * logistic(-curves.logits)
        support = from_above(seen)
        doubt = 0.5 / np.maximum(support.sum(axis=0, keepdims=True), 1e-9)
        return cls(right, wrong, curves.variance(traffic), support, doubt)

    def thresholds(self, targets: Floats) -> NDArray[np.float32]:
        """Just over the lowest at which the cautious precision meets each class's target, or infinity."""
        needed = (targets / (1 - targets))[:, None]
        against = from_above(self.wrong) / from_above(self.right)
        meets = against * np.exp(_MARGIN * np.sqrt(self.variance)) + self.doubt <= 1 / needed
        selective = ~meets[:, 0]
        # An average says nothing of confidences that it has not met, so there the curve itself must do.
        meets &= (self.support < self.support[:, :1]) | (self.right >= needed * self.wrong)
        # Beyond the surest examples a curve is only its prior, and noisy labels may never get there.
        meets &= self.support >= _SUPPORT
        lowest = meets.argmax(axis=1)
        luck = _LUCK * selective * needed[:, 0] / np.maximum(self.support.sum(axis=0)[lowest], 1)
        raised = np.minimum(lowest + np.rint(luck / BIN_WIDTH), BINS - 1).astype(np.intp)
        return np.where(meets.any(axis=1), EDGES[raised], np.float32(np.inf))

    def precision(self, thresholds: NDArray[np.float32]) -> Floats:
        """The expected precision of each class at its threshold."""
        right = from_above(self.right)
        precision = right / (right + from_above(self.wrong))
        first = np.minimum(np.searchsorted(EDGES, thresholds), len(EDGES) - 1)
        return np.asarray(precision[np.arange(len(first)), first])
