"""A broker and a Redis of the benchmark's own, and the programs that are measured against them."""

import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from benchmarks.speed.measure import (
    ALL_CORES,
    ENVIRONMENT,
    MEASURED_CORE,
    OTHER_CORES,
    STREAMNB,
    cpu_seconds,
    pin,
    pinned,
)
from streamnb import Settings
from streamnb.kafka import Cluster
from tools.broker import Broker
from tools.process import Process, free_port
from tools.redis_server import RedisServer

PARTITIONS = 8


class Worker(Process):
    """`streamnb run`, with a table of settings."""

    def __init__(self, folder: Path, settings: Mapping[str, Any]) -> None:
        self.port = free_port()
        environment = {
            f"STREAMNB_{key.upper()}": value if isinstance(value, str) else json.dumps(value)
            for key, value in {**settings, "http": {"port": self.port}}.items()
        }
        super().__init__([*STREAMNB, "run"], folder / f"worker-{self.port}.log", ENVIRONMENT | environment)

    def status(self) -> dict[str, Any]:
        """Empty until it listens."""
        try:
            with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{self.port}/status") as response:
                return dict(json.load(response))
        except OSError:
            return {}


def _sharing(workers: list[Worker]) -> bool:
    held = [sum(".unlabelled:" in name for name in each.status().get("partitions", ())) for each in workers]
    return sum(held) == PARTITIONS and min(held) > 0


@dataclass
class Lane:
    """An input topic, `<name>.unlabelled`, and the processes of each group that reads all of it."""

    name: str
    groups: dict[str, list[Process]] = field(default_factory=dict)

    @property
    def processes(self) -> list[Process]:
        return [process for members in self.groups.values() for process in members]


