"""The reports of all tasks as one self-contained page."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from streamnb.evaluation import figures
from streamnb.evaluation.report import Report
from streamnb.evaluation.summary import commonest_confusions, method
from streamnb.pages import Series, line_chart, render
from streamnb.pages.charts import COLOURS

_POINTS = 150


def page(name: str, reports: Sequence[Report]) -> str:
    return render(
        "streamnb.evaluation",
        "evaluation.html",
        name=name,
        reports=reports,
        method=method,
        charts=_charts,
        commonest_confusions=commonest_confusions,
    )


def _thinned(name: str, x: figures.Floats, y: figures.Floats) -> Series:
    """About evenly spaced along x, which ascends."""
    kept = np.unique(x.searchsorted(np.linspace(0, x[-1], _POINTS)[1:]))
    return Series(name, x[kept].tolist(), y[kept].tolist())


def _charts(report: Report) -> list[Markup]:
    return [_precision_recall(report), _coverage(report), _reliability(report), _learning(report)]


def _precision_recall(report: Report) -> Markup:
    outcome, classes = report.outcome, report.examples.classes
    support = np.bincount(outcome.truth)
    largest = np.argsort(-support, kind="stable")[: min(len(COLOURS), np.count_nonzero(support))]
    curves = []
    for number in sorted(largest):
        precision, recall = figures.precision_recall(
            outcome.probabilities[:, number], outcome.truth == number
        )
        curves.append(_thinned(classes[number], recall, precision))
    scope = f"the {len(curves)} largest classes" if len(curves) < np.count_nonzero(support) else "each class"
    return _shares(f"Precision and recall of {scope}", curves, "recall", "precision", (0, 1))


def _coverage(report: Report) -> Markup:
    outcome = report.outcome
    taken, right = figures.ranking(outcome.confidence, outcome.right)
    curve = _thinned("surest first", taken / len(outcome.truth), right / taken)
    return _shares("Precision of the surest predictions", [curve], "share of all texts", "precision")


def _reliability(report: Report) -> Markup:
    bins = report.figures["calibration"]["bins"]
    measured = Series("measured", [one["confidence"] for one in bins], [one["accuracy"] for one in bins])
    ideal = Series("perfect", [0, 1], [0, 1], guide=True)
    return _shares("Reliability of the confidence", [measured, ideal], "confidence", "share right")


def _shares(
    title: str, series: list[Series], x_title: str, y_title: str, y_range: tuple[float, float] | None = None
) -> Markup:
    return line_chart(
        title, series, x_title=x_title, y_title=y_title, x_tick=_share, y_range=y_range, y_tick=_share
    )


def _share(share: float) -> str:
    return f"{100 * share:.3g}%"


def _learning(report: Report) -> Markup:
    sizes = [point.labels for point in report.curve]
    series = [
        Series("accuracy", sizes, [point.accuracy for point in report.curve]),
        Series("macro F1", sizes, [point.macro_f1 for point in report.curve]),
    ]
    return line_chart("Learning curve", series, x_title="labels learned", y_tick=_share)
