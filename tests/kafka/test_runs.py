from confluent_kafka import Message

from streamnb.kafka.confluent.runs import Runs


def gathered(*pieces):
    runs = Runs(sampled=())
    for piece in pieces:
        runs.add([message(*place) for place in piece])
    found = runs.records()
    for run in found:
        assert list(run.values) == [f"{run.topic}{run.partition}:{at}".encode() for at in run.offsets]
        assert list(run.keys) == [b"%d" % at for at in run.offsets]
        assert run.times == list(run.offsets)
    return [(run.topic, run.partition, list(run.offsets)) for run in found]


def message(topic, partition, offset):
    value = f"{topic}{partition}:{offset}".encode()
    return Message(topic, partition, offset, b"%d" % offset, value, timestamp=(1, 1000 * offset))


def test_partitions_that_come_in_turn_make_one_run_each():
    first = [("a", 0, 1), ("a", 1, 7), ("b", 1, 9), ("a", 0, 2)]
    second = [("a", 1, 8), ("a", 0, 4), ("a", 0, 6), ("b", 1, 10)]
    assert gathered(first, second) == [("a", 0, [1, 2, 4, 6]), ("a", 1, [7, 8]), ("b", 1, [9, 10])]


def test_a_partition_that_starts_again_further_back_begins_a_later_run():
    found = gathered([("a", 0, 5), ("a", 1, 1)], [("a", 0, 3), ("a", 1, 2), ("a", 0, 6)])
    assert found == [("a", 0, [5]), ("a", 1, [1, 2]), ("a", 0, [3, 6])]


def test_a_long_run_is_cut_and_the_rest_follows_it(monkeypatch):
    monkeypatch.setattr("streamnb.kafka.confluent.runs._LONGEST", 2)
    found = gathered([("a", partition, offset) for offset in range(3) for partition in (0, 1)])
    assert found == [("a", 0, [0, 1]), ("a", 1, [0, 1]), ("a", 0, [2]), ("a", 1, [2])]
