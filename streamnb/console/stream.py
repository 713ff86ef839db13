"""What the console needs of the topics, whether Kafka holds them or this process does."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from streamnb.console.labelled import RecentLabels
from streamnb.messages import Records
from streamnb.pipeline import Pipeline


class Stream(Protocol):
    """A failure is a `StreamnbError`."""

    pipeline: Pipeline
    """The console's own copy of the model."""
    recent: RecentLabels

    def publish(self, values: Sequence[bytes]) -> None:
        """Return once the labelled topic has these records."""

    def catch_up(self) -> None:
        """Return once `pipeline` has learned all that the labelled topic holds."""

    def labels(self) -> Iterator[Records]:
        """The labelled topic from its start."""
