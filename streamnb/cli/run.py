"""`streamnb run`."""

import os
import signal
from enum import StrEnum
from typing import Annotated

import typer

from streamnb.cli.common import Config, read_settings
from streamnb.errors import SettingsError, StreamnbError


class Level(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


def run(
    accept_gap: Annotated[
        bool,
        typer.Option("--accept-gap", help="Go on although labels that the model needs have left the log."),
    ] = False,
    log_level: Annotated[Level, typer.Option(case_sensitive=False, help="Logs are JSON lines.")] = Level.INFO,
    config: Config = None,
) -> None:
    """Run a worker, until SIGTERM or Ctrl-C."""
    # Loading the libraries takes a moment, and a stop that is asked for meanwhile is a clean one too.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    settings = read_settings(config)

    import logging

    from streamnb.worker.lifecycle import Worker
    from streamnb.worker.logs import log_as_json

    worker = Worker(settings, accept_gap=accept_gap)
    log_as_json(log_level)
    log, code = logging.getLogger("streamnb.worker"), 0
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: worker.ask_to_stop())
    try:
        worker.run()
    except StreamnbError as error:
        log.critical("%s", error, extra={"event": "cannot_go_on", "error": type(error).__name__})
        code = 2 if isinstance(error, SettingsError) else 1
    except Exception:
        log.critical("An error that streamnb did not foresee", extra={"event": "cannot_go_on"}, exc_info=True)
        code = 1
    if worker.unfinished:
        # Python's own exit would pull the clients away from under the threads that are still inside them.
        os._exit(code)
    raise typer.Exit(code)
