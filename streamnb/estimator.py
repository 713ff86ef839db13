"""`Classifier` as a scikit-learn estimator. It needs the `sklearn` extra."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted, column_or_1d

from streamnb.arguments import as_names, as_texts
from streamnb.classifier import Classifier
from streamnb.errors import InputError
from streamnb.settings import Settings


class StreamNB(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes raw texts. A parameter that is not None overrides `settings`, so that a search can vary it.

    >>> model = StreamNB(alpha=0.5).fit(["央行宣布降准", "主队加时取胜"], ["财经", "体育"])
    >>> model.predict(["央行降息"]).tolist()
    ['财经']

    scikit-learn has no abstention, so every text gets a class. `classifier_.predict` gives the decisions.
    """

    def __init__(
        self,
        settings: Settings | Mapping[str, Any] | None = None,
        *,
        tokenizer: str | None = None,
        ngrams: tuple[int, int] | None = None,
        kind: str | None = None,
        alpha: float | None = None,
        correction: bool | None = None,
    ) -> None:
        self.settings = settings
        self.tokenizer = tokenizer
        self.ngrams = ngrams
        self.kind = kind
        self.alpha = alpha
        self.correction = correction

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if hasattr(self, "classifier_"):
            del self.classifier_
        return self.partial_fit(X, y, sample_weight=sample_weight)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """A class may first appear in any call, so `classes` is optional."""
        texts, labels = _texts(X), column_or_1d(y, warn=True)
        fitted = hasattr(self, "classifier_")
        known = [labels, *([] if classes is None else [classes]), *([self.classes_] if fitted else [])]
        found = unique_labels(*known)
        model: Classifier = self.classifier_ if fitted else Classifier(self._settings())
        first: int = self.n_samples_seen_ if fitted else 0
        # Each row is a label of its own, as in scikit-learn, also where two have the same text.
        model.learn(texts, labels.tolist(), ids=range(first, first + len(texts)), weights=sample_weight)
        model.refit()
        self.classes_: NDArray[Any] = found
        self.classifier_: Classifier = model
        self.n_samples_seen_: int = first + len(texts)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self, "classifier_")
        result = self.classifier_.predict(_texts(X))
        names = as_names(self.classes_.tolist(), "label")
        probabilities = np.zeros((len(result), len(names)))
        probabilities[:, [names.index(name) for name in result.classes]] = result.probabilities
        counts = self.classifier_.label_counts
        probabilities[result.best < 0] = [counts.get(name or "", 0) for name in names]
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        best: NDArray[np.intp] = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _settings(self) -> Settings:
        base = (
            self.settings if isinstance(self.settings, Settings) else Settings().changed(self.settings or {})
        )
        sections = {"text": ("tokenizer", "ngrams"), "model": ("kind", "alpha", "correction")}
        return base.changed(
            {
                section: {key: getattr(self, key) for key in keys if getattr(self, key) is not None}
                for section, keys in sections.items()
            }
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _texts(X: Any) -> list[str]:
    """A sequence of texts, or a table with one column of them."""
    if getattr(X, "ndim", 1) == 2:
        if X.shape[1] != 1:
            raise InputError(f"expected one column of texts, got {X.shape[1]} columns")
        X = np.asarray(X)[:, 0]
    return list(as_texts(X))
