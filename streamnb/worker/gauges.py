"""The metrics that are read off the worker's status at each scrape."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from streamnb.worker.metrics import NAMESPACE
from streamnb.worker.state import State

_MEANINGS = {
    "ready": "1 while the worker is serving.",
    "state": "1 for the worker's present state.",
    "kafka_up": "0 while Kafka does not answer.",
    "kafka_errors_total": "Times that following or scoring had to start again.",
    "partitions": "Partitions assigned to this worker.",
    "lag_records": "Offsets not yet committed, for this worker's partitions.",
    "lag_seconds": "How long ago this worker was last level with the partition.",
    "label_lag_records": "Offsets of the labelled topic not yet learned.",
    "label_offset": "The next offset of the labelled topic.",
    "snapshot_age_seconds": "Since the newest snapshot was written, or since the start if there is none.",
    "snapshot_lag_records": "Offsets of the labelled topic that are learned and in no snapshot.",
    "model_age_seconds": "Since the last refit.",
    "class_labels": "Standing labels.",
    "class_served": "1 if predictions of the class can be accepted.",
    "class_threshold": "The confidence from which the class is accepted.",
    "class_target": "The precision asked for.",
    "audited_precision": "Measured by returned audits, with a 95% interval.",
    "drift_alarm": "1 while the signal's alarm is raised.",
    "drift_alarms_total": "Times that the signal's alarm was raised.",
    "drift_change": "The size of the change, from 0 to 1.",
}

Sample = tuple[str, dict[str, str], float | None]
Status = Mapping[str, Any]


class Gauges(Collector):
    def __init__(self, status: Callable[[], Status]) -> None:
        self._status = status

    def collect(self) -> Iterable[Metric]:
        families = {
            name: Metric(
                f"{NAMESPACE}_{name.removesuffix('_total')}",
                meaning,
                "counter" if name.endswith("_total") else "gauge",
            )
            for name, meaning in _MEANINGS.items()
        }
        for name, labels, value in _samples(self._status()):
            if value is not None:
                families[name].add_sample(f"{NAMESPACE}_{name}", labels, float(value))
        return families.values()


def _samples(status: Status) -> Iterator[Sample]:
    yield "ready", {}, status["ready"]
    for state in State:
        yield "state", {"state": state}, state == status["state"]
    yield "kafka_up", {}, status["kafka"]["up"]
    yield "kafka_errors_total", {}, status["kafka"]["errors"]
    yield "partitions", {}, len(status["partitions"])
    for lag in status["lag"]:
        where = {"topic": lag["topic"], "partition": str(lag["partition"])}
        yield "lag_records", where, lag["records"]
        yield "lag_seconds", where, lag["seconds"]
    yield "label_lag_records", {}, status["labels"]["lag"]
    yield "label_offset", {}, status["labels"]["offset"]
    yield "snapshot_age_seconds", {}, status["snapshot"]["age"]
    yield "snapshot_lag_records", {}, max(0, status["labels"]["offset"] - status["snapshot"]["offset"])
    if model := status["model"]:
        for name, task in model["tasks"].items():
            yield from _task_samples(name, task)
        for signal in model["drift"]["signals"]:
            which = {"task": signal["task"], "signal": signal["signal"]}
            yield "drift_alarm", which, signal["alarm"]
            yield "drift_alarms_total", which, signal["alarms"]
            yield "drift_change", which, signal["change"]


def _task_samples(name: str, task: Status) -> Iterator[Sample]:
    if task["refitted_at"]:
        yield "model_age_seconds", {"task": name}, time.time() - task["refitted_at"]
    for label, count in task["labels"].items():
        yield "class_labels", {"task": name, "class": label}, count
    for label, found in task["policy"]["classes"].items():
        which = {"task": name, "class": label}
        yield "class_served", which, found["served"]
        yield "class_threshold", which, found["threshold"]
        yield "class_target", which, found["target"]
        if audits := found["audits"]:
            for bound, key in (("estimate", "precision"), ("low", "low"), ("high", "high")):
                yield "audited_precision", which | {"bound": bound}, audits[key]
