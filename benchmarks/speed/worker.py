"""The worker beside the plain loops: throughput, latency and scale-out."""

import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from statistics import median
from threading import Event, Thread

import numpy as np
from confluent_kafka import Message
from msgspec import json

from benchmarks.speed import inputs
from benchmarks.speed.commands import fasttext_model
from benchmarks.speed.measure import Plan, interleaved, ratios
from benchmarks.speed.report import Report, Target, figure, number
from benchmarks.speed.rig import PARTITIONS, Lane, Rig, running
from tools.broker import KAFKA_4
from tools.redis_server import RedisServer

Keyed = Sequence[tuple[bytes, bytes]]

WORKER = "Worker, exactly once"
FASTTEXT = "fastText loop, at least once"
PASS = "Pass-through loop"
TRANSACTIONAL = "Transactional pass-through loop"
LEARNING = "Worker, while 1,000 labels a second arrive"
NO_REDIS = "Worker, Redis away"
PURE_WORKER = "Worker on kafka-python"
PURE_PASS = "Pass-through loop on kafka-python"
ONE, TWO, FOUR = "1 worker", "2 workers", "4 workers"
THREE_TASKS, THREE_WORKERS = "One worker with three tasks", "Three workers with one task each"

_PROGRAMS = (
    *(WORKER, FASTTEXT, PASS, LEARNING, NO_REDIS, PURE_WORKER, PURE_PASS),
    *(ONE, TWO, FOUR, THREE_TASKS, THREE_WORKERS),
)
_ROUNDS = 11


@contextmanager
def _labelling(rig: Rig, lane: Lane, labels: Iterator[bytes]) -> Iterator[None]:
    """Sends 1,000 labels a second for the block."""
    stop, producer = Event(), rig.producer()

    def send() -> None:
        sent, start = 0, time.monotonic()
        while not stop.wait(0.01):
            while sent < 1000 * (time.monotonic() - start):
                producer.produce(f"{lane.name}.labelled", next(labels))
                sent += 1

    thread = Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        producer.flush()


