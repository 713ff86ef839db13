"""`streamnb report`."""

import sys
import time
from datetime import tzinfo
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from streamnb.cli.common import Config, read_settings, say
from streamnb.cli.moments import span
from streamnb.errors import SettingsError


def report(
    since: Annotated[str, typer.Option(metavar="WHEN", help='A duration such as "7d", or a time.')] = "7d",
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="The end of the span; else now.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="A page (.html) or a workbook (.xlsx)."),
    ] = None,
    zone: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where days begin, such as Europe/Paris; else +08:00.")
    ] = None,
    config: Config = None,
) -> None:
    """Report volumes by class and day, the undecided share, audited precision and the top terms.

    Without --output the page goes to standard output, or to NAME-DATE.html if that is a terminal.
    """
    from streamnb.desk import views
    from streamnb.desk.report import gather
    from streamnb.desk.volumes import Days
    from streamnb.files import writing
    from streamnb.kafka import Cluster

    settings, (start, end) = read_settings(config), span(since, until)
    if start >= time.time():
        raise SettingsError(f"--since {since} is in the future")
    days = Days(start, min(end, time.time()), _zone(zone))
    if output is None and sys.stdout.isatty():
        output = Path(f"{settings.name}-{days.dates[-1]}.html")
    if output and output.suffix.lower() not in ("", ".html", ".htm", ".xlsx"):
        raise SettingsError(f"cannot write {output}: name it .html or .xlsx")
    if output and not output.parent.is_dir():
        raise SettingsError(f"cannot write {output}: there is no folder {output.parent}")
    with Cluster(settings) as cluster:
        found = gather(settings, cluster, days)
    if output and output.suffix.lower() == ".xlsx":
        views.workbook(found, output)
    else:
        with writing.output(output) as file:
            file.write(views.page(found).encode())
    for note in found.notes:
        say(note)
    say(f"Reported on {found.messages:,} messages{f' in {output}' if output else ''}.")


def _zone(name: str | None) -> tzinfo:
    from streamnb.times import ZONE

    try:
        return ZoneInfo(name) if name else ZONE
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise SettingsError(f'--zone: expected a time zone such as "Asia/Shanghai", got {name!r}') from None
