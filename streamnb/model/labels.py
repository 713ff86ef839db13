"""A batch of labels, and the checks that it passes before any state changes."""

import itertools
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamnb.errors import InputError
from streamnb.settings import Task
from streamnb.settings.model import Limits

LATEST_TIME = 253_402_300_800.0
"""The year 10000."""

NOTES = np.dtype(
    [("time", "<f8"), ("audit", "<f4"), ("served_confidence", "<f4"), ("served", "<u4"), ("reviewed", "u1")]
)
"""What calibration wants to know of a label. `served` is the `name_code` of the class that was published."""


def name_code(name: str | None) -> int:
    return 0 if name is None else zlib.crc32(name.encode(errors="replace")) or 1


@dataclass(frozen=True)
class Labels:
    """One entry a label in each field. A name of None retracts; so does a weight of 0."""

    names: Sequence[str | None]
    weights: ArrayLike | None = None
    times: ArrayLike | None = None
    """Seconds since the epoch; NaN where unknown."""
    audits: ArrayLike | None = None
    """The rate of the audit draw that brought the label, or 0."""
    reviewed: ArrayLike | None = None
    """Whether the message came from the review queue."""
    served: Sequence[str | None] | None = None
    """The class that was published for the message."""
    served_confidence: ArrayLike | None = None
    guessed: ArrayLike | None = None
    """Whether the label is the model's own prediction."""


@dataclass(frozen=True)
class Checked:
    """Labels as arrays. `classes` indexes `names`, and is -1 for a retraction."""

    names: list[str]
    classes: NDArray[np.int32]
    weights: NDArray[np.float64]
    guessed: NDArray[np.bool_]
    notes: NDArray[Any]


def check(labels: Labels, count: int, task: Task, limits: Limits) -> Checked:
    """Raises InputError unless there are `count` labels and all can be learned."""
    if len(labels.names) != count:
        raise InputError(f"expected {count} labels, one a text, got {len(labels.names)}")
    numbers: dict[str | None, int] = defaultdict(itertools.count().__next__, {None: -1})
    classes = np.fromiter(map(numbers.__getitem__, labels.names), np.int32, count)
    names = [name for name in numbers if name is not None]
    _check_names(names, task, limits)

    weights = _column(labels.weights, count, 1, "weight")
    _require((weights >= 0) & (weights <= limits.weight), weights, f"weight from 0 to {limits.weight:g}")
    classes[weights == 0] = -1

    notes = np.zeros(count, NOTES)
    notes["time"] = times = _column(labels.times, count, np.nan, "time")
    _require(~(np.abs(times) > LATEST_TIME), times, "time in seconds since 1970")
    if task.model.half_life:
        _require(~np.isnan(times) | (classes < 0), times, "time, which model.half_life needs")
    for key, given in (("audit", labels.audits), ("served_confidence", labels.served_confidence)):
        if given is not None:
            notes[key] = shares = np.nan_to_num(_column(given, count, 0, key))
            _require((shares >= 0) & (shares <= 1), shares, f"{key} from 0 to 1")
    if labels.reviewed is not None:
        notes["reviewed"] = _column(labels.reviewed, count, 0, "reviewed") != 0
    if labels.served is not None:
        codes = {name: name_code(name) for name in set(labels.served)}
        notes["served"] = _column(list(map(codes.__getitem__, labels.served)), count, 0, "served")
    return Checked(names, classes, weights, _column(labels.guessed, count, 0, "guessed") != 0, notes)


def _check_names(names: Iterable[str], task: Task, limits: Limits) -> None:
    for name in names:
        if not name.strip():
            raise InputError("a label is blank")
        if len(name) > limits.label_length:
            raise InputError(
                f"a label has {len(name)} characters; limits.label_length is {limits.label_length}"
            )
        if name.encode(errors="ignore").decode() != name:
            raise InputError(f"the label {name!r} holds half of a surrogate pair")
        if task.classes and name not in task.classes:
            raise InputError(f"the label {name!r} is not in classes")


def _column(values: ArrayLike | None, count: int, default: float, what: str) -> NDArray[np.float64]:
    if values is None:
        return np.full(count, default, np.float64)
    try:
        column = np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"each {what} must be a number: {error}") from None
    if column.shape != (count,):
        raise InputError(f"expected {count} values of {what}, one a text, got {column.size}")
    return column


def _require(sound: NDArray[np.bool_], values: NDArray[np.float64], expected: str) -> None:
    if not sound.all():
        index = int(sound.argmin())
        raise InputError(f"label {index}: expected a {expected}, got {values[index]}")
