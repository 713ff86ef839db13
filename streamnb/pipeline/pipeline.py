"""One classifier for each task, between records and records."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from streamnb import archive
from streamnb.classifier import Classifier
from streamnb.decisions import ACCEPT, Drift, Result
from streamnb.messages import Fault, Records
from streamnb.messages.blobs import Blobs
from streamnb.messages.labels import SELF_TRAINING, LabelBatch, LabelReader, answering
from streamnb.messages.reading import picked
from streamnb.model import Labels
from streamnb.pipeline.fitting import cut_prediction, dead_letters, fitting_key
from streamnb.pipeline.intake import Inputs, Intake
from streamnb.pipeline.outcomes import Learned, Outgoing, Scored
from streamnb.pipeline.watchlist import Watchlist
from streamnb.pipeline.writing import Notes, PredictionWriter
from streamnb.settings import Settings
from streamnb.text import Features, Featurizer

MAX_BYTES = 1_000_000
"""Of an output's key and value together: what a broker takes by default, less its own framing."""

MODEL_LIMIT = "model_limit"

_WATCHED_LABELS = 200
"""Of one batch, the labels that are compared with the model's answers to follow its error rate."""


class Pipeline:
    """One thread may learn and another refit while others score."""

    def __init__(
        self, settings: Settings, snapshot: archive.Snapshot | None = None, drift: bool = True
    ) -> None:
        if snapshot:
            archive.require_shape(snapshot, settings)
        self.settings, self.featurizer = settings, Featurizer(settings)
        states = snapshot.states if snapshot else {}
        self.classifiers = {
            task: Classifier(settings, task, state=states.get(task), featurizer=self.featurizer)
            for task in settings.task_names
        }
        self.offset = snapshot.offset if snapshot else 0
        """The next offset to read from the labelled topic."""
        self.drift = Drift() if drift else None
        self._models = {task: settings.task(task).model for task in settings.task_names}
        self._intake, self._labels = Intake(settings), LabelReader(settings)
        self._writer = PredictionWriter(settings)
        self._watchlist = Watchlist(settings.watchlist) if settings.watchlist else None
        self._learning = threading.Lock()
        self._refused, self._serving = 0, False

    @property
    def ready(self) -> bool:
        return all(model.ready for model in self.classifiers.values())

    @property
    def refit_due(self) -> bool:
        return any(model.refit_due for model in self.classifiers.values())

    def refit(self, force: bool = False) -> None:
        """Refit each task that is due, or with `force` every task."""
        for model in self.classifiers.values():
            if force or model.refit_due:
                model.refit()

    def snapshot_bytes(self, topic_id: str | None = None) -> bytes:
        with self._learning:
            states = {task: model.state for task, model in self.classifiers.items()}
            return archive.dumps(archive.Snapshot(self.settings, states, self.offset, topic_id))

    def fingerprint(self) -> str:
        """Equal for two pipelines with the same standing labels."""
        with self._learning:
            return "-".join(self.classifiers[task].fingerprint() for task in sorted(self.classifiers))

    def status(self) -> dict[str, Any]:
        tasks = {
            task: {
                "ready": model.ready,
                "labels": model.label_counts,
                "refitted_at": model.refitted_at,
                "policy": model.policy.status(),
            }
            for task, model in self.classifiers.items()
        }
        drift = self.drift.status() if self.drift else None
        return {
            "offset": self.offset,
            "ready": self.ready,
            "refused": self._refused,
            "tasks": tasks,
            "drift": drift,
        }

    def warnings(self) -> list[str]:
        """A line for each recall target that sends everything to review for want of any label."""
        return [
            f"{name!r} has a recall target and no label{f' in the task {task}' if task else ''}, "
            "so every message is flagged: label some, or correct the name in decisions.classes."
            for task, model in self.classifiers.items()
            for name, targets in self.settings.task(task).decisions.classes.items()
            if targets.recall and not model.label_counts.get(name)
        ]

    def check_labels(self, records: Records, max_bytes: int = MAX_BYTES) -> Outgoing:
        """Dead letters for the malformed ones among labelled records. Nothing is learned."""
        return dead_letters(records, self._labels.read(records).faults, max_bytes)

    def learn(self, records: Records) -> Learned:
        """Apply labelled records in order, and move `offset` past them. No record's content raises."""
        batch = self._labels.read(records)
        learned = Learned(malformed=batch.faults)
        features = self.featurizer.features(batch.texts, batch.fields, batch.ids, identify=True)
        with self._learning:
            for task, answers in batch.answers.items():
                if answers.rows:
                    own = features if len(answers.rows) == len(batch) else features.take(answers.rows)
                    self._apply(task, own, batch, learned)
            self._refused += len(learned.refused)
            if records:
                self.offset = records.offsets[-1] + 1
        return learned

    def _apply(self, task: str, features: Features, batch: LabelBatch, learned: Learned) -> None:
        model, answers = self.classifiers[task], batch.answers[task]
        sources = picked(batch.sources, answers.rows)
        weights = picked(batch.weights, answers.rows)
        labels = Labels(
            [name if weight else None for name, weight in zip(answers.names, weights, strict=True)],
            weights=weights,
            times=picked(batch.times, answers.rows),
            audits=answers.audits,
            reviewed=answers.reviewed,
            served=answers.served,
            served_confidence=answers.served_confidence,
            guessed=[source == SELF_TRAINING for source in sources] if SELF_TRAINING in sources else None,
        )
        if self.drift and self._serving:
            self._watch_errors(self.drift, task, features, labels, sources)
        refused = model.apply(features, labels)
        model.catch_up()
        for place, cause in refused:
            row = answers.rows[place]
            detail = f"{task}: {cause}" if task else cause
            learned.refused.append(Fault(batch.rows[row], batch.offsets[row], MODEL_LIMIT, detail))
        retractions = labels.names.count(None) - sum(labels.names[place] is None for place, _ in refused)
        learned.retractions += retractions
        learned.labels += len(answers.names) - len(refused) - retractions

    def _watch_errors(
        self, drift: Drift, task: str, features: Features, labels: Labels, sources: list[str | None]
    ) -> None:
        """Compare people's labels with what was served, or else with what the model says before it learns."""
        recent = range(len(sources))[-_WATCHED_LABELS:]
        places = [place for place in recent if labels.names[place] and sources[place] != SELF_TRAINING]
        if places and labels.served:
            answers = self.classifiers[task].classify(features.take(places)).labels
            predicted = [labels.served[place] or own for place, own in zip(places, answers, strict=True)]
            drift.observe_labels(task, predicted, [labels.names[place] for place in places])

    def score(self, records: Records, max_bytes: int = MAX_BYTES, explain: bool = False) -> Scored:
        """One prediction or one dead letter for each record, of at most `max_bytes` with its key."""
        messages = self._intake.read(records)
        dead = dead_letters(records, messages.faults, max_bytes)
        if not messages:
            return Scored(Blobs.of([]), Blobs.of([]), dead)
        features = self.featurizer.features(
            messages.texts, messages.fields, messages.ids, self._writer.audits
        )
        version, results = str(self.offset), {}
        for task, model in self.classifiers.items():
            results[task] = model.classify(features)
            model.observe(results[task])
        self._serving = True
        if self.drift:
            self.drift.observe(messages.texts, results)
        notes = self._flags(messages, results)
        flagged = len({row for row, _ in notes})
        if explain:
            self._explain(messages, results, notes)
        lines = self._writer.write(records, messages, results, features.identities, notes, version)
        keys = Blobs.of(picked(records.keys, messages.rows) if dead else records.keys)
        scored = Scored(lines, keys, dead, results, flagged=flagged)
        scored.guesses = [guess for guess in self._guesses(messages, results) if len(guess) <= max_bytes]
        return self._fitted(scored, messages, max_bytes)

    def _flags(self, messages: Inputs, results: dict[str, Result]) -> Notes:
        notes: Notes = {}
        for number, result in enumerate(results.values()):
            if result.flag_classes:
                for row, column in np.argwhere(result.flagged).tolist():
                    notes.setdefault((row, number), {"flags": []})["flags"].append(
                        result.flag_classes[column]
                    )
        if self._watchlist:
            top_level = len(self.settings.tasks)
            for row, names in self._watchlist.flags(messages.texts).items():
                flags = notes.setdefault((row, top_level), {"flags": []})["flags"]
                flags += [name for name in names if name not in flags]
        return notes

    def _explain(self, messages: Inputs, results: dict[str, Result], notes: Notes) -> None:
        for number, (task, result) in enumerate(results.items()):
            explain = self.classifiers[task].explain_as_served
            for row, label in enumerate(result.labels):
                if label is not None:
                    fields = {path: column[row] for path, column in (messages.fields or {}).items()}
                    explanation = explain(messages.texts[row], label, fields or None)
                    notes.setdefault((row, number), {})["explanation"] = explanation.as_dict()

    def _guesses(self, messages: Inputs, results: dict[str, Result]) -> Iterator[bytes]:
        for task, result in results.items():
            if (rule := self._models[task].self_training) is None:
                continue
            sure = (result.codes == ACCEPT) & (result.confidence >= rule.confidence)
            for row in np.flatnonzero(sure).tolist():
                label = {"input": msgspec.Raw(messages.values[row])} | answering({task: result.labels[row]})
                yield msgspec.json.encode(label | {"weight": rule.weight, "source": SELF_TRAINING})

    def _fitted(self, scored: Scored, messages: Inputs, max_bytes: int) -> Scored:
        suspects = np.flatnonzero(scored.predictions.sizes + scored.packed_keys.sizes > max_bytes).tolist()
        if not suspects:
            return scored
        values, keys, cut = scored.values, scored.keys, 0
        for row in suspects:
            keys[row] = fitting_key(keys[row], len(values[row]), max_bytes)
            if len(values[row]) > (room := max_bytes - len(keys[row] or b"")):
                whole = self._intake.whole(messages, row)
                values[row] = cut_prediction(values[row], room, whole, self.settings.fields)
                cut += 1
        return replace(scored, predictions=Blobs.of(values), packed_keys=Blobs.of(keys), truncated=cut)
