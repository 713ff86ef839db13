"""A report as text for a terminal."""

from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len

from streamnb.pages import percent

WHOLE_MATRIX = 12
"""The classes up to which a terminal has room for the confusion matrix."""


def method(split: dict[str, Any]) -> str:
    """How the figures were come by."""
    learned, tested, labels = split["learned"], split["tested"], split["labels"]
    sentences = [
        {
            "k_fold": f"{split.get('folds')}-fold cross-validation of {labels:,} labels in "
            f"{split['stories']:,} stories.",
            "test_file": f"Learned {learned:,} labels and tested the {tested:,} of the test file.",
            "time": f"Learned the oldest {learned:,} labels and tested {tested:,} newer ones; "
            f"left out {labels - learned - tested:,} reposts of older stories.",
            "test_then_train": f"Tested {tested:,} of {labels:,} labels before learning their stories.",
        }[split["method"]]
    ]
    if split.get("copies"):
        sentences.append(
            f"Tested texts that copy a learned story: {split['copies']:,}; "
            f"accuracy without them: {percent(split['accuracy_without_copies'])}."
        )
    if split["superseded"]:
        sentences.append(f"Labels repeated, corrected or retracted further down: {split['superseded']:,}.")
    if split["abstained"]:
        sentences.append(f"Abstentions, counted as wrong: {split['abstained']:,}.")
    return " ".join(sentences)


def commonest_confusions(confusion: dict[str, Any]) -> list[tuple[str, str, int]]:
    """Label, prediction and count."""
    names = confusion["classes"]
    cells = [
        (label, prediction, count)
        for label, row in zip(names, confusion["matrix"], strict=True)
        for prediction, count in zip(names, row, strict=True)
        if count and label != prediction
    ]
    return sorted(cells, key=lambda cell: -cell[2])[:15]


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [[f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            " " * gap + cell if column else cell + " " * gap
            for column, cell in enumerate(line)
            for gap in [widths[column] - cell_len(cell)]
        )
        for line in lines
    )


def summary(figures: dict[str, Any]) -> str:
    confusion = figures["confusion"]
    headline = (
        f"Accuracy {percent(figures['accuracy'])}, macro F1 {percent(figures['macro_f1'])}, "
        f"calibration error {percent(figures['calibration']['error'])}."
    )
    classes = [
        [name, *(percent(own[key]) for key in ("precision", "recall", "f1")), own["support"]]
        for name, own in figures["classes"].items()
    ]
    targets = [(percent(row["target"]), row) for row in figures["coverage"]]
    coverage = [
        [name, percent(row["coverage"]), percent(row["precision"])]
        for name, row in (*targets, ("your settings", figures["decisions"]))
    ]
    if len(classes) <= WHOLE_MATRIX:
        rows = zip(confusion["classes"], confusion["matrix"], strict=True)
        mixed = _table(["label \\ prediction", *confusion["classes"]], [[name, *row] for name, row in rows])
    else:
        mixed = _table(["label", "taken for", "times"], commonest_confusions(confusion))
    return "\n\n".join(
        [
            f"{method(figures['split'])}\n{headline}",
            _table(["class", "precision", "recall", "F1", "labels"], classes),
            _table(["precision target", "coverage", "measured precision"], coverage),
            mixed,
        ]
    )
