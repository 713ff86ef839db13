"""How much a label on a message would teach."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from streamnb.classifier import Classifier
from streamnb.text import Features

Floats = NDArray[np.float64]

_TIE = 5.0
"""The worth of a dead heat between two classes: as much as 150 copies, or being five days newer."""
_TILT = 2.0


def worths(models: Iterable[Classifier], features: Features) -> tuple[Floats, Floats]:
    """What each label would teach the model, and the log of its weight in a draw for the thresholds.

    The first sums 1 - (best probability - second best) over the tasks. That does better than entropy or
    least confidence, and favouring long, short or familiar texts costs several points of accuracy.

    Such near-ties never show that the model is right when it is sure, so with them alone nothing is ever
    accepted. Hence the draw, weighted by the squared confidence. An abstention is worth nothing to either.
    """
    doubt, sureness = np.zeros((2, len(features)))
    for model in models:
        result = model.classify(features)
        if len(result.classes) >= 2:
            second, best = np.partition(result.probabilities, -2, axis=1)[:, -2:].T
            doubt += np.where(result.best >= 0, _TIE * (1 - best + second), 0)
            sureness += _TILT * np.log(np.maximum(result.confidence, 0.01))
    return doubt, sureness
