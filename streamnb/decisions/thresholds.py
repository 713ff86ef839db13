"""The lowest confidence at which each class meets its precision target."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamnb.decisions.confusion import BAND_OF_BIN, Confusion
from streamnb.decisions.curves import EDGES, from_above
from streamnb.decisions.held_out import Floats

STANDARD_ERRORS = 2.0


@dataclass(frozen=True)
class Shift:
    """How the traffic's class mix differs from the labels'."""

    ratios: Floats
    """Each class's share of the traffic over its share of the labels."""
    variance: Floats
    """Of the logarithm of each ratio."""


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

    def shifted(self, shift: Shift, confusion: Confusion) -> "Outlook":
        """Right predictions grow with their own class, and wrong ones with the classes behind them."""
        culprits = confusion.culprits[:, 1:].mean(axis=1)
        # The more one class surges, the fewer of the known mistakes say how many it will cause.
        unevenness = (culprits @ shift.ratios**2) / (culprits @ shift.ratios) ** 2 - 1
        variance = shift.variance + unevenness / confusion.mistakes
        return Outlook(
            self.right * shift.ratios[:, None],
            self.wrong * (confusion.culprits @ shift.ratios)[:, BAND_OF_BIN],
            self.variance + variance[:, None],
            self.vacant,
        )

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
        above = np.minimum(thresholds, EDGES[-1])[:, None] <= EDGES
        right, wrong = (self.right * above).sum(axis=1), (self.wrong * above).sum(axis=1)
        return np.asarray(right / (right + wrong))
