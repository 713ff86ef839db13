"""Publishing a plan to the labelled topic."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from streamnb.desk import marks
from streamnb.desk.history import History
from streamnb.desk.log import LabelLog, only
from streamnb.desk.plans import Plan
from streamnb.kafka.reader import Reader
from streamnb.messages.labels import SELF_TRAINING, Label, decode_keys, label_message
from streamnb.settings import Settings


@dataclass
class Outcome:
    published: int = 0
    overtaken: int = 0
    """Labels left alone because somebody labelled their message while the command ran."""
    too_large: list[int] = field(default_factory=list)
    """The offsets of the labels whose correction the topic would not take."""


def served(label: Label) -> dict[str, Any]:
    """What had been published for the label's message, as a prediction spells it."""
    if not (label.reviewed or label.served):
        return {}
    said = {
        "decision": ("review" if label.served else "abstain") if label.reviewed else "accept",
        "prediction": label.served,
        "confidence": None if math.isnan(label.served_confidence) else label.served_confidence,
        "audit": label.audit or None,
    }
    return {key: value for key, value in said.items() if value is not None}


def restated(label: Label, mark: marks.Mark, settings: Settings) -> bytes:
    """The label's own record, saying what `label` says."""
    record: dict[str, Any] = decode_keys(label_message(label.value, {label.task: label.name}, label.source))
    if label.time is not None and settings.task(label.task).model.half_life:
        record["input"] = decode_keys(record["input"]) | {settings.fields.time: label.time}
    if label.served:
        record |= {"tasks": {label.task: served(label)}} if label.task else served(label)
    return msgspec.json.encode(record | {marks.KEY: mark})


def publish(history: History, plan: Plan) -> Outcome:
    log, outcome, names = history.log, Outcome(), history.names
    columns = ["key", "name", "served", "source", "labelled_at"]
    with (
        log.cluster.publisher(log.topic) as publisher,
        log.cluster.reader(log.topic, {log.partition.number: log.end}, strict=True) as newer,
    ):
        overtaken: set[int] = set()
        for labels in log.labels(plan.entries["offset"], plan.entries["task"]):
            entries = plan.entries[columns][labels[0][0] : labels[-1][0] + 1].tolist()
            ready = []
            for (_, label), (key, name, was_served, source, labelled_at) in zip(labels, entries, strict=True):
                label = label._replace(name=names[name], served=names[was_served], source=names[source])
                mark = marks.Mark(labelled_at, plan.mark.undo, plan.mark.rename)
                ready.append((key, label.offset, _messages(label, mark, log.settings)))
            overtaken.update(_labelled_meanwhile(log, newer))
            values = []
            for key, offset, messages in ready:
                if key in overtaken:
                    outcome.overtaken += 1
                elif max(map(len, messages)) > publisher.max_bytes:
                    outcome.too_large.append(offset)
                else:
                    outcome.published += 1
                    values += messages
            publisher.send(values)
            publisher.flush()
    return outcome


def _messages(label: Label, mark: marks.Mark, settings: Settings) -> list[bytes]:
    labels = [label]
    if mark.undo and label.name and label.source == SELF_TRAINING:
        # A guess never replaces a person's label, so that one has to go first.
        labels.insert(0, label._replace(name=None, source=None))
    return [restated(one, mark, settings) for one in labels]


def _labelled_meanwhile(log: LabelLog, newer: Reader) -> Iterator[int]:
    """The keys of the labels that people have published since the last call."""
    end = log.cluster.offsets([log.partition], "latest")[log.partition]
    while newer.positions[log.partition.number] < end:
        for records in newer.poll(0.1):
            others = [row for row, value in enumerate(records.values) if marks.mark_of(value) is None]
            batch = log.decoded(only(records, others)).batch
            for task, keys in log.keys(batch).items():
                pairs = zip(keys.tolist(), batch.answers[task].rows, strict=True)
                yield from (key for key, row in pairs if batch.sources[row] != SELF_TRAINING)
