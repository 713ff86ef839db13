"""Models learned and tested on the splits of one task's labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamnb.classifier import Classifier
from streamnb.decisions import ACCEPT, Result
from streamnb.errors import InputError
from streamnb.evaluation.dataset import Examples, Indices
from streamnb.evaluation.splits import Split
from streamnb.settings import Settings
from streamnb.text import Features, Featurizer


@dataclass(frozen=True)
class Outcome:
    """One entry a tested label. Classes are numbered as in `Examples.classes`; -1 is an abstention."""

    tested: Indices
    truth: Indices
    predicted: Indices
    probabilities: NDArray[np.float32]
    confidence: NDArray[np.float32]
    accepted: NDArray[np.bool_]

    @classmethod
    def of(cls, examples: Examples, tested: Indices, result: Result) -> Outcome:
        """A class that the model has not met gets probability 0."""
        numbers = {name: number for number, name in enumerate(examples.classes)}
        columns = np.array([*(numbers.get(name, -1) for name in result.classes), -1], np.intp)
        met = columns[:-1] >= 0
        probabilities = np.zeros((len(tested), len(numbers)), np.float32)
        probabilities[:, columns[:-1][met]] = result.probabilities[:, met]
        predicted, accepted = columns[result.best], result.codes == ACCEPT
        return cls(tested, examples.truth[tested], predicted, probabilities, result.confidence, accepted)

    @classmethod
    def joined(cls, parts: Sequence[Outcome]) -> Outcome:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    @property
    def right(self) -> NDArray[np.bool_]:
        return np.equal(self.predicted, self.truth)


@dataclass(frozen=True)
class Round:
    """A split's model, which may go on learning once the next round is asked for."""

    model: Classifier
    learned: int
    features: Features
    outcome: Outcome


def rounds(
    settings: Settings, features: Features, examples: Examples, splits: Sequence[Split]
) -> Iterator[Round]:
    """`features` are those of the whole dataset under `settings`."""
    featurizer = Featurizer(settings)
    for split in splits:
        if not split.continues:
            model, learned = Classifier(settings, examples.task, featurizer=featurizer), 0
        refused = model.apply(features.take(examples.messages[split.learn]), examples.labels(split.learn))
        if refused:
            raise InputError(f"{len(refused):,} labels cannot be learned: {refused[0][1]}")
        model.refit()
        learned += len(split.learn)
        tested = features.take(examples.messages[split.test])
        yield Round(model, learned, tested, Outcome.of(examples, split.test, model.classify(tested)))
