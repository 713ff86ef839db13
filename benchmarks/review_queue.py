"""What a budget of labels buys in the review queue's order, and in random order.

The training split arrives in time order, in rounds. After each round an analyst, who is always right,
labels a few messages and the model is refitted. The queue is the console's own, with its default settings,
so the analyst starts with no model and spends a quarter of the budget on audits and draws.
"""

import argparse
import logging
import random
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
from sklearn.metrics import f1_score

from benchmarks import corpora
from benchmarks.corpora import Split
from benchmarks.table import markdown
from streamnb.classifier import Classifier
from streamnb.console.hub import Hub
from streamnb.console.memory import MemoryStream
from streamnb.console.queue import Filter
from streamnb.settings import PLAIN_TASK, Settings

A_ROUND = 20
"""Labels."""


def rounds(train: Split, budget: int) -> list[list[int]]:
    return [rows.tolist() for rows in np.array_split(np.arange(len(train)), budget // A_ROUND)]


def in_queue_order(train: Split, budget: int, seed: int) -> Classifier:
    stream = MemoryStream(Settings())
    hub = Hub(stream)
    hub.queue.random.seed(seed)
    for number, rows in enumerate(rounds(train, budget), 1):
        messages = [msgspec.json.encode({"id": row, "text": train.texts[row]}) for row in rows]
        # A desk that labels 2,000 messages a day.
        stream.deliver(hub, messages, at=86_400 * number * A_ROUND / 2000)
        hub.curator.arrange()
        for _ in range(A_ROUND):
            if item := hub.queue.take("analyst", Filter()):
                hub.review.label("analyst", item.key, {PLAIN_TASK: train.labels[int(item.id)]})
        stream.pipeline.refit(force=True)
    return stream.pipeline.classifiers[PLAIN_TASK]


def in_random_order(train: Split, budget: int, seed: int) -> Classifier:
    chance, model = random.Random(seed), Classifier()
    chosen = [row for rows in rounds(train, budget) for row in chance.sample(rows, min(A_ROUND, len(rows)))]
    model.learn([train.texts[row] for row in chosen], [train.labels[row] for row in chosen])
    return model


def scores(model: Classifier, test: Split) -> list[float]:
    """Accuracy, macro F1, coverage and the precision of the accepted, in percent. An abstention is wrong."""
    result = model.predict(test.texts)
    predicted = [label or "" for label in result.labels]
    right, accepted = np.equal(predicted, test.labels), np.equal(result.decisions, "accept")
    macro = f1_score(
        test.labels, predicted, labels=sorted(set(test.labels)), average="macro", zero_division=0
    )
    precision = right[accepted].mean() if accepted.any() else np.nan
    return [100 * float(share) for share in (right.mean(), macro, accepted.mean(), precision)]


def validation(train: Split) -> tuple[Split, Split]:
    """The first four fifths of the training split, and the last fifth."""
    cut = len(train) * 4 // 5
    first, last = (Split(train.texts[own], train.labels[own], train.ids[own]) for own in np.s_[:cut, cut:])
    return first, last


def spread(values: Sequence[float]) -> str:
    """Mean and standard deviation. A run that accepted nothing has no precision."""
    known = [value for value in values if not np.isnan(value)]
    return f"{np.mean(known):.1f} ± {np.std(known, ddof=1):.1f}" if len(known) > 1 else "-"


def table_rows(train: Split, test: Split, budget: int, seeds: int) -> Iterator[list[str]]:
    orders = [("Queue", in_queue_order, budget), *(("Random", in_random_order, n * budget) for n in (1, 2))]
    for name, order, labels in orders:
        runs = [scores(order(train, labels, seed), test) for seed in range(seeds)]
        yield [name, f"{labels:,}", *map(spread, zip(*runs, strict=True))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    corpora.add_option(parser)
    parser.add_argument("--set", default="weibo_hot", help="the corpus")
    parser.add_argument("--labels", type=int, default=2000, help="the budget")
    parser.add_argument("--seeds", type=int, default=5, help="runs of each order, at least 2")
    parser.add_argument("--validation", action="store_true", help="measure on the last fifth of train")
    options = parser.parse_args()
    logging.getLogger("streamnb.drift").disabled = True
    corpus = corpora.load(options.corpora, options.set)
    train, test = validation(corpus.train) if options.validation else (corpus.train, corpus.test)
    rows = table_rows(train, test, options.labels, options.seeds)
    print(markdown(["Order", "Labels", "Accuracy", "Macro F1", "Coverage", "Precision"], rows))


if __name__ == "__main__":
    main()
