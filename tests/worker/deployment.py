"""One model on a real broker, with workers in threads of the test's process."""

import json
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError

from prometheus_client.parser import text_string_to_metric_families

from streamnb.kafka import Cluster
from streamnb.messages import Records
from streamnb.pipeline import Pipeline
from streamnb.sample import headlines
from streamnb.worker import topics
from streamnb.worker.lifecycle import Worker
from tests.kafka import helpers
from tests.support import wait_until

ROWS = headlines()


def encoded(rows):
    return [json.dumps(row, ensure_ascii=False).encode() for row in rows]


LABELS = encoded({key: row[key] for key in ("id", "text", "label")} for row in ROWS[:700])


def messages(count, start=0):
    return encoded({"id": n, "text": ROWS[700 + n % 250]["text"]} for n in range(start, start + count))


def learned(settings, labels):
    pipeline = Pipeline(settings)
    pipeline.learn(Records.of(labels))
    pipeline.refit(force=True)
    return pipeline


def get(port, path, **headers):
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", headers=headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as reply:
            return reply.status, reply.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


class Running:
    def __init__(self, settings, **options):
        self.stopped = False
        self.worker = Worker(settings, **options)
        self._ended = ThreadPoolExecutor(1).submit(self.worker.run)

    def wait_for(self, condition, what):
        def met():
            if self._ended.done():
                raise AssertionError(f"the worker ended before {what}") from self._ended.exception()
            return condition()

        return wait_until(met, what, timeout=120)

    def reach(self, state):
        self.wait_for(lambda: self.worker.state == state, state)
        return self

    def get(self, path, **headers):
        return get(self.wait_for(lambda: self.worker.port, "its port"), path, **headers)

    def status(self):
        return json.loads(self.get("/status?fingerprint=1")[1])

    def metric(self, name, **labels):
        """The sum of the samples that have these labels, or None if there is none."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = [sample for family in families for sample in family.samples]
        found = [
            s.value for s in samples if s.name == f"streamnb_{name}" and labels.items() <= s.labels.items()
        ]
        return sum(found) if found else None

    def failure(self):
        return self._ended.exception(60)

    def stop(self):
        self.stopped = True
        self.worker.ask_to_stop()
        self._ended.result(60)


class Deployment:
    def __init__(self, settings):
        self.settings = settings.changed({"kafka": {"session_timeout": 3}})
        self.topics = settings.topic_names
        self.inbox = self.topics.unlabelled[0]
        self.cluster = Cluster(settings)
        self._running = []

    def create(self, partitions=1):
        for topic in topics.wanted(self.settings, partitions):
            self.cluster.create(topic.name, topic.partitions, config=topic.config)

    def teach(self, labels=LABELS):
        helpers.publish(self.cluster, self.topics.labelled, labels)

    def send(self, values, keys=None):
        helpers.publish(self.cluster, self.inbox, values, keys)

    def start(self, *changes, **options):
        settings = self.settings
        for change in changes:
            settings = settings.changed(change)
        self._running.append(Running(settings, **options))
        return self._running[-1]

    def outputs(self, count, topic=None):
        """Waits for this many, and fails if there are more."""

        def arrived():
            values = helpers.read(self.cluster, topic or self.topics.predictions)
            return len(values) >= count and [values]

        live = [running for running in self._running if not running.stopped]
        (values,) = (live[-1].wait_for if live else wait_until)(arrived, f"{count} outputs")
        assert len(values) == count
        return [json.loads(value) for value in values]

    def dead_letters(self, count):
        return self.outputs(count, self.topics.dead_letter)

    def close(self):
        for running in self._running:
            running.worker.ask_to_stop()
        for running in self._running:
            running.failure()
        self.cluster.close()
