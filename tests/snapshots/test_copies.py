import pytest

from streamnb import Settings
from streamnb.messages import Records
from streamnb.pipeline import Pipeline
from streamnb.snapshots import Snapshots, StoreError


@pytest.fixture
def settings(name, redis_server, tmp_path):
    return Settings(name=name, redis={"url": redis_server.url}, snapshots={"directory": tmp_path})


def save(settings, offset, topic_id="topic", snapshots=None, spacing=0):
    pipeline = Pipeline(settings)
    pipeline.learn(Records.of(['{"text": "央行降准", "label": "财经"}'.encode()], start=offset - 1))
    snapshots = snapshots or Snapshots(settings)
    return snapshots.save(offset, topic_id, lambda: pipeline.snapshot_bytes(topic_id), spacing)


def only_redis(settings):
    return settings.changed({"snapshots": {"directory": None}})


def only_directory(settings):
    return settings.changed({"redis": {"url": ""}})


def never():
    raise AssertionError("a snapshot was made for nothing")


def test_both_stores_hold_the_same_bytes(settings):
    saved, snapshots = save(settings, 5), Snapshots(settings)
    assert (saved.written, saved.failed, saved.newest.offset) == (["directory", "redis"], {}, 5)
    first, second = (snapshots.read(entry)[0] for entry in snapshots.list().entries)
    assert first == second
    assert Pipeline(settings, snapshots.load("topic")).classifiers[""].label_counts == {"财经": 1}


def test_with_no_snapshot_there_is_nothing_to_load(settings):
    assert Snapshots(settings).load("topic") is None


@pytest.mark.parametrize("ahead", [only_redis, only_directory])
def test_the_newest_is_loaded_whichever_store_has_it(settings, ahead):
    save(settings, 5)
    save(ahead(settings), 9)
    assert Snapshots(settings).load("topic").offset == 9


def test_nothing_is_made_or_written_without_a_change(settings):
    save(settings, 5)
    saved = Snapshots(settings).save(5, "topic", never)
    assert (saved.written, saved.newest.offset) == ([], 5)


def test_many_workers_write_one_snapshot_an_interval(settings):
    save(settings, 5)
    assert Snapshots(settings).save(9, "topic", never, spacing=600).written == []
    assert save(settings, 9, spacing=0).written == ["directory", "redis"]


def test_a_flushed_redis_is_filled_again_without_a_change(settings, redis_server):
    save(settings, 5)
    redis_server.client().delete(f"{settings.name}:snapshots:{settings.state_key()}")
    assert save(settings, 5, spacing=600).written == ["redis"]


def test_a_damaged_snapshot_is_passed_over_with_its_cause_and_then_replaced(settings, tmp_path, caplog):
    settings = only_directory(settings)
    save(settings, 5)
    save(settings, 9)
    newest = max(tmp_path.rglob("*.snb"))
    newest.write_bytes(newest.read_bytes()[:-1])
    snapshots = Snapshots(settings)
    assert snapshots.load("topic").offset == 5
    assert "Passed over the directory snapshot at offset 9: " in caplog.text
    assert save(settings, 9, snapshots=snapshots).written == ["directory"]
    assert Snapshots(settings).load("topic").offset == 9


def test_a_snapshot_filed_under_another_offset_is_not_trusted(settings, tmp_path):
    save(only_directory(settings), 5)
    (path,) = tmp_path.rglob("*.snb")
    path.rename(path.with_name("9" + path.name[1:]))
    assert Snapshots(settings).load("topic") is None


def test_the_present_topic_is_preferred_but_another_is_not_hidden(settings):
    save(settings, 5, "new")
    save(settings, 900, "old")
    assert Snapshots(settings).load("new").offset == 5
    assert Snapshots(settings).load("newer").topic_id in ("old", "new")


def test_distrust_lets_a_topic_with_no_id_start_again_once(settings):
    snapshots = Snapshots(settings)
    save(settings, 900, None)
    snapshots.distrust()
    assert save(settings, 5, None, snapshots).written == ["directory", "redis"]
    assert save(settings, 4, None, snapshots).written == []
    assert [entry.offset for entry in snapshots.list().entries] == [5, 5]


def test_a_dead_redis_costs_only_its_own_copy(settings, own_redis):
    settings = settings.changed({"redis": {"url": own_redis.url}})
    own_redis.kill()
    saved = save(settings, 5)
    assert (saved.written, list(saved.failed)) == (["directory"], ["redis"])
    assert Snapshots(settings).load("topic").offset == 5


def test_an_unreadable_directory_is_not_taken_for_an_empty_one(settings, tmp_path):
    (tmp_path / settings.name).touch()
    assert list(save(settings, 5).failed) == ["directory"]
    with pytest.raises(StoreError, match="cannot use"):
        Snapshots(settings).load("topic")


@pytest.mark.parametrize("change", [{"name": "model.2"}, {"name": "mode"}, {"text": {"tokenizer": "words"}}])
def test_another_models_keys_are_never_read_or_touched(own_redis, change):
    settings, client = Settings(name="model", redis={"url": own_redis.url}), own_redis.client()
    save(settings.changed(change), 7)
    (key,) = client.keys()
    before = client.hgetall(key)
    assert Snapshots(settings).load("topic") is None
    for offset in range(1, 6):
        assert save(settings, offset).written == ["redis"]
    assert client.hgetall(key) == before
    assert client.dbsize() == 2


def test_settings_that_do_not_shape_the_state_share_its_snapshots(settings):
    save(settings, 5)
    assert Snapshots(settings.changed({"decisions": {"precision": 0.97}})).load("topic").offset == 5
