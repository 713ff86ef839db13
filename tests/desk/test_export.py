import time

import confluent_kafka.admin
import pytest

from streamnb.sample import headlines

AWKWARD = ["=SUM(A1)", '他说:"好",\r\n然后', "  ", "007", "😀\t表情"]
SERVED = [
    {"prediction": "财经", "confidence": 0.97, "decision": "accept", "audit": 0.02},
    {"prediction": "体育", "confidence": 0.41, "decision": "review"},
    {"prediction": None, "confidence": 0, "decision": "abstain"},
]


def plain_labels():
    for number, line in enumerate(headlines()[:90]):
        message = {"id": 10**17 + number, "text": line["text"], "time": 1_790_000_000.25 + number}
        said = {
            "label": line["label"],
            "weight": 0.5 + number % 4,
            "source": ["甲", "self-training", None][number % 3],
        }
        yield said | ({"input": message} | SERVED[number % 3] if number % 2 else message)
    yield from ({"text": text, "label": "1"} for text in AWKWARD)


def task_labels():
    for number, line in enumerate(headlines()[:90]):
        message = {
            "id": line["id"],
            "title": line["text"],
            "body": "正文" * (number % 2),
            "url": f"/{number}",
        }
        message |= {
            "meta": {"site": ["甲", "乙", None][number % 3]},
            "reposts": number * 1.5,
            "source": "weibo",
        }
        answers = {"topic": line["label"]} | ({"sentiment": line["sentiment"]} if number % 5 else {})
        served = {"topic": SERVED[number % 3], "sentiment": SERVED[1]}
        yield {"labels": answers} | (
            {"input": message, "tasks": served, "source": "甲"} if number % 2 else message
        )


TASK_SETTINGS = {
    "tasks": {"topic": {"model": {"half_life": "30d"}}, "sentiment": {}},
    "fields": {
        "text": ["title", "body"],
        "categorical": ["meta.site", "source"],
        "numeric": ["reposts"],
        "keep": ["url"],
    },
}


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx"])
@pytest.mark.parametrize(
    ("settings", "labels"), [({}, plain_labels), (TASK_SETTINGS, task_labels)], ids=["plain", "tasks"]
)
def test_an_export_sent_to_another_topic_makes_the_same_model(desk, tmp_path, settings, labels, suffix):
    desk, path = desk.configured(settings), tmp_path / f"labels.{suffix}"
    desk.publish(list(labels()), at=time.time() - 86400)
    desk.run("labels", "export", path)
    other = desk.another()
    other.run("send", "--labelled", path)
    assert other.model().fingerprint() == desk.model().fingerprint()
    assert [filled(line) for line in other.exported()] == [filled(line) for line in desk.exported()]


def filled(line):
    return {key: value for key, value in line.items() if value != ""}


def test_a_label_leaves_with_all_that_is_known_of_it(desk):
    message = {"id": "n1", "text": "央行降准", "time": "2027-01-04 09:30"}
    desk.publish([SERVED[0] | {"input": message, "label": "财经", "source": "甲", "weight": 2}])
    said = {"label": "财经", "source": "甲", "weight": 2, "time": "2027-01-04T09:30:00+08:00"}
    assert desk.exported() == [message | SERVED[0] | said]


def test_only_what_stands_is_exported(desk):
    desk = desk.configured({"classes": ["a", "b"]})
    desk.publish(
        [
            *({"id": number, "text": "文", "label": "a"} for number in range(5)),
            {"id": 0, "text": "文", "label": "b"},
            {"id": 1, "text": "文", "retract": True},
            {"id": 2, "text": "文", "label": "b", "source": "self-training"},
            {"id": 3, "text": "文", "label": "typo"},
            {"id": 4, "text": "文", "label": "a", "weight": 0},
            b"not json",
            None,
        ]
    )
    assert desk.standing() == {"0": "b", "2": "a", "3": "a"}
    assert "3 records are malformed" in desk.run("labels", "export").stderr


def test_a_dry_run_counts_the_classes_and_writes_nothing(desk, tmp_path):
    desk.publish([{"text": text, "label": name} for text, name in zip("甲乙丙", "aab", strict=True)])
    done = desk.run("labels", "export", "--output", tmp_path / "labels.csv", "--dry-run")
    assert done.stdout.split() == ["2", "a", "1", "b"]
    assert not (tmp_path / "labels.csv").exists()


def test_an_empty_log_exports_nothing(desk):
    assert desk.exported() == []


def test_labels_lost_to_retention_are_not_passed_over_in_silence(desk):
    desk.publish([{"id": number, "text": "文", "label": "a"} for number in range(3)])
    admin = confluent_kafka.admin.AdminClient({"bootstrap.servers": desk.settings.kafka.bootstrap_servers})
    for future in admin.delete_records([confluent_kafka.TopicPartition(desk.topics.labelled, 0, 2)]).values():
        future.result(30)
    done = desk.run("labels", "export")
    assert len(done.stdout.splitlines()) == 1
    assert "starts at offset 2" in done.stderr


def test_a_log_of_several_partitions_is_refused(desk):
    wide = desk.create(f"{desk.settings.name}.wide", 2)
    assert (
        "2 partitions"
        in desk.configured({"topics": {"labelled": wide}}).run("labels", "export", code=1).stderr
    )
