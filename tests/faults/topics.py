"""Faults of a model's topics."""

import re

from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewPartitions, NewTopic

from tests.faults.fleet import PARTITIONS, PATIENCE
from tests.faults.stores import wait_for_snapshot
from tests.support import wait_until


def _done(futures):
    for future in futures.values():
        future.result(PATIENCE)


def _partitions(fleet, topic):
    found = fleet.admin.list_topics(timeout=PATIENCE).topics
    return len(found[topic].partitions) if topic in found else 0


def _recreate(fleet, topic, partitions):
    """The traffic is paused and the fleet has settled, so the topic takes nothing unread with it."""
    fleet.checker.read_to_end()
    fleet.checker.close()
    _done(fleet.admin.delete_topics([topic]))
    wait_until(lambda: _partitions(fleet, topic) == 0, "the topic to go", PATIENCE)
    _done(fleet.admin.create_topics([NewTopic(topic, partitions, config={"retention.ms": "-1"})]))
    wait_until(lambda: _partitions(fleet, topic) == partitions, "the topic to come back", PATIENCE)
    fleet.checker.reopen(recreated=topic)
    fleet.traffic.reconnect()


def partitions_are_added(fleet):
    topic = fleet.topics.unlabelled[0]
    count = _partitions(fleet, topic) + 1
    _done(fleet.admin.create_partitions([NewPartitions(topic, count)]))
    fleet.wait(lambda: _partitions(fleet, topic) == count, "the new partition")
    fleet.checker.reopen()
    fleet.wait(lambda: fleet.checker.position(topic, count - 1) > 0, "traffic on the new partition")


def the_input_topic_is_recreated(fleet):
    with fleet.traffic.paused():
        fleet.settle()
        _recreate(fleet, fleet.topics.unlabelled[0], PARTITIONS)
        # A burst takes the new topic past the offsets that the workers had reached in a young old one.
        fleet.traffic.send_messages(10_000)


def the_predictions_topic_is_recreated(fleet):
    with fleet.traffic.paused():
        fleet.settle()
        _recreate(fleet, fleet.topics.predictions, PARTITIONS)


def the_labelled_topic_is_recreated(fleet):
    """Every worker stops and names the way out, which is then taken."""
    with fleet.traffic.paused():
        fleet.settle()
        wait_for_snapshot(fleet)
        workers = fleet.running
        for worker in workers:
            worker.wanted = False
        _recreate(fleet, fleet.topics.labelled, 1)
        for worker in workers:
            assert "--accept-gap" in worker.refusal()
        workers[0].start()
        assert "--accept-gap" in workers[0].refusal()
        fleet.traffic.send_labels_again()
    for worker in workers:
        worker.start("--accept-gap")
    fleet.settle()
    # Later faults damage snapshots, and must not uncover one of the old topic.
    fleet.redis.client().flushall()


def labels_go_by_retention(fleet):
    """A snapshot bridges the gap. Without one the worker stops, until the labels are sent to a new topic."""
    with fleet.traffic.paused():
        fleet.settle()
        end = wait_for_snapshot(fleet).offset
        _done(fleet.admin.delete_records([TopicPartition(fleet.topics.labelled, 0, end)]))
    workers = fleet.running
    workers[0].stop()
    workers[0].start()
    with fleet.traffic.paused():
        fleet.settle()
        for worker in workers:
            worker.stop()
        fleet.redis.client().flushall()
        workers[0].start()
        refusal = workers[0].refusal()
        assert {"0", str(end)} <= set(re.findall(r"\d+", refusal.partition("message")[2])), refusal
        _recreate(fleet, fleet.topics.labelled, 1)
        fleet.traffic.send_labels_again()
    for worker in workers:
        worker.start()


FAULTS = (
    partitions_are_added,
    the_input_topic_is_recreated,
    the_predictions_topic_is_recreated,
    the_labelled_topic_is_recreated,
    labels_go_by_retention,
)
