"""What the pipeline gives back for a batch."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from streamnb.decisions import DECISIONS, Result
from streamnb.messages import Fault
from streamnb.messages.blobs import Blobs


@dataclass(slots=True)
class Learned:
    labels: int = 0
    """One for each task that a record answers, repeats included."""
    retractions: int = 0
    malformed: list[Fault] = field(default_factory=list)
    refused: list[Fault] = field(default_factory=list)
    """Well formed, but past a limit of the model."""


@dataclass(slots=True)
class Outgoing:
    """Dead letters, with the fault behind each."""

    values: list[bytes] = field(default_factory=list)
    keys: list[bytes | None] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.values)


@dataclass
class Scored:
    """Each record has one prediction or one dead letter."""

    predictions: Blobs
    """In the order of the records."""
    packed_keys: Blobs
    dead: Outgoing
    results: dict[str, Result] = field(default_factory=dict)
    guesses: list[bytes] = field(default_factory=list)
    """Self-training labels, for the labelled topic."""
    truncated: int = 0
    flagged: int = 0

    @property
    def lines(self) -> bytes:
        """The predictions as JSON Lines."""
        return self.predictions.lines()

    @cached_property
    def values(self) -> list[bytes]:
        return self.predictions.apart()

    @cached_property
    def keys(self) -> list[bytes | None]:
        return self.packed_keys.apart()

    @cached_property
    def counts(self) -> dict[tuple[str, str, str], int]:
        """By task, class and decision. An abstention's class is ""."""
        counts: dict[tuple[str, str, str], int] = {}
        for task, result in self.results.items():
            names = ["", *result.classes]
            tally = np.bincount((result.best + 1) * len(DECISIONS) + result.codes)
            for cell in tally.nonzero()[0].tolist():
                key = task, names[cell // len(DECISIONS)], DECISIONS[cell % len(DECISIONS)]
                counts[key] = counts.get(key, 0) + int(tally[cell])
        return counts
