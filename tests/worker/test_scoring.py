import json
import time

import pytest

from streamnb.kafka import BrokerError
from streamnb.kafka.group import Group
from streamnb.messages import Records
from streamnb.worker import scoring
from tests.kafka import helpers
from tests.worker.deployment import LABELS, encoded, learned, messages


def ids(outputs):
    return sorted(int(output["id"]) for output in outputs)


def events(caplog, event):
    return [record for record in caplog.records if getattr(record, "event", None) == event]


@pytest.mark.parametrize("delivery", ["exactly_once", "at_least_once"])
def test_each_record_gets_the_pipelines_answer_or_one_dead_letter(model, client, delivery, caplog):
    good = messages(40)
    model.send([*good[:20], b'{"text": "\xff secret"}', *good[20:]], helpers.numbered(41))
    model.teach([b'{"text": "no label"}'])
    worker = model.start(client, {"kafka": {"delivery": delivery}})
    expected = map(json.loads, learned(model.settings, LABELS).score(Records.of(good)).values)
    for output, alone in zip(model.outputs(40), expected, strict=True):
        assert [output[key] for key in ("id", "prediction", "confidence")] == [
            alone[key] for key in ("id", "prediction", "confidence")
        ]
    letters = {(letter["origin"], letter["cause"]) for letter in model.dead_letters(2)}
    assert letters == {
        (f"{model.inbox}:0:20", "not_utf8"),
        (f"{model.topics.labelled}:0:700", "missing_label"),
    }
    with model.cluster.reader(model.topics.predictions) as reader:
        assert [key for run in reader.to_end() for key in run.keys] == [
            b"%d" % n for n in range(41) if n != 20
        ]
    worker.stop()
    assert {record.offset for record in events(caplog, "dead_letters")} == {20, 700}
    assert "secret" not in caplog.text


@pytest.mark.parametrize("quick", [5, 50], ids=["scored as it is sent", "scored first"])
def test_a_failed_commit_loses_and_repeats_nothing(model, client, monkeypatch, quick):
    monkeypatch.setattr(scoring, "_QUICK_BATCH", quick)
    monkeypatch.setattr(scoring, "_FIRST_BATCH", 10)
    monkeypatch.setattr(scoring, "_LARGEST_BATCH", 10)
    commit, calls = Group.commit, []

    def failing(group, batch, *rest):
        calls.append(batch)
        if len(calls) % 4 == 0 and len(calls) < 80:
            # As after a rebalance: the outputs are written, and then the offsets are refused.
            monkeypatch.setattr(group._producer, "send_offsets", refuse)
        commit(group, batch, *rest)

    def refuse(offsets, membership, meanwhile):
        list(meanwhile)
        raise BrokerError("an old generation")

    monkeypatch.setattr(Group, "commit", failing)
    model.cluster.place(model.cluster.offsets(model.cluster.partitions([model.topics.labelled]), "latest"))
    model.send(messages(100))
    worker = model.start(client)
    assert [int(output["id"]) for output in model.outputs(100)] == list(range(100))
    assert worker.metric("commits_total", outcome="failed") >= 2
    worker.wait_for(lambda: worker.metric("messages_total") == 100, "each message counted once")


def test_outputs_keep_their_keys_and_the_order_of_each_key_across_partitions(bare, client, monkeypatch):
    monkeypatch.setattr("streamnb.worker.outcome._PIECE", 7)
    helpers.make(bare.cluster, bare.topics.predictions, 5)
    bare.create()
    bare.teach()
    keys = [bytes([number % 11]) if number % 11 else None for number in range(300)]
    bare.send(messages(300), keys)
    bare.start(client)
    bare.outputs(300)
    found = {}
    with bare.cluster.reader(bare.topics.predictions) as reader:
        for run in reader.to_end():
            for key, value in zip(run.keys, run.values, strict=True):
                found.setdefault(key, []).append(int(json.loads(value)["id"]))
    found[None].sort()
    assert found == {key: list(range(first, 300, 11)) for first, key in enumerate(keys[:11])}


def test_several_input_topics_and_new_partitions_are_all_served(model, client):
    extra = helpers.make(model.cluster, f"{model.settings.name}.more")
    model.send(messages(5))
    helpers.publish(model.cluster, extra, messages(5, 5))
    model.start(client, {"topics": {"unlabelled": [model.inbox, extra]}})
    model.outputs(10)
    helpers.add_partitions(model.cluster, extra, 2)
    helpers.write(model.cluster, extra, messages(5, 10), partition=1)
    outputs = model.outputs(15)
    assert ids(outputs) == list(range(15))
    assert outputs[-1]["origin"] == f"{extra}:1:4"


@pytest.mark.parametrize(("start", "first"), [("latest", 6), ("a time", 3)])
def test_a_new_group_starts_where_it_is_told_and_an_old_one_where_it_was(model, start, first):
    now = round(time.time())
    helpers.write(model.cluster, model.inbox, messages(3), timestamp=(now - 100) * 1000)
    model.send(messages(3, 3))
    chosen = {"kafka": {"start": "latest" if start == "latest" else now - 50}}
    model.start(chosen).reach("serving").stop()
    model.send(messages(3, 6))
    model.start(chosen)
    assert ids(model.outputs(9 - first)) == list(range(first, 9))


