"""When a text is too unlike the labels for the model's confidence to mean anything."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.decisions.held_out import Floats, HeldOut

_QUANTILES = (0.02, 0.25)
_EXAMPLES = 20_000
_BAR_UNDER_TARGET = 0.2


class Gate(NamedTuple):
    """A text is unfamiliar under `floor`; or under `usual`, if its confidence is under its class's bar.

    Text of another kind often shares the labels' common words, so familiarity alone lets a quarter of it by.
    """

    floor: float = -np.inf
    usual: float = -np.inf
    bars: NDArray[np.float32] | float = 0.0

    def passes(
        self, familiarity: NDArray[np.float32], best: NDArray[np.int32], confidence: NDArray[np.float32]
    ) -> NDArray[np.bool_]:
        doubtful = (familiarity < self.usual) & (confidence < np.take(self.bars, best))
        return np.asarray((familiarity >= self.floor) & ~doubtful)


def fit_gate(held: HeldOut, weights: Floats, targets: Floats) -> Gate:
    """A class whose target is NaN has a fixed threshold, and no other bar."""
    stride = len(weights) // _EXAMPLES + 1
    floor, usual = np.quantile(
        held.familiarity[::stride], _QUANTILES, weights=weights[::stride], method="inverted_cdf"
    ).tolist()
    return Gate(floor, usual, np.nan_to_num(targets - _BAR_UNDER_TARGET).astype(np.float32))
