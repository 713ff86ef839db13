import os

import pytest
import redis

from streamnb.errors import SettingsError, SnapshotError
from streamnb.settings import load_settings
from streamnb.settings.snapshots import RedisSettings
from streamnb.snapshots import Snapshots, StoreError
from streamnb.snapshots.redis import CHUNK, RedisStore


def store_at(url, key="model", **settings):
    return RedisStore(RedisSettings(url=url, **settings), key)


def newest(store):
    return store.read(store.entries()[0])


def before_the_pointer_moves(monkeypatch, action):
    """Call `action(run)` in place of the pointer's script, where `run()` runs it."""
    real = redis.Redis.eval

    def evaluate(client, script, *arguments):
        def run():
            return real(client, script, *arguments)

        return action(run) if "replacing" in script else run()

    monkeypatch.setattr(redis.Redis, "eval", evaluate)


def test_a_model_has_one_key_of_bounded_size(own_redis):
    store, client = store_at(own_redis.url), own_redis.client()
    for offset in [*range(20), 3, 4]:
        store.write(bytes(CHUNK + 1), offset, "topic")
    assert client.keys() == [b"model"]
    assert client.hlen("model") == 1 + 3 * 2


def test_a_full_redis_is_reported_and_keeps_the_last_snapshot(own_redis):
    store, client, last = store_at(own_redis.url), own_redis.client(), os.urandom(2 * CHUNK)
    store.write(last, 1, "topic")
    client.config_set("maxmemory", client.info("memory")["used_memory"] + 6 * CHUNK)
    with pytest.raises(StoreError, match="out of memory"):
        store.write(bytes(12 * CHUNK), 2, "topic")
    assert newest(store) == last
    assert client.hlen("model") == 1 + 2


def test_a_redis_that_others_have_filled_keeps_the_last_snapshot(own_redis):
    store = store_at(own_redis.url)
    store.write(b"last", 1, "topic")
    own_redis.client().config_set("maxmemory", 1)
    with pytest.raises(StoreError, match="out of memory"):
        store.write(b"next", 2, "topic")
    store.renew()
    assert newest(store) == b"last"


def test_a_redis_with_no_room_for_a_fourth_snapshot_takes_it_at_the_next_try(own_redis):
    store, client = store_at(own_redis.url), own_redis.client()
    for offset in (1, 2, 3):
        store.write(bytes([offset]) * 8 * CHUNK, offset, "topic")
    client.config_set("maxmemory", client.info("memory")["used_memory"] + CHUNK)
    with pytest.raises(StoreError, match="out of memory"):
        store.write(b"\4" * 8 * CHUNK, 4, "topic")
    assert newest(store) == b"\3" * 8 * CHUNK
    assert store.write(b"\4" * 8 * CHUNK, 4, "topic")


def test_the_pointer_script_is_safe_to_run_twice(redis_server, name, monkeypatch):
    store = store_at(redis_server.url, name)
    before_the_pointer_moves(monkeypatch, lambda run: (run(), run())[1])
    for offset in (1, 2, 3):
        assert store.write(b"%d" % offset, offset, "topic")
    assert [store.read(entry) for entry in store.entries()] == [b"3", b"2", b"1"]


def test_a_snapshot_stays_whole_when_the_answer_to_its_script_is_lost(redis_server, name, monkeypatch):
    def lose_the_answer(run):
        run()
        raise redis.TimeoutError("no answer")

    store = store_at(redis_server.url, name)
    before_the_pointer_moves(monkeypatch, lose_the_answer)
    with pytest.raises(StoreError, match="no answer"):
        store.write(b"data", 1, "topic")
    assert newest(store) == b"data"


def test_the_pointer_never_names_chunks_that_redis_has_lost(redis_server, name, monkeypatch):
    store = store_at(redis_server.url, name)
    before_the_pointer_moves(monkeypatch, lambda run: (redis_server.client().delete(name), run())[1])
    with pytest.raises(StoreError, match="lost chunks"):
        store.write(b"data", 1, "topic")
    assert store.entries() == []


