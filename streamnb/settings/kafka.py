"""Settings of the Kafka connection and the worker's own port."""

from typing import Literal

from pydantic import Field

from streamnb.settings.base import Names, Section


class KafkaSettings(Section):
    bootstrap_servers: str = "localhost:9092"
    client: Literal["auto", "confluent", "kafka-python"] = "auto"
    delivery: Literal["exactly_once", "at_least_once"] = "exactly_once"
    start: str = "earliest"


class Topics(Section):
    """Each topic is `<name>.<role>` unless it is set here."""

    labelled: str = ""
    unlabelled: Names = ()
    predictions: str = ""
    dead_letter: str = ""

    def named(self, name: str) -> "Topics":
        return Topics(
            labelled=self.labelled or f"{name}.labelled",
            unlabelled=self.unlabelled or (f"{name}.unlabelled",),
            predictions=self.predictions or f"{name}.predictions",
            dead_letter=self.dead_letter or f"{name}.dead-letter",
        )


class HttpSettings(Section):
    host: str = "127.0.0.1"
    port: int = Field(9464, ge=0, le=65535)
