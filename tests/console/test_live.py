"""`streamnb console` on a real broker."""

import socket

import pytest

from tests.console.desk import LINES, Served, audit, deployed, prediction, publish, read, unlabelled
from tests.support import Streamnb


def waiting(console, count):
    return console.wait_for(lambda: (view := console.call("next"))["waiting"] == count and view, "the queue")


def volume(console):
    return sum(map(sum, console.call("watch?span=1h")["decisions"].values()))


@pytest.mark.parametrize("client", ["confluent", "kafka-python"])
def test_the_queue_and_the_charts_survive_a_stop_and_a_crash(deployment, client):
    command = deployment.configured({"kafka": {"client": client}})
    messages = unlabelled(LINES[:9])
    publish(command, "unlabelled", messages[:2])
    publish(command, "predictions", [*map(prediction, messages[2:5]), audit(messages[5])])
    console = Served(command.start("console"))
    item = waiting(console, 6)["item"]
    console.call("label", key=item["key"], labels={"": "财经"})
    assert [(label["label"], label["source"]) for label in read(command, "labelled")] == [("财经", "amy")]
    assert console.wait_for(lambda: console.call("watch?")["lag"], "the lag") == 2
    assert console.process.stop() == 0

    publish(command, "predictions", map(prediction, messages[6:]))
    console = Served(command.start("console"))
    item = waiting(console, 8)["item"]
    console.call("label", key=item["key"], labels={"": "体育"})
    console.process.kill()

    console = Served(command.start("console"))
    waiting(console, 7)
    assert volume(console) == 7
    assert {console.call("next", analyst=name)["item"]["copies"] for name in "abcdef"} == {1}
    (kept,) = (command.folder / "queue").glob("*.queue")
    assert kept.stat().st_mode & 0o077 == 0


def test_a_label_is_saved_only_once_kafka_has_it(own_kafka, tmp_path):
    values = {"kafka": {"bootstrap_servers": own_kafka.servers, "timeout": "3s"}, "redis": {"url": ""}}
    command = deployed(Streamnb(tmp_path, values))
    publish(command, "unlabelled", unlabelled(LINES[:1]))
    with command.start("console") as process:
        console = Served(process)
        answer = {"key": waiting(console, 1)["item"]["key"], "labels": {"": "财经"}}
        own_kafka.pause()
        assert console.call("label", **answer)["code"] == "not_saved"
        assert console.call("next")["history"] == []
        console.wait_for(lambda: console.call("state")["trouble"], "the page to be told")
        own_kafka.resume()
        console.wait_for(lambda: console.call("label", **answer).get("history"), "the label to be saved")
        console.wait_for(lambda: not console.call("state")["trouble"], "the page to recover")
        assert [label["label"] for label in read(command, "labelled")] == ["财经"]


def failure(command):
    done = command.run("console", check=False)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    return done.stderr


def test_missing_topics_a_busy_port_and_an_unusable_folder_are_named(streamnb):
    assert "setup" in failure(streamnb.configured({"console": {"port": 0}}))
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "console.port" in failure(streamnb.configured({"console": {"port": busy.getsockname()[1]}}))
    (streamnb.folder / "queue").touch()
    assert "console.directory" in failure(deployed(streamnb))
