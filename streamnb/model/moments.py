"""Exact sums of w, w·x and w·x² for each column and numeric field.

Each term is split into 32-bit digits that are summed apart, so no sum rounds, and subtracting a label's terms
leaves what was there before them.
"""

import numpy as np
from numpy.typing import NDArray

DIGITS = 7
_PLACES = 2.0 ** (32 * (np.arange(DIGITS) - 2))

Moments = NDArray[np.int64]
"""Columns × fields × 3 powers × digits."""


def empty(columns: int, fields: int) -> Moments:
    return np.zeros((columns, fields, 3, DIGITS), np.int64)


def add(
    moments: Moments, columns: NDArray[np.int32], amounts: NDArray[np.int64], numbers: NDArray[np.float64]
) -> None:
    """Add labels' terms to their columns. A negative amount subtracts; a missing number adds nothing."""
    weights, x = amounts[:, None] * ~np.isnan(numbers), np.nan_to_num(numbers)
    terms = np.stack([weights, weights * x, weights * x * x], axis=-1)[..., None]
    np.add.at(moments, columns, np.fmod(np.trunc(terms / _PLACES), 2.0**32).astype(np.int64))


def sums(moments: Moments) -> NDArray[np.float64]:
    """Columns × fields × 3 powers."""
    totals: NDArray[np.float64] = (moments * _PLACES).sum(axis=-1)
    return totals