def _latency(rig: Rig, lane: Lane, messages: Keyed, rate: float) -> tuple[float, float]:
    """The median and p99 in milliseconds, from when a message was due to when its output could be read."""
    topic, producer = f"{lane.name}.unlabelled", rig.producer(linger_ms=10)
    producer.list_topics(topic)
    seen: list[tuple[float, list[bytes | None]]] = []
    # One partition is a fair sample, and leaves the other cores to the broker.
    with closing(rig.reader(f"{lane.name}.predictions", [0])) as reader, rig.turn(lane):
        sent, start = 0, time.perf_counter()
        while sent < len(messages):
            due = int(rate * (time.perf_counter() - start))
            for key, value in messages[sent:due]:
                producer.produce(topic, value, key)
            sent = due
            keys = list(map(Message.key, reader.consume(100_000, 0.001)))
            seen.append((time.perf_counter() - start, keys))
        producer.flush()
        # The slowest outputs are among the last, so a pause in them is not yet the end.
        ends = rig.ends(topic)
        while (found := reader.consume(1, 0.3)) or not rig.drained(lane, ends, start):
            keys = list(map(Message.key, found + reader.consume(100_000, 0)))
            seen.append((time.perf_counter() - start, keys))
    delays = np.concatenate([moment - np.array(keys, float) / rate for moment, keys in seen])
    middle, tail = 1000 * np.percentile(delays[len(delays) // 10 :], [50, 99])
    return middle, tail


class _Races:
    """The comparisons. Each starts its own processes, and ends them."""

    def __init__(self, plan: Plan, rig: Rig) -> None:
        self.plan, self.rig = plan, rig
        corpus = plan.corpus("thucnews")
        known = plan.size(len(corpus.train))
        self.texts, self.topics = corpus.train.texts[:known], corpus.train.labels[:known]
        self.labels = inputs.labelled(self.texts, self.topics)
        values = inputs.unlabelled(corpus.test.texts, plan.size(1_000_000))
        self.messages = [(b"%d" % index, value) for index, value in enumerate(values)]
        self.rates: dict[str, list[float]] = {}
        self.cpu: dict[str, list[float]] = {}
        self._new_labels = iter(inputs.labelled(*inputs.made_up(corpus.train, 300_000)))

    def _burst(self, name: str, lane: Lane, messages: Keyed) -> tuple[float, float]:
        if name != LEARNING:
            return self.rig.burst(lane, messages)
        with _labelling(self.rig, lane, self._new_labels):
            return self.rig.burst(lane, messages)

    def _race(self, lanes: Mapping[str, Lane], share: float = 1) -> None:
        messages = self.messages[: int(share * len(self.messages))]
        for lane in lanes.values():
            self.rig.settle(lane)
        for lane in lanes.values():
            self.rig.burst(lane, messages[: len(messages) // 5])
        trials = {name: partial(self._burst, name, lane, messages) for name, lane in lanes.items()}
        for name, runs in interleaved(trials, self.plan.rounds(_ROUNDS)).items():
            self.rates[name], self.cpu[name] = map(list, zip(*runs, strict=True))
            print(f"{name}: {figure(self.rates[name])} a second", file=sys.stderr)

    def confluent(self) -> None:
        rig, model = self.rig, fasttext_model(self.plan)
        with RedisServer(rig.folder / "away") as away:
            # A machine's speed drifts, so the closest ratios are taken between neighbours.
            lanes = {
                FASTTEXT: rig.loop("fasttext", model),
                PASS: rig.loop("pass"),
                WORKER: rig.workers(self.labels),
                # It tries a snapshot every second, not every minute, so that each burst meets a failure.
                NO_REDIS: rig.workers(self.labels, redis={"url": away.url}, snapshots={"interval": "1s"}),
                LEARNING: rig.workers(self.labels),
            }
            away.kill()
            self._race(lanes)
        rig.clear()

    def latency(self, rate: float) -> dict[str, list[tuple[float, float]]]:
        lanes = {WORKER: self.rig.workers(self.labels), TRANSACTIONAL: self.rig.loop("pass-transactional")}
        for lane in lanes.values():
            self.rig.settle(lane)
            self.rig.burst(lane, self.messages[: len(self.messages) // 5])
        messages = self.messages[: int(2 * rate)]
        trials = {name: partial(_latency, self.rig, lane, messages, rate) for name, lane in lanes.items()}
        # The first round warms the broker up to many small requests.
        interleaved(trials, 1)
        results = interleaved(trials, self.plan.rounds(_ROUNDS))
        self.rig.clear()
        return results

    def kafka_python(self) -> None:
        worker = self.rig.workers(self.labels, kafka={"client": "kafka-python"})
        self._race({PURE_WORKER: worker, PURE_PASS: self.rig.loop("pass-kafka-python")}, share=0.1)
        self.rig.clear()

    def scale_out(self) -> None:
        sizes = {TWO: 2, ONE: 1, FOUR: 4}
        self._race({name: self.rig.workers(self.labels, copies) for name, copies in sizes.items()})
        self.rig.clear()

    def tasks(self) -> None:
        """The second and third task are coarser groupings of the ten topics."""
        texts, (_, topics) = self.texts, np.unique(self.topics, return_inverse=True)
        answers = {f"of{size}": (topics % size).astype(str).tolist() for size in (10, 3, 2)}
        together = [
            json.encode({"text": text, "labels": {task: labels[row] for task, labels in answers.items()}})
            for row, text in enumerate(texts)
        ]
        one, three = self.rig.workers(together, tasks={task: {} for task in answers}), None
        for labels in answers.values():
            three = self.rig.workers(inputs.labelled(texts, labels), lane=three)
        assert three is not None
        self._race({THREE_TASKS: one, THREE_WORKERS: three}, share=0.25)
        self.rig.clear()


def run(plan: Plan, report: Report) -> None:
    with running(plan.folder / "worker") as rig:
        races = _Races(plan, rig)
        races.confluent()
        half = median(races.rates[WORKER]) / 2
        latency = races.latency(half)
        races.kafka_python()
        races.scale_out()
        races.tasks()
    rates, cpu = races.rates, races.cpu
    for ours, theirs, target in (
        (WORKER, FASTTEXT, Target(1.5, 2)),
        (WORKER, PASS, Target(0.5, 0.75)),
        (PURE_WORKER, PURE_PASS, Target(0.7, 0.9)),
        (LEARNING, WORKER, Target(0.7, 0.9)),
        (NO_REDIS, WORKER, Target(0.9, 0.9)),
    ):
        report.target(ours, theirs, ratios(rates[ours], rates[theirs]), target)
    p99 = {name: [tail for _, tail in runs] for name, runs in latency.items()}
    slower = ratios(p99[WORKER], p99[TRANSACTIONAL])
    report.target("p99 latency at half load", TRANSACTIONAL, slower, Target(2, 1.25, at_most=True))
    dearer = ratios(cpu[FOUR], cpu[ONE])
    report.target("CPU a message with 4 workers", ONE, dearer, Target(1.15, 1.05, at_most=True))
    report.table(
        "Worker",
        f"A backlog of up to {len(races.messages):,} keyed thucnews headlines on {PARTITIONS} partitions, "
        "timed from its release to its last commit. All the processes of a row share one core; "
        f"the broker (Kafka {KAFKA_4}) and Redis have the rest. The client is confluent-kafka unless "
        "named. The fastText loop writes only an id, a class and a confidence.",
        ["Program", "Messages a second", "CPU a message, µs"],
        [[name, figure(rates[name]), figure(cpu[name])] for name in _PROGRAMS],
    )
    report.table(
        "Latency",
        f"At {number(half)} messages a second, half of what the worker can do: from when a message was due "
        "to be sent until a `read_committed` client has its output.",
        ["Program", "Median, ms", "p99, ms"],
        [[name, figure([middle for middle, _ in runs]), figure(p99[name])] for name, runs in latency.items()],
    )
