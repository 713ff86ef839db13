import json
from pathlib import Path

import pytest

from streamnb.kafka import Cluster
from streamnb.sample import headlines
from tests.messages.wire import encoded, write_lines

LINES = headlines()[:50]


@pytest.fixture
def cluster(streamnb, command, monkeypatch):
    for key, value in streamnb.environment.items():
        monkeypatch.setenv(key, value)
    with Cluster(streamnb.settings) as cluster:
        yield cluster


def published(cluster, topic):
    with cluster.reader(topic) as reader:
        return [
            pair for records in reader.to_end() for pair in zip(records.keys, records.values, strict=True)
        ]


def test_good_rows_are_published_as_they_are_under_their_ids(command, cluster, name):
    cluster.create(topic := f"{name}.unlabelled")
    write_lines(Path("a.jsonl"), [LINES[0], {"id": 1}, {"text": "长" * 400_000}, {"text": "甲"}])
    done = command("send", "--unlabelled", "a.jsonl")
    assert (done.code, done.out) == (0, f"Sent 2 records from a.jsonl to {topic}.\n")
    assert "row 2: missing_field" in done.err
    assert "row 3: record_too_large" in done.err
    assert published(cluster, topic) == [
        (LINES[0]["id"].encode(), encoded(LINES[0])),
        (None, encoded({"text": "甲"})),
    ]


def test_labels_keep_their_order_and_take_the_source(command, cluster, name):
    cluster.create(topic := f"{name}.labelled")
    write_lines(Path("a.jsonl"), [line | {"source": "新华网"} for line in LINES])
    assert command("send", "--labelled", "a.jsonl", "--dry-run").code == 0
    assert command("send", "--labelled", "a.jsonl", "--source", "小王").code == 0
    assert [json.loads(value) for _, value in published(cluster, topic)] == [
        line | {"source": "小王"} for line in LINES
    ]


def test_a_file_that_fails_midway_says_how_much_was_sent(command, cluster, name):
    cluster.create(topic := f"{name}.unlabelled")
    write_lines(Path("a.jsonl"), [*LINES * 400, b"{"])
    done = command("send", "--unlabelled", "a.jsonl", "--strict")
    assert done.code == 1
    assert f"The first {len(published(cluster, topic)):,} records had been sent" in done.err


def test_a_missing_topic_names_the_way_out(command, cluster):
    done = command("send", "--labelled", write_lines(Path("a.jsonl"), LINES))
    assert done.code == 1
    assert "setup" in done.err


def test_a_dry_run_needs_no_broker_and_says_what_the_file_holds(command):
    rows = [
        ("降准", "财经"),
        ("夺冠", "体育"),
        ("降準", "体育\x1b[2J"),
        ("夺冠", "体育"),
        (" ", "财经"),
        ("无", None),
    ]
    write_lines(Path("a.jsonl"), [*({"text": text, "label": label} for text, label in rows), b"{"])
    assert [
        line.strip() for line in command("send", "--labelled", "a.jsonl", "--dry-run").out.splitlines()
    ] == [
        "a.jsonl: 7 rows, 2 bad",
        "to send: 5",
        "blank texts: 1",
        "blank labels: 1",
        "repeated texts: 2",
        "classes: 3",
        *("2  财经", "2  体育", "1  体育\\x1b[2J"),
        "texts with conflicting labels: 1",
        "row 1 财经, row 3 体育\\x1b[2J",
        "Nothing was published.",
    ]


def test_a_half_life_takes_labels_with_no_time_since_kafka_stamps_them(command, monkeypatch):
    monkeypatch.setenv("STREAMNB_MODEL__HALF_LIFE", "30d")
    done = command("send", "--labelled", write_lines(Path("a.jsonl"), LINES), "--dry-run", "--strict")
    assert done.code == 0
    assert "50 rows, 0 bad" in done.out
