"""A console in this process, and clients for its JSON interface."""

import json
import re
import urllib.error
import urllib.request

from streamnb.console.hub import Hub
from streamnb.console.memory import MemoryStream
from streamnb.console.web import create_app
from streamnb.kafka import Cluster
from streamnb.messages import Records
from streamnb.sample import headlines
from streamnb.settings.root import validated
from tests.support import wait_until

LINES = headlines()
PATIENCE = 240
"""Seconds. A console may have kernels to compile when it meets its first message."""
TASKS = {"topic": {}, "sentiment": {"classes": ["正面", "中性", "负面"]}}


def encoded(messages):
    return [json.dumps(message, ensure_ascii=False).encode() for message in messages]


def unlabelled(lines):
    return [{"id": line["id"], "text": line["text"]} for line in lines]


def prediction(message, **more):
    """As a worker publishes it for review."""
    answer = {"prediction": "财经", "confidence": 0.4, "decision": "review", "reason": "below_threshold"}
    return answer | {"input": message} | more


def audit(message, **more):
    return prediction(message, decision="accept", reason=None, confidence=0.99, audit=0.02, **more)


class Desk:
    def __init__(self, **settings):
        self.stream = MemoryStream(validated(settings))
        self.hub = Hub(self.stream)
        self.hub.queue.random.seed(0)
        self.client = create_app(self.hub).test_client()

    def learn(self, messages):
        self.stream.publish(encoded(messages))
        self.stream.pipeline.refit(force=True)
        self.hub.curator.arrange()

    def deliver(self, messages, at=None):
        self.stream.deliver(self.hub, encoded(messages), at)
        self.hub.curator.arrange()

    def predicted(self, predictions):
        self.hub.on_predictions(Records.of(encoded(predictions)))
        self.hub.curator.arrange()

    def post(self, action, analyst="amy", status=200, **body):
        response = self.client.post(f"/api/{action}", json={"analyst": analyst} | body)
        assert response.status_code == status, response.text
        return response.json

    def take(self, analyst="amy", **wanted):
        return self.post("next", analyst, **wanted)["item"]

    def label(self, item, labels, analyst="amy", status=200):
        labels = {"": labels} if isinstance(labels, str) else labels
        return self.post("label", analyst, status, key=item["key"], labels=labels)

    @property
    def log(self):
        return list(map(json.loads, self.stream.log))

    @property
    def texts(self):
        return [item.text for item in self.hub.queue.items()]


class Served:
    """The console that a started command serves."""

    def __init__(self, process):
        self.process = process
        self.url = process.wait_for(lambda: re.search(r"console is at (\S+)", process.log()), "it", PATIENCE)[
            1
        ]

    def call(self, path, **body):
        data = json.dumps({"analyst": "amy"} | body).encode() if path.isalpha() and path != "state" else None
        request = urllib.request.Request(f"{self.url}api/{path}", data, {"Content-Type": "application/json"})
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            return json.load(error)

    def wait_for(self, condition, what):
        return self.process.wait_for(condition, what, PATIENCE)


def deployed(streamnb):
    """The command, with its topics made and a console that keeps its queue in the test's folder."""
    topics = streamnb.settings.topic_names
    with Cluster(streamnb.settings) as cluster:
        cluster.create(topics.labelled, config={"retention.ms": "-1"})
        for topic in (*topics.unlabelled, topics.predictions, topics.dead_letter):
            cluster.create(topic, 2)
        wait_until(lambda: len(cluster.existing([topics.labelled, topics.dead_letter])) == 2, "the topics")
    return streamnb.configured({"console": {"port": 0, "directory": str(streamnb.folder / "queue")}})


def publish(streamnb, topic, messages):
    with Cluster(streamnb.settings) as cluster, cluster.publisher(f"{cluster.group}.{topic}") as publisher:
        publisher.send(encoded(messages))


def read(streamnb, topic):
    with Cluster(streamnb.settings) as cluster, cluster.reader(f"{cluster.group}.{topic}") as reader:
        return [json.loads(value) for records in reader.to_end() for value in records.values]
