"""Percent right on each test split after learning its train split. An abstention counts as wrong."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from statistics import fmean

from benchmarks import corpora
from benchmarks.peers import SVM, FastText, Recipe, River, System, VowpalWabbit
from benchmarks.subject import Streamnb
from benchmarks.table import markdown

SYSTEMS: dict[str, list[Callable[[], System]]] = {
    "recipe": [partial(Recipe, ngrams, alpha) for ngrams in (1, 2) for alpha in (0.03, 0.1, 0.3)],
    "river": [River],
    "vw": [partial(VowpalWabbit, rate) for rate in (0.5, 1)],
    "fasttext": [partial(FastText, passes) for passes in (1, 5, 25)],
    "svm": [SVM],
    "streamnb": [Streamnb],
}
"""The variants of each system. The best on the test split is reported, which favours the peers."""


def percent_right(system: System, corpus: corpora.Corpus) -> float:
    system.learn(corpus.train.texts, corpus.train.labels)
    predicted, _ = system.predict(corpus.test.texts)
    return 100 * fmean(guess == label for guess, label in zip(predicted, corpus.test.labels, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    corpora.add_option(parser)
    parser.add_argument("--sets", nargs="+", default=corpora.NAMES, help="subfolders of the corpora folder")
    parser.add_argument("--systems", nargs="+", choices=list(SYSTEMS), default=list(SYSTEMS))
    options = parser.parse_args()

    scores: dict[str, list[float]] = {}
    for corpus in [corpora.load(options.corpora, name) for name in options.sets]:
        scores[corpus.name] = [
            max(percent_right(make(), corpus) for make in SYSTEMS[system]) for system in options.systems
        ]
        print(corpus.name, *(f"{score:.1f}" for score in scores[corpus.name]), file=sys.stderr)
    scores["**mean**"] = [fmean(column) for column in zip(*scores.values(), strict=True)]
    header = ["Set", *(SYSTEMS[system][0]().name for system in options.systems)]
    print(markdown(header, [[name, *(f"{score:.1f}" for score in row)] for name, row in scores.items()]))


if __name__ == "__main__":
    main()
