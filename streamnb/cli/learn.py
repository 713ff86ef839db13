"""`streamnb learn`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamnb.cli.common import Config, counted, printable, read_settings, say
from streamnb.cli.reading import reads_files
from streamnb.cli.rows import BadRows, Strict
from streamnb.errors import InputError, StreamnbError
from streamnb.files.options import ReadOptions

if TYPE_CHECKING:
    from streamnb.pipeline import Pipeline

FILES = "files"
"""Stands for the topic's id in a model file, so that no worker takes its row count for an offset."""

_LISTED_CLASSES = 30


@reads_files
def learn(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Labelled files; - is standard input.")
    ],
    model: Annotated[Path, typer.Option("--model", "-m", metavar="PATH", help="The model file.")],
    strict: Strict = False,
    config: Config = None,
    *,
    reading: ReadOptions,
) -> None:
    """Add labelled files to a model file, made if missing."""
    from streamnb import archive
    from streamnb.pipeline import Pipeline

    if not model.parent.is_dir():
        raise StreamnbError(f"cannot write {model}: there is no folder {model.parent}")
    found = _stamp(model)
    snapshot = archive.read(model) if found else None
    pipeline = Pipeline(read_settings(config, snapshot), snapshot, drift=False)
    used = sum(_learn_file(pipeline, file, reading, strict) for file in files)
    data = pipeline.snapshot_bytes(FILES)
    if _stamp(model) != found:
        raise StreamnbError(f"{model} changed meanwhile, so nothing was added to it: run this again")
    archive.write(model, data)
    print(printable(f"Read {counted(used, 'label')} into {model}."))
    for task, classifier in pipeline.classifiers.items():
        _describe(task, classifier.label_counts)


def _stamp(model: Path) -> tuple[int, int] | None:
    """Differs once another run has replaced the file, whose labels this one would then lose."""
    return (model.stat().st_ino, model.stat().st_mtime_ns) if model.exists() else None


def _learn_file(pipeline: Pipeline, file: Path, reading: ReadOptions, strict: bool) -> int:
    from streamnb.files.reader import read

    bad, used, start = BadRows(strict), 0, pipeline.offset
    for batch in read(file, pipeline.settings, reading, labelled=True):
        learned = pipeline.learn(batch.records)
        bad.report(batch, [*learned.malformed, *learned.refused])
        used += learned.labels + learned.retractions
    if not bad.rows:
        raise InputError(f"{file} has no rows")
    bad.finish(used)
    pipeline.offset = start + bad.rows
    return used


def _describe(task: str, counts: dict[str, int]) -> None:
    ranked = sorted(((name, count) for name, count in counts.items() if count), key=lambda pair: -pair[1])
    listed = ", ".join(f"{name} {count:,}" for name, count in ranked[:_LISTED_CLASSES])
    more = ", ..." if len(ranked) > _LISTED_CLASSES else ""
    subject = f"The task {task}" if task else "The model"
    held = f"{counted(sum(counts.values()), 'label')} in {counted(len(ranked), 'class', 'classes')}"
    print(printable(f"{subject} holds {held}{': ' if listed else ''}{listed}{more}"))
    if len(ranked) < 2:
        say(f"{subject} will abstain until it has labels of two classes.")