def test_chunks_that_a_killed_worker_left_go_and_those_of_a_live_one_stay(redis_server, name):
    client = redis_server.client()
    now = client.time()[0]
    abandoned, uploading = f"{now - 601}-aa:0", f"{now - 5}-bb:0"
    client.hset(name, mapping={abandoned: "...", uploading: "..."})
    store_at(redis_server.url, name).write(b"data", 1, "topic")
    assert not client.hexists(name, abandoned)
    assert client.hexists(name, uploading)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda client, key: client.set(key, "a string"),
        lambda client, key: client.hset(key, "pointer", os.urandom(500)),
        lambda client, key: client.hset(key, "pointer", client.hget(key, "pointer")[:-4]),
        lambda client, key: client.hset(key, "pointer", f"1-a {'9' * 5000} 1 {'9' * 400}.0 topic."),
    ],
    ids=["another type", "noise", "cut short", "absurd numbers"],
)
def test_a_spoilt_pointer_is_no_snapshot_and_is_written_over(redis_server, name, spoil):
    store = store_at(redis_server.url, name)
    store.write(b"old", 5, "topic")
    spoil(redis_server.client(), name)
    assert store.entries() == []
    assert store.write(b"new", 5, "topic")
    assert [store.read(entry) for entry in store.entries()] == [b"new"]


def test_a_missing_chunk_is_named(redis_server, name):
    store = store_at(redis_server.url, name)
    store.write(bytes(2 * CHUNK), 1, "topic")
    redis_server.client().hdel(name, f"{store.entries()[0].id}:1")
    with pytest.raises(SnapshotError, match="chunk 1"):
        newest(store)


def test_snapshots_expire_unless_a_worker_renews_them(redis_server, name):
    store, client = store_at(redis_server.url, name, expiry="1d"), redis_server.client()
    store.write(b"data", 1, "topic")
    assert 80000 < client.ttl(name) <= 86400
    client.expire(name, 600)
    store.renew()
    assert client.ttl(name) > 80000


def test_a_hanging_redis_is_an_error_and_serves_again_when_it_wakes(own_redis):
    store = store_at(own_redis.url, timeout="500ms")
    store.write(b"data", 1, "topic")
    own_redis.pause()
    for call in (store.entries, lambda: store.write(b"next", 2, "topic")):
        with pytest.raises(StoreError, match="Timeout"):
            call()
    own_redis.resume()
    assert newest(store) == b"data"


def test_a_restarted_redis_is_used_again(own_redis):
    store = store_at(own_redis.url)
    store.write(b"data", 9, "topic")
    own_redis.kill()
    with pytest.raises(StoreError, match="refused"):
        store.entries()
    own_redis.start()
    assert store.write(b"data", 9, "topic")


def test_password_and_tls(secure_redis, name):
    store = store_at(secure_redis.url, name)
    store.write(bytes(2 * CHUNK), 1, "topic")
    assert newest(store) == bytes(2 * CHUNK)


def test_a_wrong_password_is_named_and_not_shown(secure_redis):
    with pytest.raises(StoreError, match="password") as error:
        store_at(secure_redis.url.replace(secure_redis.PASSWORD, "hunter2")).entries()
    assert "hunter2" not in str(error.value)


def test_a_certificate_from_an_unknown_authority_is_refused(secure_redis):
    with pytest.raises(StoreError, match="certificate verify failed"):
        store_at(secure_redis.url.partition("?")[0]).entries()


@pytest.mark.parametrize(
    "url", [":hunter2@127.0.0.1", "redis://:hunter2/x@127.0.0.1", "redis://:hunter2@127.0.0.1?colour=red"]
)
def test_a_malformed_address_is_a_wrong_setting_and_its_password_is_not_shown(url):
    with pytest.raises(SettingsError, match=r"redis\.url") as error:
        Snapshots(load_settings(overrides={"redis": {"url": url}}))
    assert "hunter2" not in str(error.value)


def test_the_documented_rights_are_enough(own_redis):
    commands = "eval hget hset hdel hkeys hexists expire type del time"
    rights = ["on", ">secret", "~model:*", *(f"+{command}" for command in commands.split())]
    own_redis.client().execute_command("ACL", "SETUSER", "worker", *rights)
    store = store_at(own_redis.url.replace("//", "//worker:secret@"), "model:snapshots:key")
    for offset in range(5):
        assert store.write(b"data", offset, "topic")
    store.renew()
    assert newest(store) == b"data"
