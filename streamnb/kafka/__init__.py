"""The one way to Kafka, for the worker, the commands and the console.

with Cluster(settings) as cluster:
    with cluster.publisher(topic) as publisher:
        publisher.send([b'{"text": "..."}'])
    with cluster.reader(topic) as reader:
        for records in reader.to_end():
            ...
"""

from streamnb.kafka.cluster import Cluster
from streamnb.kafka.port import (
    Bounds,
    BrokerError,
    Forbidden,
    MissingTopic,
    OutOfRange,
    Partition,
    Refused,
    TooLarge,
    Topic,
    TopicReplaced,
)
from streamnb.kafka.publisher import Publisher
from streamnb.kafka.reader import Reader

__all__ = [
    "Bounds",
    "BrokerError",
    "Cluster",
    "Forbidden",
    "MissingTopic",
    "OutOfRange",
    "Partition",
    "Publisher",
    "Reader",
    "Refused",
    "TooLarge",
    "Topic",
    "TopicReplaced",
]
