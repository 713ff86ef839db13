"""The ways that people and spreadsheets write a time, turned into the ISO 8601 of a message."""

import re
import unicodedata
from datetime import date, datetime, timedelta

from streamnb.errors import InputError
from streamnb.files.cells import Cell, as_number, as_text
from streamnb.files.options import DateOrder
from streamnb.times import epoch

_CHINESE = str.maketrans(
    {"年": "-", "月": "-", "日": " ", "号": " ", "时": ":", "点": ":", "分": ":", "秒": ""}
)
_HALF_DAY = re.compile(r"(上午|下午) ?([\d:]+)")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.]+(?:Z|[+-][\d:]+)?)?", re.ASCII)
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d\d(?:\d\d)?\b")
_EXCEL_DAYS = range(20_000, 80_000)
"""1954 to 2119 as Excel counts days. As epoch seconds they would all be on 1 January 1970."""


def as_time(cell: Cell, order: DateOrder | None, strict: bool) -> Cell:
    """A time that a message may have. What is no whole date stays as it is, for the decoder to refuse.

    `strict` stops at a date whose day and month could be swapped.
    """
    if isinstance(cell, date):
        return cell.isoformat()
    if isinstance(cell, str) and _ISO.fullmatch(cell):
        return cell
    text = unicodedata.normalize("NFKC", as_text(cell)).strip()
    number = as_number(text)
    if isinstance(number, float) and int(number) in _EXCEL_DAYS:
        return (datetime(1899, 12, 30) + timedelta(seconds=round(number * 86400))).isoformat()
    try:
        return text if _is_understood(text) else _parsed(text, order).isoformat()
    except InputError:
        if strict:
            raise
        return cell
    except ValueError, OverflowError:
        return cell


def _is_understood(text: str) -> bool:
    """Whether a message may spell its time so. Asking is many times quicker than the general parser."""
    try:
        return text[:4].isdigit() and epoch(text) >= 0
    except ValueError:
        return False


def _parsed(text: str, order: DateOrder | None) -> datetime:
    from dateutil import parser

    if len(text) > 64:
        raise ValueError(text)
    if not text.isascii():
        text = text.translate(_CHINESE).strip(": ")
        text = _HALF_DAY.sub(lambda half: f"{half[2]} {'AM' if half[1] == '上午' else 'PM'}", text)
    day_first = _day_first(text, order)
    # The parser fills in what is missing, so a whole date is one that two defaults agree on.
    one, other = (
        parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
    )
    if one != other:
        raise ValueError(text)
    return one


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError(f"{name} names several time zones")
    return offset


def _day_first(text: str, order: DateOrder | None) -> bool:
    match = _YEAR_LAST.search(text) if not text[:4].isdigit() else None
    if match is None:
        return False
    first, second = int(match[1]), int(match[2])
    if order is None and first != second and max(first, second) <= 12:
        raise InputError(
            f"{text!r} may have its day or its month first: add --date-order dmy or --date-order mdy"
        )
    return order == "dmy"
