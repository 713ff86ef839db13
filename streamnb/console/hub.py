"""The console behind the page: it is fed records, and answers what the page asks."""

import time
from typing import Any

from streamnb.console.curator import Curator
from streamnb.console.evidence import verdict
from streamnb.console.intake import Intake
from streamnb.console.queue import Queue
from streamnb.console.review import Review
from streamnb.console.stream import Stream
from streamnb.console.traffic import SPANS, Traffic
from streamnb.messages import Records
from streamnb.settings import PLAIN_TASK


class Hub:
    def __init__(self, stream: Stream, traffic: Traffic | None = None, span: str = "24h") -> None:
        self.pipeline = stream.pipeline
        self.settings = stream.pipeline.settings
        self.traffic = traffic or Traffic()
        self.queue = Queue(self.settings.console)
        self._intake = Intake(self.settings, self.pipeline.featurizer)
        self.curator = Curator(self.pipeline, self._intake, self.queue, stream.recent)
        self.review = Review(stream, self._intake, self.queue)
        self.lag: int | None = None
        """The messages that the workers have yet to score."""
        self.troubles: dict[str, str] = {}
        """Why a part of the console cannot keep up just now."""
        self._span = span

    def on_unlabelled(self, records: Records) -> None:
        """Until there is a model the workers publish nothing, so the queue is filled from here."""
        if self.pipeline.ready:
            # The outputs are the workers' business. This feeds drift and the class mix, as it does there.
            self.pipeline.score(records)
        else:
            self.curator.offer(self._intake.samples(records, time.time()))

    def on_predictions(self, records: Records) -> None:
        now = time.time()
        items, counts = self._intake.predictions(records, now)
        self.traffic.add(counts, now)
        self.curator.offer(items)

    def state(self) -> dict[str, Any]:
        models = self.pipeline.classifiers.values()
        return {
            "name": self.settings.name,
            "ready": self.pipeline.ready,
            "labels": max(sum(model.label_counts.values()) for model in models),
            "trouble": next(iter(self.troubles.copy().values()), None),
        }

    def watch(self, span: str, task: str) -> dict[str, Any]:
        """An unknown span or task gives the first that the page shows."""
        tasks = self.settings.task_names
        span, task = span if span in SPANS else self._span, task if task in tasks else tasks[0]
        status = self.pipeline.status()
        signals = [own for own in status["drift"]["signals"] if own["task"] in (task, PLAIN_TASK, None)]
        return self.traffic.series(span, task, time.time()) | {
            "spans": list(SPANS),
            "span": span,
            "tasks": tasks,
            "task": task,
            "policy": status["tasks"][task]["policy"],
            "drift": status["drift"] | {"signals": signals},
            "lag": self.lag,
        }

    def attempt(self, text: str) -> dict[str, Any]:
        """What the model says of a text. Nothing is published, learned or counted."""
        features = self.pipeline.featurizer.features([text])
        return {
            "tasks": [
                {"name": task} | verdict(model, features, text, {})
                for task, model in self.pipeline.classifiers.items()
            ],
        }
