"""What the tests do to a broker. They go round the port where it has no such call."""

import confluent_kafka as rd
from confluent_kafka import admin

from tests.support import wait_until


def make(cluster, topic, partitions=1, config=None):
    cluster.create(topic, partitions, config=config)
    return topic


def numbered(count, start=0):
    return [b"%d" % number for number in range(start, start + count)]


def publish(cluster, topic, values, keys=None):
    with cluster.publisher(topic) as publisher:
        publisher.send(values, keys)


def read(cluster, topic, start="earliest"):
    with cluster.reader(topic, start) as reader:
        return [value for run in reader.to_end() for value in run.values]


def other_producer(cluster, **config):
    return rd.Producer({"bootstrap.servers": cluster.settings.bootstrap_servers, "log_level": 0, **config})


def write(cluster, topic, values, partition=0, timestamp=0, **config):
    producer = other_producer(cluster, **config)
    producer.list_topics(topic, 30)
    for value in values:
        producer.produce(topic, value, partition=partition, timestamp=timestamp)
    assert producer.flush(30) == 0


def write_transactions(cluster, topic, *transactions):
    """Each is (values, whether it commits)."""
    producer = other_producer(cluster, **{"transactional.id": f"{topic}-upstream"})
    producer.list_topics(topic, 30)
    producer.init_transactions(30)
    end = end_of(cluster, topic)
    for values, commits in transactions:
        producer.begin_transaction()
        for value in values:
            producer.produce(topic, value, partition=0)
        producer.flush(30)
        (producer.commit_transaction if commits else producer.abort_transaction)(30)
        end += len(values) + 1
    wait_until(lambda: end_of(cluster, topic) == end, "the markers")


def end_of(cluster, topic):
    return sum(cluster.offsets(cluster.partitions([topic]), "latest").values())


def _administer(cluster, call, *arguments):
    client = admin.AdminClient({"bootstrap.servers": cluster.settings.bootstrap_servers, "log_level": 0})
    for future in getattr(client, call)(*arguments).values():
        future.result(30)


def expire(cluster, topic, before):
    _administer(cluster, "delete_records", [rd.TopicPartition(topic, 0, before)])


def add_partitions(cluster, topic, total):
    _administer(cluster, "create_partitions", [admin.NewPartitions(topic, total)])
    wait_until(lambda: len(cluster.partitions([topic])) == total, "the new partitions")


def recreate(cluster, topic, config=None):
    _administer(cluster, "delete_topics", [topic])
    wait_until(lambda: not cluster.existing([topic]), "the deletion")
    make(cluster, topic, config=config)
