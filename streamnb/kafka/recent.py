"""The last records of a topic."""

import heapq
from collections.abc import Callable, Iterator

from streamnb.kafka.cluster import Cluster
from streamnb.kafka.port import Bounds

_Found = tuple[float, int, int, bytes]


def last(
    cluster: Cluster, topic: str, count: int, wanted: Callable[[bytes], bool]
) -> tuple[list[bytes], dict[int, int]]:
    """The newest `count` wanted values, oldest first, and where each partition ended.

    A log reads only forwards, so ever longer stretches before the end are read until enough are found.
    """
    bounds = {
        partition.number: found for partition, found in cluster.bounds(cluster.partitions([topic])).items()
    }
    reach, newest = 2 * count, list[_Found]()
    while count:
        stretch = {number: Bounds(max(start, end - reach), end) for number, (start, end) in bounds.items()}
        newest = heapq.nlargest(count, _read(cluster, topic, stretch, wanted))
        if len(newest) == count or stretch == bounds:
            break
        reach *= 16
    return [value for *_, value in reversed(newest)], {number: end for number, (_, end) in bounds.items()}


def _read(
    cluster: Cluster, topic: str, stretch: dict[int, Bounds], wanted: Callable[[bytes], bool]
) -> Iterator[_Found]:
    with cluster.reader(topic, {number: start for number, (start, _) in stretch.items()}) as reader:
        for run in reader.to_end():
            end = stretch[run.partition].end if run.partition in stretch else 0
            for index, (offset, value) in enumerate(zip(run.offsets, run.values, strict=True)):
                if offset < end and value is not None and wanted(value):
                    yield run.times[index] if run.times else 0.0, run.partition, offset, value
