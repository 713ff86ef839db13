"""Riding out a broker that is away."""

import logging
import random
import threading
from collections.abc import Callable

from streamnb.kafka import BrokerError, MissingTopic, Refused

log = logging.getLogger(__name__)

_REFUSALS = 3
_LONGEST_PAUSE = 3.0


class Retrying:
    """Runs a job again after each `BrokerError`, for as long as it takes.

    It gives up on a refusal that repeats, and on a topic that is missing from the start.
    """

    def __init__(self, doing: str) -> None:
        self.failing = False
        self.failures = 0
        self._doing = doing
        self._streak = self._refusals = 0
        self._has_worked = False

    def run(self, job: Callable[[], None], stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                return job()
            except BrokerError as error:
                self._failed(error)
            stop.wait(min(0.05 * 2 ** min(self._streak, 10), _LONGEST_PAUSE) * random.uniform(0.5, 1))

    def worked(self) -> None:
        """The job calls this whenever Kafka has done what it asked."""
        if self.failing:
            log.info("Kafka answers again: %s", self._doing, extra={"event": "kafka_recovered"})
        self.failing, self._has_worked = False, True
        self._streak = self._refusals = 0

    def _failed(self, error: BrokerError) -> None:
        self.failing = True
        self.failures += 1
        self._streak += 1
        self._refusals += isinstance(error, Refused)
        if self._refusals == _REFUSALS or (isinstance(error, MissingTopic) and not self._has_worked):
            raise error
        log.warning(
            "Failed at %s, and will try again: %s", self._doing, error, extra={"event": "kafka_error"}
        )
