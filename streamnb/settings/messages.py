"""Settings that say where a message keeps its parts, and which keywords flag it."""

import re
from typing import Self

from pydantic import Field, model_validator

from streamnb.settings.base import Names, Section

# A kept field sits beside these in a prediction, or would be read as one of them when it comes back labelled.
_NOT_KEPT = {
    *("prediction", "confidence", "decision", "threshold", "reason", "top", "flags", "audit", "explanation"),
    *("tasks", "model", "origin", "input", "truncated", "labels", "retract", "weight"),
}


class Fields(Section):
    """Each is a key of the message, or a dotted path into it."""

    text: Names = Field(("text",), min_length=1)
    label: str = Field("label", min_length=1)
    id: str = Field("id", min_length=1)
    time: str = Field("time", min_length=1)
    categorical: Names = ()
    numeric: Names = ()
    log_scale: Names = ()
    keep: Names = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        learned = [*self.text, *self.categorical, *self.numeric, self.label]
        for name in (*learned, self.id, self.time, *self.keep):
            if re.search(r'["\\\x00-\x1f]', name):
                raise ValueError(f"a field's name holds no quote, backslash or control character: {name!r}")
            if name.partition(".")[0] == "input":
                raise ValueError(f"{name!r} is taken: a prediction carries its message as input")
        if twice := {name for name in learned if learned.count(name) > 1}:
            raise ValueError(f"{min(twice)!r} is named twice among text, categorical, numeric and label")
        if strangers := set(self.log_scale) - set(self.numeric):
            raise ValueError(f"log_scale names {min(strangers)!r}, which is not in numeric")
        if "weight" in learned:
            raise ValueError("'weight' is taken: it is a label's weight")
        if taken := (_NOT_KEPT | ({"id"} - {self.id})).intersection(self.keep):
            raise ValueError(f"keep names {min(taken)!r}, which a prediction or a label has already")
        return self

    @property
    def kept(self) -> list[str]:
        """The fields of `keep`, once each, and without the id, which every prediction has."""
        return [path for path in dict.fromkeys(self.keep) if path != "id"]


class WatchRule(Section):
    """Matches a text that has every word of `all`, one of `any` if that is given, and none of `none`."""

    all: Names = ()
    any: Names = ()
    none: Names = ()

    @model_validator(mode="after")
    def _can_match(self) -> Self:
        if not self.all and not self.any:
            raise ValueError("a rule needs keywords in all or any")
        if both := set(self.none) & {*self.all, *self.any}:
            raise ValueError(f"{min(both)!r} is both wanted and in none")
        return self
