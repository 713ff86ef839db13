"""Settings that say where a message keeps its parts, and which keywords flag it."""

from typing import Self

from pydantic import Field, model_validator

from streamnb.settings.base import Names, Section


class Fields(Section):
    text: Names = Field(("text",), min_length=1)
    label: str = "label"
    id: str = "id"
    time: str = "time"
    categorical: Names = ()
    numeric: Names = ()
    log_scale: Names = ()
    keep: Names = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if strangers := set(self.log_scale) - set(self.numeric):
            raise ValueError(f"log_scale names {min(strangers)!r}, which is not in numeric")
        return self


class WatchRule(Section):
    all: Names = ()
    any: Names = ()
    none: Names = ()
