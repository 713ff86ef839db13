"""Settings of the Kafka connection and the worker's own port."""

import re
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FilePath,
    SecretStr,
    field_validator,
    model_validator,
)

from streamnb.errors import SettingsError
from streamnb.settings.base import Duration, Names, Section


def _servers(value: Any) -> str:
    listed = value if isinstance(value, list | tuple) else str(value).split(",")
    servers = [str(server).strip() for server in listed]
    found = [re.fullmatch(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::(\d{1,5}))?", server) for server in servers]
    if not found or not all(match and 0 < int(match[1] or 9092) < 65536 for match in found):
        raise ValueError('expected addresses such as "kafka-1:9092,kafka-2:9092"')
    return ",".join(servers)


def _topic(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{0,249}", name) or name in (".", ".."):
        raise ValueError(f"a topic's name has up to 249 of A-Z, a-z, 0-9, '.', '_' and '-', got {name!r}")
    return name


TopicName = Annotated[str, AfterValidator(_topic)]


class KafkaSettings(Section):
    bootstrap_servers: Annotated[str, BeforeValidator(_servers)] = "localhost:9092"
    client: Literal["auto", "confluent", "kafka-python"] = "auto"
    delivery: Literal["exactly_once", "at_least_once"] = "exactly_once"
    start: Literal["earliest", "latest"] | float = "earliest"
    timeout: Annotated[Duration, Field(ge=1, le=300)] = 10.0
    # A killed worker's partitions wait for its session to end, and for the broker to abort its open
    # transaction, which it looks for every 10 s: these two keep both waits under 15 s.
    session_timeout: Annotated[Duration, Field(ge=1, le=300)] = 8.0
    transaction_timeout: Annotated[Duration, Field(ge=1, le=900)] = 4.0
    tls: bool = False
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    key_password: SecretStr | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    username: str | None = None
    password: SecretStr | None = None

    @field_validator("start", mode="before")
    @classmethod
    def _epoch_seconds(cls, value: Any) -> Any:
        if value in ("earliest", "latest"):
            return value
        text = value.isoformat() if isinstance(value, date) else str(value)
        if re.fullmatch(r"\d{9,10}(\.\d+)?", text):
            return float(text)
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = None
        if moment is None or moment.tzinfo is None or moment.timestamp() < 1e8:
            raise ValueError(
                'expected "earliest", "latest" or a time with its zone, '
                f'such as "2027-01-04T09:30:00+08:00", got {text!r}'
            )
        return moment.timestamp()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.tls and (self.ca_file or self.cert_file):
            raise ValueError("ca_file and cert_file need tls = true")
        if bool(self.cert_file) != bool(self.key_file) or (self.key_password and not self.key_file):
            raise ValueError("a client certificate needs both cert_file and key_file")
        if len({bool(self.sasl_mechanism), bool(self.username), bool(self.password)}) > 1:
            raise ValueError("SASL needs all of sasl_mechanism, username and password")
        return self

    @property
    def transactional(self) -> bool:
        return self.delivery == "exactly_once"

    @property
    def security_protocol(self) -> str:
        return ("SASL_" if self.sasl_mechanism else "") + ("SSL" if self.tls else "PLAINTEXT")


class Topics(Section):
    """Each topic is `<name>.<role>` unless it is set here."""

    labelled: TopicName = ""
    unlabelled: Annotated[Names, AfterValidator(lambda names: tuple(map(_topic, names)))] = ()
    predictions: TopicName = ""
    dead_letter: TopicName = ""

    @property
    def all(self) -> tuple[str, ...]:
        return (self.labelled, *self.unlabelled, self.predictions, self.dead_letter)

    def named(self, name: str) -> Topics:
        named = Topics(
            labelled=self.labelled or f"{name}.labelled",
            unlabelled=self.unlabelled or (f"{name}.unlabelled",),
            predictions=self.predictions or f"{name}.predictions",
            dead_letter=self.dead_letter or f"{name}.dead-letter",
        )
        if repeated := [topic for topic in named.all if named.all.count(topic) > 1]:
            raise SettingsError(f"setting topics: each topic has one role, but {repeated[0]} is named twice")
        return named


class HttpSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(9464, ge=0, le=65535)
