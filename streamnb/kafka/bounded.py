"""A time limit for the calls of a client that have none, or do not keep it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

Meanwhile = Callable[[], object]
"""Work for the calling thread while it waits for the broker. It must not raise."""


def nothing() -> None:
    pass


def bounded(seconds: float, call: Callable[..., Any], *arguments: Any, meanwhile: Meanwhile = nothing) -> Any:
    """Raises TimeoutError, and leaves the call behind on its thread, if it has not returned in time."""
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(call(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="kafka-call", daemon=True).start()
    meanwhile()
    return outcome.result(seconds)
