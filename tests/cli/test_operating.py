"""`setup`, `run`, `tail` and `status`, as an operator types them."""

import json
import os
import signal
import subprocess
from contextlib import closing

import pytest

from tests.kafka import helpers
from tests.support import free_port
from tests.worker.deployment import LABELS, ROWS, Deployment, encoded, get, messages
from tools.broker import java
from tools.programs import require


@pytest.fixture
def model(streamnb):
    with closing(Deployment(streamnb.settings)) as made:
        yield made


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def serving(process):
    process.wait_for(lambda: '"state": "serving"' in process.log(), "serving", timeout=180)
    return next(line["port"] for line in lines(process.log()) if line.get("event") == "listening")


@pytest.mark.parametrize("client", ["confluent", "kafka-python"])
def test_setup_makes_what_is_missing_and_leaves_the_rest(streamnb, model, client):
    helpers.make(model.cluster, model.inbox, 2)
    printed = streamnb.configured({"kafka": {"client": client}}).run("setup", "--partitions", 3).stdout
    assert f"Found {model.inbox}: 2 partitions" in printed
    assert [len(topic.partitions) for topic in model.cluster.topics(model.topics.all)] == [1, 2, 3, 1]
    assert model.cluster.config(model.topics.labelled)["retention.ms"] == "-1"


def test_setup_without_the_right_to_create_prints_what_to_ask_for(streamnb, secure_kafka, name):
    secure_kafka.allow(name)
    kafka = {"bootstrap_servers": secure_kafka.listeners["SASL_PLAINTEXT"], "sasl_mechanism": "PLAIN"}
    kafka |= {"username": "worker", "password": secure_kafka.PASSWORDS["worker"]}
    done = streamnb.configured({"kafka": kafka}).run("setup", check=False)
    assert done.returncode == 1
    assert f"{name}.labelled: 1 partition, cleanup.policy=delete, retention.ms=-1" in done.stdout
    assert f"transactional ids with the prefix {name}-" in done.stdout
    assert kafka["password"] not in done.stdout + done.stderr


