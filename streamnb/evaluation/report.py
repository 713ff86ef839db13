"""One task's evaluation, from its labels to its figures."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamnb.decisions import ACCEPT, calibrate, wilson
from streamnb.evaluation import figures, mistakes
from streamnb.evaluation.dataset import Dataset, Examples, Indices
from streamnb.evaluation.splits import Plan, Split
from streamnb.evaluation.trial import Outcome, Round, rounds
from streamnb.settings.decisions import DecisionSettings

TARGETS = (0.8, 0.9, 0.95, 0.99)
_FEWEST_TO_LEARN = 20
_CURVE_POINTS = 7


@dataclass(frozen=True)
class Point:
    """Of a learning curve."""

    labels: int
    accuracy: float
    macro_f1: float


@dataclass
class Report:
    plan: Plan
    examples: Examples
    outcome: Outcome
    accepted_at: dict[float, NDArray[np.bool_]]
    """For each precision target, what thresholds set on the learned labels accept of the tested ones."""
    learned: int
    suspects: list[mistakes.Case]
    mistakes: list[mistakes.Mistake]
    curve: list[Point] = field(default_factory=list)

    @cached_property
    def figures(self) -> dict[str, Any]:
        """All that `--json` prints. The other forms of the report are made from this."""
        outcome, classes = self.outcome, self.examples.classes
        matrix = figures.confusion(outcome.truth, outcome.predicted, len(classes))
        shown = np.flatnonzero(figures.occurring(matrix))
        answered = outcome.predicted >= 0
        bins = figures.reliability(outcome.confidence[answered], outcome.right[answered])
        return {
            "accuracy": float(outcome.right.mean()),
            "macro_f1": figures.macro_f1(matrix),
            "classes": self._by_class(matrix, shown),
            "confusion": {
                "classes": [classes[number] for number in shown],
                "matrix": matrix[np.ix_(shown, shown)].tolist(),
                "abstained": matrix[shown, -1].tolist(),
            },
            "calibration": {
                "error": figures.calibration_error(bins),
                "log_loss": figures.log_loss(outcome.probabilities[answered], outcome.truth[answered])
                if bins
                else None,
                "bins": [asdict(one) for one in bins],
            },
            "decisions": self._acceptance(outcome.accepted),
            "coverage": [{"target": key} | self._acceptance(mask) for key, mask in self.accepted_at.items()],
            "split": self._split(),
            "suspects": [asdict(case) for case in self.suspects],
        }

    def _by_class(self, matrix: Indices, shown: Indices) -> dict[str, dict[str, Any]]:
        outcome, (precision, recall, f1) = self.outcome, figures.by_class(matrix)
        return {
            self.examples.classes[number]: {
                "precision": float(precision[number]),
                "recall": float(recall[number]),
                "f1": float(f1[number]),
                "support": int(matrix[number].sum()),
                "average_precision": figures.average_precision(
                    outcome.probabilities[:, number], outcome.truth == number
                ),
                "accepted": int(np.sum(accepted := outcome.accepted & (outcome.predicted == number))),
                "accepted_precision": _mean(outcome.right[accepted]),
            }
            for number in shown
        }

    def _acceptance(self, accepted: NDArray[np.bool_]) -> dict[str, Any]:
        count, precision = int(accepted.sum()), _mean(self.outcome.right[accepted])
        interval = None if precision is None else list(map(float, wilson(precision, count)))
        return {
            "coverage": count / len(accepted),
            "accepted": count,
            "precision": precision,
            "interval": interval,
        }

    def _split(self) -> dict[str, Any]:
        examples, outcome = self.examples, self.outcome
        split: dict[str, Any] = {
            "method": self.plan.method,
            "labels": len(examples),
            "superseded": examples.superseded,
            "stories": len(np.unique(examples.stories)),
            "learned": self.learned,
            "tested": len(outcome.tested),
            "abstained": int(np.sum(outcome.predicted < 0)),
        }
        if self.plan.method == "k_fold":
            split["folds"] = self.plan.folds
        if self.plan.method == "test_file":
            copies = np.isin(examples.stories[outcome.tested], examples.stories[~examples.held_back])
            split |= {"copies": int(copies.sum()), "accuracy_without_copies": _mean(outcome.right[~copies])}
        return split


def _mean(values: NDArray[np.bool_]) -> float | None:
    return float(values.mean()) if len(values) else None


def evaluate(
    dataset: Dataset,
    task: str,
    plan: Plan,
    *,
    detailed: bool = False,
    advance: Callable[[float], None] = lambda share: None,
) -> Report:
    """`detailed` adds the explained mistakes and the learning curve."""
    examples, decisions = dataset.examples(task), dataset.settings.task(task).decisions
    splits = plan.splits(examples)
    accepted: dict[float, list[NDArray[np.bool_]]] = {
        key: [] for key in sorted({*TARGETS, decisions.precision})
    }
    outcomes, sizes = [], []
    worst: list[mistakes.Mistake] = []
    for round in rounds(dataset.settings, dataset.features, examples, splits):
        outcomes.append(round.outcome)
        sizes.append(round.learned)
        for target, masks in accepted.items():
            masks.append(_accepted_at(round, target))
        if detailed:
            worst = mistakes.worst(dataset, examples, round, worst)
        advance(len(outcomes) / len(splits))
    outcome = Outcome.joined(outcomes)
    accepted_at = {target: np.concatenate(masks) for target, masks in accepted.items()}
    suspects = mistakes.suspects(dataset, examples, outcome)
    report = Report(plan, examples, outcome, accepted_at, max(sizes), suspects, worst)
    if detailed and plan.method == "test_then_train":
        report.curve = _running_curve(sizes, outcomes)
    elif detailed:
        report.curve = [
            *_smaller_models(dataset, examples, splits[0], plan.seed),
            _point(sizes[0], outcomes[0]),
        ]
    return report


def _accepted_at(round: Round, target: float) -> NDArray[np.bool_]:
    policy = calibrate(round.model.held_out, DecisionSettings(precision=target))
    return np.equal(round.model.classify(round.features, policy).codes, ACCEPT)


def _point(labels: int, outcome: Outcome) -> Point:
    matrix = figures.confusion(outcome.truth, outcome.predicted, outcome.probabilities.shape[1])
    return Point(labels, float(outcome.right.mean()), figures.macro_f1(matrix))


def _smaller_models(dataset: Dataset, examples: Examples, split: Split, seed: int) -> list[Point]:
    """Half of the split's labels, a quarter, and so on, all tested alike."""
    order = np.random.default_rng(seed).permutation(split.learn)
    halvings = (len(order) >> shift for shift in range(_CURVE_POINTS - 1, 0, -1))
    steps = np.split(order, [size for size in halvings if size >= _FEWEST_TO_LEARN])[:-1]
    splits = [Split(step, split.test, continues=number > 0) for number, step in enumerate(steps)]
    tried = rounds(dataset.settings, dataset.features, examples, splits)
    return [_point(round.learned, round.outcome) for round in tried]


def _running_curve(sizes: list[int], outcomes: list[Outcome]) -> list[Point]:
    """Neighbouring steps are pooled, because one step tests too few labels to plot."""
    steps = [step for step, outcome in enumerate(outcomes) if len(outcome.tested)]
    return [
        _point(
            int(np.mean([sizes[step] for step in pool])), Outcome.joined([outcomes[step] for step in pool])
        )
        for pool in np.array_split(steps, min(len(steps), 2 * _CURVE_POINTS))
    ]
