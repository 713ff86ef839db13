"""The contract for topics, publishing and reading: both clients, on Kafka 4 and 3."""

import threading
import time
from types import SimpleNamespace

import pytest

from streamnb.kafka import Bounds, BrokerError, MissingTopic, OutOfRange, Partition, TooLarge, confluent
from streamnb.kafka.recent import last
from tests.kafka.helpers import (
    add_partitions,
    expire,
    make,
    numbered,
    other_producer,
    publish,
    read,
    recreate,
    write,
    write_transactions,
)
from tests.support import wait_until


def test_a_topic_is_described_and_a_missing_one_is_named(cluster, name):
    with pytest.raises(MissingTopic, match=f"{name}.*setup"):
        cluster.publisher(name)
    make(cluster, name, 3, {"retention.ms": "-1", "max.message.bytes": "5000"})
    cluster.create(name, 7)
    topic = cluster.topic(name)
    assert topic.partitions == tuple(Partition(name, number) for number in range(3))
    assert len(topic.id) == 36
    assert cluster.config(name)["retention.ms"] == "-1"
    assert cluster.config(name)["cleanup.policy"] == "delete"
    assert cluster.batch_bytes(name) == 5000
    assert cluster.members() == []


def test_records_keep_their_order_and_keys_go_where_java_puts_them(cluster, name):
    make(cluster, name, 4)
    before = time.time()
    # Murmur2 as in Kafka's own tests: "21" is -973932308, "foobar" -790332482 and "abc" 479470107.
    expected = {b"21": 0, b"foobar": 2, b"abc": 3}
    publish(cluster, name, numbered(300), list(expected) * 100)
    with cluster.reader(name) as reader:
        runs = list(reader.to_end())
    for number, (key, partition) in enumerate(expected.items()):
        own = [run for run in runs if run.partition == partition]
        assert [value for run in own for value in run.values] == numbered(300)[number::3]
        assert [offset for run in own for offset in run.offsets] == list(range(100))
        assert {key for run in own for key in run.keys} == {key}
        assert before - 0.01 <= own[0].times[0] <= time.time()


def test_reading_starts_at_an_end_an_offset_or_a_time(cluster, name):
    make(cluster, name)
    now = round(time.time())
    write(cluster, name, [b"old", None], timestamp=(now - 100) * 1000)
    write(cluster, name, [b"new"], timestamp=now * 1000)
    assert read(cluster, name) == [b"old", None, b"new"]
    assert read(cluster, name, {0: 1}) == [None, b"new"]
    assert read(cluster, name, now - 50.0) == [b"new"]
    assert read(cluster, name, now + 50.0) == read(cluster, name, "latest") == []


def test_a_log_that_ends_in_markers_and_aborted_records_is_read_to_its_end(cluster, name):
    make(cluster, name)
    write_transactions(cluster, name, ([b"a"], True), ([b"x"], False), ([b"b"], True), ([b"y", b"z"], False))
    with cluster.reader(name) as reader:
        runs = list(reader.to_end())
        assert reader.positions == {0: 9}
    assert [pair for run in runs for pair in zip(run.offsets, run.values, strict=True)] == [
        (0, b"a"),
        (4, b"b"),
    ]
    assert read(cluster, name, {0: 5}) == []


def test_an_open_transaction_is_not_waited_for(connect, kafka, name):
    cluster = connect(kafka.servers)
    publish(cluster, make(cluster, name), [b"before"])
    producer = other_producer(cluster, **{"transactional.id": name})
    producer.list_topics(name, 30)
    producer.init_transactions(30)
    producer.begin_transaction()
    producer.produce(name, b"open")
    producer.flush(30)
    assert read(cluster, name) == [b"before"]
    producer.abort_transaction(30)


def test_every_compression_is_read(connect, kafka, name):
    cluster, codecs = connect(kafka.servers), ["gzip", "snappy", "lz4", "zstd"]
    make(cluster, name)
    for codec in codecs:
        write(cluster, name, [codec.encode() * 500], **{"compression.type": codec})
    assert read(cluster, name) == [codec.encode() * 500 for codec in codecs]


