"""What labelled records say about each task, and what had been served for it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, count
from typing import Any

from streamnb.messages.records import Cause, Unusable
from streamnb.messages.table import Table, holds_only
from streamnb.messages.values import as_category, wrong_type
from streamnb.settings import PLAIN_TASK, Settings

SERVED_KEYS = ("decision", "prediction", "confidence", "audit")

_LOWEST_RATE = 1e-6
_NOT_SERVED = (0.0, False, None, math.nan)


@dataclass(slots=True)
class Answers:
    """One entry for each message that answers a task."""

    rows: Sequence[int]
    """Places among the batch's good messages."""
    names: list[str | None]
    """None retracts."""
    audits: Sequence[float]
    """The rate of the audit draw, or 0."""
    reviewed: Sequence[bool]
    served: Sequence[str | None]
    served_confidence: Sequence[float]


@dataclass(slots=True)
class Said:
    """For each task, one entry a row of the table."""

    names: dict[str, list[str | None]]
    retracted: dict[str, set[int]]
    strangers: dict[int, str]
    """The rows that also answer a task that is not set, with a detail that names it."""


class AnswerReader:
    def __init__(self, settings: Settings) -> None:
        self._tasks, self._label = settings.task_names, settings.fields.label
        self._classes = {task: frozenset(settings.task(task).classes) for task in self._tasks}
        self._longest = settings.limits.label_length
        # A task whose name cannot be a decoder's key is still answered through `labels`.
        self._columns = {task for task in settings.tasks if task.isidentifier()} - {"input"}
        self._kept = settings.fields.keep
        self.paths = (self._label, "label", "labels", "retract", "tasks", *SERVED_KEYS, *self._columns)

    def read(self, table: Table, returned: list[int]) -> Said:
        """`returned` are the rows that have an `input`."""
        tables: list[Any] = [None] * len(table.rows)
        if PLAIN_TASK not in self._tasks:
            tables = table.convert("labels", table.column("labels"), _as_table)
        given = {task: self._given(table, task, tables, returned) for task in self._tasks}
        said = Said({}, {task: set() for task in self._tasks}, {})
        for row in compress(count(), tables):
            if not tables[row].keys() <= given.keys():
                said.strangers[row] = f"labels: {self._no_such_task(min(tables[row].keys() - given))}"
        retractions: list[Any] = table.convert("retract", table.column("retract"), _as_retraction)
        for row in compress(count(), retractions):
            for task in (tables[row] or self._tasks) if retractions[row] is True else retractions[row]:
                if task in given:
                    given[task][row] = None
                    said.retracted[task].add(row)
                else:
                    said.strangers.setdefault(row, f"retract: {self._no_such_task(task)}")
        said.names = {task: self._names(table, task, column) for task, column in given.items()}
        self._require_an_answer(table, said)
        return said

    def _given(self, table: Table, task: str, tables: list[Any], returned: list[int]) -> list[Any]:
        """The task's label as each record spells it: in `labels`, or else in a column of its own."""
        column = table.column(task) if task in self._columns else [None] * len(tables)
        if task in self._kept:
            # In a prediction, that key is the message's own field and nobody's answer.
            for row in returned:
                column[row] = None
        if len(self._tasks) == 1:
            own = table.column(self._label)
            column = own if task == PLAIN_TASK else list(map(_first, column, own, strict=True))
            added = table.column("label") if returned else []
            for row in returned:
                column[row] = _first(added[row], column[row])
        if task == PLAIN_TASK:
            return column
        return [flat if own is None else own.get(task) for flat, own in zip(column, tables, strict=True)]

    def _names(self, table: Table, task: str, column: list[Any]) -> list[str | None]:
        read = partial(self._as_class, self._classes[task])
        return table.convert(f"labels.{task}" if task else self._label, column, read)

    def _as_class(self, allowed: frozenset[str], value: Any) -> str | None:
        name = as_category(value)
        if name and len(name) > self._longest:
            detail = f"{len(name)} characters, over limits.label_length = {self._longest}"
            raise Unusable(Cause.LABEL_TOO_LONG, detail)
        if name and allowed and name not in allowed:
            raise Unusable(Cause.UNKNOWN_CLASS, f"{name[:40]!r} is not in classes")
        return name

    def _require_an_answer(self, table: Table, said: Said) -> None:
        if any(None not in names for names in said.names.values()):
            return
        expected = self._label if PLAIN_TASK in self._tasks else f"labels ({', '.join(self._tasks)})"
        retracted = set().union(*said.retracted.values())
        for row, names in enumerate(zip(*said.names.values(), strict=True)):
            if any(names) or row in retracted:
                continue
            if row in said.strangers:
                table.refuse(row, Cause.UNKNOWN_TASK, said.strangers[row])
            table.refuse(row, Cause.MISSING_LABEL, f"{expected}: missing")

    def _no_such_task(self, task: str) -> str:
        known = "no tasks are set" if PLAIN_TASK in self._tasks else f"they are {', '.join(self._tasks)}"
        return f"{task[:40]!r} is not one of the tasks: {known}"


def answers(table: Table, said: Said, task: str, good: Sequence[int]) -> Answers:
    """The task's answers among the `good` rows of the table."""
    names, retracted = said.names[task], said.retracted[task]
    places: Sequence[int] = range(len(good))
    if len(good) < len(names) or None in names:
        places = [place for place, row in enumerate(good) if names[row] or row in retracted]
        good = [good[place] for place in places]
        names = [names[row] for row in good]
    served = table.column("tasks" if task else "decision")
    if not (good and any(served)):
        unserved: list[Any] = [[nothing] * len(names) for nothing in _NOT_SERVED]
        return Answers(places, names, *unserved)
    if task:
        own = (served[row].get(task) if type(served[row]) is dict else None for row in good)
        found = [_served(*map(one.get, SERVED_KEYS)) if type(one) is dict else _NOT_SERVED for one in own]
    else:
        flat = list(zip(*map(table.column, SERVED_KEYS), strict=True))
        found = [_served(*flat[row]) for row in good]
    return Answers(places, names, *zip(*found, strict=True))


def _served(*values: Any) -> tuple[float, bool, str | None, float]:
    """Audit rate, reviewed, prediction and confidence. They only weigh a label, so they never refuse one."""
    decision, prediction, confidence, audit = values
    if decision not in ("accept", "review", "abstain"):
        return _NOT_SERVED
    name = as_category(prediction) if type(prediction) in (str, int, float, bool) else None
    audited = decision == "accept" and type(audit) in (int, float) and _LOWEST_RATE <= audit <= 1
    sure = float(confidence) if type(confidence) in (int, float) and 0 <= confidence <= 1 else math.nan
    return float(audit) if audited else 0.0, decision != "accept", name, sure


def _first(value: Any, otherwise: Any) -> Any:
    return otherwise if value is None else value


def _as_table(value: Any) -> dict[str, Any]:
    if type(value) is not dict:
        raise wrong_type("an object with a label for each task", value)
    return value


def _as_retraction(value: Any) -> Any:
    if type(value) is bool or (type(value) is list and holds_only(value, str)):
        return value
    raise wrong_type("true, false or an array of tasks", value)
