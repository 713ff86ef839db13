"""How many predictions were published, by time, task, class and decision."""

import threading
from collections import Counter
from typing import Any

SPANS = {"10m": (15, 40), "1h": (60, 60), "24h": (1800, 48), "7d": (14_400, 42)}
"""The seconds in a bar, and the bars in the chart."""
STEP = 15
"""Divides the length of every bar."""

_CLASSES_SHOWN = 8
_DECISIONS = ("accept", "review", "abstain")

Counts = Counter[tuple[float, str, str | None, str]]
"""Messages by time, task, predicted class and decision."""
Bar = dict[tuple[str, str | None, str], int]
"""Messages for each task, predicted class and decision."""
Bars = dict[str, dict[int, Bar]]
"""For each span, the bars by their number since the epoch."""


class Traffic:
    def __init__(self, bars: Bars | None = None) -> None:
        self._bars: Bars = {span: (bars or {}).get(span, {}) for span in SPANS}
        self._lock = threading.Lock()

    def add(self, counts: Counts, now: float) -> None:
        """Add the counts, and forget what no chart reaches."""
        with self._lock:
            for span, (step, length) in SPANS.items():
                bars, last = self._bars[span], int(now // step)
                for (time, task, label, decision), count in counts.items():
                    # A producer's clock may be ahead of ours.
                    bar = bars.setdefault(min(int(time // step), last), {})
                    bar[task, label, decision] = bar.get((task, label, decision), 0) + count
                self._bars[span] = {number: bar for number, bar in bars.items() if number > last - length}

    def bars(self) -> Bars:
        with self._lock:
            return {span: {at: dict(bar) for at, bar in bars.items()} for span, bars in self._bars.items()}

    def series(self, span: str, task: str, now: float) -> dict[str, Any]:
        """One count a bar for each decision and each common class. The class None is all the others."""
        step, length = SPANS[span]
        first = int(now // step) - length + 1
        with self._lock:
            cells = [
                (at, label, decision, count)
                for at in range(length)
                for (name, label, decision), count in self._bars[span].get(first + at, {}).items()
                if name == task and decision in _DECISIONS
            ]
        totals: Counter[str] = Counter()
        for _, label, _, count in cells:
            if label is not None:
                totals[label] += count
        shown: list[str | None] = [*sorted(label for label, _ in totals.most_common(_CLASSES_SHOWN))]
        classes = {label: [0] * length for label in shown + [None] * (len(totals) > len(shown))}
        decisions = {decision: [0] * length for decision in _DECISIONS}
        for at, label, decision, count in cells:
            decisions[decision][at] += count
            if label is not None:
                classes[label if label in classes else None][at] += count
        times = [(first + at) * step for at in range(length)]
        return {"step": step, "times": times, "decisions": decisions, "classes": list(classes.items())}
