"""Real servers on free ports, each started when a test first asks for it.

`TEST_KAFKA=host:port` and `TEST_REDIS=redis://...` name running servers to use for `kafka` and
`redis_server`. Tests share those two, so one that disturbs a server asks for `own_kafka` or `own_redis`.
"""

import os
import uuid
from contextlib import closing
from types import SimpleNamespace

import pytest
import redis

from tests.support import Streamnb
from tools.broker import KAFKA_3, Broker, SecureBroker
from tools.redis_server import RedisServer, SecureRedisServer


def running(server):
    with server:
        yield server


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    if servers := os.environ.get("TEST_KAFKA"):
        yield SimpleNamespace(servers=servers)
    else:
        yield from running(Broker(tmp_path_factory.mktemp("kafka")))


@pytest.fixture(scope="session")
def kafka3(tmp_path_factory):
    yield from running(Broker(tmp_path_factory.mktemp("kafka3"), version=KAFKA_3))


@pytest.fixture(scope="session")
def secure_kafka(tmp_path_factory):
    yield from running(SecureBroker(tmp_path_factory.mktemp("secure-kafka")))


@pytest.fixture
def own_kafka(tmp_path):
    yield from running(Broker(tmp_path / "kafka"))


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    if url := os.environ.get("TEST_REDIS"):
        yield SimpleNamespace(url=url, client=lambda: redis.Redis.from_url(url))
    else:
        yield from running(RedisServer(tmp_path_factory.mktemp("redis")))


@pytest.fixture(scope="session")
def secure_redis(tmp_path_factory):
    yield from running(SecureRedisServer(tmp_path_factory.mktemp("secure-redis")))


@pytest.fixture
def own_redis(tmp_path):
    yield from running(RedisServer(tmp_path / "redis"))


@pytest.fixture
def name():
    """A model name, and so topics, a group and Redis keys, that no other test has."""
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def streamnb(tmp_path, name, kafka, redis_server):
    """The command, pointed at the shared servers."""
    values = {
        "name": name,
        "kafka": {"bootstrap_servers": kafka.servers},
        "redis": {"url": redis_server.url},
        "http": {"port": 0},
    }
    with closing(Streamnb(tmp_path, values)) as command:
        yield command
