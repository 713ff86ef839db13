"""The fused table that a refit makes: every part of the model, in one row a feature."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled.lanes import LANES, aligned_zeros
from streamnb.model.columns import Weighing
from streamnb.model.gaussians import Gaussians
from streamnb.model.likelihoods import (
    KINDS,
    Rows,
    Say,
    Sizes,
    add_likelihoods,
    familiarity,
    highest_tally,
    weigh,
)
from streamnb.model.rows import Stored, decoded, encoded
from streamnb.model.scoring import Arguments, score
from streamnb.model.selection import selective
from streamnb.model.state import Change, State
from streamnb.text.features import CATEGORY, ONCE, TALLY, TALLY_BITS, Features

_REWRITTEN_VALUES = 1 << 21


@dataclass(slots=True)
class Table:
    weighing: Weighing
    index: NDArray[np.int32]
    """Each bucket's row; 0 if it has none."""
    rows: Stored
    used: int
    """The rows from here on are for features that arrive before the next refit."""
    constants: Rows
    """Two rows: what every message scores before its says are normalised, and the bias."""
    say: Say
    sizes: Sizes
    likelihood_weight: float = 1.0
    gaussians: Gaussians | None = None
    gaussian_weight: float = 1.0
    unit: float = 1.0

    arguments: Arguments = field(init=False)

    def __post_init__(self) -> None:
        most = highest_tally(self.weighing.settings.kind)
        self.arguments = (self.index, self.rows, self.unit, self.constants, *self.say, most)

    @classmethod
    def blank(cls, weighing: Weighing, buckets: int) -> Table:
        """A table that knows nothing."""
        zeros, index = aligned_zeros(2, LANES), np.zeros(buckets, np.int32)
        return cls(weighing, index, zeros, len(zeros), zeros, Say(1.0, 0.0, False), Sizes(0, 1.0, 1, *zeros))

    def score(self, features: Features) -> tuple[Rows, Rows, Rows, float]:
        """Each message's scores, familiarity and unseen share, and the last one's length."""
        scores = np.empty((len(features), self.rows.shape[1]), np.float32)
        familiarity, unseen = np.empty(len(scores), np.float32), np.empty(len(scores), np.float32)
        length = score(features.values, features.bounds, self.arguments, scores, familiarity, unseen)
        if self.gaussians:
            scores[:, : self.sizes.classes] += self.numeric_scores(features.numbers).sum(axis=1)
        return scores, familiarity, unseen, length

    def add_likelihoods(self, rows: Rows, counts: Rows, sign: int = 1) -> None:
        kind = KINDS[self.weighing.settings.kind]
        add_likelihoods(rows, counts, kind, sign * self.likelihood_weight, self.sizes)

    def numeric_scores(self, numbers: NDArray[np.float64]) -> NDArray[np.float64]:
        """Messages × numeric fields × classes."""
        if self.gaussians is None:
            return np.zeros((len(numbers), 0, self.sizes.classes))
        return self.gaussians.scores(numbers) * self.gaussian_weight

    def feature_scores(self, values: NDArray[np.uint32], length: float) -> NDArray[np.float64]:
        """Features × classes: what each feature of one message adds, given the length that `score` found."""
        rows = decoded(self.rows[self.index[values >> TALLY_BITS]], self.unit).astype(np.float64)
        says = weigh.py_func(self.say, self._tallies(values), rows[:, -1])[0] / length  # type: ignore[attr-defined]
        says[values & CATEGORY > 0] = 1
        added: NDArray[np.float64] = rows[:, : self.sizes.classes] * says[:, None]
        return added

    def _tallies(self, values: NDArray[np.uint32]) -> NDArray[np.float64]:
        return (values & TALLY).clip(max=highest_tally(self.weighing.settings.kind)).astype(np.float64)

    def rewrite(self, state: State, changes: list[Change]) -> None:
        """Bring the likelihoods in the rows of some labels up to the counts. Hold the state's lock.

        The correction and the sizes stay as the refit left them. A row is replaced whole, and a new one is
        indexed only once it is written, so scoring may go on meanwhile.
        """
        if not self.sizes.classes:
            return
        buckets, classes, added = map(np.concatenate, zip(*(self._cells(c) for c in changes), strict=True))
        order = np.argsort(buckets, kind="stable")
        buckets, classes, added = buckets[order], classes[order], added[order]
        touched, starts, places = np.unique(buckets, return_index=True, return_inverse=True)
        starts, width = np.append(starts, len(buckets)), self.rows.shape[1]
        owners, factors = self.weighing.of(state.columns.all)
        step = max(_REWRITTEN_VALUES // width, 1)
        for first in range(0, len(touched), step):
            some = touched[first : first + step]
            cells = slice(starts[first], starts[first + len(some)])
            after = state.counts.read(some, owners, factors, width)
            gained = np.bincount((places[cells] - first) * width + classes[cells], added[cells], after.size)
            self._replace(some, after - gained.reshape(after.shape), after, state.counts.frequencies[some])

    def _cells(self, change: Change) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]:
        """The bucket, the class and the amount of every count that a change moved."""
        owners, factors = self.weighing.of(change.known_columns)
        counted = owners[change.columns] >= 0
        features, columns = change.features.take(change.messages[counted]), change.columns[counted]
        lengths = np.diff(features.bounds)
        added = np.repeat(change.amounts[counted] * factors[columns], lengths)
        added *= self._tallies(features.values) / ONCE
        return (features.values >> TALLY_BITS).astype(np.int64), np.repeat(owners[columns], lengths), added

    def _replace(
        self,
        buckets: NDArray[np.int64],
        before: NDArray[np.float64],
        after: NDArray[np.float64],
        frequencies: NDArray[np.int32],
    ) -> None:
        places = self.index[buckets]
        room = 0 if selective(self.weighing.settings) else len(self.rows) - self.used
        new = np.flatnonzero((places == 0) & after.any(axis=1))[:room]
        places[new], before[new] = self.used + np.arange(len(new)), 0
        self.used += len(new)
        rows = decoded(self.rows[places], self.unit)
        rows[new, -1] = np.minimum(familiarity(frequencies[new]), self.say.ceiling - 0.01)
        self.add_likelihoods(rows, before.astype(np.float32), -1)
        self.add_likelihoods(rows, after.astype(np.float32))
        self.rows[places[places > 0]] = encoded(rows[places > 0], self.unit, self.rows)
        self.index[buckets] = places * after.any(axis=1)