def test_setup_says_that_redis_is_away_after_making_the_topics(streamnb, model):
    done = streamnb.configured({"redis": {"url": f"redis://:hush@127.0.0.1:{free_port()}"}}).run(
        "setup", check=False
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "Redis" in done.stderr
    assert "hush" not in done.stderr
    model.cluster.topics(model.topics.all)


def test_a_worker_stopped_under_load_has_committed_exactly_what_it_published(streamnb, model):
    model.create()
    model.teach()
    model.send([*messages(20_000), b'{"text": ["private words"]}'])
    worker = streamnb.configured({"kafka": {"client": "kafka-python"}}).start("run", "--log-level", "debug")
    port = serving(worker)
    assert get(port, "/readyz")[0] == 200
    (inbox,) = model.cluster.partitions([model.inbox])
    worker.wait_for(lambda: model.cluster.committed([inbox])[inbox], "a first commit")
    os.kill(worker.pid, signal.SIGINT)
    assert worker.stop() == 0
    model.outputs(min(model.cluster.committed([inbox])[inbox], 20_000))
    again = streamnb.start("run")
    again.wait_for(lambda: not any(model.cluster.lag([model.inbox]).values()), "the rest", timeout=180)
    assert again.stop() == 0
    assert [int(output["id"]) for output in model.outputs(20_000)] == list(range(20_000))
    logged = lines(worker.log() + again.log())
    assert {"snapshot_written", "snapshot_loaded", "dead_letters", "stopped"} <= {
        e.get("event") for e in logged
    }
    assert "private" not in str(logged)


def test_a_worker_that_cannot_go_on_says_why_in_its_last_line(streamnb, model):
    model.create()
    model.teach()
    helpers.expire(model.cluster, model.topics.labelled, 5)
    done = streamnb.run("run", check=False)
    last = lines(done.stderr)[-1]
    assert (done.returncode, last["event"], last["error"]) == (1, "cannot_go_on", "LabelGap")
    assert "starts at 5" in streamnb.run("status", check=False).stderr


def test_records_from_kcat_and_kafkas_console_producer_are_served(model, kafka):
    model.create()
    model.teach()
    one, other = messages(2)
    subprocess.run([require("kcat"), "-P", "-b", kafka.servers, "-t", model.inbox], input=one, check=True)
    console = [*java("org.apache.kafka.tools.ConsoleProducer"), "--bootstrap-server", kafka.servers]
    subprocess.run([*console, "--topic", model.inbox], input=other, check=True, capture_output=True)
    model.start()
    assert all(output["prediction"] for output in model.outputs(2))


def test_tail_prints_the_last_all_or_the_flagged_and_follows(streamnb, model):
    model.create()
    model.teach()
    model.send([*encoded([{"id": "seen", "text": "央行\x9b暗号"}]), *messages(30), b"{"])
    model.start({"watchlist": {"secret": {"any": ["暗号"]}}})
    outputs = model.outputs(31)
    assert lines(streamnb.run("tail").stdout) == outputs[-20:]
    assert lines(streamnb.run("tail", "--since", "1h", "-n", 3).stdout) == outputs[:3]
    flagged = streamnb.run("tail", "--flagged").stdout
    assert lines(flagged) == outputs[:1]
    assert "\x9b" not in flagged
    assert lines(streamnb.run("tail", "--dead-letters", "--from-start").stdout) == model.dead_letters(1)
    following = streamnb.start("tail", "--follow", "-n", 1)
    following.wait_for(following.log, "the last one")
    model.send(messages(1, 30))
    following.wait_for(lambda: following.log().count("\n") == 2, "the new one")
    assert lines(following.log()) == model.outputs(32)[-2:]


def test_status_needs_no_worker_and_shows_a_running_ones_drift(streamnb, model):
    model.create()
    model.teach()
    model.start().reach("serving").stop()
    model.teach(encoded([{"text": "快照之后的标注", "label": "新\x1b类"}]))
    model.send(messages(7))
    printed = streamnb.run("status").stdout
    for part in ("Snapshot: at offset 700", "none in the group", "Lag: 7 records", "701 labels", "新\\x1b类"):
        assert part in printed
    worker = model.start()
    model.outputs(7)
    sports = [row["text"] for row in ROWS if row["label"] == "体育"]
    model.send(encoded({"text": ROWS[n % len(ROWS)]["text"]} for n in range(6000)))

    def alarmed():
        model.send(encoded({"text": f"台风{text}"} for text in sports * 10))
        return worker.metric("drift_alarm")

    worker.wait_for(lambda: worker.metric("messages_total") == 6007, "ordinary traffic")
    worker.wait_for(alarmed, "a drift alarm")
    found = json.loads(streamnb.run("status", "--json").stdout)
    assert [each["state"] for each in found["workers"]] == ["serving"]
    assert found["drift"]["alarm"]
    assert found["model"]["tasks"][""]["policy"]["classes"]["新\x1b类"]["reason"] == "few_labels"
    away = streamnb.configured({"kafka": {"bootstrap_servers": f"127.0.0.1:{free_port()}", "timeout": 1}})
    done = away.run("status", "--worker", f"http://127.0.0.1:{worker.worker.port}", check=False)
    assert done.returncode == 1
    assert all(part in done.stdout for part in ("体育", "Drift: ALARM", "台风"))


def test_status_describes_a_model_file(streamnb, tmp_path):
    (tmp_path / "labels.jsonl").write_bytes(b"\n".join(LABELS))
    streamnb.run("learn", tmp_path / "labels.jsonl", "--model", tmp_path / "model.snb")
    found = json.loads(streamnb.run("status", "--model", tmp_path / "model.snb", "--json").stdout)
    assert sum(found["model"]["tasks"][""]["labels"].values()) == len(LABELS)