def test_an_offset_that_has_left_the_log_is_never_passed_in_silence(cluster, name, caplog):
    publish(cluster, make(cluster, name), numbered(10))
    expire(cluster, name, 6)
    assert cluster.bounds([Partition(name, 0)]) == {Partition(name, 0): Bounds(6, 10)}
    with (
        cluster.reader(name, {0: 2}, strict=True) as reader,
        pytest.raises(OutOfRange, match=r"2 .* starts at 6"),
    ):
        list(reader.to_end())
    assert read(cluster, name, {0: 2}) == numbered(4, 6)
    assert "expected offset 2" in caplog.text


def test_a_topic_that_is_made_again_is_noticed_although_the_offset_fits(connect, kafka, name):
    cluster = connect(kafka.servers)
    publish(cluster, make(cluster, name), numbered(3))
    with cluster.reader(name) as reader:
        list(reader.to_end())
        recreate(cluster, name)
        publish(cluster, name, numbered(10))
        with pytest.raises(BrokerError, match=name):
            wait_until(reader.poll, "records of the new topic", timeout=20)


def test_a_reader_takes_up_new_partitions(connect, kafka, name):
    cluster = connect(kafka.servers)
    publish(cluster, make(cluster, name), [b"first"])
    with cluster.reader(name) as reader:
        list(reader.to_end())
        add_partitions(cluster, name, 2)
        write(cluster, name, [b"second"], partition=1)
        (run,) = wait_until(reader.poll, "the new partition")
    assert (run.partition, list(run.values)) == (1, [b"second"])


def test_a_record_of_the_stated_size_is_taken_and_a_larger_one_refused(cluster, name):
    make(cluster, name, config={"max.message.bytes": "3000"})
    with cluster.publisher(name) as publisher:
        full = b"x" * publisher.max_bytes
        publisher.send([full, *numbered(2000), full])
        with pytest.raises(TooLarge, match=name):
            publisher.send([b"small", full], [None, b"k"])
    assert read(cluster, name) == [full, *numbered(2000), full]


def test_flush_raises_when_the_broker_refused_one_record(cluster, name):
    make(cluster, name, config={"max.message.bytes": "3000"})
    producer = cluster.client.producer(cluster.settings, 3000, None)
    producer.send(name, [b"small", b"x" * 5000], [None, None])
    with pytest.raises(TooLarge):
        producer.flush()
    producer.close()


@pytest.mark.parametrize("client", ["confluent"])
def test_every_record_arrives_through_a_local_queue_of_one(connect, kafka, name, monkeypatch):
    monkeypatch.setattr("streamnb.kafka.confluent.producer._QUEUE_MESSAGES", 1)
    cluster = connect(kafka.servers)
    publish(cluster, make(cluster, name), numbered(50))
    assert read(cluster, name) == numbered(50)


def test_the_last_wanted_records_are_found_however_far_back(connect, kafka, name):
    cluster = connect(kafka.servers)
    publish(cluster, make(cluster, name), numbered(1000))
    assert last(cluster, name, 3, bool) == (numbered(3, 997), {0: 1000})
    assert last(cluster, name, 3, lambda value: len(value) == 1)[0] == numbered(3, 7)
    assert last(cluster, name, 3, lambda value: value == b"5")[0] == [b"5"]


def test_expired_records_are_no_part_of_the_lag():
    assert [Bounds(40, 100).lag(committed) for committed in (None, 10, 70, 120)] == [60, 60, 30, 0]


def test_a_confluent_call_that_never_returns_is_left_behind(connect, kafka, caplog):
    cluster, released = connect(kafka.servers, timeout=1), threading.Event()
    producer = confluent.CLIENT.producer(cluster.settings, 1_000_000, None)

    def hang(*_):
        released.wait()

    producer._client = SimpleNamespace(send_offsets_to_transaction=hang, purge=hang, flush=time.sleep)
    with pytest.raises(BrokerError, match="Timed out"):
        producer.send_offsets({}, b"")
    producer.close()
    assert "did not close" in caplog.text
    released.set()
