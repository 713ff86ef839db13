"""What a batch comes to: the records to publish, and the counts to report once they are committed."""

import logging
from collections import Counter
from collections.abc import Iterator

from streamnb.kafka import Partition
from streamnb.kafka.group import Output
from streamnb.messages import Fault, Records
from streamnb.pipeline import Pipeline
from streamnb.pipeline.lines import Lines
from streamnb.pipeline.outcomes import Outgoing
from streamnb.settings.kafka import Topics

log = logging.getLogger(__name__)

_SAMPLES = 8
"""How many records of a run, evenly spaced, stand for its latency."""


class Outcome:
    """It keeps no input, and its outputs stay packed until they are sent: the worker waits on memory."""

    def __init__(self, pipeline: Pipeline, topics: Topics, max_bytes: int) -> None:
        self._pipeline, self._topics, self._max_bytes = pipeline, topics, max_bytes
        self._outputs: list[tuple[str, Lines, list[bytes | None]]] = []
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

    def take(self, records: Records) -> None:
        topics, partition = self._topics, Partition(records.topic, records.partition)
        if records.times:
            self.read_up_to[partition] = records.times[-1]
        if records.topic == topics.labelled:
            dead = self._pipeline.check_labels(records, max_bytes=self._max_bytes)
        else:
            dead = self._score(records)
        if dead.faults:
            self._outputs.append((topics.dead_letter, Lines.of(dead.values), dead.keys))
            self.faults.append((partition, dead.faults))

    def _score(self, records: Records) -> Outgoing:
        scored = self._pipeline.score(records, max_bytes=self._max_bytes)
        self._outputs.append((self._topics.predictions, scored.predictions, scored.keys))
        if guesses := scored.guesses:
            self._outputs.append((self._topics.labelled, Lines.of(guesses), [None] * len(guesses)))
        self.messages[records.topic] += len(records)
        self.decisions.update(scored.counts)
        self.flagged += scored.flagged
        self.truncated += scored.truncated
        self.published += (records.times or ())[:: len(records) // _SAMPLES + 1]
        return scored.dead

    def outputs(self) -> Iterator[Output]:
        return (Output(topic, lines.apart(), keys) for topic, lines, keys in self._outputs)

    def log(self) -> None:
        """One line for each run with dead letters, so that a flood of them is not a flood of lines."""
        for partition, faults in self.faults:
            first = faults[0]
            where = {"topic": partition.topic, "partition": partition.number, "offset": first.offset}
            extra = {"event": "dead_letters", "count": len(faults), "cause": first.cause, **where}
            origin = f"{partition}:{first.offset}"
            log.warning("Dead letters: %d, the first %s (%s)", len(faults), origin, first.cause, extra=extra)
