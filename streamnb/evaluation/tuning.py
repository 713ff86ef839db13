"""A search of the settings by cross-validated macro F1: the features first, then each task's model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean
from typing import Any

from streamnb.errors import SettingsError
from streamnb.evaluation import figures
from streamnb.evaluation.dataset import Dataset
from streamnb.evaluation.splits import Plan
from streamnb.evaluation.trial import rounds
from streamnb.settings import PLAIN_TASK, Settings
from streamnb.settings.root import merged

TOKENIZERS = ("chars", "words", "both")
NGRAMS = ((1, 1), (1, 2), (1, 3))
KINDS = ("multinomial", "complement", "bernoulli")
ALPHAS = (0.01, 0.05, 0.2, 0.5, 1.0)

LEAST_GAIN = 0.001
"""The macro F1 that a change must add. Less is noise, and not worth a slower or a rebuilt model."""

Changes = dict[str, Any]


@dataclass(frozen=True)
class Tuned:
    changes: Changes
    """Every setting that was searched, at its best value."""
    before: float
    after: float


class _Search:
    def __init__(self, dataset: Dataset, plan: Plan, tell: Callable[[str], None]) -> None:
        self.tasks = dataset.answered_tasks()
        self.best = dataset.settings
        self._dataset, self._tell = dataset, tell
        self._examples = {task: dataset.examples(task) for task in self.tasks}
        self._splits = {task: plan.splits(examples) for task, examples in self._examples.items()}
        self._text, self._features = dataset.settings.text, dataset.features
        self._scores: dict[str, float] = {}

    def score(self, settings: Settings, tasks: Sequence[str]) -> float:
        return fmean(self._task_score(settings, task) for task in tasks)

    def _task_score(self, settings: Settings, task: str) -> float:
        text, model = settings.text, settings.task(task).model
        trial = f"{text.tokenizer} {text.ngrams[0]}-{text.ngrams[1]}, {model.kind}, alpha {model.alpha:g}"
        trial = f"{task}: {trial}" if task else trial
        if trial not in self._scores:
            if text != self._text:
                self._text, self._features = text, self._dataset.features_under(settings)
            examples = self._examples[task]
            matrices = [
                figures.confusion(round.outcome.truth, round.outcome.predicted, len(examples.classes))
                for round in rounds(settings, self._features, examples, self._splits[task])
            ]
            self._scores[trial] = figures.macro_f1(sum(matrices[1:], matrices[0]))
            self._tell(f"macro F1 {self._scores[trial]:.4f}  {trial}")
        return self._scores[trial]

    def improve(self, candidates: Iterable[Changes], tasks: Sequence[str]) -> None:
        """Candidates come cheapest first, so a dearer one must earn its place."""
        start, bar = self.best, self.score(self.best, tasks)
        for changes in candidates:
            try:
                settings = start.changed(changes)
            except SettingsError:
                # It does not go with a setting of the user's, as characters alone do not with a dictionary.
                continue
            if (score := self.score(settings, tasks)) >= bar + LEAST_GAIN:
                self.best, bar = settings, score


def _model(task: str, **values: Any) -> Changes:
    return {"model": values} if task == PLAIN_TASK else {"tasks": {task: {"model": values}}}


def tune(dataset: Dataset, plan: Plan, tell: Callable[[str], None] = lambda line: None) -> Tuned:
    """Every trial uses the same splits. `tell` gets a line on each."""
    search = _Search(dataset, plan, tell)
    texts = product(TOKENIZERS, NGRAMS)
    search.improve(({"text": {"tokenizer": name, "ngrams": ngrams}} for name, ngrams in texts), search.tasks)
    for task in search.tasks:
        search.improve((_model(task, kind=kind) for kind in KINDS), [task])
        search.improve((_model(task, alpha=alpha) for alpha in ALPHAS), [task])
    best = search.best
    changes = merged(
        {"text": best.text.model_dump(mode="json", include={"tokenizer", "ngrams"})},
        *(
            _model(task, **best.task(task).model.model_dump(include={"kind", "alpha"}))
            for task in search.tasks
        ),
    )
    return Tuned(changes, search.score(dataset.settings, search.tasks), search.score(best, search.tasks))
