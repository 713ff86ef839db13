"""One model in production: its topics, its Redis, its traffic, and workers that something starts again."""

import json
import os
import random
import re
import signal
import urllib.request
from contextlib import ExitStack, closing
from dataclasses import dataclass

from confluent_kafka.admin import AdminClient

from streamnb import archive
from streamnb.pipeline import Pipeline
from tests.faults.checker import Checker
from tests.faults.tap import Tap, read_redis_command
from tests.faults.traffic import Traffic
from tests.support import Streamnb, wait_until
from tools.process import Process
from tools.redis_server import RedisServer

CLIENTS = ("confluent", "kafka-python")
PARTITIONS = 5
"""With the labelled topic's that makes six, so each of three workers has some input."""
PATIENCE = 180
"""Seconds that any step may take. It bounds a hang, and is no claim about speed."""

# A transaction outlasts a session here, so that a worker woken after its eviction still tries to commit,
# and it is the broker's fencing that is tested and not the client's own clock.
SHORT_TIMEOUTS = {
    "kafka": {"timeout": 6, "session_timeout": 3, "transaction_timeout": 6},
    "snapshots": {"interval": 1},
}
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Worker:
    """A place for one `streamnb run`, with its own taps."""

    command: Streamnb
    kafka: Tap
    redis: Tap
    process: Process | None = None
    wanted: bool = False
    """Whether it should be running. One that is wanted and ends by itself fails the run."""

    def start(self, *options):
        self.process, self.wanted = self.command.start("run", *options), True

    def kill(self):
        self.process.kill()
        self.wanted = False

    def stop(self):
        self.wanted = False
        assert self.process.stop(PATIENCE) == 0, (
            f"SIGTERM was not a clean stop:\n{self.process.log()[-3000:]}"
        )

    def refusal(self):
        """Wait for it to give up, and give its last words."""
        self.wanted = False
        code, log = self.process.wait(PATIENCE), self.process.log()
        assert code == 1, f"exit code {code}:\n{log[-3000:]}"
        assert "Traceback" not in log, log[-3000:]
        return log.splitlines()[-1]

    def stacks(self):
        """End it so that Python's fault handler prints where each thread stood, and give the log's end."""
        if self.process.alive:
            os.kill(self.process.pid, signal.SIGABRT)
            self.process.resume()
            self.process.wait()
        return self.process.log()[-12_000:]

    def wait_for_log(self, text, since=0):
        self.process.wait_for(
            lambda: text in self.process.log()[since:], f"the log to say {text!r}", PATIENCE
        )

    def status(self, query=""):
        """Empty until it listens."""
        if not (port := re.search(r'"port": ?(\d+)', self.process.log())):
            return {}
        with _DIRECT.open(f"http://127.0.0.1:{port[1]}/status{query}", timeout=PATIENCE) as response:
            return json.load(response)


class Fleet:
    """Each tap is a place for a worker."""

    def __init__(self, folder, broker, taps, values, *, seed=0):
        self.folder, self.broker, self.random = folder, broker, random.Random(seed)
        with ExitStack() as stack:
            self.redis = stack.enter_context(RedisServer(folder))
            self.command = stack.enter_context(closing(Streamnb(folder, {"http": {"port": 0}})))
            self.command = self.command.configured(values)
            self.workers = []
            for tap in taps:
                redis = stack.enter_context(closing(Tap(self.redis.port, read_redis_command)))
                self.workers.append(Worker(self._through(tap.port, redis.port), tap, redis))
            self.command = self._through(broker.port, self.redis.port)
            self.settings = self.command.settings
            self.topics = self.settings.topic_names
            self.admin = AdminClient({"bootstrap.servers": broker.servers, "log_level": 0})
            self.command.run("setup", "--partitions", PARTITIONS)
            self.checker = stack.enter_context(closing(Checker(broker.servers, self.topics)))
            self.traffic = Traffic(broker.servers, self.topics, seed)
            stack.callback(self.traffic.stop)
            self.close = stack.pop_all().close

    def _through(self, kafka_port, redis_port):
        kafka, redis = f"127.0.0.1:{kafka_port}", f"redis://127.0.0.1:{redis_port}/0"
        return self.command.configured({"kafka": {"bootstrap_servers": kafka}, "redis": {"url": redis}})

    def start(self, workers):
        self.traffic.send_labels(2500)
        self.traffic.start()
        for worker in self.workers[:workers]:
            worker.start()
        self.settle()

    @property
    def running(self):
        return [worker for worker in self.workers if worker.wanted]

    def victim(self):
        return self.random.choice(self.running)

    def wait(self, condition, what):
        def holds():
            for worker in self.running:
                assert worker.process.alive, f"a worker ended by itself:\n{worker.process.log()[-3000:]}"
            self.checker.read()
            self.traffic.answered = self.checker.first_unanswered(self.traffic.answered, self.traffic.records)
            return condition()

        try:
            return wait_until(holds, what, PATIENCE)
        except TimeoutError as error:
            logs = [f"{worker.process.log_path}:\n{worker.stacks()}" for worker in self.running]
            raise AssertionError("\n".join([f"{self.settings.name}: {error}", *logs])) from None

    def served(self):
        """Wait until all that has been sent so far has come out."""
        count = self.traffic.records
        self.wait(lambda: self.traffic.answered >= count, "every record to have an output")

    def serves_every_partition(self):
        """Wait until messages sent from now on have come out, enough of them to fall on every partition."""
        count = self.traffic.messages + 200
        self.wait(lambda: self.traffic.messages > count, "more traffic")
        self.served()

    def settle(self):
        """Wait for the fleet to be at work again, then check every output and every worker's model."""
        self.wait(lambda: all(map(self._has_input, self.running)), "every worker to have a partition")
        self.served()
        with self.traffic.paused():
            self.served()
            self.checker.verify(self.traffic.records)
            return self._fingerprint()

    def _has_input(self, worker):
        status, prefix = worker.status(), self.topics.unlabelled[0]
        return status.get("ready") and any(partition.startswith(prefix) for partition in status["partitions"])

    def _fingerprint(self):
        end = self.checker.position(self.topics.labelled)
        self.wait(
            lambda: all(worker.status()["labels"]["offset"] == end for worker in self.running),
            f"every worker to reach label offset {end}",
        )
        statuses = [worker.status("?fingerprint=1") for worker in self.running]
        for status in statuses:
            counts = status["model"]["tasks"][""]["labels"]
            assert counts == self.checker.label_counts, f"{counts} for {self.checker.label_counts}"
        fingerprints = {status["fingerprint"] for status in statuses}
        assert len(fingerprints) == 1, f"the workers' models differ: {fingerprints}"
        return fingerprints.pop()

    def finish(self):
        """End the traffic and the workers. They must have the model that `streamnb learn` makes."""
        with self.traffic.paused():
            fingerprint = self.settle()
            for worker in self.running:
                worker.stop()
            self.checker.read_to_end()
            self.checker.verify(self.traffic.records)
        labels, model = self.folder / "labels.jsonl", self.folder / "model.snb"
        labels.write_bytes(b"\n".join(self.checker.labels))
        self.command.run("learn", labels, "--model", model)
        learned = Pipeline(self.settings, archive.read(model)).fingerprint()
        assert fingerprint == learned, "the workers' model is not the one that `streamnb learn` makes"
