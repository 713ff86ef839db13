"""The decisions on a batch of texts."""

import struct
from enum import IntEnum
from itertools import compress
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray


class Code(IntEnum):
    """A decision together with its reason."""

    ACCEPT = 0
    BELOW_THRESHOLD = 1
    FEW_LABELS = 2
    UNREACHABLE_TARGET = 3
    FLAGGED = 4
    UNFAMILIAR_TEXT = 5
    EMPTY_TEXT = 6
    UNKNOWN_TEXT = 7
    NO_MODEL = 8


ACCEPT = int(Code.ACCEPT)
DECISIONS = tuple(
    "accept" if code == Code.ACCEPT else "review" if code < Code.EMPTY_TEXT else "abstain" for code in Code
)
REASONS = tuple(None if code == Code.ACCEPT else code.name.lower() for code in Code)

BEST, CODE, CONFIDENCE, THRESHOLD = range(4)
"""The rows of a batch's verdicts. They share one array because a call with one text pays for each."""

_WHOLE = np.dtype(np.int32)
_unpack_one = struct.Struct("4i").unpack
_DECISIONS = np.array(DECISIONS, object)
_REASONS = np.array(REASONS, object)


class Legend:
    """What the class numbers of a result mean."""

    def __init__(self, classes: tuple[str, ...], flag_thresholds: dict[str, float]) -> None:
        self.classes = classes
        self.names = np.array([*classes, None], object)
        self.flag_classes = tuple(flag_thresholds)
        # A class with no label has no column, and its threshold of 0 is reached in any.
        columns = [classes.index(name) if name in classes else 0 for name in flag_thresholds]
        self.flag_columns = np.array(columns, np.intp)
        self.flag_thresholds = np.array(list(flag_thresholds.values()), np.float32)


class Result:
    """One entry a text. The lists are made when they are first asked for."""

    __slots__ = ("_lists", "legend", "padded", "unseen", "verdicts")

    def __init__(
        self,
        legend: Legend,
        padded: NDArray[np.float32],
        verdicts: NDArray[np.float32],
        unseen: NDArray[np.float32],
    ) -> None:
        self.legend = legend
        self.padded = padded
        self.verdicts = verdicts
        self.unseen = unseen
        self._lists: dict[str, list[Any]] = {}

    def __len__(self) -> int:
        return len(self.padded)

    def __repr__(self) -> str:
        counts = ", ".join(f"{self.decisions.count(name)} {name}" for name in dict.fromkeys(DECISIONS))
        return f"<Result: {counts}>"

    @property
    def classes(self) -> list[str]:
        return list(self.legend.classes)

    @property
    def probabilities(self) -> NDArray[np.float32]:
        """Texts × classes."""
        return self.padded[:, : len(self.legend.classes)]

    @property
    def best(self) -> NDArray[np.int32]:
        """The index of the predicted class, or -1 for an abstention."""
        return self._row(BEST).view(_WHOLE)

    @property
    def codes(self) -> NDArray[np.int32]:
        """Indices into `DECISIONS` and `REASONS`."""
        return self._row(CODE).view(_WHOLE)

    @property
    def confidence(self) -> NDArray[np.float32]:
        """The probability of the predicted class, or 0 for an abstention."""
        confidence: NDArray[np.float32] = self.verdicts[CONFIDENCE]
        return confidence

    @property
    def thresholds(self) -> NDArray[np.float32]:
        """The threshold of the predicted class, or 1 where nothing can be accepted."""
        return self._row(THRESHOLD)

    @property
    def labels(self) -> list[str | None]:
        return self._listed("labels", self.legend.names, BEST)

    @property
    def decisions(self) -> list[str]:
        return self._listed("decisions", _DECISIONS, CODE)

    @property
    def reasons(self) -> list[str | None]:
        return self._listed("reasons", _REASONS, CODE)

    @property
    def flag_classes(self) -> tuple[str, ...]:
        """The classes with a recall target."""
        return self.legend.flag_classes

    @property
    def flagged(self) -> NDArray[np.bool_]:
        """Texts × `flag_classes`."""
        reached = self.padded[:, self.legend.flag_columns] >= self.legend.flag_thresholds
        return reached & (self.best >= 0)[:, None]

    @property
    def flags(self) -> list[list[str]]:
        """The classes with a recall target that each text may belong to."""
        if "flags" not in self._lists:
            self._lists["flags"] = [list(compress(self.flag_classes, row)) for row in self.flagged.tolist()]
        return self._lists["flags"]

    def forget_lists(self) -> None:
        """Call after the verdicts have changed."""
        self._lists.clear()

    def _row(self, row: int) -> NDArray[np.float32]:
        return cast("NDArray[np.float32]", self.verdicts[row])

    def _listed(self, key: str, names: NDArray[np.object_], row: int) -> list[Any]:
        listed = self._lists.get(key)
        if listed is None:
            # NumPy's look-up takes as long to set up as the rest of a call with one text.
            if len(self.padded) == 1:
                listed = [names[_unpack_one(self.verdicts.tobytes())[row]]]
            else:
                listed = names.take(self._row(row).view(_WHOLE)).tolist()
            self._lists[key] = listed
        return listed
