"""A table's cells: how they are kept safe in a spreadsheet, and what they mean in a message."""

import math
import re
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

import msgspec

from streamnb.errors import InputError

Cell = Any
"""Text, a number, a truth value, a date or `None`; from JSON, also a list or an object."""


class Row(NamedTuple):
    number: int
    cells: Sequence[Cell]
    fault: str | None = None


# The guards match their own marks too, which is what lets `unguarded` undo them exactly.
_FORMULA = re.compile(r"(?!-[0-9]{1,11}(?:\.[0-9]+)?\Z)'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_DIGITS = re.compile(r"(?:[0-9]{12,}|0[0-9]+|[0-9]+[eE][0-9]+)\t*")


def guarded(text: str) -> str:
    """Text as a CSV cell that a spreadsheet neither runs as a formula nor rounds as a number."""
    if _FORMULA.match(text):
        return "'" + text
    return text + "\t" if _DIGITS.fullmatch(text) else text


def unguarded(cell: str) -> str:
    if cell.startswith("'") and _FORMULA.match(cell[1:]):
        return cell[1:]
    return cell[:-1] if cell.endswith("\t") and _DIGITS.fullmatch(cell) else cell


def is_blank(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, str) and (not cell or cell.isspace()))


def as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None:
        return ""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    if isinstance(cell, date):
        return cell.isoformat(" ") if isinstance(cell, datetime) else cell.isoformat()
    if isinstance(cell, bool | list | dict):
        return msgspec.json.encode(cell).decode()
    return str(cell)


def as_name(cell: Cell) -> str:
    """A label or a category: spaces around it are a slip of the hand."""
    return as_text(cell).strip()


_ERRORS = frozenset(("#N/A", "#VALUE!", "#REF!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"))


def as_label(cell: Cell) -> str | None:
    """What a failed look-up leaves in a cell is a missing label, not a class."""
    name = as_name(cell)
    # Excel writes these to CSV for the truth values that a workbook gives as "true" and "false".
    if name in ("TRUE", "FALSE"):
        return name.lower()
    return None if name in _ERRORS else name


_NUMBER = re.compile(r"(?P<digits>[-+]?[\d.](?:[\d.,\s]*\d)?(?:[eE][-+]?\d+)?)\s*(?P<unit>[万萬亿億%]?)\+?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_SPACED = re.compile(r"\s(?=\d{3}(?!\d))")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_UNITS = {"": 1, "万": 1e4, "萬": 1e4, "亿": 1e8, "億": 1e8, "%": 0.01}


def as_number(cell: Cell) -> Cell:
    """A number such as `1,200`, `0,5` or `3.5万`. Anything else stays text, for the decoder to refuse."""
    if not (isinstance(cell, str) and len(cell) < 64 and (match := _NUMBER.fullmatch(cell.strip()))):
        return cell
    digits = _SPACED.sub("", match["digits"])
    try:
        number = float(digits.replace(",", "" if _GROUPED.fullmatch(digits) else ".")) * _UNITS[match["unit"]]
    except ValueError:
        return cell
    return number if math.isfinite(number) else cell


def as_unambiguous_number(cell: Cell) -> Cell:
    """For a file with semicolons, which spreadsheets write where the comma is the decimal mark."""
    if _EITHER_WAY.fullmatch(cell.strip()):
        raise InputError(f"{cell!r} may be a fraction or thousands: save the file as xlsx, or with commas")
    return as_number(cell)


_TRUTHS = dict.fromkeys(("true", "1", "yes", "y", "是"), True) | dict.fromkeys(
    ("false", "0", "no", "n", "否"), False
)


def as_truth(cell: Cell) -> Cell:
    return _TRUTHS.get(as_name(cell).lower(), cell)
