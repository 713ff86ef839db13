"""A console with no Kafka: the topics are lists, and the worker is a call."""

import threading
import time
from collections.abc import Iterator, Sequence

from streamnb.console.hub import Hub
from streamnb.console.labelled import RecentLabels
from streamnb.messages import Records
from streamnb.pipeline import Pipeline
from streamnb.settings import Settings


class MemoryStream:
    def __init__(self, settings: Settings) -> None:
        self.pipeline = Pipeline(settings)
        self.recent = RecentLabels()
        self.log: list[bytes] = []
        self._lock = threading.Lock()

    def publish(self, values: Sequence[bytes]) -> None:
        with self._lock:
            records = Records.of(values, start=len(self.log))
            records.times = [time.time()] * len(records)
            self.log += values
            self.pipeline.learn(records)
            self.recent.add(records)

    def catch_up(self) -> None:
        """Labels are learned as they are published."""

    def labels(self) -> Iterator[Records]:
        yield Records.of(self.log.copy())

    def deliver(self, hub: Hub, values: Sequence[bytes], at: float | None = None) -> None:
        """Hand the console unlabelled messages or, once there is a model, their predictions."""
        ready = self.pipeline.ready
        records = Records.of(self.pipeline.score(Records.of(values)).values if ready else values)
        records.times = [time.time() if at is None else at] * len(records)
        (hub.on_predictions if ready else hub.on_unlabelled)(records)
