"""What the commands share: options, settings, and messages on standard error."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from streamnb.archive import Snapshot
    from streamnb.settings import Settings

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(9), *range(11, 32), *range(127, 160))}


def _either_config(context: typer.Context, path: Path | None) -> Path | None:
    before_the_command = context.find_root().params.get("config")
    return path or (Path(before_the_command) if before_the_command else None)


Config = Annotated[
    Path | None,
    typer.Option("--config", "-c", metavar="FILE", callback=_either_config, help="A TOML file of settings."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would be published, and publish nothing.")]


def read_settings(config: Path | None, snapshot: Snapshot | None = None) -> Settings:
    """The defaults, then a model file's own settings, `--config` and the environment."""
    from streamnb.settings import load_settings

    return load_settings(config, base=snapshot.settings.saved() if snapshot else None)


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot steer a terminal."""
    return text.translate(_CONTROLS)


def say(text: str) -> None:
    """One line of progress or warning, on standard error."""
    print(printable(text), file=sys.stderr, flush=True)


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
