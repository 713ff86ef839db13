"""The class mix of the traffic, and what it does to each class's precision."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from streamnb.compiled import inlined, kernel
from streamnb.decisions.confusion import BAND_OF_BIN, BAND_STARTS, Confusion
from streamnb.decisions.held_out import Floats
from streamnb.decisions.surprise import surprise
from streamnb.decisions.thresholds import Outlook
from streamnb.decisions.traffic import STEP

_DIFFERS = 8.0
_SPREADS = (1.25, 2.0)
"""From ignoring a shift to heeding it in full. One example a story bends the mix a little by itself."""
_ROUNDS = 40
_IMAGINED_MESSAGES = 5.0
_MOST_OUTNUMBERED = 40.0
"""A class that is absent from the traffic is still expected back."""
_SHAPE = 30.0
"""Predictions of a class from which their own confidences count as much as the expected ones."""
_MOST_CAUTION = 1.5


class Mix:
    """Explains counts of predictions, by class and band of confidence, as a mix of true classes."""

    def __init__(self, outlook: Outlook, confusion: Confusion, examples: float) -> None:
        self._outlook, self._confusion = outlook, confusion
        self._right, self._wrong = _by_band(outlook.right), _by_band(outlook.wrong)
        cells = (self._right + self._wrong).reshape(-1)
        self._held_out = cells * (examples / cells.sum())

    @cached_property
    def _joint(self) -> Floats:
        """Cells × true classes, as shares of the labels. No cell is taken to be impossible."""
        floor = 1 + 0.1 / np.maximum(self._held_out, 1e-300).reshape(self._right.shape)
        joint = (self._wrong * floor)[:, :, None] * self._confusion.culprits
        own = np.arange(len(joint))
        joint[own, :, own] = self._right * floor
        return np.asarray(joint.reshape(-1, len(joint)) / joint.sum())

    @cached_property
    def label_shares(self) -> Floats:
        return np.asarray(self._joint.sum(axis=0))

    def differs(self, counts: Floats) -> bool:
        """Whether the traffic is unlike the held-out examples, beyond chance and for more than a moment."""
        return bool(counts.sum() >= STEP) and surprise(counts, self._held_out) > _DIFFERS

    def shares(self, counts: Floats) -> Floats:
        """The likeliest mix, by expectation-maximisation (Saerens, Latinne and Decaestecker, 2002).

        It works on counted outcomes, not on the model's probabilities, which a rare class would inflate.
        """
        occupied = counts > 1e-3
        return _likeliest(self._joint[occupied] / self.label_shares, counts[occupied], self.label_shares)

    def outlook(self, counts: Floats, shares: Floats) -> Outlook:
        """Right predictions grow with their own class, and wrong ones with the classes behind them."""
        ratios = shares / self.label_shares
        heed = np.interp(ratios.max() / ratios.min(), _SPREADS, (0, 1))
        ratios, noise = ratios**heed, heed * (1 - shares) / (counts.sum() * shares + 10)
        right, wrong = ratios[:, None], self._confusion.culprits @ ratios
        expected = self._right * right + self._wrong * wrong
        expected *= (counts.reshape(expected.shape).sum(axis=1) / expected.sum(axis=1))[:, None]
        shape = (counts.reshape(expected.shape) + _SHAPE) / (expected + _SHAPE)
        # In a surge a few kinds of mistake come again and again, so a class's precision varies more.
        wrong = wrong * np.clip(np.sqrt(wrong / right), 1, _MOST_CAUTION)
        wrong = np.minimum(wrong, _MOST_OUTNUMBERED * right)
        culprits = self._confusion.culprits[:, 1:].mean(axis=1)
        # The more one class surges, the fewer of the known mistakes say how many it will cause.
        unevenness = (culprits * ratios**2).sum(axis=1) / (culprits * ratios).sum(axis=1) ** 2 - 1
        variance = unevenness / self._confusion.mistakes + noise
        return replace(
            self._outlook,
            right=self._outlook.right * (right * shape)[:, BAND_OF_BIN],
            wrong=self._outlook.wrong * (wrong * shape)[:, BAND_OF_BIN],
            variance=self._outlook.variance + variance[:, None],
            doubt=self._outlook.doubt * (wrong / right)[:, BAND_OF_BIN],
        )


@kernel
def _likeliest(likelihood: Floats, counts: Floats, prior: Floats) -> Floats:
    """The shares of the classes, from cells × classes of likelihoods and the count of each cell."""
    by_class, shares = likelihood.T.copy(), prior.copy()
    for _ in range(_ROUNDS):
        # Both sums run along rows, which the compiler can vectorise.
        explained, members = np.zeros(len(counts)), np.zeros(len(shares))
        for k in range(len(shares)):
            _add_times(explained, by_class[k], shares[k])
        for cell in range(len(counts)):
            _add_times(members, likelihood[cell], counts[cell] / explained[cell])
        total = moved = 0.0
        for k in range(len(shares)):
            members[k] = shares[k] * members[k] + _IMAGINED_MESSAGES * prior[k]
            total += members[k]
        for k in range(len(shares)):
            moved, shares[k] = max(moved, abs(members[k] / total - shares[k])), members[k] / total
        if moved < 1e-4:
            break
    return shares


@inlined
def _add_times(sums: Floats, row: Floats, factor: float) -> None:
    for at in range(len(sums)):
        sums[at] += row[at] * factor


def _by_band(values: Floats) -> Floats:
    return np.add.reduceat(values, BAND_STARTS, axis=1)
