"""Consume-and-produce loops from `<name>.unlabelled` to `<name>.predictions`, tuned for speed.

Usage: python -m benchmarks.plain.loop KIND SERVERS NAME [MODEL]
KIND is fasttext, pass, pass-transactional or pass-kafka-python.
"""

import gc
import sys
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

import fasttext
import kafka
import orjson
from confluent_kafka import Consumer, Message, Producer

from benchmarks.units import all_spaced

BATCH = 2000
COMMIT_SECONDS = 1.0

Transform = Callable[[list[Any]], list[Any]]


def classifying(model_path: str) -> Transform:
    """Writes only an id, a class and a confidence, which is less than the worker writes."""
    model = fasttext.load_model(model_path)
    classes = {tag: unquote(tag.removeprefix("__label__")) for tag in model.labels}

    def classify(values: list[bytes]) -> list[bytes]:
        messages = list(map(orjson.loads, values))
        tags, probabilities = model.predict(all_spaced([message["text"] for message in messages]))
        return [
            orjson.dumps({"id": message["id"], "prediction": classes[best[0]], "confidence": top.item()})
            for message, best, top in zip(messages, tags, probabilities, strict=True)
        ]

    return classify


def _confluent(servers: str, name: str, producing: dict[str, Any]) -> tuple[Consumer, Producer]:
    shared = {"bootstrap.servers": servers, "socket.nagle.disable": True}
    consuming = {
        "group.id": name,
        "enable.auto.commit": False,
        "auto.offset.reset": "earliest",
        # By default the fetching stops for a second whenever the queue is full.
        "fetch.queue.backoff.ms": 5,
    }
    consumer = Consumer(shared | consuming)
    consumer.subscribe([f"{name}.unlabelled"])
    quick = {"queue.buffering.max.messages": 0, "delivery.report.only.error": True, "retry.backoff.ms": 5}
    producer = Producer(shared | quick | producing)
    producer.list_topics(f"{name}.predictions")
    return consumer, producer


def at_least_once(servers: str, name: str, transform: Transform) -> None:
    """Waits for the broker only once a second, and when the input runs dry."""
    consumer, producer = _confluent(servers, name, {"linger.ms": 20})
    topic, produce = f"{name}.predictions", producer.produce
    due, pending = 0.0, False
    while True:
        if messages := consumer.consume(BATCH, 0.01):
            outputs = transform(list(map(Message.value, messages)))
            for value, key in zip(outputs, map(Message.key, messages), strict=True):
                produce(topic, value, key)
            producer.poll(0)
            pending = True
        if pending and (not messages or time.monotonic() > due):
            producer.flush()
            consumer.commit(asynchronous=True)
            due, pending = time.monotonic() + COMMIT_SECONDS, False


def transactional(servers: str, name: str) -> None:
    """Commits whatever has arrived at once, for the least latency."""
    consumer, producer = _confluent(servers, name, {"transactional.id": name})
    producer.init_transactions()
    topic, produce = f"{name}.predictions", producer.produce
    while True:
        if messages := consumer.consume(1, 0.1):
            messages += consumer.consume(50_000, 0)
            producer.begin_transaction()
            for message in messages:
                produce(topic, message.value(), message.key())
            positions = consumer.position(consumer.assignment())
            producer.send_offsets_to_transaction(positions, consumer.consumer_group_metadata())
            producer.commit_transaction()


def on_kafka_python(servers: str, name: str) -> None:
    consumer = kafka.KafkaConsumer(
        f"{name}.unlabelled",
        bootstrap_servers=servers,
        group_id=name,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        metrics_enabled=False,
    )
    producer = kafka.KafkaProducer(
        bootstrap_servers=servers, batch_size=1_000_000, linger_ms=50, metrics_enabled=False
    )
    consumer.bootstrap(10_000, refresh=True)
    topic, send = f"{name}.predictions", producer.send
    due, pending = 0.0, False
    while True:
        # A join that outlasts its poll is forgotten, and the consumer never reads.
        polled = consumer.poll(timeout_ms=20 if consumer.assignment() else 10_000, max_records=BATCH)
        for records in polled.values():
            for record in records:
                send(topic, record.value, record.key)
            pending = True
        if pending and (not polled or time.monotonic() > due):
            producer.flush()
            consumer.commit()
            due, pending = time.monotonic() + COMMIT_SECONDS, False


def main(kind: str, servers: str, name: str, model_path: str = "") -> None:
    # The collector would otherwise walk each batch many times over.
    gc.freeze()
    gc.set_threshold(100_000)
    if kind == "pass-transactional":
        transactional(servers, name)
    elif kind == "pass-kafka-python":
        on_kafka_python(servers, name)
    else:
        at_least_once(servers, name, classifying(model_path) if kind == "fasttext" else list)


if __name__ == "__main__":
    main(*sys.argv[1:])
