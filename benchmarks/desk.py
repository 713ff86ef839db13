"""The time and peak memory of `report` and `labels` on large topics, against a broker of its own."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path

import confluent_kafka

from benchmarks.table import markdown
from streamnb.kafka import Cluster
from streamnb.messages import Records
from streamnb.pipeline import Pipeline
from streamnb.sample import headlines
from streamnb.settings import Settings
from tools.broker import Broker

WEEK = 7 * 86400 - 3600


def publish(servers: str, topic: str, values: Iterable[bytes], count: int) -> None:
    """The records' timestamps are spread over the last week."""
    producer = confluent_kafka.Producer(
        {"bootstrap.servers": servers, "compression.type": "lz4", "linger.ms": 50, "enable.idempotence": True}
    )
    start = time.time() - WEEK
    for number, value in enumerate(islice(values, count)):
        producer.produce(topic, value, timestamp=int(1000 * (start + WEEK * number / count)))
        if number % 50_000 == 0:
            producer.flush()
    producer.flush()


def fill(settings: Settings, predictions: int, labels: int) -> None:
    """The bundled headlines over and over. A tenth of the labels are an intern's corrections."""
    sample, topics, servers = headlines(), settings.topic_names, settings.kafka.bootstrap_servers
    with Cluster(settings) as cluster:
        for topic in topics.all:
            cluster.create(topic)
    lines = [json.dumps(line, ensure_ascii=False).encode() for line in sample]
    pipeline = Pipeline(settings)
    pipeline.learn(Records.of(lines[:600]))
    pipeline.refit(force=True)
    inputs = [json.dumps({"text": line["text"]}, ensure_ascii=False).encode() for line in sample[600:]]
    scored = pipeline.score(Records.of(inputs, topics.unlabelled[0])).values
    around = [value.split(b':0:%d"' % number) for number, value in enumerate(scored)]
    publish(servers, topics.unlabelled[0], cycle(inputs), predictions)
    outputs = ((b':0:%d"' % number).join(parts) for number, parts in enumerate(cycle(around)))
    publish(servers, topics.predictions, outputs, predictions)
    good = labels * 9 // 10

    def label(number: int) -> bytes:
        line = sample[number % good % len(sample)] | {"id": str(number % good), "source": "desk"}
        wrong = {"label": "其他", "source": "intern"} if number >= good else {}
        return json.dumps(line | wrong, ensure_ascii=False).encode()

    publish(servers, topics.labelled, map(label, range(labels)), labels)


def measured(servers: str, folder: str, arguments: str) -> list[str]:
    environment = os.environ | {"STREAMNB_KAFKA__BOOTSTRAP_SERVERS": servers}
    command, started = [sys.executable, "-m", "streamnb", *arguments.split()], time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"streamnb {arguments} failed")
    seconds = (time.perf_counter() - started, usage.ru_utime + usage.ru_stime)
    return [f"`{arguments}`", *(f"{value:.0f}" for value in (*seconds, usage.ru_maxrss / 1024))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--predictions", type=int, default=20_000_000)
    parser.add_argument("--labels", type=int, default=2_000_000)
    args = parser.parse_args()
    commands = (
        "report --since 7d --output report.html",
        "labels export labels.jsonl",
        "labels undo --source intern --since 7d",
        "labels rename 娱乐 文娱",
    )
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        fill(Settings(kafka={"bootstrap_servers": broker.servers}), args.predictions, args.labels)
        rows = [measured(broker.servers, folder, command) for command in commands]
    print(f"{args.predictions:,} predictions, {args.labels:,} labels\n")
    print(markdown(["Command", "Seconds", "CPU seconds", "Peak MiB"], rows))


if __name__ == "__main__":
    main()
