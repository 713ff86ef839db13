"""What both stores promise. To a store a snapshot is only bytes."""

import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamnb.errors import SnapshotError
from streamnb.settings.snapshots import RedisSettings
from streamnb.snapshots import StoreError
from streamnb.snapshots.directory import DirectoryStore
from streamnb.snapshots.redis import CHUNK, RedisStore


@pytest.fixture(params=["redis", "directory"])
def store(request, tmp_path, name):
    if request.param == "directory":
        return DirectoryStore(tmp_path / "not" / "made")
    return RedisStore(RedisSettings(url=request.getfixturevalue("redis_server").url), name)


def held(store):
    return [(entry.topic_id, entry.offset, store.read(entry)) for entry in store.entries()]


def test_a_new_store_is_empty(store):
    assert store.entries() == []


@pytest.mark.parametrize("size", [1, CHUNK - 1, CHUNK, CHUNK + 1, 3 * CHUNK])
def test_the_same_bytes_come_back(store, size):
    data = random.Random(size).randbytes(size)
    assert store.write(data, 7, "topic")
    assert held(store) == [("topic", 7, data)]
    assert store.entries()[0].size == size


@pytest.mark.parametrize("topic_id", [None, "a/b+c_-D", "../..", "0f1e2d3c-aaaa-bbbb-cccc-0123456789ab"])
def test_any_topic_id_and_a_large_offset_come_back(store, topic_id):
    assert store.write(b"old", 10**15, topic_id)
    assert store.write(b"new", 10**15 + 1, topic_id)
    assert held(store) == [(topic_id, 10**15 + 1, b"new"), (topic_id, 10**15, b"old")]


def test_the_newest_three_are_kept(store):
    for offset in (8, 9, 10, 11, 100):
        store.write(b"%d" % offset, offset, "topic")
    assert held(store) == [("topic", 100, b"100"), ("topic", 11, b"11"), ("topic", 10, b"10")]


@pytest.mark.parametrize("offset", [9, 10])
def test_a_worker_that_is_not_ahead_changes_nothing(store, offset):
    store.write(b"first", 10, "topic")
    assert not store.write(b"late", offset, "topic")
    assert held(store) == [("topic", 10, b"first")]


def test_a_recreated_topic_starts_again_from_a_low_offset(store, tmp_path):
    store.write(b"old", 500, "old")
    for path in tmp_path.rglob("*.snb"):
        os.utime(path, (1e9, 1e9))
    assert store.write(b"new", 5, "new")
    assert not store.write(b"stale", 400, "old")
    assert held(store) == [("new", 5, b"new"), ("old", 500, b"old")]


@pytest.mark.parametrize("offset", [15, 20, 25])
def test_a_damaged_snapshot_is_replaced_whatever_its_offset(store, offset):
    store.write(b"whole", 10, "topic")
    store.write(b"damaged", 20, "topic")
    assert store.write(b"mended", offset, "topic", [store.entries()[0].id])
    assert held(store) == [("topic", offset, b"mended"), ("topic", 10, b"whole")]


def test_reading_a_snapshot_that_was_dropped_meanwhile_says_so(store):
    store.write(b"first", 1, "topic")
    (first,) = store.entries()
    for offset in (2, 3, 4):
        store.write(b"later", offset, "topic")
    with pytest.raises(SnapshotError, match=r"missing|removed"):
        store.read(first)


def test_writers_need_no_lock(store):
    def content(offset):
        return bytes([offset]) * (CHUNK + 10)

    offsets = sorted(range(1, 41), key=lambda offset: offset + random.Random(offset).uniform(0, 8))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda offset: store.write(content(offset), offset, "topic"), offsets))
    found = held(store)
    assert found[0][1] == 40
    assert len(found) <= 3
    assert all(data == content(offset) for _, offset, data in found)


def test_a_directory_loses_abandoned_files_and_keeps_all_others(tmp_path):
    abandoned, being_written = (f".{5:020d}-.snb.{part}.tmp" for part in ("abandoned", "being-written"))
    for file in (abandoned, being_written, "notes.txt", "backup.snb", "backup.snb.gz"):
        (tmp_path / file).write_bytes(b"...")
        if file != being_written:
            os.utime(tmp_path / file, (1e9, 1e9))
    DirectoryStore(tmp_path).write(b"data", 9, None)
    left = {path.name for path in tmp_path.iterdir()}
    assert left == {f"{9:020d}-.snb", being_written, "notes.txt", "backup.snb", "backup.snb.gz"}


def test_a_directory_that_cannot_be_used_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match=r"cannot use .*file/snapshots: Not a directory"):
        DirectoryStore(tmp_path / "file" / "snapshots").write(b"data", 1, None)
