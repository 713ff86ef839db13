"""One quantity of the stream: its recent window, its reference and its alarm."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import chain, takewhile
from typing import NamedTuple

from streamnb.decisions.drift.statistics import kolmogorov_smirnov, rises
from streamnb.decisions.drift.tally import Tally

_SIGNIFICANCE = 1e-5
_STILL_SIGNIFICANT = 1e-3
_SMALLEST_RISE = 0.05
_SMALLEST_DISTANCE = 0.15
"""A long stream makes any wobble significant, so an alarm also needs a change of some size."""

HUNDREDTHS = 100
"""The unit in which confidences and shares are tallied."""

_MOST_VALUES = 100_000
_SLOWING = 8


class Reading(NamedTuple):
    alarm: bool = False
    change: float = 0.0
    p_value: float = 1.0
    detail: str = "waiting for enough to compare"


def _confidence(recent: Tally, reference: Tally) -> Reading:
    return _moved("mean confidence", *kolmogorov_smirnov(recent, reference), recent, reference)


def _unseen(recent: Tally, reference: Tally) -> Reading:
    return _moved("the share of unseen features", *kolmogorov_smirnov(reference, recent), recent, reference)


def _moved(what: str, distance: float, p_value: float, recent: Tally, reference: Tally) -> Reading:
    alarm = p_value < _SIGNIFICANCE and distance >= _SMALLEST_DISTANCE
    now, before = recent.mean() / HUNDREDTHS, reference.mean() / HUNDREDTHS
    return Reading(alarm, distance, p_value, f"{what} is {now:.2f}, against {before:.2f}")


def _risen(sentence: str, otherwise: str) -> Callable[[Tally, Tally], Reading]:
    def read(recent: Tally, reference: Tally) -> Reading:
        found = rises(recent, reference)
        if (surest := next(found, None)) is None:
            return Reading(detail=otherwise)
        sure = takewhile(lambda rise: rise.p_value < _SIGNIFICANCE, chain([surest], found))
        large = next((rise for rise in sure if rise.recent - rise.reference >= _SMALLEST_RISE), None)
        rise = large or surest
        detail = sentence.format(name=recent.names and recent.names[rise.key], **rise._asdict())
        return Reading(bool(large), rise.recent - rise.reference, rise.p_value, detail)

    return read


@dataclass(frozen=True)
class Kind:
    read: Callable[[Tally, Tally], Reading]
    step: int = 250
    steps: int = 2
    """The recent window is this many steps."""
    horizon: int = 20_000
    """The reference is halved at this size, so that it forgets."""


KINDS = {
    "confidence": Kind(_confidence),
    "unseen": Kind(_unseen),
    "class_mix": Kind(
        _risen("{name} is {recent:.0%} of the predictions, against {reference:.0%}", "no class has grown")
    ),
    "features": Kind(
        _risen("a term is in {recent:.0%} of the messages, against {reference:.0%}", "no term has grown")
    ),
    "error_rate": Kind(
        _risen(
            "the model is wrong on {recent:.0%} of the new labels, against {reference:.0%}",
            "the error rate on new labels has not grown",
        ),
        step=50,
        steps=4,
        horizon=4000,
    ),
}


class Signal:
    def __init__(self, kind: Kind) -> None:
        self.reading = Reading()
        self.alarms = 0
        self.recent, self.reference = Tally(), Tally()
        self._kind = kind
        self._steps: deque[Tally] = deque()
        self._passed = 0

    def add(self, step: Tally) -> None:
        """Move the window on by one step."""
        if not step.size:
            return
        if self.reference.size < 2 * self._kind.step:
            self.reference = self.reference.plus(step)
            return
        self._steps.append(step)
        if len(self._steps) > self._kind.steps:
            self._absorb(self._steps.popleft())
        self.recent = reduce(Tally.plus, self._steps)
        was, self.reading = self.reading.alarm, self._kind.read(self.recent, self.reference)
        if was and self.reading.p_value < _STILL_SIGNIFICANT:
            # A change that only just counts is one event, not an alarm at every other step.
            self.reading = self.reading._replace(alarm=True)
        self.alarms += self.reading.alarm and not was

    def _absorb(self, step: Tally) -> None:
        """A change that lasts becomes the reference, but slowly, so that its alarm is there to be seen."""
        self._passed += 1
        if not self.reading.alarm or self._passed % _SLOWING == 0:
            self.reference = self.reference.plus(step)
        if self.reference.size > self._kind.horizon or len(self.reference.counts) > _MOST_VALUES:
            self.reference = self.reference.halved()
