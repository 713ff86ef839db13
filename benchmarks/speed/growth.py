"""Time and memory when one dimension of the job grows tenfold."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import median

from benchmarks.speed import inputs
from benchmarks.speed.measure import MEASURED_CORE, Plan, pinned, resident_mib, seconds
from benchmarks.speed.report import Report, number
from streamnb import Classifier
from streamnb.settings.root import validated

_BATCH = 10_000


def _costs(texts: list[str], labels: list[str], batch: list[str], rounds: int) -> list[float]:
    """Milliseconds to learn, to refit and to predict, then the MiB that the peak lies above the start."""

    def once(size: int) -> list[float]:
        model = Classifier(validated({}))
        steps = partial(model.learn, texts[:size], labels[:size]), model.refit, partial(model.predict, batch)
        return [1000 * seconds(step) for step in steps]

    once(1000)
    before = resident_mib(os.getpid(), peak=False)
    runs = [once(len(texts)) for _ in range(rounds)]
    return [*map(median, zip(*runs, strict=True)), resident_mib(os.getpid()) - before]


def run(plan: Plan, report: Report) -> None:
    train, size = plan.corpus("thucnews").train, plan.size(50_000)

    def costs(labels: int = size, length: int = 20, split: int = 1) -> list[float]:
        texts, names = inputs.made_up(train, labels, length)
        names = [f"{name}{number % split}" for number, name in enumerate(names)]
        batch, _ = inputs.made_up(train, _BATCH, length, seed=1)
        # Only a new process has a peak of its own.
        with pinned(MEASURED_CORE), ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            return child.submit(_costs, texts, names, batch, plan.rounds(3)).result()

    base = costs()
    grown = {"labels": costs(labels=10 * size), "text length": costs(length=200), "classes": costs(split=10)}
    rows = [[f"{size:,} labels, 20 characters, 10 classes", *map(number, base)]]
    for dimension, values in grown.items():
        cells = [f"{number(value)} ({value / small:.1f}×)" for value, small in zip(values, base, strict=True)]
        rows.append([f"Ten times the {dimension}", *cells])
    report.table(
        "Growth",
        "Texts strung from random pieces of thucnews headlines. Memory is the peak above the start.",
        ["Job", "`learn`, ms", "`refit`, ms", f"`predict` of {_BATCH:,}, ms", "MiB"],
        rows,
    )
