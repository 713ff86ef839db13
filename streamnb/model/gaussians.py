"""Numeric fields, each as one Gaussian a class."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_WIDEST_GAP = 20.0


def _mean_and_variance(sums: Floats) -> tuple[Floats, Floats]:
    weight = np.maximum(sums[..., 0], 1e-300)
    mean = sums[..., 1] / weight
    return mean, np.maximum(sums[..., 2] / weight - mean**2, 0)


@dataclass(frozen=True)
class Gaussians:
    sums: Floats
    """Classes × fields × (Σw, Σwx, Σwx²)."""
    floor: float
    """No class's variance is under this share of the field's variance over all classes."""

    def scores(self, numbers: Floats) -> Floats:
        """Messages × fields × classes: log densities, 0 for the best class and for a missing number."""
        return self._relative(self._densities(numbers[..., None], self.sums.transpose(1, 0, 2)))

    def left_out(self, numbers: Floats, classes: NDArray[np.int32], weights: Floats) -> Floats:
        """As `scores`, for examples, each taken out of its own class."""
        densities = self._densities(numbers[..., None], self.sums.transpose(1, 0, 2))
        own = weights[:, None, None] * np.nan_to_num(numbers[..., None] ** np.arange(3))
        others = (self.sums[classes] - own)[:, :, None]
        densities[np.arange(len(classes)), :, classes] = self._densities(numbers[..., None], others)[..., 0]
        return self._relative(densities)

    def _densities(self, numbers: Floats, sums: Floats) -> Floats:
        """A class that lacks a field takes the Gaussian of all classes. A constant field says nothing."""
        overall_mean, overall = _mean_and_variance(self.sums.sum(axis=0)[:, None])
        mean, variance = _mean_and_variance(sums * (sums[..., :1] > 1e-9))
        mean = np.where(sums[..., 0] > 1e-9, mean, overall_mean)
        variance = np.maximum(np.where(sums[..., 0] > 1e-9, variance, overall), self.floor * overall)
        variance = np.where(overall > 1e-14 * overall_mean**2, variance, np.nan)
        densities: Floats = -0.5 * (np.log(variance) + (numbers - mean) ** 2 / variance)
        return densities

    @staticmethod
    def _relative(densities: Floats) -> Floats:
        # Real counts have far longer tails than a Gaussian, so one wild number must not outvote any text.
        gaps: Floats = np.maximum(densities - densities.max(axis=-1, keepdims=True), -_WIDEST_GAP)
        return np.nan_to_num(gaps)
