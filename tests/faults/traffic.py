"""A steady stream of messages and labels, a few of them malformed. Each record's key is its serial number."""

import json
import random
import threading
import time
from contextlib import contextmanager

from confluent_kafka import Producer

from streamnb.sample import headlines

LABELS_A_SECOND = 20
TRICKLE = 400
"""Messages a second that any machine keeps up with."""
_BACKLOG = 50_000
_MALFORMED = (b'{"id": "cut off', b"\xff\xfe", b'{"id": 1}', b"[]")


class Traffic:
    def __init__(self, servers, topics, seed):
        self.rate, self.records, self.messages = TRICKLE, 0, 0
        self.answered = 0
        """The owner sets this: the records below it have all come out."""
        self._servers, self._topics, self._random = servers, topics, random.Random(seed)
        self._lines = headlines()
        self._classes = sorted({line["label"] for line in self._lines})
        self._texts = [json.dumps(line["text"], ensure_ascii=False).encode() for line in self._lines]
        self._labels, self._labelled = [], 0
        self._producer = self._connect()
        self._sending, self._stopped = threading.RLock(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def _connect(self):
        config = {"enable.idempotence": True, "message.timeout.ms": 0, "reconnect.backoff.max.ms": 500}
        config |= {"queue.buffering.max.messages": 0, "topic.metadata.refresh.interval.ms": 1000}
        config |= {"batch.size": 100_000, "linger.ms": 100}
        return Producer({"bootstrap.servers": self._servers, "log_level": 0, **config})

    def start(self):
        self._thread.start()

    def stop(self):
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()
        self._producer.purge()
        self._producer.close()

    @contextmanager
    def paused(self):
        """In the block Kafka has all that was sent, and no more comes."""
        with self._sending:
            assert self._producer.flush(120) == 0, "the broker did not take the traffic"
            yield

    def reconnect(self):
        """A producer's sequence numbers mean nothing to a topic that was made again."""
        with self.paused():
            self._producer.close()
            self._producer = self._connect()

    @contextmanager
    def held_back(self):
        """What falls due in the block is sent after it, by a new producer.

        One that has lived through a restart of the broker may never deliver again.
        """
        with self.paused():
            began = time.monotonic()
            yield
            self.reconnect()
            self.send_messages(min(round(self._rate() * (time.monotonic() - began)), _BACKLOG))

    def _run(self):
        last, tick = time.monotonic(), 1 / LABELS_A_SECOND
        while not self._stopped.wait(tick):
            with self._sending:
                now = time.monotonic()
                self.send_messages(round(self._rate() * min(now - last, 10 * tick)))
                self.send_labels(1)
                self._producer.poll(0)
                last = now

    def _rate(self):
        """A backlog that grew without bound would test the machine and not the workers."""
        return self.rate if self.records - self.answered < _BACKLOG else min(self.rate, TRICKLE)

    def send_messages(self, count):
        topic, texts = self._topics.unlabelled[0], self._texts
        for _ in range(count):
            serial = self.records
            if serial % 1009:
                self._send(topic, b'{"id": "%d", "text": %s}' % (serial, texts[serial % len(texts)]))
            else:
                self._send(topic, self._random.choice(_MALFORMED))
        self.messages += count

    def send_labels(self, count):
        for _ in range(count):
            if self._random.random() < 0.02:
                self._send(self._topics.labelled, self._random.choice(_MALFORMED))
            else:
                self._labels.append(json.dumps(self._label(), ensure_ascii=False).encode())
                self._send(self._topics.labelled, self._labels[-1])

    def send_labels_again(self):
        for value in self._labels:
            self._send(self._topics.labelled, value)

    def _label(self):
        """Mostly a new label; else a repeat, correction or retraction of an earlier one."""
        kind = self._random.choices(("new", "repeat", "correction", "retraction"), (7, 1, 1, 1))[0]
        self._labelled += kind == "new"
        number = self._labelled if kind == "new" else self._random.randint(0, self._labelled)
        line = self._lines[number % len(self._lines)]
        # The padding makes a short log take several fetches, so that a replay can be cut in the middle.
        message = {"id": f"label-{number}", "text": line["text"], "padding": "." * 600}
        if kind == "retraction":
            return message | {"retract": True}
        return message | {
            "label": self._random.choice(self._classes) if kind == "correction" else line["label"]
        }

    def _send(self, topic, value):
        self._producer.produce(topic, value, b"%d" % self.records)
        self.records += 1
