import json
import sys
from functools import cache
from types import SimpleNamespace

import confluent_kafka
import pytest

from streamnb.cli import main
from streamnb.kafka import Cluster
from streamnb.pipeline import Pipeline


@cache
def _producer(servers):
    """One for all tests: a new one waits about a second for its id."""
    return confluent_kafka.Producer({"bootstrap.servers": servers, "enable.idempotence": True})


class Desk:
    """One model's topics on the real broker, and its commands, run in this process."""

    def __init__(self, command, monkeypatch, capfd, created=None):
        self.command, self._monkeypatch, self._capfd = command, monkeypatch, capfd
        self.settings = command.settings
        self.topics = self.settings.topic_names
        self._created = set() if created is None else created
        self.create(self.topics.labelled, 1)
        for topic in (*self.topics.unlabelled, self.topics.predictions):
            self.create(topic, 2)

    def create(self, topic, partitions, config=None):
        if topic not in self._created:
            with Cluster(self.settings) as cluster:
                cluster.create(topic, partitions, 1, config or {"retention.ms": "-1"})
            self._created.add(topic)
        return topic

    def configured(self, changes):
        return Desk(self.command.configured(changes), self._monkeypatch, self._capfd, self._created)

    def another(self):
        """The same settings on empty topics."""
        return self.configured({"name": f"{self.settings.name}-2"})

    def run(self, *arguments, code=0):
        with self._monkeypatch.context() as patch:
            for key, value in self.command.environment.items():
                patch.setenv(key, value)
            patch.setattr(sys, "argv", ["streamnb", *map(str, arguments)])
            self._capfd.readouterr()
            with pytest.raises(SystemExit) as ended:
                main()
        out, err = self._capfd.readouterr()
        assert ended.value.code == code, err
        return SimpleNamespace(stdout=out, stderr=err)

    def publish(self, messages, at=0, topic=None):
        """`at` is the records' timestamp in epoch seconds, or one for each; 0 is now."""
        producer = _producer(self.settings.kafka.bootstrap_servers)
        for index, message in enumerate(messages):
            value = json.dumps(message).encode() if isinstance(message, dict) else message
            stamp = at[index] if isinstance(at, list) else at
            producer.produce(topic or self.topics.labelled, value, partition=0, timestamp=round(stamp * 1000))
        assert producer.flush(30) == 0

    def records(self, topic=None):
        with Cluster(self.settings) as cluster, cluster.reader(topic or self.topics.labelled) as reader:
            return list(reader.to_end())

    @property
    def size(self):
        return sum(map(len, self.records()))

    def model(self):
        """What a worker makes of the log."""
        pipeline = Pipeline(self.settings)
        for records in self.records():
            pipeline.learn(records)
        return pipeline

    def exported(self, *options):
        return [json.loads(line) for line in self.run("labels", "export", *options).stdout.splitlines()]

    def standing(self):
        return {line["id"]: line.get("label") or line["labels"] for line in self.exported()}


@pytest.fixture
def desk(streamnb, monkeypatch, capfd):
    return Desk(streamnb, monkeypatch, capfd)
