"""What the labelled topic must be for a model to be a function of it."""

import logging
from collections.abc import Mapping

from streamnb.errors import SettingsError, StreamnbError
from streamnb.kafka import Bounds, Cluster, Topic
from streamnb.settings import Settings

log = logging.getLogger(__name__)

CONFIG = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
"""What `setup` gives the topic."""


class UnfitTopic(StreamnbError):
    """A labelled topic that would reorder or drop labels."""


class LabelGap(StreamnbError):
    """Labels that the model needs are no longer in the log."""


def require_fit(topic: Topic, config: Mapping[str, str]) -> None:
    if len(topic.partitions) != 1:
        raise UnfitTopic(
            f"the labelled topic {topic.name} has {len(topic.partitions)} partitions, but labels need one "
            "order: set topics.labelled to a topic with 1 partition"
        )
    if "compact" in config.get("cleanup.policy", ""):
        raise UnfitTopic(
            f"the labelled topic {topic.name} is compacted, which would drop labels: "
            "set its cleanup.policy to delete"
        )


def check(cluster: Cluster, settings: Settings) -> None:
    """Raises unless a worker may rely on the topic."""
    topic = cluster.topic(settings.topic_names.labelled)
    config = cluster.config(topic.name)
    require_fit(topic, config)
    if not config:
        log.warning("Kafka does not show the settings of %s: see that it keeps every label", topic.name)
    # Labels that expire survive only in snapshots, and Redis may lose those.
    caps = [f"{key}={config[key]}" for key in CONFIG if config.get(key, "").isdigit()]
    if caps and not settings.snapshots.directory:
        raise SettingsError(
            f"labels expire from {topic.name} ({', '.join(caps)}): set its retention to -1, "
            "or set snapshots.directory to a durable folder"
        )


def gap(topic: Topic, bounds: Bounds, offset: int, topic_id: str | None) -> LabelGap | None:
    """Why a model that has read up to `offset` of the topic with `topic_id` cannot go on, if it cannot."""
    accept = "`streamnb run --accept-gap`"
    replaced = None not in (topic_id, topic.id) and topic_id != topic.id
    if offset > 0 and (replaced or offset > bounds.end):
        return LabelGap(
            f"the topic {topic.name} was re-created or truncated: the model is at offset {offset} of the old "
            f"log, and this one starts at {bounds.start} and ends at {bounds.end}. {accept} keeps the model "
            "and reads the new log from its start; for an empty model, set another name"
        )
    if offset < bounds.start:
        return LabelGap(
            f"labels have left {topic.name}: the model needs offset {offset}, but the log starts at "
            f"{bounds.start}. Restore a snapshot at {bounds.start} or later (snapshots.directory, Redis or "
            f"`streamnb snapshots import`), or go on without those labels with {accept}"
        )
    return None
