"""Settings of the web page."""

from pydantic import Field, SecretStr

from streamnb.settings.base import Section


class ConsoleSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(8400, ge=0, le=65535)
    token: SecretStr | None = None
