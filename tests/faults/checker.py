"""Reads a model's four topics as a `read_committed` client, and holds its outputs against its inputs."""

import json
from collections import Counter

import msgspec
import numpy as np
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

from tools.process import wait_until

UNSEEN, NO_OUTPUT, PREDICTION, DEAD_LETTER = range(4)

# A row for each serial number: the input as Kafka holds it, then what came out.
_ROW = np.dtype([("due", "i1"), ("origin", "i8"), ("outputs", "i4"), ("given", "i1"), ("claimed", "i8")])


class Prediction(msgspec.Struct):
    id: str
    origin: str


class DeadLetter(msgspec.Struct):
    topic: str
    partition: int
    offset: int


class Checker:
    def __init__(self, servers, topics):
        self._servers, self._topics = servers, topics
        self._rows = np.zeros(1024, _ROW)
        self._positions, self._consumer = {}, None
        self._decode = msgspec.json.Decoder(Prediction).decode
        self.labels, self._standing = [], {}
        self.reopen()

    def reopen(self, recreated=None):
        """Find new partitions, and read a topic that was made again from its start."""
        self.close()
        config = {"isolation.level": "read_committed", "enable.partition.eof": True, "log_level": 0}
        config |= {"auto.offset.reset": "error", "enable.auto.commit": False, "group.id": "checker"}
        config |= {"fetch.wait.max.ms": 100, "fetch.queue.backoff.ms": 10, "reconnect.backoff.max.ms": 500}
        self._consumer = Consumer({"bootstrap.servers": self._servers, **config})
        found = self._consumer.list_topics(timeout=60).topics
        known = {place: offset for place, offset in self._positions.items() if place[0] != recreated}
        places = [(topic, number) for topic in self._topics.all for number in found[topic].partitions]
        self._positions = {place: known.get(place, OFFSET_BEGINNING) for place in places}
        self._unfinished = set(places)
        self._consumer.assign([TopicPartition(*place, offset) for place, offset in self._positions.items()])

    def close(self):
        if self._consumer is not None:
            self._consumer.close()
            self._consumer = None

    def read_to_end(self):
        self.reopen()
        wait_until(lambda: self.read() or not self._unfinished, "the end of the topics", timeout=600)

    def read(self):
        """Take in what has arrived."""
        while self._take(self._consumer.consume(10_000, 0.02)) == 10_000:
            pass

    def _take(self, records):
        inputs, outputs = [], []
        for record in records:
            place = record.topic(), record.partition()
            if error := record.error():
                assert error.code() != KafkaError._AUTO_OFFSET_RESET, f"the checker missed records: {error}"
                if error.code() == KafkaError._PARTITION_EOF:
                    self._unfinished.discard(place)
                continue
            self._positions[place] = record.offset() + 1
            serial, value = int(record.key()), record.value()
            if place[0] == self._topics.predictions:
                prediction = self._decode(value)
                assert prediction.id == str(serial), f"record {serial} has the prediction {value}"
                outputs.append((serial, PREDICTION, hash(prediction.origin)))
            elif place[0] == self._topics.dead_letter:
                dead = msgspec.json.decode(value, type=DeadLetter)
                outputs.append((serial, DEAD_LETTER, hash(f"{dead.topic}:{dead.partition}:{dead.offset}")))
            else:
                origin = f"{place[0]}:{place[1]}:{record.offset()}"
                inputs.append((serial, self._due(place[0], value), hash(origin)))
        self._note(inputs, "due", "origin")
        serials = self._note(outputs, "given", "claimed")
        np.add.at(self._rows["outputs"], serials, 1)
        return len(records)

    def _due(self, topic, value):
        if b'"text"' not in value:
            return DEAD_LETTER
        if topic != self._topics.labelled:
            return PREDICTION
        label = json.loads(value)
        self.labels.append(value)
        self._standing[label["id"], label["text"]] = label.get("label")
        return NO_OUTPUT

    def _note(self, entries, kind_column, origin_column):
        serials, kinds, origins = np.array(entries, np.int64).reshape(-1, 3).T
        self._reserve(serials.max(initial=0) + 1)
        self._rows[kind_column][serials], self._rows[origin_column][serials] = kinds, origins
        return serials

    def _reserve(self, count):
        if count > len(self._rows):
            self._rows = np.concatenate([self._rows, np.zeros(count, _ROW)])

    def position(self, topic, partition=0):
        """The offset after the last record read."""
        return self._positions[topic, partition]

    @property
    def label_counts(self):
        """The standing labels of each class: of two with one id and text, the later stands."""
        return dict(Counter(filter(None, self._standing.values())))

    def first_unanswered(self, start, count):
        return int(self._unanswered(start, count).min(initial=count))

    def _unanswered(self, start, count):
        """Which serial numbers in this range lack their input or their output."""
        self._reserve(count)
        rows = self._rows[start:count]
        waiting = (rows["due"] == UNSEEN) | ((rows["due"] != NO_OUTPUT) & (rows["outputs"] == 0))
        return start + np.flatnonzero(waiting)

    def verify(self, count):
        """Each of `count` inputs has exactly one output, of the right kind and origin."""
        lost, rows = self._unanswered(0, count), self._rows
        wrong = (rows["outputs"] > 0) & ((rows["given"] != rows["due"]) | (rows["claimed"] != rows["origin"]))
        found = {
            "lost": lost,
            "repeated": np.flatnonzero(rows["outputs"] > 1),
            "wrong": np.flatnonzero(wrong),
        }
        faults = [f"{len(which)} {kind}, such as {which[:5]}" for kind, which in found.items() if len(which)]
        assert not faults, f"of {count} records: {'; '.join(faults)}"

    def totals(self):
        """How many predictions and how many dead letters came out."""
        given = np.bincount(self._rows["given"], minlength=4)
        return int(given[PREDICTION]), int(given[DEAD_LETTER])
