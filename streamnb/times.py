"""The ways that a message may spell a time."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime

ZONE = timezone(timedelta(hours=8))
"""Of a time that names none. It is not the machine's, so that every worker reads a label alike."""

_END = datetime(2100, 1, 1, tzinfo=ZONE).timestamp()
_LOOSE = re.compile(
    r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?(?:[ T]*(\d\d?)[:时点](\d\d?)分?(?::?(\d\d?)秒?)?)?", re.ASCII
)
_NUMBER = re.compile(r"\d{9,}(?:\.\d+)?", re.ASCII)
_LONGEST = 64


def epoch(value: str | float | date) -> float:
    """Seconds since 1970, from an epoch number or a date. Raises ValueError for anything else.

    >>> epoch("2027-01-04T09:30:00+08:00") == epoch("2027年1月4日 9:30") == epoch(1799026200000)
    True
    """
    if isinstance(value, date):
        value = value.isoformat()
    try:
        seconds = _spelt(value.strip()) if isinstance(value, str) else _counted(value)
        if 0 <= seconds < _END:
            return seconds
    except ValueError, OverflowError, TypeError:
        pass
    raise ValueError('expected epoch seconds or a date such as "2027-01-04T09:30:00+08:00", in 1970 to 2099')


def _counted(number: float) -> float:
    """Seconds, or milli-, micro- or nanoseconds: in the years that are allowed only one of them fits.

    Digits that spell a day, a minute or a second from 1990 to 2099, such as 20270104, are that date.
    """
    for scale in (10**4, 10**8, 10**10):
        if 1990 * scale <= number < 2100 * scale and number == int(number):
            with suppress(ValueError):
                digits = str(int(number)).ljust(14, "0")
                return _spelt(f"{digits[:8]}T{digits[8:]}")
    for unit in (1, 10**3, 10**6):
        if number < 10**11 * unit:
            return number / unit
    return number / 10**9


def _spelt(text: str) -> float:
    if len(text) > _LONGEST:
        raise ValueError
    if _NUMBER.fullmatch(text):
        return _counted(float(text))
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _written_loosely(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=ZONE)).timestamp()


def _written_loosely(text: str) -> datetime:
    if loose := _LOOSE.fullmatch(text):
        year, month, day, hour, minute, second = map(int, loose.groups("0"))
        return datetime(year, month, day, hour, minute, second)
    # The dates of RSS and of Weibo's API.
    return parsedate_to_datetime(text)
