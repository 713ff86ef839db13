"""How much a label on a message would teach."""

import random
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from streamnb.classifier import Classifier
from streamnb.text import Features


def worth(models: Iterable[Classifier], features: Features, chance: random.Random) -> NDArray[np.float64]:
    total = np.random.default_rng(chance.getrandbits(64)).random(len(features)) * 0.01
    for model in models:
        if model.ready:
            top = np.sort(model.classify(features).probabilities, axis=1)
            total += 5 * (1 - top[:, -1] + top[:, -2])
    return total
