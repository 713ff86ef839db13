"""What a refit knows about its examples, each scored as if it had not been learned."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def effective_count(weights: Floats) -> float:
    """How many examples of equal weight would give as steady an average (Kish)."""
    return float(weights.sum() ** 2 / (weights**2).sum())


@dataclass(frozen=True)
class HeldOut:
    """One entry an example, except in `classes` and `labels`. Classes are indices into `classes`."""

    classes: tuple[str, ...]
    scores: NDArray[np.float32]
    """Logits, examples × classes."""
    truth: NDArray[np.int32]
    familiarity: NDArray[np.float32]
    """The mean log(count + 0.5) of the features. NaN for empty text, -inf if none is known."""
    audit: NDArray[np.float32]
    """The rate of the audit draw that brought the label, or 0."""
    reviewed: NDArray[np.bool_]
    served: NDArray[np.int32]
    """The class that was published for the message, or -1."""
    served_confidence: NDArray[np.float32]
    time: Floats
    """Epoch seconds, or NaN."""
    labels: NDArray[np.int64]
    """The standing labels of each class."""

    @classmethod
    def of(cls, classes: tuple[str, ...], scores: ArrayLike, truth: ArrayLike) -> HeldOut:
        """Equally familiar examples, none of which was served."""
        truth = np.asarray(truth, np.int32)
        count = len(truth)
        return cls(
            classes,
            np.asarray(scores, np.float32).reshape(count, len(classes)),
            truth,
            familiarity=np.zeros(count, np.float32),
            audit=np.zeros(count, np.float32),
            reviewed=np.zeros(count, np.bool_),
            served=np.full(count, -1, np.int32),
            served_confidence=np.full(count, np.nan, np.float32),
            time=np.full(count, np.nan),
            labels=np.bincount(truth, minlength=len(classes)),
        )

    @classmethod
    def empty(cls, classes: tuple[str, ...] = ()) -> HeldOut:
        return cls.of(classes, [], [])

    def weights(self) -> Floats:
        """How many messages each example stands for.

        An audit speaks for those that were not drawn. All audits are held out, but of the other labels
        only a sample, which speaks for the rest.
        """
        audited = self.audit > 0
        others = len(audited) - int(audited.sum())
        sampled = others / max(1, others, int(self.labels.sum() - audited.sum()))
        return 1 / np.where(audited, self.audit, sampled).astype(np.float64)

    def where(self, chosen: NDArray[np.bool_]) -> HeldOut:
        if chosen.all():
            return self
        names = {field.name for field in fields(self)} - {"classes", "labels"}
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})
