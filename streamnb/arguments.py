"""Takes what Python callers pass, such as lists, NumPy arrays and pandas columns, as the model wants it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from numbers import Integral, Real
from typing import Any

import numpy as np

from streamnb.errors import InputError
from streamnb.times import ZONE, epoch


def as_list(values: Iterable[Any], what: str) -> list[Any]:
    """What pandas takes for missing becomes None."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"expected a list of {what}s, got one {type(values).__name__}")
    if hasattr(values, "isna") and hasattr(values, "tolist") and values.isna().any():
        return [None if gap else value for value, gap in zip(values.tolist(), values.isna(), strict=True)]
    if type(values) is list:
        return values
    return values.tolist() if hasattr(values, "tolist") else list(values)


def as_texts(texts: Iterable[str]) -> list[str]:
    return texts if type(texts) is list else as_list(texts, "text")


def as_fields(fields: Mapping[str, Iterable[Any]], categorical: Sequence[str]) -> dict[str, list[Any]]:
    if not hasattr(fields, "items"):
        raise InputError(f"expected fields to map each name to its values, got a {type(fields).__name__}")
    return {
        name: (as_names if name in categorical else as_list)(values, f"{name} value")
        for name, values in fields.items()
    }


def as_labels(labels: Iterable[Any]) -> list[str | None]:
    """As `as_names`, without the spaces around a name, which a message's label loses too."""
    listed = as_list(labels, "label")
    with suppress(TypeError):  # What cannot be hashed is refused below.
        if all(type(name) is str and name == name.strip() for name in set(listed)):
            return listed
    return [name and name.strip() for name in as_names(listed, "label")]


def as_names(values: Iterable[Any], what: str) -> list[str | None]:
    """Ids or labels as strings, so that 7, 7.0 and "7" are one. None and NaN are missing."""
    listed = as_list(values, what)
    return listed if set(map(type, listed)) <= {str} else [_name(value, what) for value in listed]


def _name(value: Any, what: str) -> str | None:
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Real):
        return (
            None if value != value else str(int(number) if (number := float(value)).is_integer() else number)
        )
    if value is None:
        return None
    raise InputError(f"each {what} must be a string or a number, got {type(value).__name__}")


def as_times(times: Iterable[Any]) -> list[Any]:
    """Seconds since 1970, from datetimes or from what a message may hold."""
    if isinstance(times, np.ndarray) and times.dtype.kind == "M":
        times = times.astype("M8[us]")
    return [_seconds(value) for value in as_list(times, "time")]


def _seconds(value: Any) -> Any:
    if value is None or value != value:
        return None
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=ZONE)).timestamp()
    try:
        return epoch(value.isoformat() if isinstance(value, date) else value)
    except (ValueError, TypeError) as error:
        raise InputError(f"the time {value!r:.80} cannot be read: {error}") from None
