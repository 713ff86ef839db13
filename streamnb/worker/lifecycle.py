"""The worker from start to stop: restore, replay, wait for labels, serve, write a last snapshot."""

import json
import logging
import threading
import time
from contextlib import closing, nullcontext
from typing import Any

from streamnb.errors import StreamnbError
from streamnb.messages import Fault, Records
from streamnb.pipeline import Learned, Pipeline
from streamnb.pipeline.pipeline import MAX_BYTES
from streamnb.settings import Settings
from streamnb.worker import addresses, label_log, tuning
from streamnb.worker.endpoints import listen
from streamnb.worker.gauges import Gauges
from streamnb.worker.lag import LagMeter
from streamnb.worker.metrics import Metrics
from streamnb.worker.outcome import Outcome
from streamnb.worker.replica import Replica
from streamnb.worker.retrying import Retrying
from streamnb.worker.saving import Saver
from streamnb.worker.scoring import Scorer
from streamnb.worker.state import State
from streamnb.worker.threads import Threads

log = logging.getLogger(__name__)

_SETTLE_SECONDS = 10.0
"""The longest that the first labels of a new model may keep arriving before it is used."""
_STOP_SECONDS = 15.0
_STUCK_SECONDS = 300.0


class Worker:
    def __init__(self, settings: Settings, *, accept_gap: bool = False) -> None:
        self._stop = threading.Event()
        self._asked_to_stop = False
        self.port: int | None = None
        """Of the HTTP endpoints, once they listen."""
        self.unfinished: list[str] = []
        """After `run`: the threads that were still waiting for Kafka."""
        self._settings = settings
        self._state = State.STARTING
        self._threads = Threads(self._stop)
        self._metrics = Metrics(settings)
        self._replica = Replica(settings, on_labels=self._learned, accept_gap=accept_gap)
        self._scorer = Scorer(settings, self._replica.cluster, self._metrics, self._serving)
        self._saver = Saver(settings.snapshots.interval, self._replica, self._metrics)
        self._lag = LagMeter(settings, self._replica, self._scorer)
        self._starting = Retrying("starting")
        self._replica.refitter.busy = lambda: self._scorer.has_backlog
        self._replica.refitter.on_refit = self._metrics.refit_seconds.observe
        self._metrics.registry.register(Gauges(self.status))

    @property
    def state(self) -> State:
        if self._stop.is_set():
            return State.STOPPING
        failing = self._scorer.retrying.failing or self._replica.retrying.failing
        return State.RECONNECTING if self._state is State.SERVING and failing else self._state

    @property
    def healthy(self) -> bool:
        """An outage is no reason for a restart, but a scoring loop that has stopped turning is."""
        turned, patience = self._scorer.turned_at, max(_STUCK_SECONDS, 10 * self._settings.kafka.timeout)
        return self._threads.failure is None and (turned is None or time.monotonic() - turned < patience)

    def status(self, fingerprint: bool = False) -> dict[str, Any]:
        replica, pipeline, state = self._replica, self._replica.pipeline, self.state
        with replica.lock if fingerprint else nullcontext():
            labels = {"offset": replica.offset, "lag": replica.lag, "topic_id": replica.topic_id}
            more = {"fingerprint": pipeline.fingerprint() if pipeline else None} if fingerprint else {}
        errors = sum(each.failures for each in (self._starting, replica.retrying, self._scorer.retrying))
        return more | {
            "name": self._settings.name,
            "state": state,
            "ready": state is State.SERVING,
            "client": replica.cluster.client.name,
            "delivery": self._settings.kafka.delivery,
            "kafka": {"up": self._lag.kafka_up, "errors": errors},
            "partitions": [str(partition) for partition in sorted(self._scorer.partitions)],
            "lag": self._lag.lags,
            "labels": labels,
            "snapshot": self._saver.status(),
            "model": pipeline.status() if pipeline else None,
        }

    def ask_to_stop(self) -> None:
        """Takes no lock, so a signal handler may call it, and may call it twice."""
        self._asked_to_stop = True

    def run(self) -> None:
        """Serve until asked to stop. Raises the first error of any thread."""
        with listen(self._settings.http, self, self._metrics.registry) as http, closing(self._replica):
            self.port = http.port
            extra = {"event": "listening", "host": http.host, "port": http.port}
            log.info("Listening on %s port %d", http.host, http.port, extra=extra)
            threading.Thread(target=http.serve_forever, name="http", daemon=True).start()
            self._threads.start("scoring", lambda: self._work(addresses.client_id(http.host, http.port)))
            while not (self._asked_to_stop or self._stop.wait(0.25)):
                pass
            self._finish()
            http.shutdown()
        if self._threads.failure:
            raise self._threads.failure
        log.info("Stopped", extra={"event": "stopped"})

    def _work(self, client_id: str) -> None:
        tuning.take_turns()
        tuning.keep_heap_whole()
        self._starting.run(self._prepare, self._stop)
        if self._stop.is_set():
            return
        self._enter(State.REPLAYING, "Loading a snapshot and replaying the labels after it")
        self._replica.start(self._threads, self._stop)
        self._threads.start("snapshots", lambda: self._saver.run(self._stop))
        self._threads.start("lag", lambda: self._lag.run(self._stop))
        if pipeline := self._ready_pipeline():
            _warm_up(pipeline)
            tuning.collect_seldom()
            self._scorer.run(pipeline, client_id, self._stop)

    def _prepare(self) -> None:
        self._replica.cluster.topics(self._settings.topic_names.all)
        label_log.check(self._replica.cluster, self._settings)
        self._scorer.place()
        self._starting.worked()

    def _ready_pipeline(self) -> Pipeline | None:
        """Wait for a model that can answer, so that no backlog is spent on abstentions. None at `stop`."""
        replica = self._replica
        while not (replica.caught_up.wait(0.05) and replica.pipeline):
            if self._stop.is_set():
                return None
        pipeline = replica.pipeline
        if not pipeline.ready:
            self._enter(
                State.WAITING_FOR_LABELS, "Waiting until two classes of every task have enough labels"
            )
            while not pipeline.ready and not self._stop.wait(0.05):
                pass
            self._settle(pipeline)
        return None if self._stop.is_set() else pipeline

    def _settle(self, pipeline: Pipeline) -> None:
        """The first labels are usually the head of a file whose rest is on its way."""
        deadline, offset = time.monotonic() + _SETTLE_SECONDS, None
        while offset != pipeline.offset and time.monotonic() < deadline:
            offset = pipeline.offset
            if self._stop.wait(1):
                return
        self._replica.refitter.refit(pipeline, force=True)

    def _serving(self) -> None:
        if self._state not in (State.SERVING, State.STOPPING):
            self._enter(State.SERVING, "Serving")

    def _enter(self, state: State, message: str) -> None:
        self._state = state
        log.info(message, extra={"event": "state", "state": state})

    def _learned(self, records: Records, learned: Learned) -> None:
        self._metrics.learned(learned)
        if learned.refused:
            _log_labels("refused", learned.refused, learned.refused[0].detail)
        # Malformed labels become dead letters only once the worker serves, and they may be why it cannot.
        if learned.malformed and self._state is not State.SERVING:
            _log_labels("malformed", learned.malformed, learned.malformed[0].cause)

    def _finish(self) -> None:
        self._stop.set()
        self._enter(State.STOPPING, "Stopping")
        self.unfinished = self._threads.join(_STOP_SECONDS)
        # After an error that nobody foresaw, the state may be half changed.
        if self._threads.failure is None or isinstance(self._threads.failure, StreamnbError):
            self._saver.save()


def _log_labels(kind: str, faults: list[Fault], cause: str) -> None:
    extra = {"event": f"labels_{kind}", "count": len(faults), "offset": faults[0].offset}
    log.warning(
        "Labels %s: %d, the first at offset %d: %s", kind, len(faults), faults[0].offset, cause, extra=extra
    )


def _warm_up(pipeline: Pipeline) -> None:
    """Kernels are compiled or loaded at their first call, and no partition should wait for that."""
    records = Records.of([json.dumps({pipeline.settings.fields.text[0]: "新闻"}).encode()])
    list(Outcome(pipeline, pipeline.settings.topic_names, MAX_BYTES, 1, [records]).outputs())
