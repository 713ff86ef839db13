"""fastText on 1- and 2-grams of units."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import fasttext
import numpy as np

from benchmarks.peers.base import Answers, System
from benchmarks.units import all_spaced, spaced


class FastText(System):
    """16 dimensions and 2^20 buckets: as accurate as the default 100 and 2 million, and much faster."""

    name = "fastText"

    def __init__(self, passes: int = 5) -> None:
        self.passes = passes

    def learn(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        # A fastText label cannot hold a space.
        tags = {label: f"__label__{quote(label)}" for label in set(labels)}
        self.classes = {tag: label for label, tag in tags.items()}
        lines = [f"{tags[label]} {text}\n" for label, text in zip(labels, all_spaced(texts), strict=True)]
        with TemporaryDirectory() as folder:
            path = Path(folder, "train.txt")
            path.write_text("".join(lines), encoding="utf-8")
            self.model = fasttext.train_supervised(
                str(path),
                epoch=self.passes,
                lr=0.5,
                wordNgrams=2,
                dim=16,
                bucket=1 << 20,
                thread=1,
                verbose=0,
            )

    def predict(self, texts: Sequence[str]) -> Answers:
        tags, probabilities = self.model.predict(all_spaced(texts))
        return [self.classes[best] for (best,) in tags], np.concatenate(probabilities).tolist()

    def predict_one(self, text: str) -> tuple[str | None, float]:
        tags, probabilities = self.model.predict(spaced(text))
        return self.classes[tags[0]], probabilities[0]
