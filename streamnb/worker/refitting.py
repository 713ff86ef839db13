"""Refits in the background, with a bounded share of the CPU."""

import threading
import time
from collections.abc import Callable

from streamnb.pipeline import Pipeline
from streamnb.worker.tuning import give_back_memory

BUSY_SHARE = 0.08
"""Of one core, while the scoring has a backlog."""
IDLE_SHARE = 0.33
_CHECK_SECONDS = 0.2


class Refitter:
    """After each refit it rests in proportion to the CPU time that the refit took."""

    def __init__(self) -> None:
        self.busy: Callable[[], bool] = lambda: False
        self.on_refit: Callable[[float], None] = lambda seconds: None
        self.lock = threading.Lock()
        """Held during a refit."""

    def run(self, pipeline: Pipeline, stop: threading.Event) -> None:
        while not stop.wait(_CHECK_SECONDS):
            if pipeline.refit_due:
                began, before = time.monotonic(), time.thread_time()
                self.refit(pipeline)
                self._rest(began, time.thread_time() - before, stop)

    def refit(self, pipeline: Pipeline, *, force: bool = False) -> None:
        with self.lock:
            began = time.monotonic()
            pipeline.refit(force)
            self.on_refit(time.monotonic() - began)
            give_back_memory()

    def _rest(self, began: float, cost: float, stop: threading.Event) -> None:
        while time.monotonic() - began < cost / (BUSY_SHARE if self.busy() else IDLE_SHARE):
            if stop.wait(_CHECK_SECONDS):
                return
