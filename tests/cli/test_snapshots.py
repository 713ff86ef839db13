import json

import pytest

from streamnb import archive
from streamnb.kafka import Cluster
from streamnb.messages import Records
from streamnb.pipeline import Pipeline
from streamnb.sample import headlines
from streamnb.snapshots import Snapshots

LABELS = [json.dumps(line).encode() for line in headlines()[:50]]


def snapshot_bytes(settings, topic_id, labels=LABELS):
    pipeline = Pipeline(settings)
    pipeline.learn(Records.of(labels))
    return pipeline.snapshot_bytes(topic_id)


@pytest.fixture
def topic_id(streamnb):
    """Of a labelled topic that holds the labels."""
    topic = streamnb.settings.topic_names.labelled
    with Cluster(streamnb.settings) as cluster:
        cluster.create(topic)
        with cluster.publisher(topic) as publisher:
            publisher.send(LABELS)
        return cluster.topic(topic).id


def test_a_backup_restores_a_lost_redis(streamnb, topic_id, redis_server, name, tmp_path):
    data, backup = snapshot_bytes(streamnb.settings, topic_id), tmp_path / "backup.snb"
    Snapshots(streamnb.settings).save(50, topic_id, lambda: data)
    assert streamnb.run("snapshots", "list").stdout.splitlines()[1].split()[:3] == [
        "redis",
        "50",
        str(len(data)),
    ]
    streamnb.run("snapshots", "export", backup)
    assert backup.read_bytes() == data

    redis_server.client().delete(*redis_server.client().keys(f"{name}:*"))
    assert "no whole snapshot" in streamnb.run("snapshots", "export", backup, check=False).stderr
    assert "Restored" in streamnb.run("snapshots", "import", backup).stderr
    listed = json.loads(streamnb.run("snapshots", "list", "--json").stdout)
    assert (listed["offset"], listed["topic_id"]) == (50, topic_id)

    archive.write(backup, snapshot_bytes(streamnb.settings, topic_id, LABELS[:20]))
    assert "offset 50 is already stored" in streamnb.run("snapshots", "import", backup).stderr


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda settings, id: snapshot_bytes(settings, "files"), "is a model file"),
        (lambda settings, id: snapshot_bytes(settings, "another"), "of the topic with the id another"),
        (lambda settings, id: snapshot_bytes(settings, id, LABELS * 2), "at offset 100, but"),
        (lambda settings, id: snapshot_bytes(settings, id)[:-9], "damaged"),
        (
            lambda settings, id: snapshot_bytes(settings.changed({"model": {"half_life": 90}}), id),
            "half_life",
        ),
        (lambda settings, id: snapshot_bytes(settings.changed({"classes": ["财经", "体育"]}), id), "classes"),
    ],
    ids=["model file", "other topic", "past the end", "truncated", "other shape", "other classes"],
)
def test_only_a_whole_backup_of_the_same_topic_and_settings_is_imported(
    streamnb, topic_id, tmp_path, make, cause
):
    (tmp_path / "backup.snb").write_bytes(make(streamnb.settings, topic_id))
    done = streamnb.run("snapshots", "import", tmp_path / "backup.snb", check=False)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert cause in done.stderr
    assert Snapshots(streamnb.settings).list().entries == []


def test_a_dead_redis_is_an_error_and_not_an_empty_list(streamnb, own_redis):
    own_redis.kill()
    done = streamnb.configured({"redis": {"url": own_redis.url}}).run("snapshots", "list", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Connection refused" in done.stderr
