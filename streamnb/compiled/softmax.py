"""The softmax of one row of scores, for kernels."""

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.decorators import inlined
from streamnb.compiled.lanes import (
    LANES,
    exp,
    largest,
    load,
    maximum,
    numbered,
    splat,
    store,
    total,
    where_less,
)

_LOWEST = -1e30


@inlined
def softmax(scores: NDArray[np.float32], start: int, classes: int, sharpness: float) -> tuple[int, float]:
    """Turn one row into probabilities. Gives its first likeliest class and that class's probability."""
    tops, places = splat(_LOWEST), splat(0.0)
    for at in range(0, classes, LANES):
        row = where_less(numbered(at), classes, load(scores, start + at), _LOWEST)
        places = where_less(tops, row, numbered(at), places)
        tops = maximum(tops, row)
    top = largest(tops)
    best = -largest(where_less(tops, top, _LOWEST, 0.0 - places))
    sums = splat(0.0)
    for at in range(0, classes, LANES):
        # Junk in the spare lanes, and the tail of a saturated row, must not become slow denormal numbers.
        row = where_less(numbered(at), classes, (load(scores, start + at) - top) * sharpness, 0.0)
        row = where_less(numbered(at), classes, exp(maximum(row, -70.0)), 0.0)
        store(scores, start + at, row)
        sums += row
    confidence = np.float32(1) / total(sums)
    for at in range(0, classes, LANES):
        store(scores, start + at, load(scores, start + at) * confidence)
    return int(best), confidence
