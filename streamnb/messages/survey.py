"""What a file of messages holds: classes, blanks, repeats and labels that disagree."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from streamnb.messages import Cause
from streamnb.messages.labels import LabelBatch
from streamnb.messages.reading import Messages
from streamnb.text import fold

_EXAMPLES = 10


class _Task:
    """Three numbers for each label, so that no text is kept."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.retractions = 0
        self._codes: dict[str, int] = {}
        self._labels = array("q")

    def add(self, name: str | None, text: str, row: int) -> None:
        if name is None:
            self.retractions += 1
            return
        self.counts[name] += 1
        if text:
            self._labels.extend((hash(text), self._codes.setdefault(name, len(self._codes)), row))

    def conflicts(self) -> tuple[int, list[str]]:
        """How many texts have more than one class, and the rows and classes of the first few."""
        labels = np.array(self._labels, np.int64).reshape(-1, 3)
        labels = labels[np.lexsort(labels.T[::-1])]
        labels = labels[np.diff(labels[:, :2], axis=0, prepend=-1).any(axis=1)]
        texts, starts, classes = np.unique(labels[:, 0], return_index=True, return_counts=True)
        disputed = np.flatnonzero(classes > 1)
        names, examples = list(self._codes), []
        for text in texts[disputed[np.argsort(labels[starts[disputed], 2])[:_EXAMPLES]]]:
            own = sorted(labels[labels[:, 0] == text, :0:-1].tolist())
            examples.append(", ".join(f"row {row} {names[code]}" for row, code in own[:_EXAMPLES]))
        return len(disputed), examples


class Survey:
    def __init__(self) -> None:
        self.messages = self._blank = self._unlabelled = 0
        self._texts = array("q")
        self._tasks: dict[str, _Task] = defaultdict(_Task)

    def add(self, messages: Messages) -> None:
        texts = [text.strip() for text in fold(messages.texts)]
        self.messages += len(texts)
        self._blank += texts.count("")
        self._unlabelled += sum(fault.cause == Cause.MISSING_LABEL for fault in messages.faults)
        self._texts.extend(map(hash, filter(None, texts)))
        if isinstance(messages, LabelBatch):
            for task, answers in messages.answers.items():
                own = self._tasks[task]
                for row, name in zip(answers.rows, answers.names, strict=True):
                    own.add(name, texts[row], messages.offsets[row])

    def lines(self, labelled: bool) -> Iterator[str]:
        yield f"to send: {self.messages:,}"
        yield f"blank texts: {self._blank:,}"
        if labelled:
            yield f"blank labels: {self._unlabelled:,}"
        yield f"repeated texts: {len(self._texts) - len(np.unique(self._texts)):,}"
        for name, task in self._tasks.items():
            prefix = f"{name}: " if name else ""
            yield f"{prefix}classes: {len(task.counts):,}"
            yield from (f"  {count:>9,}  {label}" for label, count in task.counts.most_common())
            if task.retractions:
                yield f"{prefix}retractions: {task.retractions:,}"
            count, examples = task.conflicts()
            yield f"{prefix}texts with conflicting labels: {count:,}"
            yield from (f"  {example}" for example in examples)
