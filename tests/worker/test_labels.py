"""The labelled topic as the log of record."""

import pytest

from streamnb.errors import SettingsError
from streamnb.kafka import MissingTopic
from streamnb.pipeline import Pipeline
from streamnb.worker import replica
from streamnb.worker.label_log import CONFIG, LabelGap, UnfitTopic
from tests.kafka import helpers
from tests.worker.deployment import LABELS, encoded, learned, messages

NO_REDIS = {"redis": {"url": ""}}


def agrees(worker, model, labels):
    expected = learned(model.settings, labels).fingerprint()
    worker.wait_for(lambda: worker.status()["fingerprint"] == expected, "the model of these labels")


def test_with_no_model_it_waits_healthy_but_not_ready_and_spends_no_input(bare, caplog):
    bare.create()
    bare.send(messages(10))
    worker = bare.start().reach("waiting_for_labels")
    assert worker.get("/healthz") == (200, "waiting_for_labels\n")
    assert worker.get("/readyz") == (503, "waiting_for_labels\n")
    assert bare.cluster.members() == []
    bare.teach([b'{"text": "no label"}'])
    worker.wait_for(lambda: "Labels malformed: 1, the first at offset 0" in caplog.text, "why it still waits")
    bare.teach()
    assert {output["model"] for output in bare.outputs(10)} == {str(len(LABELS) + 1)}
    assert worker.get("/readyz")[0] == 200


def test_a_class_first_met_while_serving_is_predicted(model):
    worker = model.start().reach("serving")
    model.teach(encoded({"text": f"台风{n}号登陆沿海暴雨预警", "label": "天气"} for n in range(15)))
    worker.wait_for(lambda: worker.metric("class_served", **{"class": "天气"}) is not None, "a refit")
    model.send(encoded([{"text": "台风登陆暴雨预警"}]))
    assert model.outputs(1)[0]["prediction"] == "天气"


def test_a_restart_loads_the_snapshot_and_counts_redelivered_labels_once(model, client):
    model.start(client).reach("serving").stop()
    model.teach(LABELS[:50])
    worker = model.start(client).reach("serving")
    assert worker.metric("labels_total", outcome="learned") == 50
    agrees(worker, model, LABELS)


def test_catching_up_ends_when_the_log_ends_in_markers(model, client):
    aborted = encoded([{"text": "从未提交", "label": "错"}])
    helpers.write_transactions(model.cluster, model.topics.labelled, (LABELS[:1], True), (aborted, False))
    worker = model.start(client).reach("serving")
    assert worker.status()["labels"]["offset"] == len(LABELS) + 4
    agrees(worker, model, LABELS)


def test_a_worker_that_joins_while_another_replays_disturbs_nothing(model, monkeypatch):
    monkeypatch.setattr(replica, "_BATCH", 10)
    learn, second = Pipeline.learn, []

    def interrupted(pipeline, records):
        if pipeline.offset >= 300 and not second:
            second.append(None)
            second[0] = model.start().reach("serving")
        return learn(pipeline, records)

    monkeypatch.setattr(Pipeline, "learn", interrupted)
    model.send(messages(20))
    first = model.start().reach("serving")
    model.outputs(20)
    for worker in (first, *second):
        agrees(worker, model, LABELS)


def test_labels_gone_from_the_log_stop_it_with_both_offsets_until_the_gap_is_accepted(model):
    model.start().reach("serving").stop()
    model.teach(LABELS[:30])
    helpers.expire(model.cluster, model.topics.labelled, 720)
    failure = model.start().failure()
    assert isinstance(failure, LabelGap)
    assert all(part in str(failure) for part in ("offset 700", "starts at 720", "--accept-gap"))
    assert "offset 0" in str(model.start(NO_REDIS).failure())
    model.start(accept_gap=True).reach("serving").stop()
    agrees(model.start().reach("serving"), model, LABELS)


def test_a_labelled_topic_made_again_stops_it_and_accepting_keeps_the_model(model, client):
    worker = model.start(client).reach("serving")
    helpers.recreate(model.cluster, model.topics.labelled, CONFIG)
    added = encoded({"text": f"新的第{n}条", "label": "其他"} for n in range(800))
    model.teach(added)
    for failure in (worker.failure(), model.start(client).failure()):
        assert isinstance(failure, LabelGap)
        assert "re-created" in str(failure)
    agrees(model.start(client, accept_gap=True), model, LABELS + added)


def test_a_gap_accepted_on_an_empty_topic_stays_accepted(model):
    model.start().reach("serving").stop()
    helpers.recreate(model.cluster, model.topics.labelled, CONFIG)
    model.start(accept_gap=True).reach("serving").stop()
    agrees(model.start().reach("serving"), model, LABELS)


@pytest.mark.parametrize(
    ("partitions", "config", "kind", "words"),
    [
        (2, CONFIG, UnfitTopic, "2 partitions"),
        (1, CONFIG | {"cleanup.policy": "compact,delete"}, UnfitTopic, "compacted"),
        (1, {"retention.ms": "86400000"}, SettingsError, "snapshots.directory"),
        (1, CONFIG | {"retention.bytes": "1000000"}, SettingsError, "retention.bytes=1000000"),
    ],
)
def test_a_topic_that_would_lose_labels_is_refused(bare, partitions, config, kind, words):
    helpers.make(bare.cluster, bare.topics.labelled, partitions, config)
    bare.create()
    failure = bare.start().failure()
    assert isinstance(failure, kind)
    assert words in str(failure)


def test_it_creates_no_topic(bare):
    assert isinstance(bare.start().failure(), MissingTopic)
    assert bare.cluster.existing(bare.topics.all) == {}


def test_with_capped_retention_the_directory_carries_the_labels_that_expired(bare, tmp_path):
    helpers.make(bare.cluster, bare.topics.labelled, config={"retention.ms": "86400000"})
    bare.create()
    bare.teach()
    durable = NO_REDIS | {"snapshots": {"directory": tmp_path / "kept"}}
    bare.start(durable).reach("serving").stop()
    helpers.expire(bare.cluster, bare.topics.labelled, len(LABELS))
    agrees(bare.start(durable).reach("serving"), bare, LABELS)


def test_a_label_past_a_limit_of_the_model_is_logged_and_counted(model, caplog):
    model.teach(encoded([{"text": "第七类", "label": "多余"}]))
    worker = model.start({"limits": {"classes": 6}}).reach("serving")
    assert worker.metric("labels_total", outcome="refused") == worker.status()["model"]["refused"] == 1
    assert "at offset 700" in caplog.text


def test_when_the_follower_dies_so_does_the_worker(model, monkeypatch):
    worker = model.start().reach("serving")
    monkeypatch.setattr(Pipeline, "learn", lambda *_: 1 / 0)
    model.teach(LABELS[:1])
    assert isinstance(worker.failure(), ZeroDivisionError)
