"""A worker with millions of labels: how soon it is ready, how soon a label counts, and its memory."""

import os
import signal
import time
from contextlib import closing
from uuid import uuid4

from msgspec import json

from benchmarks.corpora import Split
from benchmarks.speed import inputs
from benchmarks.speed.measure import ALL_CORES, Plan, pinned, resident_mib
from benchmarks.speed.report import Report
from benchmarks.speed.rig import PARTITIONS, Rig, Worker, running
from streamnb.settings.model import Limits


def _send_labels(rig: Rig, name: str, train: Split, size: int, seeds: range) -> None:
    for seed in seeds:
        rig.send(f"{name}.labelled", inputs.labelled(*inputs.made_up(train, size, seed=seed)))


def _ready_after(rig: Rig, worker: Worker) -> float:
    start = time.perf_counter()
    rig.start(worker)
    deadline = start + 300
    while not worker.status().get("ready"):
        if not worker.alive or time.perf_counter() > deadline:
            raise RuntimeError(f"the worker did not become ready:\n{worker.log()[-3000:]}")
        time.sleep(0.05)
    return time.perf_counter() - start


def _label_delay(rig: Rig, name: str, label: str) -> float:
    """From sending the label of a text in unknown words until that text is predicted so."""
    text, producer = " ".join(uuid4().hex for _ in range(20)), rig.producer(linger_ms=0)
    with closing(rig.reader(f"{name}.predictions", range(PARTITIONS))) as reader:
        producer.list_topics()
        start = time.perf_counter()
        producer.produce(f"{name}.labelled", json.encode({"text": text, "label": label}))
        while time.perf_counter() < start + 60:
            producer.produce(f"{name}.unlabelled", json.encode({"id": text, "text": text}))
            answers = [json.decode(message.value() or b"") for message in reader.consume(100, 0.01)]
            if any(answer["id"] == text and answer["prediction"] == label for answer in answers):
                return time.perf_counter() - start
    raise RuntimeError("a label did not change the worker's answer within a minute")


def _peak(rig: Rig, worker: Worker, name: str, labels: int, texts: list[str]) -> float:
    """MiB, once the worker has learned every label, scored a backlog and written its last snapshot."""
    worker.wait_for(lambda: worker.status().get("labels", {}).get("offset", 0) >= labels, "labels", 600)
    worker.wait_for(lambda: worker.status()["ready"], "it to be ready", 600)
    rig.send(f"{name}.unlabelled", inputs.unlabelled(texts, 100_000))
    worker.wait_for(lambda: sum(rig.ends(f"{name}.predictions").values()) >= 100_000, "predictions")
    peak = resident_mib(worker.pid)
    os.kill(worker.pid, signal.SIGTERM)
    while worker.alive:
        peak = max(peak, resident_mib(worker.pid))
        time.sleep(0.01)
    return peak


def run(plan: Plan, report: Report) -> None:
    million, steps = plan.size(1_000_000), Limits().ledger // 1_000_000
    titles, descriptions = plan.corpus("weibo_hot").train, plan.corpus("iflytek").train
    with running(plan.folder / "scale") as rig, pinned(ALL_CORES):
        name = rig.topics()
        _send_labels(rig, name, titles, million, range(1))
        worker = rig.worker(name)
        report.guide(f"Ready with {million:,} labels, from the log alone", [_ready_after(rig, worker)], " s")
        worker.stop()
        restarts = []
        for _ in range(plan.rounds(3)):
            worker.kill()
            restarts.append(_ready_after(rig, worker))
        report.guide(f"Ready with {million:,} labels, from a snapshot", restarts, " s", 5)
        delays = [_label_delay(rig, name, label) for label in sorted(set(titles.labels))[:6]]
        report.guide("A label changes the answers", delays[1:], " s", 1)

        full = steps * million
        _send_labels(rig, name, titles, million, range(1, steps))
        peak = _peak(rig, worker, name, full, titles.texts)
        report.guide(f"Peak memory with {full:,} labels, 24 classes", [peak], " MiB", 1024)
        name = rig.topics()
        rig.start(worker := rig.worker(name))
        _send_labels(rig, name, descriptions, million, range(steps))
        peak = _peak(rig, worker, name, full, titles.texts)
        report.guide(f"Peak memory with {full:,} labels, 119 classes", [peak], " MiB", 2048)
