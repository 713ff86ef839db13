"""Takes what Python callers pass, such as lists, NumPy arrays and pandas columns, as the model wants it."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from numbers import Integral, Real
from typing import Any

import numpy as np

from streamnb.errors import InputError
from streamnb.times import ZONE, epoch


def _listed(values: Iterable[Any], what: str) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"expected a list of {what}s, got one {type(values).__name__}")
    return values.tolist() if hasattr(values, "tolist") else list(values)


def as_texts(texts: Iterable[str]) -> list[str]:
    return texts if type(texts) is list else _listed(texts, "text")


def as_fields(fields: Mapping[str, Iterable[Any]] | None) -> dict[str, list[Any]] | None:
    if fields is None:
        return None
    return {name: _listed(values, f"{name} value") for name, values in fields.items()}


def as_names(values: Iterable[Any], what: str) -> list[str | None]:
    """Ids or labels as strings, so that 7, 7.0 and "7" are one. None and NaN are missing."""
    listed = _listed(values, what)
    return listed if set(map(type, listed)) <= {str} else [_name(value, what) for value in listed]


def _name(value: Any, what: str) -> str | None:
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Real):
        return None if value != value else repr(float(value)).removesuffix(".0")
    if value is None:
        return None
    raise InputError(f"each {what} must be a string or a number, got {type(value).__name__}")


def as_times(times: Iterable[Any]) -> list[Any]:
    """Seconds since 1970, from datetimes or from what a message may hold."""
    if isinstance(times, np.ndarray) and times.dtype.kind == "M":
        times = times.astype("M8[us]")
    return [_seconds(value) for value in _listed(times, "time")]


def _seconds(value: Any) -> Any:
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=ZONE)).timestamp()
    try:
        return None if value is None or value != value else epoch(value)
    except (ValueError, TypeError) as error:
        raise InputError(f"the time {value!r:.80} cannot be read: {error}") from None
