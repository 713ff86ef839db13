"""Progress and remarks, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def remark(text: str) -> None:
    print(text, file=sys.stderr)


@contextmanager
def progress(title: str, total: int | None, shown: bool = True) -> Iterator[Callable[[int, str], None]]:
    """A bar for a person at a terminal. It yields a function of the work done and a note on it."""
    if not (shown and sys.stderr.isatty()):
        yield lambda done, note: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task(title, total=total, note="")
        yield lambda done, note: bar.update(task, completed=done, note=note)
