"""Faults of Redis. In each one a worker starts, and the fleet must serve, while the fault lasts."""

from contextlib import closing, contextmanager

import redis

from streamnb import archive
from streamnb.snapshots import Snapshots


def wait_for_snapshot(fleet):
    """The entry of a snapshot with every label that the checker has read."""
    end = fleet.checker.position(fleet.topics.labelled)
    with closing(Snapshots(fleet.settings)) as snapshots:
        return fleet.wait(
            lambda: next((entry for entry in snapshots.list().entries[:1] if entry.offset >= end), None),
            f"a snapshot at offset {end}",
        )


def _restart_one(fleet):
    worker = fleet.victim()
    worker.stop()
    worker.start()
    fleet.settle()
    return worker


def redis_is_down(fleet):
    fleet.redis.kill()
    _restart_one(fleet).wait_for_log("Could not read snapshots")
    fleet.redis.start()
    wait_for_snapshot(fleet)


def redis_hangs(fleet):
    fleet.redis.pause()
    _restart_one(fleet).wait_for_log("Timeout")
    fleet.redis.resume()
    wait_for_snapshot(fleet)


def redis_is_full(fleet):
    wait_for_snapshot(fleet)
    fleet.redis.client().config_set("maxmemory", 1)
    _restart_one(fleet).wait_for_log("out of memory")
    with closing(Snapshots(fleet.settings)) as snapshots:
        assert snapshots.load() is not None, "the last snapshot is gone"
    fleet.redis.client().config_set("maxmemory", 0)
    wait_for_snapshot(fleet)


def redis_is_flushed(fleet):
    with _tampering(fleet) as (client, _):
        client.flushall()
        _restart_one(fleet)


@contextmanager
def _tampering(fleet):
    """Gives a client and the model's key. Meanwhile the workers may not write, or they would mend it."""
    wait_for_snapshot(fleet)
    rights = fleet.redis.client().execute_command
    rights("ACL", "SETUSER", "tamperer", "on", ">tamperer", "~*", "+@all")
    rights("ACL", "SETUSER", "default", "-@write")
    with redis.Redis.from_url(fleet.redis.url, username="tamperer", password="tamperer") as client:
        (key,) = client.keys()
        yield client, key
    rights("ACL", "SETUSER", "default", "+@all")
    wait_for_snapshot(fleet)


def _spoil_newest(fleet, spoil, cause):
    with _tampering(fleet) as (client, key):
        first_chunk = client.hget(key, "pointer").split()[0] + b":0"
        client.hset(key, first_chunk, spoil(client.hget(key, first_chunk)))
        _restart_one(fleet).wait_for_log(cause)


def a_snapshot_is_truncated(fleet):
    _spoil_newest(fleet, lambda data: data[: fleet.random.randrange(len(data))], "Passed over")


def a_snapshot_is_corrupt(fleet):
    def flip_a_bit(data):
        spoilt = bytearray(data)
        spoilt[fleet.random.randrange(len(data))] ^= 1 << fleet.random.randrange(8)
        return bytes(spoilt)

    _spoil_newest(fleet, flip_a_bit, "Passed over")


def a_snapshot_has_a_newer_format(fleet):
    newer = (archive.FORMAT + 1).to_bytes(4, "little")
    _spoil_newest(fleet, lambda data: data[:8] + newer + data[12:], "upgrade")


def redis_goes_back_to_an_older_snapshot(fleet):
    wait_for_snapshot(fleet)
    client = fleet.redis.client()
    older = client.dump(*client.keys())
    with fleet.traffic.paused():
        fleet.traffic.send_labels(200)
    fleet.served()
    with _tampering(fleet) as (client, key):
        client.restore(key, 0, older, replace=True)
        _restart_one(fleet)


FAULTS = (
    redis_is_down,
    redis_hangs,
    redis_is_full,
    redis_is_flushed,
    a_snapshot_is_truncated,
    a_snapshot_is_corrupt,
    a_snapshot_has_a_newer_format,
    redis_goes_back_to_an_older_snapshot,
)
