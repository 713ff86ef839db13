"""`streamnb tail`."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from streamnb.cli.common import Config, read_settings, say
from streamnb.cli.moments import moment
from streamnb.errors import SettingsError

if TYPE_CHECKING:
    from streamnb.kafka import Cluster
    from streamnb.kafka.port import Moment

_LAST = 20
_CONTROL = re.compile(rb"[\x00-\x1f\x7f]|\xc2[\x80-\x9f]")


def tail(
    dead_letters: Annotated[
        bool, typer.Option("--dead-letters", help="Dead letters, not predictions.")
    ] = False,
    flagged: Annotated[bool, typer.Option("--flagged", help="Only the predictions that have flags.")] = False,
    from_start: Annotated[bool, typer.Option("--from-start", help="All that the topic holds.")] = False,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help='All since a time, or a duration ago such as "1h".')
    ] = None,
    follow: Annotated[bool, typer.Option("--follow/--no-follow", "-f", help="Wait for new records.")] = False,
    lines: Annotated[
        int | None,
        typer.Option(
            "--lines",
            "-n",
            min=0,
            help=f"The last N [default: {_LAST}]; with --from-start or --since, the first N.",
        ),
    ] = None,
    config: Config = None,
) -> None:
    """Print the last predictions or dead letters, one JSON object a line."""
    from streamnb.kafka import Cluster
    from streamnb.kafka.recent import last

    if dead_letters and flagged:
        raise SettingsError("dead letters have no flags: give --dead-letters or --flagged")
    if from_start and since:
        raise SettingsError("give --from-start or --since, not both")
    start: Moment | None = moment("--since", since) if since else "earliest" if from_start else None
    settings = read_settings(config)
    topic = settings.topic_names.dead_letter if dead_letters else settings.topic_names.predictions
    wanted: Callable[[bytes], bool] = _has_flags if flagged else bool
    with Cluster(settings) as cluster:
        if start is not None:
            return _print(_batches(cluster, topic, start, wanted, follow), lines)
        values, ends = last(cluster, topic, _LAST if lines is None else lines, wanted)
        _print(iter([values]), None)
        if follow:
            _print(_batches(cluster, topic, ends, wanted, follow), None)
        elif lines is None and len(values) == _LAST:
            say(f"These are the last {_LAST}: --from-start prints all, and --follow waits for new ones.")


def _has_flags(value: bytes) -> bool:
    from streamnb.messages.outputs import read_prediction

    try:
        return b'"flags"' in value and bool(read_prediction(value).flags)
    except ValueError:
        return False


def _batches(
    cluster: Cluster,
    topic: str,
    start: Moment | Mapping[int, int],
    wanted: Callable[[bytes], bool],
    follow: bool,
) -> Iterator[list[bytes]]:
    with cluster.reader(topic, start) as reader:
        while follow or not reader.at_end:
            yield [value for run in reader.poll(0.2) for value in run.values if value and wanted(value)]


def _print(batches: Iterator[list[bytes]], most: int | None) -> None:
    for values in batches:
        shown = values[:most]
        sys.stdout.buffer.write(b"".join(_CONTROL.sub(_spelt, value) + b"\n" for value in shown))
        sys.stdout.buffer.flush()
        if most is not None and (most := most - len(shown)) == 0:
            break


def _spelt(control: re.Match[bytes]) -> bytes:
    """The same JSON on one line, with nothing in it that could steer a terminal."""
    return b" " if control[0].isspace() else b"\\u%04x" % ord(control[0].decode())
