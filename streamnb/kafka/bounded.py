"""A time limit for the calls of a client that have none, or do not keep it."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from typing import Any

Meanwhile = Iterable[object]
"""Steps of work for the calling thread while it waits for the broker. A wait leaves the rest to the next."""


def bounded(seconds: float, call: Callable[..., Any], *arguments: Any, meanwhile: Meanwhile = ()) -> Any:
    """Raises TimeoutError, and leaves the call behind on its thread, if it has not returned in time."""
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(call(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="kafka-call", daemon=True).start()
    try:
        for _ in meanwhile:
            if outcome.done():
                break
    finally:
        # Even after a step that raises: the client takes no other call until this one is over.
        wait([outcome], seconds)
    return outcome.result(0)
