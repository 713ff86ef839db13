"""An analyst's work: take a message, label it or skip it, undo."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from streamnb.console.evidence import SHOWN, verdict
from streamnb.console.intake import Intake
from streamnb.console.labelled import answered, standing
from streamnb.console.queue import Filter, Item, Queue
from streamnb.console.stream import Stream
from streamnb.errors import InputError, StreamnbError
from streamnb.messages import Records
from streamnb.messages.labels import SELF_TRAINING, Label, LabelReader, label_message

_HISTORY = 15
_ANALYSTS = 100


class Refusal(InputError):
    """Something that an analyst cannot do now. The page has words of its own for each code."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code


class Saved(msgspec.Struct):
    item: Item
    labels: dict[str, str]
    undo: list[bytes]
    """The records that put back what stood before."""


class Review:
    def __init__(self, stream: Stream, intake: Intake, queue: Queue) -> None:
        self._stream, self._intake, self._queue = stream, intake, queue
        self._settings, self._models = stream.pipeline.settings, stream.pipeline.classifiers
        self._reader = LabelReader(self._settings, needs_time=False)
        self._history: dict[str, list[Saved]] = {}
        self._writing = threading.Lock()

    def view(
        self, analyst: str, wanted: Filter, *, avoid: int | None = None, showing: str = ""
    ) -> dict[str, Any]:
        """All that the review page shows, with the analyst's item leased or its lease renewed.

        The item that the page is already `showing` is not explained again.
        """
        item = self._queue.take(analyst, wanted, avoid=avoid)
        while item and all(answered(self._models, [item.key])):
            self._queue.finish(item)
            item = self._queue.take(analyst, wanted, avoid=avoid)
        items = self._queue.items()
        return {
            "item": item and ({"key": showing} if showing == str(item.key) else self._card(item)),
            "history": [
                {
                    "key": str(saved.item.key),
                    "text": saved.item.text[:200],
                    "labels": [*saved.labels.values()],
                }
                for saved in self._history.get(analyst, [])
            ],
            "waiting": len(items),
            "flagged": sum(bool(own.flags) for own in items),
            "matching": len(wanted.apply(self._queue.reviews())) if wanted else None,
        }

    def label(self, analyst: str, key: int, labels: Mapping[str, str]) -> None:
        """Publish the labels. If that fails, the analyst still holds the item."""
        with self._writing:
            item = self._claim(analyst, key)
            labels = self._checked(item, labels)
            self._stream.catch_up()
            before = {task: names[0] for task, names in standing(self._models, [key]).items()}
            if item.audit and not all(task in labels or name for task, name in before.items()):
                raise Refusal("audit_incomplete", "an audit needs an answer for every task")
            novel = any(not self._models[task].label_counts.get(name) for task, name in labels.items())
            if changed := {task: name for task, name in labels.items() if name != before[task]}:
                undo = self._restoring(item, {task: before[task] for task in changed}, analyst)
                self._stream.publish([label_message(item.record, changed, analyst)])
                self._remember(analyst, Saved(item, changed, undo))
            self._queue.finish(item)
            if novel:
                # The next message should offer the new class. The label is saved whatever happens here.
                with suppress(StreamnbError):
                    self._stream.catch_up()

    def skip(self, analyst: str, key: int) -> None:
        if item := self._queue.claim(analyst, key):
            self._queue.skip(analyst, item)

    def undo(self, analyst: str, key: int) -> None:
        """Put back what stood before the analyst's labels, and hand the item back."""
        with self._writing:
            history = self._history.get(analyst, [])
            saved = next((saved for saved in history if saved.item.key == key), None)
            if saved is None:
                raise Refusal("nothing_to_undo", "that is not one of your latest labels")
            self._stream.catch_up()
            if self._superseded(saved, analyst):
                raise Refusal("superseded", "it has been labelled again since")
            self._stream.publish(saved.undo)
            history.remove(saved)
            self._stream.catch_up()
            if key not in self._queue.held():
                self._queue.give(analyst, saved.item)

    def _claim(self, analyst: str, key: int) -> Item:
        if item := self._queue.claim(analyst, key):
            return item
        raise Refusal("lease_lost", "that message has been labelled or is held by someone else")

    def _checked(self, item: Item, labels: Mapping[str, str]) -> dict[str, str]:
        """The labels as the workers will read them. One that they would turn away is refused here."""
        if not labels or labels.keys() - self._models.keys() or not all(map(str.strip, labels.values())):
            raise Refusal("bad_label", f"expected a class for some of the tasks {list(self._models)}")
        batch = self._reader.read(Records.of([label_message(item.record, labels)]))
        if batch.faults:
            raise Refusal("bad_label", batch.faults[0].detail)
        read = {label.task: label.name for label in batch if label.name and label.task in labels}
        limit = self._settings.limits.classes
        for task, name in read.items():
            if len({name, *self._models[task].label_counts}) > limit:
                raise Refusal("bad_label", f"one class too many: limits.classes is {limit}")
        return read

    def _restoring(self, item: Item, before: Mapping[str, str | None], analyst: str) -> list[bytes]:
        """Only the log has an overwritten label's source, weight and time. It is seldom read for this."""
        earlier = (
            self._said(Records.of(self._stream.recent.values()), item.key) if any(before.values()) else {}
        )
        if any(name and (task not in earlier or earlier[task].name != name) for task, name in before.items()):
            for records in self._stream.labels():
                earlier |= self._said(records, item.key)
        return [
            label_message(earlier[task].value, {task: name}, earlier[task].source)
            if name and task in earlier
            else label_message(item.record, {task: name}, analyst)
            for task, name in before.items()
        ]

    def _superseded(self, saved: Saved, analyst: str) -> bool:
        now = standing(self._models, [saved.item.key])
        latest = self._said(Records.of(self._stream.recent.values()), saved.item.key)
        return any(
            now[task] != [name] or (task in latest and latest[task].source != analyst)
            for task, name in saved.labels.items()
        )

    def _said(self, records: Records, key: int) -> dict[str, Label]:
        """The last that a person says in these records about one identity, for each task."""
        batch = self._reader.read(records)
        keys = self._intake.keys(batch)
        labels = batch if key in keys else ()
        return {own.task: own for own in labels if keys[own.row] == key and own.source != SELF_TRAINING}

    def _remember(self, analyst: str, saved: Saved) -> None:
        self._history[analyst] = [saved, *self._history.pop(analyst, [])][:_HISTORY]
        if len(self._history) > _ANALYSTS:
            del self._history[next(iter(self._history))]

    def _card(self, item: Item) -> dict[str, Any]:
        features = self._intake.features([item])
        tasks = []
        for task, (name,) in standing(self._models, [item.key]).items():
            model, allowed = self._models[task], self._settings.task(task).classes
            # People agree with a suggestion more often than they should, which would flatter an audit.
            shown: dict[str, Any] = {"leading": None, "top": [], "evidence": []}
            if not item.audit:
                shown = verdict(model, features, item.text, item.fields)
            classes = allowed or sorted(label for label, count in model.label_counts.items() if count)
            tasks.append({"name": task, "classes": classes, "open": not allowed, "standing": name} | shown)
        return {
            "key": str(item.key),
            "text": item.text[:SHOWN],
            "clipped": len(item.text) > SHOWN,
            "kept": self._intake.kept(item),
            "tasks": tasks,
        } | {name: getattr(item, name) for name in ("id", "time", "audit", "flags", "copies")}
