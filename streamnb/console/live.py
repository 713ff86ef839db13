"""The console of a deployment: its topics are in Kafka."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from streamnb.console.checkpoint import Checkpoint, CheckpointFile
from streamnb.console.hub import Hub
from streamnb.console.labelled import RecentLabels
from streamnb.console.server import Server
from streamnb.console.traffic import Traffic
from streamnb.errors import StreamnbError
from streamnb.kafka import BrokerError, Cluster, Publisher, TooLarge, TopicReplaced
from streamnb.messages import Records
from streamnb.pipeline import Pipeline
from streamnb.settings import Settings
from streamnb.worker.replica import Replica

log = logging.getLogger(__name__)

_TAIL = 20_000
"""The records from the end of a topic that a first start reads, however old they are."""
_DAY_ONE_TAIL = 500_000
"""The same with no model, when a backlog may be sorted by site or by class."""
_DAY = 86_400.0
_RETRY_SECONDS = 2.0
_CHECKPOINT_SECONDS = 30.0


class KafkaStream:
    def __init__(self, cluster: Cluster, pipeline: Pipeline, recent: RecentLabels) -> None:
        self.pipeline, self.recent = pipeline, recent
        self._cluster = cluster
        self._topic = cluster.topic(pipeline.settings.topic_names.labelled)
        self._publisher: Publisher | None = None

    def publish(self, values: Sequence[bytes]) -> None:
        self._publisher = self._publisher or self._cluster.publisher(self._topic.name)
        try:
            self._publisher.send(values)
            self._publisher.flush()
        except BrokerError, TooLarge:
            self.close()
            raise

    def catch_up(self) -> None:
        (end,) = self._cluster.offsets(self._topic.partitions, "latest").values()
        deadline = time.monotonic() + self._cluster.settings.timeout
        while self.pipeline.offset < end:
            if time.monotonic() > deadline:
                raise BrokerError(f"the console is {end - self.pipeline.offset} labels behind")
            time.sleep(0.005)

    def labels(self) -> Iterator[Records]:
        with self._cluster.reader(self._topic.name) as reader:
            yield from reader.to_end()

    def close(self) -> None:
        publisher, self._publisher = self._publisher, None
        if publisher:
            publisher.close()


class _Feeds:
    """Hands the topics' records to the hub, and keeps the checkpoint in step with them."""

    def __init__(self, cluster: Cluster, hub: Hub, saved: Checkpoint, stop: threading.Event) -> None:
        self._cluster, self._hub, self._stop = cluster, hub, stop
        self._positions = saved.positions
        self._lock = threading.Lock()

    def follow(self, topic: str, handle: Callable[[Records], None], since: float | None) -> None:
        while not self._stop.is_set():
            with self._troubled(topic):
                try:
                    self._read(topic, handle, since)
                except TopicReplaced:
                    with self._lock:
                        self._positions[topic] = {}
            self._stop.wait(_RETRY_SECONDS)

    def measure_lag(self) -> None:
        with self._troubled("lag"):
            self._hub.lag = sum(self._cluster.lag(self._hub.settings.topic_names.unlabelled).values())
        if "lag" in self._hub.troubles:
            self._hub.lag = None

    def checkpoint(self, recent: RecentLabels) -> Checkpoint:
        with self._lock:
            self._hub.curator.arrange()
            positions = {topic: dict(own) for topic, own in self._positions.items()}
            return Checkpoint(positions, self._hub.queue.items(), self._hub.traffic.bars(), recent.values())

    def keep(self, file: CheckpointFile, recent: RecentLabels) -> None:
        with self._troubled("checkpoint"):
            file.save(self.checkpoint(recent))

    def _read(self, topic: str, handle: Callable[[Records], None], since: float | None) -> None:
        start = self._positions[topic] if topic in self._positions else self._first_offsets(topic, since)
        with self._cluster.reader(topic, start) as reader:
            self._hub.troubles.pop(topic, None)
            while not self._stop.is_set():
                runs = reader.poll()
                with self._lock:
                    for records in runs:
                        handle(records)
                    self._positions[topic] = dict(reader.positions)

    def _first_offsets(self, topic: str, since: float | None) -> dict[int, int]:
        partitions = self._cluster.topic(topic).partitions
        tail = _TAIL if self._hub.pipeline.ready else _DAY_ONE_TAIL
        timed = self._cluster.offsets(partitions, since or "latest")
        return {
            partition.number: max(start, min(timed[partition], end - tail // len(partitions)))
            for partition, (start, end) in self._cluster.bounds(partitions).items()
        }

    @contextmanager
    def _troubled(self, part: str) -> Iterator[None]:
        """A failure goes to the page and, once, to the log. The work is tried again later."""
        try:
            yield
            self._hub.troubles.pop(part, None)
        except StreamnbError as error:
            if part not in self._hub.troubles:
                log.warning("%s: %s", part, error)
            self._hub.troubles[part] = str(error)


def serve(settings: Settings) -> None:
    """Run until SIGTERM or Ctrl-C."""
    topics = settings.topic_names
    with Cluster(settings) as cluster, Server(settings.console) as server:
        cluster.topics([topics.labelled, *topics.unlabelled])
        file = CheckpointFile(settings, cluster.topic(topics.predictions).id)
        saved = file.load()
        file.save(saved)
        print("Reading the labels.", file=sys.stderr, flush=True)
        recent = RecentLabels(saved.recent)
        replica = Replica(settings, on_labels=lambda records, _: recent.add(records))
        server.threads.start("replica", partial(replica.run, server.stop))
        while not replica.caught_up.wait(0.05):
            if server.stop.is_set():
                return
        assert replica.pipeline is not None
        stream = KafkaStream(cluster, replica.pipeline, recent)
        hub = Hub(stream, Traffic(saved.bars))
        hub.queue.update(add=saved.items)
        feeds = _Feeds(cluster, hub, saved, server.stop)
        predictions = partial(feeds.follow, topics.predictions, hub.on_predictions, time.time() - _DAY)
        server.threads.start(topics.predictions, predictions)
        for topic in topics.unlabelled:
            server.threads.start(topic, partial(feeds.follow, topic, hub.on_unlabelled, None))
        server.repeat(feeds.measure_lag, _RETRY_SECONDS)
        server.repeat(partial(feeds.keep, file, recent), _CHECKPOINT_SECONDS)
        server.serve(hub)
        file.save(feeds.checkpoint(recent))
        stream.close()
