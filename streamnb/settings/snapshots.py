"""Settings of the stores that keep snapshots."""

from pathlib import Path

from pydantic import Field, SecretStr, field_validator

from streamnb.settings.base import Duration, Section


class RedisSettings(Section):
    url: SecretStr = SecretStr("redis://localhost:6379/0")
    timeout: Duration = Field(2.0, le=3600)
    expiry: Duration = Field(30 * 86400.0, ge=1, le=3650 * 86400)

    @field_validator("url")
    @classmethod
    def _known_scheme(cls, url: SecretStr) -> SecretStr:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError('expected a redis://, rediss:// or unix:// address, or "" for no Redis')
        return url


class SnapshotSettings(Section):
    interval: Duration = 60.0
    directory: Path | None = None

    @field_validator("directory", mode="before")
    @classmethod
    def _blank_is_none(cls, directory: object) -> object:
        return directory or None
