"""`streamnb evaluate`."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from streamnb.cli.common import Config, printable, read_settings, say
from streamnb.cli.reading import reads_files
from streamnb.cli.rows import BadRows, Strict
from streamnb.errors import InputError, SettingsError
from streamnb.files.options import ReadOptions

if TYPE_CHECKING:
    from streamnb.evaluation.dataset import Dataset
    from streamnb.evaluation.report import Report
    from streamnb.evaluation.splits import Plan
    from streamnb.messages.labels import LabelBatch
    from streamnb.settings import Settings

LabelledFile = Annotated[Path, typer.Argument(metavar="FILE", help="A labelled file; - is standard input.")]
Split = Annotated[
    Literal["k-fold", "time", "test-then-train"] | None,
    typer.Option(help="How to choose the labels that test.  [default: k-fold]"),
]
Folds = Annotated[int | None, typer.Option(min=2, max=100, metavar="N", help="For k-fold.  [default: 5]")]
TestShare = Annotated[
    float | None,
    typer.Option(metavar="SHARE", help="For a split by time: the newest share, which tests.  [default: 0.2]"),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Another seed gives other folds.")]


@reads_files
def evaluate(
    file: LabelledFile,
    test: Annotated[Path | None, typer.Option(metavar="FILE", help="Test on this file instead.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a page with plots.")] = None,
    split: Split = None,
    folds: Folds = None,
    test_share: TestShare = None,
    seed: Seed = 0,
    strict: Strict = False,
    config: Config = None,
    *,
    reading: ReadOptions,
) -> None:
    """Measure how good a model would be on a labelled file."""
    from streamnb.evaluation.page import page
    from streamnb.files.writing import output

    if (
        html
        and html.is_file()
        and any(path and path.is_file() and html.samefile(path) for path in (file, test))
    ):
        raise SettingsError(f"--html would overwrite {html}: name another file")
    plan = plan_of(split, folds, test_share, seed, test)
    with ExitStack() as stack:
        # Opened first, so that a wrong path does not cost the whole run.
        target = stack.enter_context(output(html)) if html else None
        dataset = read_dataset(read_settings(config), reading, strict, file, test)
        reports = [_report(dataset, task, plan, detailed=bool(html)) for task in dataset.answered_tasks()]
        if target:
            target.write(page((test or file).name, reports).encode(errors="replace"))
    _print(reports, as_json)
    if html:
        say(f"Wrote {html}.")


def plan_of(split: Split, folds: Folds, test_share: TestShare, seed: int, test: Path | None = None) -> Plan:
    from streamnb.evaluation.splits import Method, Plan

    if test and split:
        raise SettingsError("--test and --split are two ways to choose the labels that test: give one")
    methods: dict[Split, Method] = {"time": "time", "test-then-train": "test_then_train"}
    method = "test_file" if test else methods.get(split, "k_fold")
    if folds and method != "k_fold":
        raise SettingsError("--folds goes only with --split k-fold")
    if test_share is not None and not (method == "time" and 0 < test_share < 1):
        raise SettingsError("--test-share lies between 0 and 1, and goes only with --split time")
    return Plan(method, folds or Plan.folds, test_share or Plan.test_share, seed)


def read_dataset(
    settings: Settings, reading: ReadOptions, strict: bool, file: Path, test: Path | None = None
) -> Dataset:
    from streamnb.evaluation.dataset import Dataset
    from streamnb.files.reader import read
    from streamnb.messages.labels import LabelReader

    def labels(path: Path) -> Iterator[LabelBatch]:
        reader, bad, used = LabelReader(settings), BadRows(strict), 0
        for batch in read(path, settings, reading, labelled=True):
            yield (found := reader.read(batch.records))
            bad.report(batch, found.faults)
            used += len(found)
        if not bad.rows:
            raise InputError(f"{path} has no rows")
        bad.finish(used)

    dataset = Dataset(settings, labels(file), labels(test) if test else ())
    for task in sorted(set(settings.task_names) - set(dataset.answered_tasks())):
        say(f"The task {task} has no labels here, and is left out.")
    return dataset


def _report(dataset: Dataset, task: str, plan: Plan, detailed: bool) -> Report:
    from streamnb.evaluation import report
    from streamnb.files.progress import progress

    with progress(f"Evaluating {task}", 100) as advance:
        return report.evaluate(
            dataset, task, plan, detailed=detailed, advance=lambda share: advance(int(100 * share), "")
        )


def _print(reports: list[Report], as_json: bool) -> None:
    from streamnb.evaluation.summary import summary

    tasks = {report.examples.task: report.figures for report in reports}
    if as_json:
        print(json.dumps(tasks.get("") or {"tasks": tasks}, ensure_ascii=False, allow_nan=False))
    else:
        parts = (f"== {task} ==\n" * bool(task) + summary(figures) for task, figures in tasks.items())
        print(printable("\n\n".join(parts)))
