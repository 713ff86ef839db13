"""The topics that a model needs, and the rights that its workers need on them."""

from collections.abc import Mapping
from typing import NamedTuple

from streamnb.settings import Settings
from streamnb.worker import label_log


class Wanted(NamedTuple):
    name: str
    partitions: int
    config: Mapping[str, str]

    def __str__(self) -> str:
        config = "".join(f", {key}={value}" for key, value in self.config.items())
        return f"{self.name}: {self.partitions} partition{'s' * (self.partitions > 1)}{config}"


def wanted(settings: Settings, partitions: int) -> list[Wanted]:
    names = settings.topic_names
    return [
        Wanted(names.labelled, 1, label_log.CONFIG),
        *(Wanted(name, partitions, {}) for name in (*names.unlabelled, names.predictions)),
        Wanted(names.dead_letter, 1, {}),
    ]


def request(settings: Settings, topics: list[Wanted]) -> str:
    """What to ask an administrator for."""
    names = settings.topic_names
    lines = ["Topics:", *(f"  {topic}" for topic in topics)] if topics else []
    lines += [
        "Rights:",
        f"  Read on the topics {', '.join([names.labelled, *names.unlabelled])}",
        f"  Write on the topics {names.predictions}, {names.dead_letter}",
        f"  DescribeConfigs on the topics {names.labelled}, {names.predictions}, {names.dead_letter}",
        f"  Read on the group {settings.name}",
    ]
    if settings.kafka.transactional:
        lines.append(f"  Write on the transactional ids with the prefix {settings.name}-")
    lines.append(f"  For send, the console and self-training: Write on the topic {names.labelled}")
    lines.append("  For tail, report and the console: Read on all of the topics")
    return "\n".join(lines)
