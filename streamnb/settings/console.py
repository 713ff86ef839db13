"""Settings of the web page."""

from pathlib import Path

from pydantic import Field, SecretStr

from streamnb.settings.base import Duration, Names, Section


class ConsoleSettings(Section):
    host: str = Field("127.0.0.1", min_length=1)
    port: int = Field(8400, ge=0, le=65535)
    token: SecretStr | None = None
    allowed_hosts: Names = ()
    directory: Path | None = None
    queue_size: int = Field(5000, ge=10, le=50_000)
    audit_share: float = Field(0.1, ge=0, le=1)
    lease: Duration = 300.0
