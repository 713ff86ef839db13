"""What a batch comes to: the records to publish, and the counts to report once they are committed."""

import logging
import time
from collections import Counter
from dataclasses import dataclass, field

from streamnb.kafka.group import Batch, Output
from streamnb.messages import Fault, Records
from streamnb.pipeline import Pipeline
from streamnb.settings.kafka import Topics

log = logging.getLogger(__name__)


@dataclass
class Outcome:
    outputs: list[Output] = field(default_factory=list)
    decisions: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    """By task, class and decision."""
    faults: list[tuple[Records, list[Fault]]] = field(default_factory=list)
    flagged: int = 0
    truncated: int = 0
    seconds: float = 0.0
    """The CPU time that it took."""

    def log(self) -> None:
        """One line for each run with dead letters, so that a flood of them is not a flood of lines."""
        for records, faults in self.faults:
            first = faults[0]
            where = {"topic": records.topic, "partition": records.partition, "offset": first.offset}
            extra = {"event": "dead_letters", "count": len(faults), "cause": first.cause, **where}
            origin = f"{records.topic}:{records.partition}:{first.offset}"
            log.warning("Dead letters: %d, the first %s (%s)", len(faults), origin, first.cause, extra=extra)


def work_on(batch: Batch, pipeline: Pipeline, topics: Topics, max_bytes: int) -> Outcome:
    outcome, before = Outcome(), time.thread_time()
    for records in batch.runs:
        if records.topic == topics.labelled:
            dead = pipeline.check_labels(records, max_bytes=max_bytes)
        else:
            scored = pipeline.score(records, max_bytes=max_bytes)
            dead = scored.dead
            outcome.outputs.append(Output(topics.predictions, scored.values, scored.keys))
            outcome.outputs.append(Output(topics.labelled, scored.guesses, [None] * len(scored.guesses)))
            outcome.decisions.update(scored.counts)
            outcome.flagged += scored.flagged
            outcome.truncated += scored.truncated
        if dead.faults:
            outcome.outputs.append(Output(topics.dead_letter, dead.values, dead.keys))
            outcome.faults.append((records, dead.faults))
    outcome.seconds = time.thread_time() - before
    return outcome
