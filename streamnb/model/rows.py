"""How a table stores its rows: as float32, or as int16 in units of its own.

Every pass over wide rows waits on memory, so those are halved where nobody expects a formula's exact value.
Either way a row's last four bytes are one float32 (see `lanes.last`).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import kernel, lanes
from streamnb.compiled.lanes import LANES, aligned_zeros
from streamnb.model.likelihoods import Rows
from streamnb.settings.model import ModelSettings

Stored = NDArray[Any]

_UNITS = 32_000


def blank_rows(count: int, width: int, settings: ModelSettings) -> Stored:
    """Only the multinomial's entries are logarithms, whose range is small enough."""
    halved = width > LANES and settings.correction and settings.kind == "multinomial"
    return aligned_zeros(count, width, np.int16 if halved else np.float32)


def is_halved(rows: Stored) -> bool:
    return rows.dtype == np.int16


def unit_for(rows: Stored, largest: float) -> float:
    """What a stored 1 stands for, if no value lies further than this from 0."""
    return max(float(largest), 1.0) / _UNITS if is_halved(rows) else 1.0


def decoded(rows: Stored, unit: float) -> Rows:
    """Not a copy, if they are float32 already."""
    return _converted(rows, unit, np.empty(rows.shape, np.float32)) if is_halved(rows) else rows


def encoded(rows: Rows, unit: float, like: Stored) -> Stored:
    return _converted(rows, 1 / unit, np.empty(rows.shape, np.int16)) if is_halved(like) else rows


@kernel
def _converted(source: Stored, factor: float, target: Stored) -> Stored:
    width = source.shape[1]
    for start in range(0, source.size, width):
        for at in range(start, start + width, LANES):
            lanes.prefetch(source, at + 64 * LANES)
            lanes.store(target, at, lanes.load(source, at) * factor)
        lanes.set_last(target, start + width, lanes.last(source, start + width))
    return target
