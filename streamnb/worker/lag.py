"""How far behind the worker is, measured away from the scoring thread."""

import threading
import time
from typing import Any

from streamnb.kafka import BrokerError, Cluster, Partition
from streamnb.settings import Settings
from streamnb.worker.replica import Replica
from streamnb.worker.scoring import Scorer

_INTERVAL_SECONDS = 2.0


class LagMeter:
    def __init__(self, settings: Settings, replica: Replica, scorer: Scorer) -> None:
        self.kafka_up = False
        self.lags: list[dict[str, Any]] = []
        self._labels, self._replica, self._scorer = (
            Partition(settings.topic_names.labelled, 0),
            replica,
            scorer,
        )
        # Its own connection, so that a partition with no leader holds up nothing but the measuring.
        self._cluster = Cluster(settings)
        self._level_at: dict[Partition, float] = {}
        self._behind_since: dict[Partition, float] = {}

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self._measure()
                self.kafka_up = True
            except BrokerError:
                # The follower and the scorer report the cause.
                self.kafka_up = False
            stop.wait(_INTERVAL_SECONDS)
        self._cluster.close()

    def _measure(self) -> None:
        cluster, now = self._cluster, time.time()
        own = sorted(self._scorer.partitions - {self._labels})
        bounds = cluster.bounds([self._labels, *own])
        committed = cluster.committed(own) if own else {}
        self._replica.end = bounds[self._labels].end
        behind = {partition: bounds[partition].lag(committed.get(partition)) for partition in own}
        self._level_at |= {partition: now for partition, records in behind.items() if not records}
        self._behind_since = {
            key: self._behind_since.get(key, now) for key, records in behind.items() if records
        }
        self.lags = [
            {
                "topic": key.topic,
                "partition": key.number,
                "records": records,
                "seconds": self._seconds(key, now),
            }
            for key, records in behind.items()
        ]

    def _seconds(self, partition: Partition, now: float) -> float:
        """The oldest waiting record is younger than the last one committed, and than the last lag of 0."""
        known = [
            times[partition] for times in (self._level_at, self._scorer.read_up_to) if partition in times
        ]
        return max(0.0, now - (max(known) if known else self._behind_since[partition]))
