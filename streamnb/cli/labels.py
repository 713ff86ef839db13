"""`streamnb labels export`, `rename` and `undo`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamnb.cli.common import Config, DryRun, printable, read_settings, say
from streamnb.cli.moments import span
from streamnb.errors import InputError, SettingsError, StreamnbError

if TYPE_CHECKING:
    from streamnb.desk.history import History
    from streamnb.desk.plans import Plan
    from streamnb.settings import Settings

app = typer.Typer(
    help="Read the standing labels from the log, and publish corrections.", no_args_is_help=True
)

OnlyTask = Annotated[str | None, typer.Option("--task", metavar="TASK", help="Only this task's labels.")]


@app.command()
def export(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help=".jsonl, .csv, .tsv or .xlsx; else standard output."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="The same as FILE.")
    ] = None,
    task: OnlyTask = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count the labels, and write nothing.")] = False,
    config: Config = None,
) -> None:
    """Write the standing labels to a file that `send --labelled` takes back."""
    from streamnb.desk.export import export as write
    from streamnb.files.writing import output_format

    if file and output:
        raise SettingsError("give FILE or --output, not both")
    path = file or output
    output_format(path)
    with _history(read_settings(config), task) as history:
        entries = history.entries[history.standing_labels()]
        if task is not None:
            entries = entries[history.of_task(entries, task)]
        if dry_run:
            names = history.names
            for (number, name), count in history.tally(entries["task"], entries["name"]).items():
                _print_count(count, history.tasks[number], str(names[name]))
        else:
            write(history.log, entries, path)
    say(
        f"{'Would export' if dry_run else 'Exported'} {len(entries):,} labels{f' to {path}' if path else ''}."
    )
    if malformed := history.malformed:
        say(f"{malformed:,} records are malformed, and left out: see `streamnb tail --dead-letters`.")


@app.command()
def rename(
    old: Annotated[str, typer.Argument(metavar="OLD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
    task: OnlyTask = None,
    dry_run: DryRun = False,
    config: Config = None,
) -> None:
    """Rename a class. If NEW is a class already, the two are merged."""
    from streamnb.desk.plans import plan_rename

    settings, old, new = read_settings(config), old.strip(), new.strip()
    if not old or not new or old == new or len(new) > settings.limits.label_length:
        raise SettingsError(f"expected two different names of 1 to {settings.limits.label_length} characters")
    with _history(settings, task) as history:
        _carry_out(history, plan_rename(history, old, new, task), dry_run)
    for own in map(settings.task, [task] if task else settings.task_names):
        prior = own.model.prior if isinstance(own.model.prior, dict) else {}
        if old in {*own.decisions.classes, *own.model.class_weights, *prior}:
            say(f"The settings still give {old!r} a target, a weight or a prior: move it to {new!r}.")


@app.command()
def undo(
    source: Annotated[str, typer.Option(metavar="NAME", help='Whose labels; "" for those with no source.')],
    since: Annotated[str, typer.Option(metavar="WHEN", help='A duration such as "2h", or a time.')],
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="The end of the span; else now.")] = None,
    task: OnlyTask = None,
    dry_run: DryRun = False,
    config: Config = None,
) -> None:
    """Take back what one source labelled in a span of labelling time, and restore what it replaced."""
    from streamnb.desk.marks import Undo
    from streamnb.desk.plans import commonest, plan_undo

    (start, end), source = span(since, until), source.strip()
    with _history(read_settings(config), task) as history:
        sources = history.entries["source"]
        if not (sources == history.code(source or None)).any():
            raise InputError(
                f"no label has the source {source!r}; the sources are: {commonest(history, sources)}"
            )
        plan = plan_undo(history, Undo(source, start, history.log.end, end if until else None, task))
        _carry_out(history, plan, dry_run)
    if plan.untouched:
        say(f"Left {plan.untouched:,} alone: they have been labelled again since, or are already undone.")


@contextmanager
def _history(settings: Settings, task: str | None) -> Iterator[History]:
    from streamnb.desk.history import History
    from streamnb.desk.log import LabelLog
    from streamnb.kafka import Cluster

    if task is not None:
        settings.task(task)
    with Cluster(settings) as cluster:
        log = LabelLog(settings, cluster)
        if log.start:
            say(
                f"Warning: {log.topic} starts at offset {log.start:,}. Earlier labels have left it, "
                "so they cannot be exported, renamed or restored."
            )
        yield History(log)


def _carry_out(history: History, plan: Plan, dry_run: bool) -> None:
    from streamnb.desk.corrections import publish

    names = [name or "(no label)" for name in history.names]
    for (task, old, new), count in history.tally(
        plan.entries["task"], plan.replaced, plan.entries["name"]
    ).items():
        change = f"{names[new]}, published again" if old == new else f"{names[old]} -> {names[new]}"
        _print_count(count, history.tasks[task], change)
    if not len(plan.entries):
        say("Nothing to publish.")
        return
    if dry_run:
        say(f"Would publish {len(plan.entries):,} corrections to {history.log.topic}.")
        return
    outcome = publish(history, plan)
    say(f"Published {outcome.published:,} corrections to {history.log.topic}.")
    if outcome.overtaken:
        say(f"Left {outcome.overtaken:,} alone: they were labelled again while this ran.")
    if outcome.too_large:
        raise StreamnbError(
            f"{len(outcome.too_large):,} corrections are too large for {history.log.topic}, the first for "
            f"offset {outcome.too_large[0]}: raise the topic's max.message.bytes and run this again"
        )


def _print_count(count: int, task: str, what: str) -> None:
    print(printable(f"{count:>9,}  {f'{task}: ' if task else ''}{what}"))
