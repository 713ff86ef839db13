"""What calibration found out about each class, and the rules that follow."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from streamnb.decisions.audits import Measured
from streamnb.decisions.familiarity import Gate
from streamnb.decisions.held_out import Floats
from streamnb.decisions.mix import Mix
from streamnb.decisions.result import Code
from streamnb.decisions.rules import HOLDS, THRESHOLDS, Scale, Table, make_rules
from streamnb.decisions.thresholds import Outlook
from streamnb.settings.decisions import DecisionSettings

FEWEST_LABELS = 10


@dataclass(frozen=True)
class Stance:
    """The rules for one mix of traffic."""

    rules: Table
    outlook: Outlook | None
    shares: Floats | None = None
    """Of each class in the traffic, if that differs from the labels."""


@dataclass(frozen=True)
class Findings:
    """The defaults describe a model that has no held-out prediction to be judged by."""

    settings: DecisionSettings
    classes: tuple[str, ...]
    labels: NDArray[np.int64]
    examples: NDArray[np.intp]
    """The held-out examples of each class. Reposts of one story are one example."""
    audits: tuple[Measured | None, ...]
    all_audits: Measured | None
    scale: Scale = field(default_factory=Scale)
    gate: Gate = field(default_factory=Gate)
    flags: dict[str, float] = field(default_factory=dict)
    outlook: Outlook | None = None
    untightened: NDArray[np.float32] | None = None
    """The thresholds that the held-out examples alone would give."""
    mix: Mix | None = None

    @cached_property
    def targets(self) -> Floats:
        return np.array([self.settings.target(name) for name in self.classes])

    @cached_property
    def fixed(self) -> NDArray[np.float32]:
        """NaN for a class whose threshold follows from its target."""
        return np.array([self.settings.fixed_threshold(name) for name in self.classes], np.float32)

    @cached_property
    def thresholds(self) -> NDArray[np.float32]:
        """Infinite where the target is out of reach."""
        if self.outlook is None:
            return np.full(len(self.classes), np.inf, np.float32)
        return self.outlook.thresholds(self.targets)

    @cached_property
    def flag_thresholds(self) -> dict[str, float]:
        """Of every class with a recall target, even one with no label yet."""
        wanted = sorted(name for name, targets in self.settings.classes.items() if targets.recall)
        return {name: self.flags.get(name, 0.0) for name in wanted}

    @cached_property
    def stance(self) -> Stance:
        """For traffic like the labels."""
        return Stance(self._rules(self.thresholds), self.outlook)

    def facing(self, counts: Floats) -> Stance:
        """For the counted traffic, which can raise a threshold but never lower it.

        A flood of one misread story looks like a surge of the class that it is taken for, and must not
        talk that class's threshold down.
        """
        if self.mix is None or not self.mix.differs(counts):
            return self.stance
        shares = self.mix.shares(counts)
        outlook = self.mix.outlook(counts, shares)
        thresholds = np.maximum(self.thresholds, outlook.thresholds(self.targets))
        return Stance(self._rules(thresholds), outlook, shares)

    def _rules(self, thresholds: NDArray[np.float32]) -> Table:
        classes, free = len(self.classes), np.isnan(self.fixed)
        few = (np.minimum(self.labels, self.examples) < FEWEST_LABELS) | (self.outlook is None)
        holds = free * np.where(few, Code.FEW_LABELS, np.isinf(thresholds) * Code.UNREACHABLE_TARGET)
        flags = [self.flag_thresholds.get(name, np.inf) for name in self.classes]
        if self.flag_thresholds.keys() - self.classes:
            # Any message may belong to a class that the model has never seen.
            flags = [0.0] * classes
        rules = make_rules(classes, self.scale, self.gate, flags)
        rules[HOLDS, :classes] = holds
        rules[THRESHOLDS, :classes] = np.where(holds, 1, np.where(free, thresholds, self.fixed))
        return rules
