"""What every section of the settings shares."""

import json
import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_settings import NoDecode

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


class Section(BaseModel):
    """A group of settings. It refuses unknown keys, NaN and infinity, and cannot be changed."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


def seconds(value: Any) -> float:
    """Read a duration such as "500ms", "60s" or "30d". A bare number counts seconds."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(ms|[smhdw])?", str(value).strip().lower())
    if match is None:
        raise ValueError(f'expected a duration such as "60s", "12h" or "30d", got {value!r}')
    return float(match[1]) * _SECONDS[match[2] or "s"]


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        if value.startswith("["):
            value = json.loads(value)
        elif "," in value or "，" in value:
            raise ValueError('expected one name with no comma, or a JSON list such as ["a", "b"]')
        else:
            return (value,)
    if not isinstance(value, list | tuple):
        return value
    # As in a label, 0 is "0" and true is "true".
    return [str(name).lower() if isinstance(name, int) else name for name in value]


Duration = Annotated[float, BeforeValidator(seconds), Field(gt=0)]
"""Seconds."""

Names = Annotated[tuple[Annotated[str, Field(min_length=1)], ...], NoDecode, BeforeValidator(_listed)]
"""One name or a list of names."""
