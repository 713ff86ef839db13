"""Which labels an undo or a rename has to publish, worked out from the history alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamnb.desk.history import NONE, Entries, History
from streamnb.desk.marks import Mark, Rename, Undo
from streamnb.errors import InputError, SettingsError
from streamnb.settings import Settings


@dataclass(frozen=True)
class Plan:
    """Each entry is to stand again, with the classes that it names, on the message at its offset."""

    entries: Entries
    replaced: NDArray[np.int32]
    """The class that stands in its place now."""
    mark: Mark
    untouched: int = 0
    """The labels in an undo's span that need nothing: they were replaced since, or are already undone."""


def _in_log_order(entries: Entries, replaced: NDArray[np.int32], mark: Mark, untouched: int = 0) -> Plan:
    order = np.lexsort((entries["task"], entries["offset"]))
    return Plan(entries[order], replaced[order], mark, untouched)


def plan_undo(history: History, undo: Undo) -> Plan:
    """Make stand what would have stood, had neither these labels nor those of earlier undos been given."""
    every = history.entries
    concerned = np.isin(every["key"], every["key"][history.undone(every, undo)])
    entries, learned = every[concerned], history.allowed(every)[concerned]
    now = entries[history.standing(entries, learned)]

    entries = history.renamed(entries, history.renames)
    kept = history.allowed(entries) & ~history.undone(entries, undo)
    for earlier in history.undos:
        kept &= ~history.undone(entries, earlier)
    before = entries[history.standing(entries, kept)]
    before = before[np.isin(before["key"], now["key"])]

    wanted = now.copy()
    wanted["name"] = wanted["source"] = NONE
    wanted[np.searchsorted(now["key"], before["key"])] = before
    # Where nothing came before, `wanted` is a retraction made from the standing label's own record.
    changes = (wanted["offset"] != now["offset"]) | (wanted["name"] == NONE)
    changes &= (wanted["name"] != NONE) | (now["name"] != NONE)
    return _in_log_order(wanted[changes], now["name"][changes], Mark(undo=undo), int((~changes).sum()))


def plan_rename(history: History, old: str, new: str, task: str | None) -> Plan:
    entries = history.entries
    standing = entries[history.standing(entries, history.allowed(entries, also=[old]))]
    task = _task_with(history, standing, old) if task is None else task
    _require_allowed(history.log.settings, task, new)
    code, rename = history.code(old), Rename(task, old, new, history.log.end)
    # The other answers of a record that names `old` go too: once `classes` drops that name, a worker that
    # rebuilds its model refuses the whole record.
    naming = entries["offset"][history.of_task(entries, task) & (entries["name"] == code)]
    served = history.of_task(standing, task) & (standing["served"] == code) & (standing["name"] != NONE)
    chosen = standing[np.isin(standing["offset"], naming) | served]
    if not (len(naming) or len(chosen)):
        raise InputError(_no_such_class(history, standing[history.of_task(standing, task)], old))
    return _in_log_order(history.renamed(chosen, [rename]), chosen["name"], Mark(rename=rename))


def _task_with(history: History, standing: Entries, name: str) -> str:
    numbers = np.unique(history.entries["task"][history.entries["name"] == history.code(name)])
    tasks = [history.tasks[number] for number in numbers]
    if len(tasks) > 1:
        raise SettingsError(f"the tasks {' and '.join(tasks)} have a class {name!r}: choose one with --task")
    if not tasks and len(history.tasks) > 1:
        raise InputError(_no_such_class(history, standing, name))
    return (tasks or history.tasks)[0]


def _require_allowed(settings: Settings, task: str, name: str) -> None:
    classes = settings.task(task).classes
    if classes and name not in classes:
        raise SettingsError(
            f"{name!r} is not in classes: add it, also to the workers' settings, and try again"
        )


def _no_such_class(history: History, standing: Entries, name: str) -> str:
    return f"no label has the class {name!r}; the classes are: {commonest(history, standing['name'])}"


def commonest(history: History, codes: NDArray[np.int32], most: int = 20) -> str:
    """The names behind these codes, for a message."""
    counts, names = np.bincount(codes[codes != NONE]), history.names
    found = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return ", ".join([*(str(names[code]) for code in found[:most]), *["…"] * (len(found) > most)]) or "none"
