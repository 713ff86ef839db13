"""The first steps of a batch, taken while the broker commits the one before it."""

import time
from collections.abc import Callable, Iterator

from streamnb.kafka.group import Batch, Group
from streamnb.messages import Records
from streamnb.worker.outcome import Outcome

Begin = Callable[[list[Records]], Outcome]


class HeadStart:
    def __init__(self, group: Group, begin: Begin) -> None:
        self._group, self._begin = group, begin
        self._outcome: Outcome | None = None
        self.seconds = 0.0
        """The CPU time of the steps since the last `outcome`. It is the next batch's, whoever waited."""

    def outcome(self, batch: Batch) -> Outcome:
        """As far as it has come."""
        begun = self._outcome
        self.drop()
        return begun if begun and begun.runs is batch.runs else self._begin(batch.runs)

    def drop(self) -> None:
        """Forget the steps and their time, as after a rewind."""
        self._outcome, self.seconds = None, 0.0

    def steps(self, most: int, *, score: bool) -> Iterator[None]:
        """Read up to `most` records, then perhaps score them a run at a time."""
        before = time.thread_time()
        self._outcome = outcome = self._begin(self._group.read_ahead(most))
        while True:
            self.seconds += time.thread_time() - before
            yield
            before = time.thread_time()
            if not (score and outcome.score_run()):
                return
