"""Drawing accepted messages for a check, and what the returned ones show."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamnb.decisions.curves import BINS, bins_of, logistic
from streamnb.decisions.familiarity import Gate
from streamnb.decisions.held_out import Floats, HeldOut, effective_count

_Z = 1.96
_RECENT = 500
_SHORT = 2.0
"""Standard errors by which the mistakes must outnumber the expected ones."""


def audit_draw(identities: NDArray[np.uint64], rate: float) -> NDArray[np.bool_]:
    """Whether each message is drawn, from nothing but its hash.

    The hash is mixed again (SplitMix64), because refits order examples by the same one.
    """
    mixed = identities + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(mixed >> np.uint64(11) < np.uint64(rate * 2**53))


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

    @classmethod
    def of(cls, right: ArrayLike, rates: ArrayLike) -> Measured:
        """From one or more audits: whether each was right, and the rate at which it was drawn."""
        weights = 1 / np.asarray(rates, np.float64)
        precision = float(np.sum(weights * np.asarray(right)) / weights.sum())
        return cls(len(weights), precision, *wilson(precision, effective_count(weights)))


def latest(held: HeldOut, among: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    """For each class, the newest of these examples that were served as it. Undated ones all count."""
    chosen = np.flatnonzero(among)
    groups = [chosen[held.served[chosen] == served] for served in range(len(held.classes))]
    for served, group in enumerate(groups):
        times = held.time[group]
        if len(group) > _RECENT and len(dated := np.sort(times[~np.isnan(times)])) > _RECENT:
            groups[served] = group[~(times < dated[-_RECENT])]
    return groups


def measure(held: HeldOut, audits: NDArray[np.intp]) -> Measured | None:
    return Measured.of(held.served[audits] == held.truth[audits], held.audit[audits]) if len(audits) else None


def shortfalls(held: HeldOut, logits: Floats, thresholds: NDArray[np.float32], gate: Gate) -> Floats:
    """By how much each class's curve, given as log odds, flatters what was really served.

    Reviewed messages that today's thresholds would accept count beside the audits. Without them a class
    that was withdrawn, and so gets no audits, could never show that it has recovered.
    """
    classes = len(held.classes)
    acceptable = held.served_confidence >= thresholds[held.served]
    acceptable &= gate.passes(held.familiarity, held.served, held.served_confidence)
    checked = np.concatenate(latest(held, (held.audit > 0) | (held.reviewed & acceptable)))
    if not len(checked):
        return np.zeros(classes)
    served = held.served[checked]
    confidence = np.nan_to_num(held.served_confidence[checked], nan=0.95)
    forecast = logits.reshape(-1)[served * BINS + bins_of(confidence)]
    right = served == held.truth[checked]
    own = _excess(forecast, right, served, classes)
    # Classes with too few audits to show it alone may show it together.
    rest = own[served] == 0
    shared = _excess(forecast[rest], right[rest], np.zeros(rest.sum(), np.int32), 1)
    return np.where(own > 0, own, shared)


def _excess(forecast: Floats, right: NDArray[np.bool_], groups: NDArray[np.int32], count: int) -> Floats:
    """For each group, the drop in log odds that explains its mistakes; 0 if chance explains them."""
    hits, chance = np.bincount(groups, right, count), logistic(forecast)
    missing = np.bincount(groups, chance, count) - hits
    short = missing - 1 > _SHORT * np.sqrt(np.bincount(groups, chance * (1 - chance), count))
    drop = np.zeros(count)
    for step in 8 / 2 ** np.arange(10):
        drop += step * (np.bincount(groups, logistic(forecast - drop[groups] - step), count) > hits + 0.5)
    return drop * short
