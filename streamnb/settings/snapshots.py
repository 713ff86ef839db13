"""Settings of the stores that keep snapshots."""

from pathlib import Path

from pydantic import SecretStr

from streamnb.settings.base import Duration, Section


class RedisSettings(Section):
    url: SecretStr = SecretStr("redis://localhost:6379/0")


class SnapshotSettings(Section):
    interval: Duration = 60.0
    directory: Path | None = None
