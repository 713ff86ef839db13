"""Drawing accepted messages for a check, and what the returned ones show."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamnb.decisions.held_out import Floats, HeldOut

_Z = 1.96


def audit_draw(identities: NDArray[np.uint64], rate: float) -> NDArray[np.bool_]:
    """Whether each message is drawn, from nothing but its hash.

    The hash is mixed again (SplitMix64), because refits order examples by the same one.
    """
    mixed = identities + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return mixed >> np.uint64(11) < np.uint64(rate * 2**53)


def wilson(share: float, count: float) -> tuple[float, float]:
    """The 95% Wilson interval of a share of `count` trials."""
    pull = _Z**2 / count
    middle = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, middle - half), min(1.0, middle + half)


@dataclass(frozen=True)
class Measured:
    """The precision of returned audits, with its 95% interval."""

    count: int
    precision: float
    low: float
    high: float


def measure(held: HeldOut, audits: NDArray[np.intp], weights: Floats) -> Measured | None:
    if not len(audits):
        return None
    weights = weights[audits]
    precision = float(np.average(held.served[audits] == held.truth[audits], weights=weights))
    return Measured(len(audits), precision, *wilson(precision, weights.sum() ** 2 / (weights**2).sum()))
