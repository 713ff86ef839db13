"""Threads that live and die together."""

import threading
import time
from collections.abc import Callable


class Threads:
    """When one fails, `stop` is set for all of them and `failure` holds the first error."""

    def __init__(self, stop: threading.Event) -> None:
        self.failure: BaseException | None = None
        self._stop = stop
        self._started: list[threading.Thread] = []

    def start(self, name: str, job: Callable[[], None]) -> None:
        def run() -> None:
            try:
                job()
            except BaseException as error:
                self.failure = self.failure or error
                self._stop.set()

        # A daemon, so that a client stuck on a dead broker cannot keep the process alive.
        thread = threading.Thread(target=run, name=name, daemon=True)
        thread.start()
        self._started.append(thread)

    def join(self, timeout: float) -> list[str]:
        """The names of those that are still running after this long."""
        deadline = time.monotonic() + timeout
        for thread in self._started:
            thread.join(max(0.0, deadline - time.monotonic()))
        return [thread.name for thread in self._started if thread.is_alive()]
