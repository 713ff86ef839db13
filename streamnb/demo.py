"""The whole loop on the bundled headlines. The sample's own labels stand in for an analyst."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from streamnb.messages import Records
from streamnb.pipeline import Pipeline
from streamnb.sample import headlines
from streamnb.settings.root import validated

Message = dict[str, Any]

NEW_CLASS = "健康"
_HELD_BACK = 240
_FIRST_LABELS = 60
_ROUNDS = 2


class Measure(NamedTuple):
    """On the headlines that are never learned, of the classes that have appeared."""

    step: str
    labels: int
    measured: int
    accuracy: float
    coverage: float
    precision: float | None

    def row(self) -> str:
        precision = "-" if self.precision is None else f"{self.precision:.1%}"
        counts = f"{self.labels:>7}{self.measured:>10}"
        return f"   {self.step:<16}{counts}{self.accuracy:>10.1%}{self.coverage:>10.1%}{precision:>11}"


class Demo:
    def __init__(self) -> None:
        # The story needs the default fields and tasks, whatever the environment sets for a real model.
        self.pipeline = Pipeline(validated({}), drift=False)
        sample = headlines()
        self._truth = {line["id"]: line["label"] for line in sample}
        messages = [{"id": line["id"], "text": line["text"]} for line in sample]
        self.held_back, stream = messages[:_HELD_BACK], messages[_HELD_BACK:]
        self._familiar = [message for message in stream if self._truth[message["id"]] != NEW_CLASS]
        self._new = [message for message in stream if self._truth[message["id"]] == NEW_CLASS]
        self.measures: list[Measure] = []

    def run(self) -> Iterator[str]:
        """Take each step, and yield the lines that tell of it."""
        yield f"streamnb on {len(self._truth)} model-written, model-labelled headlines."
        yield f"{len(self.held_back)} of them are never learned: the last table is measured on those."
        for number, step in enumerate(
            (self._begin, self._review, self._correct, self._meet, self._sum_up), 1
        ):
            title, *lines = step()
            yield f"\n{number}. {title}"
            yield from lines

    def _begin(self) -> Iterator[str]:
        self._label(self._familiar[:_FIRST_LABELS])
        self._measure("first labels")
        classes = " ".join(self.pipeline.classifiers[""].classes)
        yield f"Learn {_FIRST_LABELS} labels of {classes}, and predict."
        examples = self._familiar[_FIRST_LABELS : _FIRST_LABELS + 3]
        yield from map(_shown, examples, self._predict(examples), strict=True)

    def _review(self) -> Iterator[str]:
        yield "Send the doubtful ones to review. Each comes back with a label added, and is learned."
        rest = self._familiar[_FIRST_LABELS:]
        for number in range(1, _ROUNDS + 1):
            predictions = self._predict(rest[number - 1 :: _ROUNDS])
            returned = [prediction for prediction in predictions if "input" in prediction]
            self._label(returned)
            self._measure(f"review, round {number}")
            accepted = sum(prediction["decision"] == "accept" for prediction in predictions)
            audits = sum("audit" in prediction for prediction in predictions)
            yield (
                f"   Round {number}: {len(predictions)} headlines, {len(predictions) - accepted} to review, "
                f"{accepted} accepted, of which {audits} drawn for audit."
            )

    def _correct(self) -> Iterator[str]:
        message, before = self._familiar[0], self.pipeline.fingerprint()
        right = self._truth[message["id"]]
        wrong = next(name for name in self.pipeline.classifiers[""].classes if name != right)
        yield "Correct a label: send the same id and text again."
        for name, note in ((wrong, "by mistake"), (right, "again")):
            self._learn([message | {"label": name}])
            yield f"   Labelled {name} {note}:"
            yield _shown(message, self._predict([message])[0])
        restored = self.pipeline.fingerprint() == before
        yield f"   The model is {'exactly' if restored else 'not'} what it was before the mistake."

    def _meet(self) -> Iterator[str]:
        example = next(message for message in self.held_back if self._truth[message["id"]] == NEW_CLASS)
        yield f"Meet a new class, {NEW_CLASS}, with no restart."
        yield "   Before:"
        yield _shown(example, self._predict([example])[0])
        self._label(self._new)
        self._measure("a new class")
        yield f"   After {len(self._new)} labels on other headlines:"
        yield _shown(example, self._predict([example])[0])

    def _sum_up(self) -> Iterator[str]:
        target = self.pipeline.settings.decisions.precision
        yield f"Coverage is the share accepted unchecked. Their precision has a target of {target:.0%}."
        yield "   after            labels  measured  accuracy  coverage  precision"
        yield from (measure.row() for measure in self.measures)
        yield "   A few dozen labels give only a rough threshold, so the first row can miss the target."
        yield f"   The {NEW_CLASS} headlines join the measured ones in the last row."
        yield "\nNext: streamnb demo --console, or streamnb evaluate YOUR_FILE.csv"

    def _label(self, messages: Sequence[Message]) -> None:
        self._learn([message | {"label": self._truth[message["id"]]} for message in messages])

    def _learn(self, messages: Sequence[Message]) -> None:
        self.pipeline.learn(_records(messages))
        self.pipeline.refit(force=True)

    def _predict(self, messages: Sequence[Message]) -> list[Message]:
        return [json.loads(value) for value in self.pipeline.score(_records(messages)).values]

    def _measure(self, step: str) -> None:
        model = self.pipeline.classifiers[""]
        measured = [message for message in self.held_back if self._truth[message["id"]] in model.classes]
        result = model.predict([message["text"] for message in measured])
        truth = [self._truth[message["id"]] for message in measured]
        right = [label == own for label, own in zip(result.labels, truth, strict=True)]
        accepted = [
            hit for hit, decision in zip(right, result.decisions, strict=True) if decision == "accept"
        ]
        precision = sum(accepted) / len(accepted) if accepted else None
        labels = sum(model.label_counts.values())
        self.measures.append(
            Measure(
                step, labels, len(measured), sum(right) / len(right), len(accepted) / len(right), precision
            )
        )


def _records(messages: Sequence[Message]) -> Records:
    return Records.of([json.dumps(message, ensure_ascii=False).encode() for message in messages], "demo")


def _shown(message: Message, prediction: Message) -> str:
    answer = f"{prediction['prediction'] or '----'} {prediction['confidence']:.2f}"
    return f"     {prediction['decision']:<8}{answer}  {message['text']}"
