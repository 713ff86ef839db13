"""A count of recent predictions by class and band of confidence, which starts afresh when they change."""

import threading
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from streamnb.compiled import kernel
from streamnb.decisions.confusion import BAND_EDGES, BANDS
from streamnb.decisions.held_out import Floats
from streamnb.decisions.result import BEST, CODE, CONFIDENCE, Code
from streamnb.decisions.surprise import surprise

STEP = 200
"""Predictions that are compared with the window at a time."""
_HORIZON = 10_000
_CHANGE = 11.0


@kernel
def _count(verdicts: NDArray[np.float32], start: int, window: Floats, step: Floats) -> tuple[int, int, bool]:
    """Count verdicts into `step`, and each full step into `window`, until a step differs from the window.

    Gives the row at which the last step began, the row to go on from, and whether that step differed.
    """
    whole, filled, began = verdicts.view(np.int32), float(step.sum()), start
    stop = min(verdicts.shape[1], start + _HORIZON)
    for i in range(start, stop):
        if whole[CODE, i] >= Code.UNFAMILIAR_TEXT.value:
            continue
        cell = whole[BEST, i] * BANDS
        for band in range(1, BANDS):
            cell += verdicts[CONFIDENCE, i] >= BAND_EDGES[band]
        step[cell] += 1
        filled += 1
        if filled >= STEP:
            if surprise(step, window) > _CHANGE:
                return began, i + 1, True
            kept = min(1.0, _HORIZON / window.sum())
            for cell in range(len(step)):
                window[cell], step[cell] = window[cell] * kept + step[cell], 0
            filled, began = 0, i + 1
    return began, stop, False


class Traffic:
    """It outlives the policies that share it. Hold `lock` while using it."""

    def __init__(self, classes: int) -> None:
        self.lock = threading.Lock()
        self._window, self._step = np.zeros((2, classes * BANDS))

    def __reduce__(self) -> tuple[type[Traffic], tuple[int]]:
        """A copy of a policy has seen no traffic, and a lock cannot be copied."""
        return Traffic, (len(self._window) // BANDS,)

    def counts(self) -> Floats:
        return self._window + self._step

    def runs(self, verdicts: NDArray[np.float32]) -> Iterator[tuple[int, int, Floats]]:
        """Count a batch. Gives each run of rows that has one mix, with the counts that describe it."""
        start = row = 0
        while row < verdicts.shape[1]:
            began, row, changed = _count(verdicts, row, self._window, self._step)
            if changed:
                if began > start:
                    yield start, began, self._window.copy()
                    start = began
                self._window[:], self._step[:] = self._step, 0
            if not changed or row == verdicts.shape[1]:
                yield start, row, self.counts()
                start = row
