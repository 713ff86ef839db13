"""What a batch comes to: the records to publish, and the counts to report once they are committed."""

import logging
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain

from streamnb.kafka import Partition
from streamnb.kafka.group import Output
from streamnb.messages import Fault, Records
from streamnb.messages.blobs import Blobs
from streamnb.pipeline import Pipeline
from streamnb.pipeline.outcomes import Outgoing, Scored
from streamnb.settings.kafka import Topics
from streamnb.worker.ordering import by_partition

log = logging.getLogger(__name__)

_SAMPLES = 8
"""How many records of a run, evenly spaced, stand for its latency."""
_PIECE = 1000
"""The predictions that are unpacked at a time, to be sent while they are in the processor's cache."""


class Outcome:
    def __init__(
        self, pipeline: Pipeline, topics: Topics, max_bytes: int, partitions: int, runs: list[Records]
    ) -> None:
        """`partitions` are those of the predictions' topic. A count that is out of date only costs time."""
        self._pipeline, self._topics, self._max_bytes = pipeline, topics, max_bytes
        self._partitions = partitions
        self.runs, self._unscored = runs, iter(runs)
        self._unsent: deque[Iterable[Output]] = deque()
        self.messages: Counter[str] = Counter()
        """By unlabelled topic."""
        self.decisions: Counter[tuple[str, str, str]] = Counter()
        """By task, class and decision."""
        self.faults: list[tuple[Partition, list[Fault]]] = []
        self.flagged = self.truncated = 0
        self.published: list[float] = []
        """The timestamps of a sample of the messages."""
        self.read_up_to: dict[Partition, float] = {}
        """The timestamp of each partition's last record."""

    def score_run(self) -> bool:
        """Score the next run before its outputs are asked for. False if none is left."""
        if (records := next(self._unscored, None)) is not None:
            self._unsent.append(self._take(records))
        return records is not None

    def score(self) -> None:
        while self.score_run():
            pass

    def outputs(self) -> Iterator[Output]:
        """A run that is not yet scored is scored when its turn comes."""
        while self._unsent or self.score_run():
            yield from self._unsent.popleft()

    def _take(self, records: Records) -> Iterable[Output]:
        topics, partition = self._topics, Partition(records.topic, records.partition)
        if records.times:
            self.read_up_to[partition] = records.times[-1]
        if records.topic == topics.labelled:
            return self._dead_letters(partition, self._pipeline.check_labels(records, self._max_bytes))
        scored = self._pipeline.score(records, max_bytes=self._max_bytes)
        self._count(records, scored)
        return chain(
            self._unpacked(scored.predictions, scored.packed_keys),
            [Output(topics.labelled, scored.guesses, [None] * len(scored.guesses))],
            self._dead_letters(partition, scored.dead),
        )

    def _dead_letters(self, partition: Partition, dead: Outgoing) -> list[Output]:
        if not dead.faults:
            return []
        self.faults.append((partition, dead.faults))
        return [Output(self._topics.dead_letter, dead.values, dead.keys)]

    def _count(self, records: Records, scored: Scored) -> None:
        self.messages[records.topic] += len(records)
        self.decisions.update(scored.counts)
        self.flagged += scored.flagged
        self.truncated += scored.truncated
        if times := records.times:
            self.published += times[:: len(times) // _SAMPLES + 1]

    def _unpacked(self, values: Blobs, keys: Blobs) -> Iterator[Output]:
        order = by_partition(keys, self._partitions)
        for start in range(0, len(order), _PIECE):
            rows = order[start : start + _PIECE]
            yield Output(self._topics.predictions, values.at(rows).apart(), keys.at(rows).apart())

    def log(self) -> None:
        """One line for each run with dead letters, so that a flood of them is not a flood of lines."""
        for partition, faults in self.faults:
            first = faults[0]
            where = {"topic": partition.topic, "partition": partition.number, "offset": first.offset}
            extra = {"event": "dead_letters", "count": len(faults), "cause": first.cause, **where}
            origin = f"{partition}:{first.offset}"
            log.warning("Dead letters: %d, the first %s (%s)", len(faults), origin, first.cause, extra=extra)
