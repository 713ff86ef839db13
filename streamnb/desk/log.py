"""The labelled topic, read as the workers read it."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamnb.files.progress import progress
from streamnb.kafka import Cluster
from streamnb.messages import Records
from streamnb.messages.labels import Label, LabelBatch, LabelReader
from streamnb.settings import Settings, Task
from streamnb.settings.text import TextSettings
from streamnb.text import Featurizer
from streamnb.worker.label_log import require_fit

_TASK_STEP = 0x9E3779B97F4A7C15


@dataclass(frozen=True)
class Run:
    """Consecutive records of the log, decoded."""

    batch: LabelBatch
    stamps: NDArray[np.float64]
    """The Kafka timestamp of each good record."""


class LabelLog:
    """All that the topic held when this was made. It can be read more than once."""

    def __init__(self, settings: Settings, cluster: Cluster) -> None:
        self.settings, self.cluster = settings, cluster
        self.topic = settings.topic_names.labelled
        topic = cluster.topic(self.topic)
        require_fit(topic, {})
        (self.partition,) = topic.partitions
        self.start, self.end = cluster.bounds(topic.partitions)[self.partition]
        # A class that `classes` no longer lists must still be found, to be renamed.
        any_class = {"classes": (), "tasks": dict.fromkeys(settings.tasks, Task())}
        self._reader = LabelReader(settings.model_copy(update=any_class))
        # An identity does not depend on the features, so the cheapest ones serve.
        self._featurizer = Featurizer(settings.model_copy(update={"text": TextSettings(ngrams=(1, 1))}))
        self._ageing = {task for task in settings.task_names if settings.task(task).model.half_life}

    def runs(self, start: int) -> Iterator[Run]:
        return map(self.decoded, self._records(start, self.end, "Reading the labels"))

    def decoded(self, records: Records) -> Run:
        batch = self._reader.read(records)
        return Run(batch, np.array(records.times, np.float64)[np.asarray(batch.rows, np.intp)])

    def keys(self, batch: LabelBatch) -> dict[str, NDArray[np.uint64]]:
        """For each task's answers, a number that is equal for the labels that replace one another."""
        identities = self._featurizer.features(batch.texts, batch.fields, batch.ids, identify=True).identities
        return {
            task: identities[np.asarray(batch.answers[task].rows, np.intp)]
            + np.uint64(number * _TASK_STEP % 2**64)
            for number, task in enumerate(self.settings.task_names)
        }

    def labels(
        self, offsets: NDArray[np.int64], tasks: NDArray[np.integer]
    ) -> Iterator[list[tuple[int, Label]]]:
        """The labels that the records at these ascending offsets give these tasks, each with its place.

        A label that takes its age from its record's timestamp is given that time, so that a copy ages alike.
        """
        if not len(offsets):
            return
        names = self.settings.task_names
        for records in self._records(int(offsets[0]), int(offsets[-1]) + 1, "Fetching labels"):
            low, high = np.searchsorted(offsets, [records.offsets[0], records.offsets[-1] + 1]).tolist()
            if low == high:
                continue
            run = self.decoded(
                only(records, np.searchsorted(records.offsets, np.unique(offsets[low:high])).tolist())
            )
            found = {(label.offset, label.task): label for label in run.batch}
            wanted = zip(offsets[low:high].tolist(), tasks[low:high].tolist(), strict=True)
            labels = (self._aged(found[offset, names[task]], run) for offset, task in wanted)
            yield list(enumerate(labels, low))

    def _aged(self, label: Label, run: Run) -> Label:
        if label.time is None and label.task in self._ageing:
            return label._replace(time=float(run.stamps[label.row]))
        return label

    def _records(self, start: int, end: int, title: str) -> Iterator[Records]:
        with (
            self.cluster.reader(self.topic, {self.partition.number: start}, strict=True) as reader,
            progress(title, end - start) as show,
        ):
            while reader.positions[self.partition.number] < end:
                for records in reader.poll(0.1):
                    count = bisect_left(records.offsets, end)
                    if count:
                        yield records if count == len(records.offsets) else only(records, list(range(count)))
                show(reader.positions[self.partition.number] - start, "")


def only(records: Records, rows: list[int]) -> Records:
    values, keys, offsets, times = records.values, records.keys, records.offsets, records.times
    return Records(
        [values[row] for row in rows],
        [keys[row] for row in rows],
        records.topic,
        records.partition,
        [offsets[row] for row in rows],
        times and [times[row] for row in rows],
    )
