"""`streamnb setup`."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from streamnb.cli.common import Config, read_settings, say
from streamnb.errors import StreamnbError

if TYPE_CHECKING:
    from streamnb.kafka import Cluster
    from streamnb.settings import Settings


def setup(
    partitions: Annotated[
        int,
        typer.Option(min=1, max=10_000, help="Of new input and prediction topics; best twice the workers."),
    ] = 8,
    replicas: Annotated[
        int | None, typer.Option(min=1, max=100, help="Of new topics. [default: the broker's]")
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Print what to ask an administrator for, and connect to nothing."),
    ] = False,
    config: Config = None,
) -> None:
    """Create the topics that are missing, and check Kafka, Redis and the settings."""
    from streamnb.kafka import Cluster, Forbidden
    from streamnb.worker import topics

    settings = read_settings(config)
    wanted = topics.wanted(settings, partitions)
    if dry_run:
        return print(topics.request(settings, wanted))
    with Cluster(settings) as cluster:
        missing = wanted
        try:
            existing = cluster.existing(settings.topic_names.all)
            missing = [topic for topic in wanted if topic.name not in existing]
            for topic in list(missing):
                cluster.create(topic.name, topic.partitions, replicas or -1, topic.config)
                print(f"Created {missing.pop(0)}")
            for name, found in existing.items():
                print(f"Found {topics.Wanted(name, len(found.partitions), {})}")
            _check_kafka(cluster, settings)
        except Forbidden:
            print(f"Ask your Kafka administrator for these.\n{topics.request(settings, missing)}")
            raise
    _check_stores(settings)


def _check_kafka(cluster: Cluster, settings: Settings) -> None:
    from streamnb.kafka.group import new_producer
    from streamnb.worker import label_log

    label_log.check(cluster, settings)
    cluster.lag(settings.topic_names.unlabelled)
    new_producer(cluster, cluster.batch_bytes(settings.topic_names.predictions)).close()
    delivery = settings.kafka.delivery.replace("_", " ")
    print(f"Kafka at {settings.kafka.bootstrap_servers} is ready ({cluster.client.name}, {delivery}).")


def _check_stores(settings: Settings) -> None:
    from streamnb.snapshots import Snapshots

    if directory := settings.snapshots.directory:
        directory.mkdir(parents=True, exist_ok=True)
    with closing(Snapshots(settings)) as snapshots:
        failed = snapshots.list().failed
    if failed:
        raise StreamnbError(
            f"{'; '.join(failed.values())}. The topics are ready, but snapshots cannot be kept"
        )
    if places := ["Redis"] * bool(settings.redis.url) + [str(directory)] * bool(directory):
        print(f"Snapshots go to {' and '.join(places)}.")
    else:
        say("Snapshots are kept nowhere, so every start replays all labels.")
