"""River's multinomial naive Bayes on counts of rjieba words."""

from collections.abc import Sequence

import pandas as pd
import rjieba
from river import feature_extraction, naive_bayes

from benchmarks.peers.base import Answers, System


class River(System):
    """Mini-batches through `learn_many` and `predict_proba_many`."""

    name = "River NB"

    def learn(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        self.words = feature_extraction.BagOfWords(tokenizer=rjieba.cut, strip_accents=False)
        self.model = naive_bayes.MultinomialNB(alpha=0.3)
        self.model.learn_many(self.words.transform_many(pd.Series(texts)), pd.Series(labels))

    def predict(self, texts: Sequence[str]) -> Answers:
        probabilities = self.model.predict_proba_many(self.words.transform_many(pd.Series(texts)))
        return probabilities.idxmax(axis=1).tolist(), probabilities.max(axis=1).tolist()

    def predict_one(self, text: str) -> tuple[str | None, float]:
        probabilities = self.model.predict_proba_one(self.words.transform_one(text))
        best = max(probabilities, key=probabilities.__getitem__)
        return str(best), probabilities[best]
