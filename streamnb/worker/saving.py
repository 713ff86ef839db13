"""Writing snapshots, away from the scoring thread."""

import logging
import random
import threading
import time

from streamnb.snapshots import Entry
from streamnb.worker.metrics import Metrics
from streamnb.worker.replica import Replica
from streamnb.worker.tuning import give_back_memory

log = logging.getLogger(__name__)


class Saver:
    def __init__(self, interval: float, replica: Replica, metrics: Metrics) -> None:
        self._interval, self._replica, self._metrics = interval, replica, metrics
        self._newest: Entry | None = None
        self._started = time.time()
        self._lock = threading.Lock()

    def status(self) -> dict[str, float]:
        newest = self._newest
        created, offset = (newest.created, newest.offset) if newest else (self._started, 0)
        return {"offset": offset, "age": max(0.0, time.time() - created)}

    def run(self, stop: threading.Event) -> None:
        while not self._replica.caught_up.wait(0.1):
            if stop.is_set():
                return
        self.save()
        # Workers that started together must not all find a snapshot due at the same moment.
        while not stop.wait(self._interval * random.uniform(0.9, 1)):
            self.save(spacing=0.8 * self._interval)

    def save(self, spacing: float = 0) -> None:
        """Write to each store that is behind, unless some worker did within `spacing` seconds."""
        replica, pipeline = self._replica, self._replica.pipeline
        if pipeline is None:
            return
        # A model that was carried over to a re-created topic has labels even at offset 0.
        counts = (model.label_counts.values() for model in pipeline.classifiers.values())
        if pipeline.offset == 0 and not any(map(any, counts)):
            return

        def dump() -> bytes:
            # A refit and a snapshot each copy the state, and must not do so at once.
            with replica.refitter.lock, replica.lock:
                return pipeline.snapshot_bytes(replica.topic_id)

        with self._lock:
            saved = replica.snapshots.save(pipeline.offset, replica.topic_id, dump, spacing)
        if saved.written:
            give_back_memory()
        self._newest = saved.newest or self._newest
        for store in saved.failed:
            self._metrics.snapshots.labels(store, "failed").inc()
        for store in saved.written:
            self._metrics.snapshots.labels(store, "written").inc()
            extra = {"event": "snapshot_written", "store": store, "offset": self.status()["offset"]}
            log.info("Wrote a snapshot to the %s store", store, extra=extra)
