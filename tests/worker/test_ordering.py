import random

import pytest
from kafka.partitioner.default import murmur2

from streamnb.messages.blobs import Blobs
from streamnb.worker.ordering import by_partition


@pytest.mark.parametrize("partitions", [1, 7, 8, 1000])
def test_outputs_are_grouped_as_kafka_partitions_them_and_otherwise_keep_their_order(partitions):
    chance = random.Random(0)
    keys = chance.choices([None, *(chance.randbytes(size) for size in range(40))], k=500)
    expected = sorted(range(500), key=lambda row: (murmur2(keys[row] or b"") & 0x7FFFFFFF) % partitions)
    assert by_partition(Blobs.of(keys), partitions).tolist() == expected
