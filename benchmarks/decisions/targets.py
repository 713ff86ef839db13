"""Precision, coverage and calibration on traffic that comes from the same source as the labels."""

from statistics import fmean

import numpy as np

from benchmarks import corpora
from benchmarks.corpora import Split
from benchmarks.decisions.harness import Data, Outcome, figure, sampling_error, served, take, trained
from benchmarks.table import markdown
from streamnb.settings import PLAIN_TASK

TARGETS = (0.9, 0.95)


def every_corpus(data: Data) -> str:
    """Every corpus at both targets: precision / coverage, and the classes short of the target."""
    rows, errors = [], []
    for name in corpora.NAMES:
        train, test = data.splits(name)
        row = [name]
        for target in TARGETS:
            pipeline = trained(train, precision=target)
            alone = Outcome.of([pipeline.classifiers[PLAIN_TASK].predict(test.texts)], test.labels)
            row += [_cell(served(pipeline, test), target), _cell(alone, target)]
        errors.append(alone.calibration_error())
        rows.append([*row, figure(errors[-1])])
    header = [f"{way}, {target}" for target in TARGETS for way in ("Pipeline", "`Classifier`")]
    rows.append(["**mean**", *[""] * len(header), figure(fmean(errors))])
    return markdown(["Set", *header, "Calibration error"], rows)


def _cell(outcome: Outcome, target: float) -> str:
    classes = outcome.by_class().values()
    short = sum(precision < target - sampling_error(target, count) for precision, count in classes)
    return f"{figure(outcome.precision)} / {outcome.coverage:.2f}" + (f", {short} short" if short else "")


def coverage(data: Data) -> str:
    """Precision / coverage at 0.95, beside a batch SVM with thresholds set on a fifth of its labels."""
    rows = []
    for name in ("thucnews", "hotel", "waimai"):
        train, test = data.splits(name)
        outcomes = served(trained(train, precision=0.95), test), *_svm(train, test, 0.95)
        rows.append([name, *(_cell(outcome, 0.95) for outcome in outcomes)])
    return markdown(["Set", "streamnb", "SVM, a threshold a class", "SVM, one threshold"], rows)


def _svm(train: Split, test: Split, target: float) -> tuple[Outcome, Outcome]:
    """Its confidence is the lead over the runner-up, which ranks better than the top margin alone."""
    from benchmarks.peers import SVM

    order = np.random.default_rng(0).permutation(len(train))
    validation, fitted = take(train, order[: len(train) // 5]), take(train, order[len(train) // 5 :])
    svm = SVM()
    svm.learn(fitted.texts, fitted.labels)

    def answers(split: Split) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        margins = svm.margins(split.texts)
        ranked = np.sort(margins)
        names = np.array(svm.classes, object)[margins.argmax(axis=1)]
        return names, np.array(split.labels, object), ranked[:, -1] - ranked[:, -2]

    names, truth, leads = answers(validation)
    own = {c: _lowest(leads[names == c], truth[names == c] == c, target) for c in svm.classes}
    shared = _lowest(leads, names == truth, target)
    names, truth, leads = answers(test)
    return (
        Outcome(names, truth, leads >= np.array([own[name] for name in names]), leads),
        Outcome(names, truth, leads >= shared, leads),
    )


def _lowest(leads: np.ndarray, right: np.ndarray, target: float) -> float:
    order = np.argsort(-leads)
    meeting = np.flatnonzero(np.cumsum(right[order]) >= target * np.arange(1, len(order) + 1))
    return float(leads[order[meeting[-1]]]) if len(meeting) else np.inf


def few_labels(data: Data) -> str:
    """Random draws of few labels: precision over all the draws / coverage."""
    sizes, rows = (100, 500, 2000), []
    for name in ("thucnews", "tnews", "weibo2018", "hotel", "waimai"):
        train, test = data.splits(name)
        test = take(test, range(min(3000, len(test))))
        for target in TARGETS:
            row = [name, target]
            for size in sizes:
                draws = (
                    np.random.default_rng(seed).permutation(len(train))[:size] for seed in range(data.draws)
                )
                pooled = Outcome.pooled(
                    [served(trained(take(train, d), precision=target), test) for d in draws]
                )
                row.append(f"{figure(pooled.precision)} / {pooled.coverage:.2f}")
            rows.append(row)
    return markdown(["Set", "Target", *(f"{size:,} labels" for size in sizes)], rows)
