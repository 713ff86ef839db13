"""The model as the labelled topic makes it: a snapshot, the labels after it, and refits."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing

from streamnb.kafka import Cluster, Reader, Topic, TopicReplaced
from streamnb.messages import Records
from streamnb.pipeline import Learned, Pipeline
from streamnb.settings import Settings
from streamnb.snapshots import Snapshots
from streamnb.worker import label_log
from streamnb.worker.refitting import Refitter
from streamnb.worker.retrying import Retrying
from streamnb.worker.threads import Threads

log = logging.getLogger(__name__)

_BATCH = 10_000
_GATHER_SECONDS = 0.2
"""Labels that trickle in are learned together, since a call costs far more than a label."""
_REPORT_SECONDS = 10.0


class Replica:
    """Reads snapshots and labels, and writes nothing."""

    def __init__(
        self,
        settings: Settings,
        *,
        on_labels: Callable[[Records, Learned], None] = lambda records, learned: None,
        accept_gap: bool = False,
    ) -> None:
        self.pipeline: Pipeline | None = None
        self.topic_id: str | None = None
        self.caught_up = threading.Event()
        """Set once the log has been read to its end and the model refitted."""
        self.lock = threading.Lock()
        """While it is held, the state, `offset` and `topic_id` stand still."""
        self.cluster = Cluster(settings)
        self.snapshots = Snapshots(settings)
        self.retrying = Retrying("following the labels")
        self.refitter = Refitter()
        self.end = 0
        """The log's end, when it was last asked for."""
        self._settings, self._on_labels, self._accept_gap = settings, on_labels, accept_gap

    @property
    def offset(self) -> int:
        """Of the next label."""
        return self.pipeline.offset if self.pipeline else 0

    @property
    def lag(self) -> int:
        return max(0, self.end - self.offset)

    def run(self, stop: threading.Event) -> None:
        """Follow and refit until `stop`, through outages. Raises, and sets `stop`, if it cannot go on."""
        threads = Threads(stop)
        with closing(self):
            self.start(threads, stop)
            stop.wait()
            threads.join(self._settings.kafka.timeout)
        if threads.failure:
            raise threads.failure

    def start(self, threads: Threads, stop: threading.Event) -> None:
        threads.start("labels", lambda: self.retrying.run(lambda: self._follow(stop), stop))
        threads.start("refit", lambda: self._refit(stop))

    def catch_up(self) -> Pipeline:
        """Read to the log's present end and refit, with no thread and no second try."""
        pipeline, reader = self._open()
        with reader:
            self._replay(pipeline, reader, threading.Event())
        return pipeline

    def close(self) -> None:
        self.cluster.close()
        self.snapshots.close()

    def _refit(self, stop: threading.Event) -> None:
        while not stop.wait(0.05):
            if self.pipeline and self.caught_up.is_set():
                self.refitter.run(self.pipeline, stop)

    def _follow(self, stop: threading.Event) -> None:
        pipeline, reader = self._open()
        with reader:
            self.retrying.worked()
            if not self.caught_up.is_set():
                self._replay(pipeline, reader, stop)
            while not stop.is_set():
                if 0 < self._learn(pipeline, reader) < _BATCH // 10:
                    stop.wait(_GATHER_SECONDS)

    def _open(self) -> tuple[Pipeline, Reader]:
        topic = self.cluster.topic(self._settings.topic_names.labelled)
        label_log.require_fit(topic, self.cluster.config(topic.name))
        pipeline = self.pipeline or self._restore(topic)
        bounds = self.cluster.bounds(topic.partitions)[topic.partitions[0]]
        gap = label_log.gap(topic, bounds, pipeline.offset, self.topic_id)
        if gap and not self._accept_gap:
            raise gap
        with self.lock:
            if gap:
                log.error("Going on past a gap, as asked: %s", gap, extra={"event": "gap_accepted"})
                if topic.id in (None, self.topic_id) and pipeline.offset > bounds.start:
                    self.snapshots.distrust()
                pipeline.offset = bounds.start
            self.topic_id, self.end = topic.id, bounds.end
        reader = self.cluster.reader(topic.name, {0: pipeline.offset}, strict=True)
        if reader.topic.id != topic.id:
            reader.close()
            raise TopicReplaced(topic.name)
        return pipeline, reader

    def _restore(self, topic: Topic) -> Pipeline:
        snapshot = self.snapshots.load(topic.id)
        if snapshot:
            extra = {"event": "snapshot_loaded", "offset": snapshot.offset}
            log.info("Loaded the snapshot at offset %d", snapshot.offset, extra=extra)
        else:
            log.info("Found no snapshot: learning from the first label", extra={"event": "no_snapshot"})
        self.topic_id = snapshot.topic_id if snapshot else topic.id
        self.pipeline = Pipeline(self._settings, snapshot)
        return self.pipeline

    def _replay(self, pipeline: Pipeline, reader: Reader, stop: threading.Event) -> None:
        first, reported = pipeline.offset, time.monotonic()
        while not reader.at_end:
            if stop.is_set():
                return
            self._learn(pipeline, reader)
            if time.monotonic() - reported > _REPORT_SECONDS:
                reported = time.monotonic()
                log.info("Replaying labels: at offset %d of %d", pipeline.offset, reader.ends[0])
        self.refitter.refit(pipeline, force=True)
        extra = {"event": "caught_up", "offset": pipeline.offset, "replayed": pipeline.offset - first}
        log.info("Replayed the labels from offset %d to %d", first, pipeline.offset, extra=extra)
        for warning in pipeline.warnings():
            log.warning("%s", warning, extra={"event": "recall_without_labels"})
        self.caught_up.set()

    def _learn(self, pipeline: Pipeline, reader: Reader) -> int:
        runs = reader.poll(0.2, _BATCH)
        label_log.require_fit(reader.topic, {})
        with self.lock:
            outcomes = [pipeline.learn(records) for records in runs]
            pipeline.offset = reader.positions[0]
        for records, learned in zip(runs, outcomes, strict=True):
            self._on_labels(records, learned)
        return sum(map(len, runs))