class Rig:
    """Processes wait on the other cores, with the broker, and move to the measured core for their turn."""

    def __init__(self, folder: Path, broker: Broker, redis: RedisServer) -> None:
        self.folder, self.broker, self.redis = folder, broker, redis
        self._connection = {"bootstrap.servers": broker.servers, "socket.nagle.disable": True, "log_level": 2}
        self._admin = AdminClient(self._connection)
        self._names = (f"bench{number}" for number in count())
        self._started = ExitStack()
        self._watchers: dict[str, Consumer] = {}

    def producer(self, **config: Any) -> Producer:
        quick = {"linger.ms": 20, "queue.buffering.max.messages": 0, "delivery.report.only.error": True}
        return Producer(self._connection | quick | {key.replace("_", "."): config[key] for key in config})

    def reader(self, topic: str, partitions: Iterable[int]) -> Consumer:
        """Reads what is committed from now on."""
        consumer = Consumer(self._connection | {"group.id": "reader", "fetch.queue.backoff.ms": 5})
        ends = self.ends(topic)
        consumer.assign([TopicPartition(topic, number, ends[number]) for number in partitions])
        return consumer

    def send(self, topic: str, values: Iterable[bytes]) -> None:
        producer = self.producer(enable_idempotence=True)
        producer.list_topics(topic)
        for value in values:
            producer.produce(topic, value)
        producer.flush()

    def topics(self) -> str:
        """Make a model's four topics, and give its name."""
        name = next(self._names)
        sizes = {f"{name}.{role}": PARTITIONS for role in ("unlabelled", "predictions", "dead-letter")}
        sizes[f"{name}.labelled"] = 1
        with Cluster(Settings(kafka={"bootstrap_servers": self.broker.servers})) as cluster:
            for topic, partitions in sizes.items():
                cluster.create(topic, partitions, config={"retention.ms": "-1"})
        self._started.callback(self._delete, list(sizes))
        return name

    def _delete(self, topics: list[str]) -> None:
        wait(self._admin.delete_topics(topics).values())

    def worker(self, name: str, **settings: Any) -> Worker:
        """Not yet started."""
        kafka = {"bootstrap_servers": self.broker.servers, "client": "confluent", **settings.pop("kafka", {})}
        return Worker(
            self.folder, {"name": name, "kafka": kafka, "redis": {"url": self.redis.url}, **settings}
        )

    def workers(
        self, labels: list[bytes], copies: int = 1, lane: Lane | None = None, **settings: Any
    ) -> Lane:
        """Start one group of workers, on a new input topic or on that of `lane`."""
        name = self.topics()
        lane = lane or Lane(name)
        self.send(f"{name}.labelled", labels)
        settings["topics"] = {"unlabelled": [f"{lane.name}.unlabelled"]}
        lane.groups[name] = [self.start(self.worker(name, **settings)) for _ in range(copies)]
        return lane

    def loop(self, kind: str, *arguments: Path) -> Lane:
        """Start one of the plain loops."""
        name = self.topics()
        command = [sys.executable, "-m", "benchmarks.plain.loop", kind, self.broker.servers, name, *arguments]
        return Lane(name, {name: [self.start(Process(command, self.folder / f"{name}.log", ENVIRONMENT))]})

    def start(self, process: Process) -> Process:
        with pinned(ALL_CORES):
            return self._started.enter_context(process)

    def clear(self) -> None:
        """End every process and delete every topic made so far."""
        self._started.close()

    def close(self) -> None:
        """Call while the broker runs: a client that outlives it can hang the interpreter's exit."""
        self.clear()
        del self._admin

    def settle(self, lane: Lane) -> None:
        """Wait until every worker has its share of the partitions."""
        for members in lane.groups.values():
            if workers := [member for member in members if isinstance(member, Worker)]:
                workers[0].wait_for(partial(_sharing, workers), "its group to settle", timeout=240)
        for process in lane.processes:
            pin(process.pid, OTHER_CORES)

    @contextmanager
    def turn(self, lane: Lane) -> Iterator[None]:
        # Else the broker's earlier writes would reach the disk during this turn.
        os.sync()
        for process in lane.processes:
            pin(process.pid, MEASURED_CORE)
        yield
        for process in lane.processes:
            pin(process.pid, OTHER_CORES)

    def ends(self, topic: str) -> dict[int, int]:
        asked = {TopicPartition(topic, number): OffsetSpec.latest() for number in range(PARTITIONS)}
        return {key.partition: end.result().offset for key, end in self._admin.list_offsets(asked).items()}

    def _committed(self, group: str, topic: str) -> dict[int, int]:
        # Not by the admin client: asked about a group on a new broker, it can wait out its whole time-out.
        if group not in self._watchers:
            config = {"group.id": group, "isolation.level": "read_uncommitted", "enable.auto.commit": False}
            self._watchers[group] = self._started.enter_context(closing(Consumer(self._connection | config)))
        asked = [TopicPartition(topic, number) for number in range(PARTITIONS)]
        return {each.partition: max(each.offset, 0) for each in self._watchers[group].committed(asked, 60)}

    def drained(self, lane: Lane, ends: Mapping[int, int], since: float) -> bool:
        """Whether every group has committed the input up to `ends`. It has two minutes from `since`."""
        for group, members in lane.groups.items():
            committed = self._committed(group, f"{lane.name}.unlabelled")
            if any(committed[number] < ends[number] for number in ends):
                if time.perf_counter() > since + 120 or not all(member.alive for member in members):
                    raise RuntimeError(f"{group} did not finish its input:\n{members[0].log()[-3000:]}")
                return False
        return True

    def burst(self, lane: Lane, messages: Sequence[tuple[bytes, bytes]]) -> tuple[float, float]:
        """Messages a second and microseconds of CPU a message, from a backlog's release to its last commit.

        The backlog is written in one transaction, so it appears all at once and the writing is not timed.
        """
        topic, producer = f"{lane.name}.unlabelled", self.producer(transactional_id="backlog")
        outputs = {group: sum(self.ends(f"{group}.predictions").values()) for group in lane.groups}
        producer.list_topics(topic)
        producer.init_transactions()
        producer.begin_transaction()
        for key, value in messages:
            producer.produce(topic, value, key)
        producer.flush()
        ends = self.ends(topic)
        with self.turn(lane):
            start, cpu = time.perf_counter(), -sum(cpu_seconds(each.pid) for each in lane.processes)
            producer.commit_transaction()
            while not self.drained(lane, ends, start):
                time.sleep(0.02)
            elapsed = time.perf_counter() - start
            cpu += sum(cpu_seconds(each.pid) for each in lane.processes)
        for group, before in outputs.items():
            if sum(self.ends(f"{group}.predictions").values()) - before < len(messages):
                raise RuntimeError(f"{group} committed input that has no prediction")
        return len(messages) / elapsed, 1e6 * cpu / len(messages)


@contextmanager
def running(folder: Path) -> Iterator[Rig]:
    properties = {"log.segment.delete.delay.ms": 0}
    # The broker keeps its quick JIT: the full one would compile on the broker's core for minutes.
    with (
        Broker(folder / "kafka", properties=properties) as broker,
        RedisServer(folder / "redis") as redis,
        pinned(OTHER_CORES),
    ):
        for server in (broker, redis):
            pin(server.pid, OTHER_CORES)
        rig = Rig(folder, broker, redis)
        try:
            yield rig
        finally:
            rig.close()
