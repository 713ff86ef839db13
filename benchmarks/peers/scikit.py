"""The two batch baselines from scikit-learn."""

from collections.abc import Sequence

import numpy as np
import rjieba
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.peers.base import Answers, System
from benchmarks.units import all_spaced


class Recipe(System):
    """The usual script: jieba words (from rjieba, its fastest port), TF-IDF and `MultinomialNB`."""

    name = "jieba + TF-IDF + MultinomialNB"

    def __init__(self, ngrams: int = 1, alpha: float = 0.1) -> None:
        self.ngrams, self.alpha = ngrams, alpha

    def learn(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        words = TfidfVectorizer(tokenizer=rjieba.cut, token_pattern=None, ngram_range=(1, self.ngrams))
        self.model = make_pipeline(words, MultinomialNB(alpha=self.alpha)).fit(texts, labels)

    def predict(self, texts: Sequence[str]) -> Answers:
        probabilities = self.model.predict_proba(texts)
        return self.model.classes_[probabilities.argmax(1)].tolist(), probabilities.max(1).tolist()


class SVM(System):
    """`LinearSVC` on sublinear TF-IDF of 1- and 2-grams of units. Its confidence is the top margin."""

    name = "Batch SVM"

    def learn(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        grams = TfidfVectorizer(
            tokenizer=str.split, token_pattern=None, lowercase=False, ngram_range=(1, 2), sublinear_tf=True
        )
        self.model = make_pipeline(grams, LinearSVC(C=0.5, random_state=0)).fit(all_spaced(texts), labels)
        self.classes: list[str] = self.model.classes_.tolist()

    def margins(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """Texts × classes, for two classes too."""
        margins: NDArray[np.float64] = self.model.decision_function(all_spaced(texts))
        return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins

    def predict(self, texts: Sequence[str]) -> Answers:
        margins = self.margins(texts)
        return [self.classes[i] for i in margins.argmax(1).tolist()], margins.max(1).tolist()
