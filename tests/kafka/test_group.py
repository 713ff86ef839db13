"""The contract for the group and its commits: both clients, on Kafka 4 and 3."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from itertools import count

import pytest

from streamnb.kafka import Bounds, BrokerError, Partition, TooLarge
from streamnb.kafka.group import Gap, Group, Output, new_producer
from streamnb.kafka.port import Polled
from tests.kafka.helpers import expire, make, numbered, publish, read, write, write_transactions
from tests.support import wait_until

SIZE = 1_000_000


def prepared(cluster, name, partitions=1):
    source, sink = make(cluster, f"{name}.in", partitions), make(cluster, f"{name}.out")
    cluster.place(dict.fromkeys(cluster.partitions([source]), 0))
    return source, sink


def next_batch(group, most=1000):
    """The next one with something to do."""

    def polled():
        batch = group.poll(most, 0.1)
        return [batch] if batch.offsets or batch.adrift else None

    return wait_until(polled, "a batch", timeout=30)[0]


def copied(batch, sink):
    return [Output(sink, run.values, run.keys) for run in batch.runs]


def copy(group, sink, left):
    while left > 0:
        batch = next_batch(group, left)
        group.commit(batch, copied(batch, sink))
        left -= len(batch)


def expect(cluster, topic, values):
    wait_until(lambda: len(read(cluster, topic)) >= len(values), "the outputs")
    assert sorted(read(cluster, topic)) == sorted(values)


@pytest.mark.parametrize("delivery", ["exactly_once", "at_least_once"])
def test_a_clean_restart_reads_nothing_again_and_leaves_no_lag(cluster, connect, name, delivery):
    cluster = connect(cluster.settings.bootstrap_servers, delivery=delivery)
    source, sink = prepared(cluster, name)
    publish(cluster, source, numbered(10))
    with Group(cluster, [source], SIZE, "the-first") as group:
        copy(group, sink, 4)
        next_batch(group)
        assert [member.client_id for member in cluster.members()] == ["the-first"]
    with Group(cluster, [source], SIZE) as group:
        copy(group, sink, 6)
    expect(cluster, sink, numbered(10))
    wait_until(lambda: cluster.lag([source]) == {Partition(source, 0): 0}, "no lag")


@pytest.mark.parametrize("sampled", [False, True])
def test_a_batch_is_the_same_however_the_client_reads_it_in_pieces(cluster, name, monkeypatch, sampled):
    monkeypatch.setattr("streamnb.kafka.confluent.consumer._PIECE", 3)
    monkeypatch.setattr("streamnb.kafka.confluent.runs._LONGEST", 6)
    source, sink = prepared(cluster, name)
    values = [*numbered(5), None, b"", b"\0", *numbered(4, 5)]
    write_transactions(cluster, source, (values[:4], True), ([b"aborted"], False), (values[4:10], True))
    write(cluster, source, values[10:11], timestamp=(stamp := int(time.time()) - 50) * 1000)
    write(cluster, source, values[11:])
    with Group(cluster, [source], SIZE, sampled=[source] * sampled) as group:
        batch = next_batch(group, 11)
        assert [value for run in batch.runs for value in run.values] == values[:11]
        assert [offset for run in batch.runs for offset in run.offsets] == [*range(4), *range(7, 13), 14]
        assert batch.runs[-1].times[-1] == stamp
        assert sampled or all(len(run.times) == len(run) for run in batch.runs)
        assert (batch.starts, batch.offsets) == ({Partition(source, 0): 0}, {Partition(source, 0): 15})
        group.commit(batch, [])
    with Group(cluster, [source], SIZE) as group:
        copy(group, sink, 1)
    expect(cluster, sink, values[11:])


def test_markers_in_the_input_leave_no_lag(cluster, name):
    source, sink = prepared(cluster, name)
    write_transactions(cluster, source, ([b"a"], True), ([b"aborted"], False))
    with Group(cluster, [source], SIZE) as group:
        while (batch := next_batch(group)).offsets != {Partition(source, 0): 4}:
            group.commit(batch, copied(batch, sink))
    expect(cluster, sink, [b"a"])


def test_one_refused_output_blocks_the_commit_and_the_input_is_read_again(cluster, name):
    source, sink = prepared(cluster, name)
    small = make(cluster, f"{name}.small", config={"max.message.bytes": "1000"})
    publish(cluster, source, numbered(5))
    with Group(cluster, [source], SIZE) as group:
        batch = next_batch(group)
        with pytest.raises(TooLarge):
            group.commit(batch, [*copied(batch, sink), Output(small, [b"x" * 2000], [None])])
        group.rewind()
        assert cluster.committed([Partition(source, 0)]) == {Partition(source, 0): 0}
        copy(group, sink, 5)
    expect(cluster, sink, numbered(5))


def refuse(*_):
    raise BrokerError("refused")


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("client", ["confluent"])
def test_what_is_read_during_a_commit_comes_next_and_only_if_the_commit_holds(cluster, name, fails):
    source, sink = prepared(cluster, name)
    write_transactions(cluster, source, (numbered(10), True))
    with Group(cluster, [source], SIZE) as group:
        batch = next_batch(group, 3)
        assert batch.full
        if fails:
            group._producer.commit = refuse
            with pytest.raises(BrokerError):
                group.commit(batch, copied(batch, sink), map(group.read_ahead, [4]))
            group.rewind()
        else:
            group.commit(batch, copied(batch, sink), map(group.read_ahead, [4]))
        batch = next_batch(group, 2)
        assert list(batch.runs[0].offsets) == ([0, 1] if fails else [3, 4, 5, 6])
        group.commit(batch, copied(batch, sink))
        copy(group, sink, 8 if fails else 3)
    expect(cluster, sink, numbered(10))


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("trouble", ["error", "adrift"])
@pytest.mark.parametrize("client", ["confluent"])
def test_trouble_that_is_met_while_reading_ahead_is_not_forgotten(cluster, name, trouble, fails):
    source, sink = prepared(cluster, name)
    publish(cluster, source, numbered(3))
    with Group(cluster, [source], SIZE) as group:
        batch, poll = next_batch(group), group._consumer.poll
        group._consumer.poll = refuse if trouble == "error" else lambda *_: Polled(adrift={("other", 0)})
        if fails:
            group._producer.commit = refuse
        with pytest.raises(BrokerError) if fails else nullcontext():
            group.commit(batch, copied(batch, sink), map(group.read_ahead, [4]))
        group._consumer.poll = poll
        with pytest.raises(BrokerError, match="refused") if trouble == "error" else nullcontext():
            if fails:
                group.rewind()
            assert group.poll(10, 0).adrift
    expect(cluster, sink, [] if fails else numbered(3))


@pytest.mark.parametrize("client", ["confluent"])
def test_a_commit_does_not_wait_for_the_work_that_fills_its_waits(cluster, name):
    source, sink = prepared(cluster, name)
    publish(cluster, source, numbered(3))
    with Group(cluster, [source], SIZE) as group:
        batch, endless = next_batch(group), count()
        group.commit(batch, copied(batch, sink), (time.sleep(0.001) for _ in endless))
        assert not batch.full
        assert next(endless) >= 2
    expect(cluster, sink, numbered(3))


@pytest.mark.parametrize(
    ("client", "waiting"), [("confluent", False), ("confluent", True), ("kafka-python", False)]
)
def test_an_unforeseen_error_leaves_no_transaction_open(cluster, name, waiting):
    def failing(first):
        yield from first
        raise MemoryError

    source, sink = prepared(cluster, name)
    publish(cluster, source, numbered(3))
    with Group(cluster, [source], SIZE) as group:
        outputs = copied(batch := next_batch(group), sink)
        with pytest.raises(MemoryError):
            group.commit(batch, *((outputs, failing([])) if waiting else (failing(outputs),)))
        # The client would refuse to begin a transaction inside another.
        group._producer.begin()
        assert cluster.committed([Partition(source, 0)]) == {Partition(source, 0): 0}
    assert read(cluster, sink) == []


def test_a_batch_from_before_a_rebalance_is_not_committed_after_it(cluster, name):
    source, sink = prepared(cluster, name, partitions=2)
    for partition in (0, 1):
        write(cluster, source, numbered(5, 5 * partition), partition)
    done = threading.Event()

    def second_member():
        with Group(cluster, [source], SIZE) as second:
            while not done.is_set():
                if (batch := second.poll(1000, 0.2)).runs:
                    second.commit(batch, copied(batch, sink))

    def handed_over():
        first.poll(1000, 0.2)
        assert first.assignment(), "a cooperative rebalance leaves a member the partition that it keeps"
        return len(first.assignment()) == 1 and 5 in cluster.committed(cluster.partitions([source])).values()

    with Group(cluster, [source], SIZE) as first, ThreadPoolExecutor() as pool:
        stale = next_batch(first)
        other = pool.submit(second_member)
        try:
            wait_until(handed_over, "the second member's commit", timeout=30)
            with pytest.raises(BrokerError):
                first.commit(stale, copied(stale, sink))
            first.rewind()
            copy(first, sink, 5)
            assert len(first.assignment()) == 1
        finally:
            done.set()
        other.result()
    expect(cluster, sink, numbered(10))


@pytest.mark.parametrize("client", ["kafka-python"])
def test_an_evicted_member_sends_no_offsets(cluster, name):
    source, sink = prepared(cluster, name)
    publish(cluster, source, numbered(3))
    with Group(cluster, [source], SIZE) as group:
        batch = next_batch(group)
        batch.membership = batch.membership._replace(generation_id=-1, member_id="")
        with pytest.raises(BrokerError, match="no longer a member"):
            group.commit(batch, copied(batch, sink))
        group.abandon()
    assert read(cluster, sink) == []


def test_input_that_expired_unread_is_reported_once_with_its_offsets(cluster, name):
    source, sink = prepared(cluster, name)
    publish(cluster, source, numbered(10))
    expire(cluster, source, 7)
    with Group(cluster, [source], SIZE) as group:
        assert next_batch(group).adrift
        assert group.anchor() == [Gap(Partition(source, 0), 0, Bounds(7, 10))]
    with Group(cluster, [source], SIZE) as group:
        copy(group, sink, 3)
    expect(cluster, sink, numbered(3, 7))


def test_a_partition_with_no_offset_is_read_from_its_start(cluster, name):
    source, sink = prepared(cluster, name)
    added = make(cluster, f"{name}.added")
    publish(cluster, added, numbered(3))
    with Group(cluster, [source, added], SIZE) as group:
        assert next_batch(group).adrift
        assert group.anchor() == []
    with Group(cluster, [source, added], SIZE) as group:
        copy(group, sink, 3)
        cluster.place({Partition(source, 0): 99})
    assert cluster.committed([Partition(source, 0)]) == {Partition(source, 0): 0}
    expect(cluster, sink, numbered(3))


def test_without_transactions_no_offset_is_committed_for_a_partition_that_has_moved(
    connect, kafka, name, monkeypatch
):
    cluster = connect(kafka.servers, delivery="at_least_once")
    source, sink = prepared(cluster, name)
    publish(cluster, source, numbered(3))
    with Group(cluster, [source], SIZE) as group:
        batch = next_batch(group)
        monkeypatch.setattr(group, "assignment", set)
        group.commit(batch, copied(batch, sink))
    assert cluster.committed([Partition(source, 0)]) == {Partition(source, 0): 0}


def test_a_batch_that_another_member_has_committed_meanwhile_is_not_committed_again(cluster, name):
    """kafka-python keeps its position when it is evicted and then handed the same partition."""
    source, sink = prepared(cluster, name)
    publish(cluster, source, numbered(10))
    with Group(cluster, [source], SIZE) as group, closing(new_producer(cluster, SIZE)) as other:
        batch = next_batch(group)
        other.begin()
        other.send(sink, numbered(3), [None] * 3)
        other.send_offsets({Partition(source, 0): 3}, batch.membership)
        other.commit()
        with pytest.raises(BrokerError, match="another worker"):
            group.commit(batch, copied(batch, sink))
        group.rewind()
        copy(group, sink, 7)
    expect(cluster, sink, numbered(10))
