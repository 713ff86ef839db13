"""The columns of the count table, and the fixed-point amount that a label adds to one.

Plainly there is one column a class. Self-training has columns of its own, so that it can be left out. Under
a half-life each era has its own too: a label's amount then depends on its own time alone, and can be
subtracted exactly however much later.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.model.labels import Checked
from streamnb.settings.model import ModelSettings

UNIT = 1 << 16
"""The amount of a label of weight 1."""

ERA = 4
"""Half-lives in an era."""

_FORGOTTEN = 2.0**-50

TOTALS = np.dtype([("labels", "<i8"), ("amount", "<i8")])


class Column(NamedTuple):
    name: str
    era: int
    guessed: bool


def amounts_and_eras(labels: Checked, half_life: float | None) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """amount = weight × 2^(half-lives since its era began), in units."""
    age = np.nan_to_num(labels.notes["time"]) / half_life if half_life else np.zeros(len(labels.weights))
    eras = np.floor(age / ERA)
    amounts = np.maximum(np.rint(labels.weights * np.exp2(age - eras * ERA) * UNIT), 1)
    return amounts.astype(np.int64), eras.astype(np.int64)


class Weighing(NamedTuple):
    """How columns add up to classes, as of one moment in event time."""

    classes: tuple[str, ...]
    settings: ModelSettings
    now: float

    def of(self, columns: Sequence[Column | None]) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """Each column's class, or -1 if it does not count; and the weight of one unit of its amounts."""
        numbers = {name: number for number, name in enumerate(self.classes)}
        owners, factors = np.full(len(columns), -1, np.int32), np.zeros(len(columns))
        for at, column in enumerate(columns):
            if column and column.name in numbers and (self.settings.self_training or not column.guessed):
                half_life = self.settings.half_life
                decay = 2.0 ** min(column.era * ERA - self.now / half_life, 0) if half_life else 1
                owners[at] = numbers[column.name] if decay > _FORGOTTEN else -1
                factors[at] = decay * self.settings.class_weights.get(column.name, 1) / UNIT
        return owners, factors


class Columns:
    """Numbers the columns in use. The number of one that has lost all its labels is used again."""

    def __init__(self, columns: Sequence[Column] = ()) -> None:
        self.all: list[Column | None] = list(columns)
        self.totals = np.zeros(len(columns), TOTALS)
        self._numbers = {column: number for number, column in enumerate(columns)}
        self._free: list[int] = []

    def assign(
        self,
        names: Sequence[str],
        classes: NDArray[np.int32],
        eras: NDArray[np.int64],
        guessed: NDArray[np.bool_],
    ) -> NDArray[np.int32]:
        """The column of each label, or -1 where its class is -1."""
        plain = not (eras.any() or guessed.any())
        keys = classes if plain else (eras * 2 + guessed) * (len(names) + 1) + classes + 1
        distinct, inverse = np.unique(keys, return_inverse=True)
        samples = np.empty(len(distinct), np.intp)
        samples[inverse] = np.arange(len(keys))
        found = zip(*(each[samples].tolist() for each in (classes, eras, guessed)), strict=True)
        numbers = [self._number(Column(names[owner], *rest)) if owner >= 0 else -1 for owner, *rest in found]
        if missing := len(self.all) - len(self.totals):
            self.totals = np.concatenate([self.totals, np.zeros(missing, TOTALS)])
        return np.array(numbers, np.int32)[inverse]

    def _number(self, column: Column) -> int:
        if column not in self._numbers:
            if not self._free:
                self._free.append(len(self.all))
                self.all.append(None)
            self._numbers[column] = self._free.pop()
            self.all[self._numbers[column]] = column
        return self._numbers[column]

    def release_empty(self) -> None:
        for number in np.flatnonzero(self.totals["labels"] <= 0).tolist():
            if column := self.all[number]:
                del self._numbers[column]
                self.all[number] = None
                self._free.append(number)

    def in_order(self) -> list[int]:
        """The numbers of the columns in use, in an order that does not depend on their arrival."""
        return [self._numbers[column] for column in sorted(self._numbers)]

    def classes(self) -> NDArray[np.int64]:
        """A number for each column, shared by those of one class."""
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(c.name if c else "", len(numbers)) for c in self.all], np.int64)

    def guessed(self) -> NDArray[np.bool_]:
        return np.array([bool(column and column.guessed) for column in self.all], np.bool_)

    def label_counts(self) -> dict[str, int]:
        """How many labels people have given each class, by name."""
        counts: dict[str, int] = {}
        for column in sorted(self._numbers):
            if not column.guessed:
                labels = int(self.totals["labels"][self._numbers[column]])
                counts[column.name] = counts.get(column.name, 0) + labels
        return counts
