"""The scoring loop: poll, score, commit."""

import logging
import sys
import threading
import time
from collections.abc import Callable
from functools import partial

from streamnb.kafka import BrokerError, Cluster, Partition, Refused, TooLarge
from streamnb.kafka.group import Batch, Gap, Group
from streamnb.kafka.publisher import FRAMING_BYTES
from streamnb.pipeline import Pipeline
from streamnb.settings import Settings
from streamnb.worker.head_start import HeadStart
from streamnb.worker.metrics import Metrics
from streamnb.worker.outcome import Outcome
from streamnb.worker.retrying import Retrying

log = logging.getLogger(__name__)

_WORK_SECONDS = 0.1
"""The CPU time that a batch is sized to take."""
_FIRST_BATCH, _LARGEST_BATCH = 2_000, 50_000
_QUICK_BATCH = 10_000
"""From this size a batch is scored inside transactions, so that the broker and the worker are both busy.

Only quick scoring lets batches grow so large. Should it then turn slow, a failed commit halves the size.
"""
_POLL_SECONDS = 0.2
_REWINDS = 5
"""Failed commits in a row after which the consumer is replaced too."""
_SMALLEST_BYTES = 2_000


def next_size(most: int, records: int, work: float, commit: float) -> int:
    """The next limit, after `records` took `work` CPU seconds and this share of the transaction's time-out.

    A slow commit never takes it under the first size: the wait is then the broker's, and smaller batches
    would only pay it more often.
    """
    fitting = min(
        records * _WORK_SECONDS / max(work, 1e-4), max(records / 2 / max(commit, 1e-4), _FIRST_BATCH)
    )
    if records < most and fitting >= records:
        return most
    return round(min(max(fitting, most / 4, 1), most * 4, _LARGEST_BATCH))


class Scorer:
    def __init__(
        self, settings: Settings, cluster: Cluster, metrics: Metrics, on_polled: Callable[[], None]
    ) -> None:
        self.retrying = Retrying("scoring")
        self.partitions: set[Partition] = set()
        self.has_backlog = False
        self.read_up_to: dict[Partition, float] = {}
        """The timestamp of the last record committed from each partition."""
        self.turned_at: float | None = None
        """When the loop last came round, by the monotonic clock."""
        self._topics, self._cluster, self._metrics = settings.topic_names, cluster, metrics
        topics = self._topics
        guesses = any(settings.task(name).model.self_training for name in settings.task_names)
        self._written = [topics.predictions, topics.dead_letter, *([topics.labelled] if guesses else [])]
        # The labelled topic is read here only so that each malformed label is dead-lettered once.
        self._read = [*topics.unlabelled, topics.labelled]
        self._most = _FIRST_BATCH
        self._on_polled = on_polled
        self._ceiling = sys.maxsize

    def place(self) -> None:
        """Give a new group its offsets at once, so that `kafka.start` means this moment whatever follows."""
        cluster, start = self._cluster, self._cluster.settings.start
        if not cluster.committed(cluster.partitions(self._read)):
            offsets = cluster.offsets(cluster.partitions(self._topics.unlabelled), start)
            cluster.place(offsets | cluster.offsets(cluster.partitions([self._topics.labelled]), "earliest"))
            log.info("A new group: it starts at %s", start, extra={"event": "new_group"})

    def run(self, pipeline: Pipeline, client_id: str, stop: threading.Event) -> None:
        def serve() -> None:
            """One stay in the group. It ends at `stop`, with an error, or to take up new offsets."""
            self.turned_at = time.monotonic()
            predictions, *_ = self._cluster.topics(self._written)
            batch_bytes = min(self._ceiling, *map(self._cluster.batch_bytes, self._written))
            begin = partial(
                Outcome, pipeline, self._topics, batch_bytes - FRAMING_BYTES, len(predictions.partitions)
            )
            try:
                with Group(
                    self._cluster, self._read, batch_bytes, client_id, self._topics.unlabelled
                ) as group:
                    self._score(group, HeadStart(group, begin), stop)
            except TooLarge:
                self._shrink(batch_bytes)
                raise
            finally:
                self.partitions, self.has_backlog = set(), False

        while not stop.is_set():
            self.retrying.run(serve, stop)

    def _score(self, group: Group, ahead: HeadStart, stop: threading.Event) -> None:
        failures = 0
        while not stop.is_set():
            before = time.thread_time() - ahead.seconds
            batch = self._poll(group)
            if batch.offsets:
                committed = self._commit(group, batch, ahead, before, last_try=failures >= _REWINDS)
                failures = 0 if committed else failures + 1
            else:
                self.retrying.worked()
            if batch.adrift:
                return self._report(group.anchor())

    def _poll(self, group: Group) -> Batch:
        batch = group.poll(self._most, _POLL_SECONDS)
        self.turned_at, self.has_backlog = time.monotonic(), len(batch) >= max(self._most // 4, 1)
        self._on_polled()
        if (partitions := group.assignment()) != self.partitions:
            names = sorted(map(str, partitions))
            log.info("Serving %d partitions", len(names), extra={"event": "assigned", "partitions": names})
            self.partitions = partitions
        return batch

    def _commit(self, group: Group, batch: Batch, ahead: HeadStart, before: float, *, last_try: bool) -> bool:
        """`before` is the thread's time at the poll. False if it failed, and the group has been rewound."""
        outcome, quick = ahead.outcome(batch), len(batch) >= _QUICK_BATCH
        if not quick:
            outcome.score()
        meanwhile = ahead.steps(self._most, score=quick) if batch.full and not batch.adrift else ()
        began = time.monotonic()
        try:
            group.commit(batch, outcome.outputs(), meanwhile)
        except BrokerError as error:
            self._metrics.commits.labels("failed").inc()
            # It may have outlasted its time-out.
            self._most = max(1, self._most // 2)
            log.warning(
                "A commit failed, so its input is read again: %s", error, extra={"event": "commit_failed"}
            )
            if last_try or isinstance(error, Refused | TooLarge):
                raise
            group.rewind()
            ahead.drop()
            return False
        seconds, patience = time.monotonic() - began, self._cluster.settings.transaction_timeout
        work = time.thread_time() - ahead.seconds - before
        self._most = next_size(self._most, len(batch), work, seconds / patience)
        self.retrying.worked()
        self._metrics.committed(outcome, seconds)
        self.read_up_to |= outcome.read_up_to
        outcome.log()
        return True

    def _shrink(self, batch_bytes: int) -> None:
        """The broker takes less than it said, or did not say: cut outputs down further."""
        if batch_bytes < 2 * _SMALLEST_BYTES:
            raise Refused(f"Kafka refuses even outputs of {batch_bytes} bytes")
        self._ceiling = batch_bytes // 2

    def _report(self, gaps: list[Gap]) -> None:
        for partition, offset, (start, end) in gaps:
            where = {
                "topic": partition.topic,
                "partition": partition.number,
                "offset": offset,
                "log_start": start,
            }
            if offset < start:
                self._metrics.expired.labels(partition.topic).inc(start - offset)
                message = f"Offsets {offset} to {start - 1} of {partition} expired unread"
                log.error("%s: going on from %d", message, start, extra={"event": "input_expired", **where})
            else:
                message = f"{partition} ends at {end}, before the committed offset {offset}"
                log.error(
                    "%s: reading it again from %d", message, start, extra={"event": "input_replaced", **where}
                )
