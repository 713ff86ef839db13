"""How much a label on a message would teach."""

import random
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from streamnb.classifier import Classifier
from streamnb.text import Features

_TIE = 5.0
"""The worth of a dead heat between two classes: as much as 150 copies, or being five days newer."""
_JITTER = 0.01
"""Breaks ties by chance, so that a file sorted by class is not offered in its order."""


def worth(models: Iterable[Classifier], features: Features, chance: random.Random) -> NDArray[np.float64]:
    """Summed over the tasks: 1 - (best probability - second best), or nothing for an abstention.

    The margin does better than entropy or least confidence, and favouring long, short or familiar texts
    costs several points of accuracy.
    """
    total = _JITTER * np.random.default_rng(chance.getrandbits(64)).random(len(features))
    for model in models:
        result = model.classify(features)
        if len(result.classes) >= 2:
            second, best = np.partition(result.probabilities, -2, axis=1)[:, -2:].T
            total += np.where(result.best >= 0, _TIE * (1 - best + second), 0)
    return total