def test_input_that_expired_unread_is_reported_with_its_offsets(model, caplog):
    model.cluster.place(dict.fromkeys(model.cluster.partitions([model.inbox]), 0))
    model.send(messages(10))
    helpers.expire(model.cluster, model.inbox, 6)
    worker = model.start()
    assert ids(model.outputs(4)) == [6, 7, 8, 9]
    (record,) = events(caplog, "input_expired")
    assert f"Offsets 0 to 5 of {model.inbox}:0 expired unread" in record.getMessage()
    assert worker.metric("expired_total", topic=model.inbox) == 6


def test_an_input_topic_that_is_made_again_is_read_from_its_start(model, client):
    model.send(messages(5))
    model.start(client)
    model.outputs(5)
    helpers.recreate(model.cluster, model.inbox)
    model.send(messages(20, 5))
    assert ids(model.outputs(25)) == list(range(25))


@pytest.mark.parametrize("told", [True, False])
def test_an_output_too_large_for_its_topic_is_cut_down_and_blocks_nothing(bare, told, monkeypatch):
    for topic in (bare.topics.predictions, bare.topics.dead_letter):
        helpers.make(bare.cluster, topic, config={"max.message.bytes": "200000"})
    bare.create()
    bare.teach()
    if not told:
        monkeypatch.setattr(type(bare.cluster), "config", lambda cluster, topic: {})
    bare.send([*encoded([{"id": 0, "text": "ᚠ" * 150_000}]), b"[" * 400_000, *messages(1, 1)])
    bare.start()
    large, following = bare.outputs(2)
    assert (large["origin"], large["truncated"], int(following["id"])) == (f"{bare.inbox}:0:0", True, 1)
    assert bare.dead_letters(1)[0]["truncated"]


def test_two_workers_share_the_partitions_whichever_clients_they_use(bare):
    bare.create(partitions=4)
    bare.teach()
    workers = [bare.start({"kafka": {"client": "confluent"}}).reach("serving")]
    bare.send(messages(200), helpers.numbered(200))
    workers.append(bare.start({"kafka": {"client": "kafka-python"}}))
    workers[1].wait_for(
        lambda: sorted(len(w.status()["partitions"]) for w in workers) == [2, 3], "a fair share"
    )
    bare.send(messages(200, 200), helpers.numbered(200))
    assert ids(bare.outputs(400)) == list(range(400))
    assert all(worker.wait_for(lambda w=worker: w.metric("messages_total"), "work") for worker in workers)


def test_self_training_publishes_its_labels_and_is_off_by_default(model):
    model.send(messages(100))
    worker = model.start()
    model.outputs(100)
    worker.stop()
    assert len(helpers.read(model.cluster, model.topics.labelled)) == len(LABELS)
    model.send(messages(100, 100))
    worker = model.start({"model": {"self_training": {"confidence": 0.6}}})
    sure = [o for o in model.outputs(200)[100:] if o["decision"] == "accept" and o["confidence"] > 0.601]
    worker.wait_for(
        lambda: worker.metric("labels_total", outcome="learned") >= len(sure) > 0, "its own labels"
    )


@pytest.mark.parametrize(
    ("seconds_a_record", "commit", "settled"),
    [
        (1e-5, lambda records: 0.01, 10_000),
        (1e-2, lambda records: 0.01, 10),
        (1e-5, lambda records: records / 10_000, 5_000),
        (1e-5, lambda records: 0.8, 2_000),
    ],
    ids=["headlines", "long documents", "a narrow link", "a slow broker"],
)
def test_the_batch_size_settles_on_what_the_work_and_the_time_out_allow(seconds_a_record, commit, settled):
    most = 300
    for _ in range(20):
        most = scoring.next_size(most, most, most * seconds_a_record, commit(most))
    assert most == settled
    assert scoring.next_size(most, 0, 1e-3, 0.9) == scoring.next_size(most, 1, 1e-3, 0.9) == most


def test_a_partition_that_went_adrift_is_taken_up_although_the_commit_failed(model, monkeypatch):
    poll, commit, anchor, anchored = Group.poll, Group.commit, Group.anchor, []

    def adrift_once(group, *arguments):
        batch = poll(group, *arguments)
        if batch and not hasattr(model, "doomed"):
            model.doomed, batch.adrift = batch, True
        return batch

    def failing(group, batch, *rest):
        if batch is getattr(model, "doomed", None):
            raise BrokerError("an old generation")
        commit(group, batch, *rest)

    monkeypatch.setattr(Group, "poll", adrift_once)
    monkeypatch.setattr(Group, "commit", failing)
    monkeypatch.setattr(Group, "anchor", lambda group: anchored.append(group) or anchor(group))
    model.send(messages(10))
    model.start()
    assert [int(output["id"]) for output in model.outputs(10)] == list(range(10))
    assert len(anchored) == 1
