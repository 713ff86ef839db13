"""What the worker counts as it goes. `gauges.py` adds what is read off at each scrape."""

import time

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, disable_created_metrics

from streamnb.messages import Cause
from streamnb.pipeline import Learned
from streamnb.settings import Settings
from streamnb.worker.outcome import Outcome

NAMESPACE = "streamnb"

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, 7200)


class Metrics:
    """Records are counted when their commit has succeeded, so none is counted twice."""

    def __init__(self, settings: Settings) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        inputs = settings.topic_names.unlabelled
        self.messages = self._counter("messages", "Unlabelled records committed.", "topic")
        self.decisions = self._counter("decisions", "Decisions published.", "task", "class", "decision")
        self.dead_letters = self._counter("dead_letters", "Dead letters published.", "cause")
        self.flagged = self._counter("flagged", "Predictions with a flag.")
        self.truncated = self._counter("truncated", "Outputs cut down to fit their topic.")
        self.expired = self._counter("expired", "Offsets that left the log unread.", "topic")
        self.labels = self._counter("labels", "Labels read, replays included.", "outcome")
        self.commits = self._counter("commits", "Commits tried.", "outcome")
        self.snapshots = self._counter("snapshots", "Snapshot writes tried.", "store", "outcome")
        self.latency = self._histogram("latency", "From a record's timestamp to its commit, sampled.")
        self.commit_seconds = self._histogram(
            "commit", "From the start of a batch's transaction to its commit."
        )
        self.refit_seconds = self._histogram("refit", "The time that a refit took.")
        # A series that first appears at 1 shows no increase, so an alert would miss its first event.
        for counter, values in (
            (self.messages, inputs),
            (self.expired, inputs),
            (self.dead_letters, tuple(Cause)),
            (self.labels, ("learned", "retracted", "malformed", "refused")),
            (self.commits, ("committed", "failed")),
        ):
            for value in values:
                counter.labels(value)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, namespace=NAMESPACE, registry=self.registry)

    def _histogram(self, name: str, meaning: str) -> Histogram:
        return Histogram(
            name, meaning, (), NAMESPACE, unit="seconds", registry=self.registry, buckets=_SECONDS
        )

    def committed(self, outcome: Outcome, seconds: float) -> None:
        now = time.time()
        self.commits.labels("committed").inc()
        self.commit_seconds.observe(seconds)
        for topic, count in outcome.messages.items():
            self.messages.labels(topic).inc(count)
        for published in outcome.published:
            self.latency.observe(max(0.0, now - published))
        for labels, count in outcome.decisions.items():
            self.decisions.labels(*labels).inc(count)
        for _, faults in outcome.faults:
            for fault in faults:
                self.dead_letters.labels(fault.cause).inc()
        self.flagged.inc(outcome.flagged)
        self.truncated.inc(outcome.truncated)

    def learned(self, learned: Learned) -> None:
        self.labels.labels("learned").inc(learned.labels)
        self.labels.labels("retracted").inc(learned.retractions)
        self.labels.labels("malformed").inc(len(learned.malformed))
        self.labels.labels("refused").inc(len(learned.refused))
