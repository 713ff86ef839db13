"""What one JSON value means as a text, a name or a number. Null always means that it is missing."""

from typing import Any

from streamnb.messages.records import Cause, Unusable

LARGEST_NUMBER = 1e15
"""Of a numeric field."""

_KINDS = {
    str: "a string",
    int: "a number",
    float: "a number",
    bool: "a boolean",
    list: "an array",
    dict: "an object",
}


def wrong_type(expected: str, value: Any) -> Unusable:
    return Unusable(Cause.WRONG_TYPE, f"expected {expected}, got {_KINDS[type(value)]}")


def as_text(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    raise wrong_type("a string", value)


def as_id(value: Any) -> str | None:
    """1, 1.0 and "1" are one id, so that a CSV file and JSON agree."""
    if value is None or type(value) is str:
        return value or None
    if type(value) is float:
        return str(int(value) if value.is_integer() else value)
    if type(value) is int:
        return str(value)
    raise wrong_type("a string or a number", value)


def as_name(value: Any) -> str | None:
    """A source, say. Spaces around it cannot be seen in a spreadsheet, so they make no other name."""
    return (as_id(value) or "").strip() or None


def as_category(value: Any) -> str | None:
    """A class, or the value of a categorical field."""
    return str(value).lower() if type(value) is bool else as_name(value)


def as_number(value: Any, low: float = -LARGEST_NUMBER, high: float = LARGEST_NUMBER) -> float | None:
    if value is None or value == "":
        return None
    if type(value) not in (int, float):
        raise wrong_type("a number", value)
    if not low <= value <= high:
        raise Unusable(Cause.BAD_VALUE, f"expected a number from {low:g} to {high:g}")
    return float(value)
