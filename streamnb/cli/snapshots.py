"""`streamnb snapshots list`, `export` and `import`."""

import json
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamnb.cli.common import Config, read_settings, say
from streamnb.cli.learn import FILES
from streamnb.errors import SettingsError, SnapshotError, StreamnbError

if TYPE_CHECKING:
    from streamnb.archive import Snapshot
    from streamnb.settings import Settings
    from streamnb.snapshots import Snapshots

app = typer.Typer(help="Back up and restore the workers' snapshots.", no_args_is_help=True)

File = Annotated[Path, typer.Argument(metavar="FILE", help="A snapshot file, such as backup.snb.")]


@app.command("list")
def list_snapshots(
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
    config: Config = None,
) -> None:
    """List the snapshots that these settings can use, newest first."""
    settings = read_settings(config)
    with _stores(settings) as snapshots:
        listing = snapshots.list()
    if listing.entries and not as_json:
        print(f"{'store':<9} {'offset':>12} {'bytes':>12}  {'created':<25}  topic id")
    for entry in listing.entries:
        created = datetime.fromtimestamp(entry.created, UTC).isoformat(timespec="seconds")
        if as_json:
            row = {"store": entry.store, "offset": entry.offset, "bytes": entry.size, "created": created}
            print(json.dumps(row | {"topic_id": entry.topic_id}))
        else:
            print(f"{entry.store:<9} {entry.offset:>12} {entry.size:>12}  {created}  {entry.topic_id or '-'}")
    _require_all(listing.failed)
    if not listing.entries:
        say(f"There is no snapshot of {settings.name} with these settings.")


@app.command("export")
def export_snapshot(file: File, config: Config = None) -> None:
    """Write the newest whole snapshot to a file. It is also a model file for `predict`."""
    from streamnb import archive

    settings = read_settings(config)
    with _stores(settings) as snapshots:
        found = snapshots.newest()
        if found is None:
            _require_all(snapshots.list().failed)
            raise SnapshotError(f"there is no whole snapshot of {settings.name} with these settings")
    data, snapshot = found
    archive.write(file, data)
    say(f"Wrote the snapshot at offset {snapshot.offset} to {file}.")


@app.command("import")
def import_snapshot(file: File, config: Config = None) -> None:
    """Restore an exported snapshot of the same labelled topic, for workers that start from now on."""
    settings = read_settings(config)
    with _stores(settings) as snapshots:
        data = file.read_bytes()
        snapshot = snapshots.check(data)
        _require_same_topic(snapshot, file, settings)
        # Reading finds the damaged snapshots, which must not stand in the way of an older, whole one.
        snapshots.load(snapshot.topic_id)
        saved = snapshots.save(snapshot.offset, snapshot.topic_id, lambda: data)
    if saved.written:
        say(f"Restored the snapshot at offset {snapshot.offset} to {' and '.join(saved.written)}.")
    _require_all(saved.failed)
    if saved.newest and not saved.written:
        say(f"Nothing to restore: a snapshot at offset {saved.newest.offset} is already stored.")


def _stores(settings: Settings) -> closing[Snapshots]:
    from streamnb.snapshots import Snapshots

    if not (settings.redis.url or settings.snapshots.directory):
        raise SettingsError("snapshots are kept nowhere: set redis.url or snapshots.directory")
    return closing(Snapshots(settings))


def _require_all(failed: dict[str, str]) -> None:
    if failed:
        raise StreamnbError("; ".join(failed.values()))


def _require_same_topic(snapshot: Snapshot, file: Path, settings: Settings) -> None:
    from streamnb.kafka import Cluster

    seed = "to seed a model, send its labels with `streamnb send --labelled`"
    if snapshot.topic_id == FILES or snapshot.offset == 0:
        raise SnapshotError(f"{file} is a model file and not a worker's snapshot: {seed}")
    with Cluster(settings) as cluster:
        topic = cluster.topic(settings.topic_names.labelled)
        end = cluster.bounds(topic.partitions)[topic.partitions[0]].end
    if snapshot.topic_id != topic.id:
        raise SnapshotError(
            f"{file} is of the topic with the id {snapshot.topic_id}, but {topic.name} has {topic.id}: {seed}"
        )
    if snapshot.offset > end:
        raise SnapshotError(f"{file} is at offset {snapshot.offset}, but {topic.name} ends at {end}: {seed}")
