"""Samples the stream, feeds the signals and reports their alarms."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamnb.decisions.drift.signals import HUNDREDTHS, KINDS, Signal
from streamnb.decisions.drift.tally import Tally
from streamnb.decisions.drift.terms import count_terms, surging
from streamnb.decisions.result import Result
from streamnb.text.folding import fold_packed
from streamnb.text.packing import Packed, Texts, pack

_log = logging.getLogger("streamnb.drift")

_STEP = KINDS["features"].step
_WINDOW = _STEP * KINDS["features"].steps
_OPENING = 120
"""The characters of a text that are searched for terms."""
_STEPS_A_SECOND = 2.0
_STEPS_AT_ONCE = 16.0


class _Answers(NamedTuple):
    classes: tuple[str, ...]
    best: NDArray[np.int32]
    confidence: NDArray[np.float32]
    unseen: NDArray[np.float32]


class _Piece(NamedTuple):
    """Some messages of one batch, copied so that the batch can be freed."""

    texts: Sequence[str]
    tasks: dict[str, _Answers]

    @classmethod
    def of(cls, texts: Sequence[str], results: Mapping[str, Result], rows: slice) -> _Piece:
        tasks = {
            task: _Answers(
                r.legend.classes, r.best[rows].copy(), r.confidence[rows].copy(), r.unseen[rows].copy()
            )
            for task, r in results.items()
        }
        own = texts[rows]
        # Most pieces of a fast stream are never tested, so short texts that came packed stay so.
        light = isinstance(own, Texts) and len(own.packed.codes) <= _OPENING * len(own)
        return cls(own if light else [text[:_OPENING] for text in own], tasks)


class Drift:
    """Compares the latest messages with those before them. Any thread may call it.

    A slow stream is read in full. Of a fast one only the latest messages are kept, and tested a few times
    a second, so the cost does not grow with the traffic.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._lock = threading.Lock()
        self._clock, self._credit, self._credited_at = clock, _STEPS_AT_ONCE, clock()
        self._signals: dict[tuple[str, str], Signal] = {}
        self._waiting: deque[list[_Piece]] = deque(maxlen=_WINDOW // _STEP)
        self._filling: list[_Piece] = []
        self._filled = 0
        self._folded: deque[Packed] = deque(maxlen=_WINDOW // _STEP)
        self._numbers: dict[str, int] = {}
        """Of each class met so far. Its place among the classes may change with a refit."""
        self._outcomes: dict[str, list[bool]] = {}

    def observe(self, texts: Sequence[str], results: Mapping[str, Result]) -> None:
        """Take in a scored batch, with the result of each task."""
        with self._lock:
            now, start = self._clock(), 0
            self._credit = min(_STEPS_AT_ONCE, self._credit + (now - self._credited_at) * _STEPS_A_SECOND)
            self._credited_at = now
            while start < len(texts):
                if self._credit < 1 and len(texts) - start > _WINDOW:
                    start, self._filling, self._filled = len(texts) - _WINDOW, [], 0
                stop = min(len(texts), start + _STEP - self._filled)
                self._keep(_Piece.of(texts, results, slice(start, stop)))
                while self._waiting and self._credit >= 1:
                    self._credit -= 1
                    self._test(self._waiting.popleft())
                start = stop

    def observe_labels(
        self, task: str, predicted: Sequence[str | None], labels: Sequence[str | None]
    ) -> None:
        """Take in new labels, with what the model said before it learned them. None is skipped."""
        step = KINDS["error_rate"].step
        with self._lock:
            wrong = self._outcomes.setdefault(task, [])
            wrong += [
                a != b for a, b in zip(predicted, labels, strict=True) if a is not None and b is not None
            ]
            whole = len(wrong) // step * step
            for start in range(0, whole, step):
                mistakes = np.zeros(sum(wrong[start : start + step]), np.int64)
                self._feed(task, "error_rate", Tally.of(mistakes)._replace(size=step))
            del wrong[:whole]

    def status(self) -> dict[str, Any]:
        with self._lock:
            while self._waiting:
                self._test(self._waiting.popleft())
            signals = [
                {"task": task, "signal": name, "alarms": signal.alarms, **signal.reading._asdict()}
                for (task, name), signal in self._signals.items()
            ]
            return {"alarm": any(s["alarm"] for s in signals), "signals": signals, "terms": self._terms()}

    def _keep(self, piece: _Piece) -> None:
        self._filling.append(piece)
        self._filled += len(piece.texts)
        if self._filled == _STEP:
            self._waiting.append(self._filling)
            self._filling, self._filled = [], 0

    def _test(self, step: list[_Piece]) -> None:
        folded = fold_packed(pack([text[:_OPENING] for piece in step for text in piece.texts]))
        self._folded.append(folded)
        self._feed("", "features", count_terms(folded))
        for task in step[0].tasks:
            answers = [piece.tasks[task] for piece in step]
            _, *columns = zip(*answers, strict=True)
            best, confidence, unseen = map(np.concatenate, columns)
            classes = np.concatenate([self._numbered(answer) for answer in answers])
            self._feed(task, "confidence", _rounded(confidence[best >= 0]))
            self._feed(task, "unseen", _rounded(unseen[np.isfinite(unseen)]))
            self._feed(task, "class_mix", Tally.of(classes, list(self._numbers)))

    def _numbered(self, answers: _Answers) -> NDArray[np.int64]:
        numbers = [self._numbers.setdefault(name, len(self._numbers)) for name in answers.classes]
        return np.array(numbers, np.int64)[answers.best[answers.best >= 0]]

    def _feed(self, task: str, name: str, step: Tally) -> None:
        signal = self._signals.setdefault((task, name), Signal(KINDS[name]))
        was = signal.reading.alarm
        where = f"{name} of task {task}" if task else name
        signal.add(step)
        if signal.reading.alarm and not was:
            terms = ", ".join(entry["term"] for entry in self._terms()) or "none"
            _log.warning("drift in %s: %s; surging terms: %s", where, signal.reading.detail, terms)
        elif was and not signal.reading.alarm:
            _log.info("drift in %s is over", where)

    def _terms(self) -> list[dict[str, Any]]:
        features = self._signals.get(("", "features"))
        return surging(features.recent, features.reference, self._folded) if features else []


def _rounded(values: NDArray[np.float32]) -> Tally:
    return Tally.of(np.rint(values.astype(np.float64) * HUNDREDTHS).astype(np.int64))
