"""What the labelled topic already says about the messages in the queue."""

import threading
from collections import deque
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from streamnb.classifier import Classifier
from streamnb.messages import Records

_RECORDS = 5000
_BYTES = 16 << 20


def standing(classifiers: Mapping[str, Classifier], keys: Sequence[int]) -> dict[str, list[str | None]]:
    """For each task, the class that a person gave each of these identities, or None."""
    identities = np.array(keys, np.uint64)
    return {task: model.standing(identities) for task, model in classifiers.items()}


def answered(classifiers: Mapping[str, Classifier], keys: Sequence[int]) -> list[bool]:
    """Whether each has a label for every task."""
    return [all(names) for names in zip(*standing(classifiers, keys).values(), strict=True)]


class RecentLabels:
    """The last labelled records. The ledger knows a message again, but only its text shows a repost."""

    def __init__(self, values: Iterable[bytes] = ()) -> None:
        self._values: deque[bytes] = deque()
        self._bytes = 0
        self._lock = threading.Lock()
        self.add(Records.of(list(values)))

    def add(self, records: Records) -> None:
        with self._lock:
            for value in filter(None, records.values[-_RECORDS:]):
                self._values.append(value)
                self._bytes += len(value)
            while len(self._values) > _RECORDS or self._bytes > _BYTES:
                self._bytes -= len(self._values.popleft())

    def values(self) -> list[bytes]:
        with self._lock:
            return list(self._values)
