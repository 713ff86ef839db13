"""Which classes lie behind each prediction, by its class and its band of confidence."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import kernel
from streamnb.decisions.curves import BINS, EDGES
from streamnb.decisions.held_out import Floats

BAND_STARTS = np.array([0, 38, 48, 60])
"""The first bin of each band: confidences from 0, 0.68, 0.88 and 0.97."""
BANDS = len(BAND_STARTS)
BAND_EDGES = EDGES[BAND_STARTS]
BAND_OF_BIN = np.searchsorted(BAND_STARTS, np.arange(BINS), side="right") - 1

_IMAGINED_MISTAKES = 8.0


@dataclass(frozen=True)
class Confusion:
    culprits: Floats
    """Predicted classes × bands × true classes: the share of the mistakes that each true class makes up."""
    mistakes: Floats
    """For each predicted class, the number of mistakes that those shares rest on."""


def fit_confusion(
    probabilities: NDArray[np.float32],
    best: NDArray[np.int32],
    bins: NDArray[np.intp],
    truth: NDArray[np.int32],
    classes: int,
) -> Confusion:
    """Count the mistakes. Where they are few, the model's runners-up stand in for them."""
    cells, shape = best * BANDS + BAND_OF_BIN[bins], (classes, BANDS, classes)
    counted = np.bincount(cells * classes + truth, minlength=classes * BANDS * classes).reshape(shape)
    suspected = np.full(shape, 1e-9)
    _add_rows(probabilities, cells, suspected.reshape(-1, classes))
    own = np.arange(classes)
    counted[own, :, own] = suspected[own, :, own] = 0
    culprits = counted + _IMAGINED_MISTAKES * suspected / suspected.sum(axis=2, keepdims=True)
    mistakes = counted[:, 1:].sum(axis=(1, 2), dtype=np.float64) + _IMAGINED_MISTAKES
    return Confusion(culprits / culprits.sum(axis=2, keepdims=True), mistakes)


@kernel
def _add_rows(rows: NDArray[np.float32], cells: NDArray[np.intp], sums: Floats) -> None:
    """sums[cells[i]] += rows[i], without the rows' padding."""
    for i in range(len(rows)):
        for k in range(sums.shape[1]):
            sums[cells[i], k] += rows[i, k]
