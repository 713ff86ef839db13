"""The `streamnb` command. A command imports what is heavy inside its function, so `--help` is quick."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from streamnb.cli import (
    console,
    demo,
    evaluate,
    labels,
    learn,
    predict,
    report,
    run,
    send,
    setup,
    snapshots,
    status,
    tail,
    tune,
)
from streamnb.cli.common import Config, say
from streamnb.errors import SettingsError, StreamnbError

app = typer.Typer(
    name="streamnb",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"streamnb {version('streamnb')}")
        raise typer.Exit


@app.callback()
def _root(
    config: Config = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Classify Chinese news and public opinion as it streams in, with calibrated decisions."""


# Commands, in the order that --help lists them.
app.command()(demo.demo)
app.command()(learn.learn)
app.command()(predict.predict)
app.command()(evaluate.evaluate)
app.command()(tune.tune)
app.command()(setup.setup)
app.command()(run.run)
app.command()(send.send)
app.command()(tail.tail)
app.command()(status.status)
app.add_typer(labels.app, name="labels")
app.command()(report.report)
app.add_typer(snapshots.app, name="snapshots")
app.command()(console.console)


def main() -> None:
    """Run a command. Exit with 0 on success, 2 for a wrong call or setting, 130 on Ctrl-C, 1 otherwise."""
    # Importing numba leaves a few hundred thousand objects for good. Searching them for cycles again and
    # again, and once more at the exit, would take a fifth of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            app(prog_name="streamnb")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        _stop(1)
    except KeyboardInterrupt:
        _stop(130)
    except StreamnbError as error:
        _stop(2 if isinstance(error, SettingsError) else 1, str(error))
    except OSError as error:
        _stop(1, f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error))
    except MemoryError:
        _stop(1, "out of memory")


def _stop(code: int, cause: str = "") -> None:
    if cause:
        say(f"streamnb: {cause}")
    try:
        sys.stdout.flush()
    except OSError:
        # Python flushes once more as it exits, and would print the same fault as a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(code)
