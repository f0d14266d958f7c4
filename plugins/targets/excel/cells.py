"""What a cell can hold, and how a value is put in one."""

import math
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

from rulekit import Column, RulekitError
from rulekit.compiler import fits_a_double

DIGITS = 15
MAX_COLUMNS = 16_384
MAX_ROWS = 1_048_576
MAX_TEXT = 32_767
DAY_ZERO = datetime(1899, 12, 30)
MILLISECONDS_A_DAY = 86_400_000
_FIRST_DAY = date(1900, 3, 1)  # Excel takes 1900 for a leap year, and LibreOffice does not
_LEAST, _GREATEST = 2.2251e-308, 9.99999999999999e307


def column_letters(position: int) -> str:
    """Of the column at this position, from 0."""
    rest, last = divmod(position, 26)
    return (column_letters(rest - 1) if rest else "") + chr(ord("A") + last)


def text_length(text: str) -> int:
    """As Excel counts it, in UTF-16."""
    return len(text.encode("utf-16-le")) // 2


def in_range(number: float) -> bool:
    return not number or _LEAST <= abs(number) <= _GREATEST


def require_in_range(number: float) -> None:
    if not in_range(number):
        raise RulekitError(f"Excel cannot hold a number of the size of {number}. Choose another target.")


def holds(value: Any) -> bool:
    """Whether the value is itself after being typed into a cell. An empty cell is a missing value."""
    if isinstance(value, str):
        return 0 < text_length(value) <= MAX_TEXT and not set(value) & set("\0\r\ufffe\uffff")
    if isinstance(value, datetime):
        return not value.tzinfo and value.date() >= _FIRST_DAY and not value.microsecond % 1000
    if isinstance(value, date):
        return value >= _FIRST_DAY
    if isinstance(value, float):
        return math.isfinite(value) and in_range(value) and float(f"{value:.{DIGITS}g}") == value
    if isinstance(value, Decimal):
        return Decimal(f"{value:.{DIGITS}g}") == value
    return bool(abs(value) < 10**DIGITS)


def require_held(values: Iterable[tuple[Any, Column]]) -> None:
    """Refuse a constant that Excel would change."""
    for value, column in values:
        if value == "" or (holds(value) and fits_a_double(value, column)):
            continue
        if isinstance(value, str):
            limit = f"A cell holds up to {MAX_TEXT:,} characters, with no NUL or carriage return"
            value, mend = repr(value[:40]), "Clean the text"
        elif isinstance(value, date):
            limit = "Excel's dates start in March 1900, end at the millisecond and have no time zone"
            mend = "Fit on that column as a plain date or a number"
        else:
            limit, mend = f"Excel keeps {DIGITS} digits of a number", "Round it in the rules"
        raise RulekitError(
            f"{limit}, so it cannot hold {value} in {column.name!r}. {mend}, or choose another target."
        )


def serial(moment: date) -> float:
    """The number that stands for a date or a time in a cell."""
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    return (moment - DAY_ZERO) / timedelta(days=1)


class _AllDigits(float):
    """XlsxWriter formats a number to 16 digits, and a stored double may need 17."""

    def __format__(self, _spec: str) -> str:
        return repr(self).upper()


def put(sheet: Any, row: int, column: int, value: Any, style: Any = None) -> None:
    """Never through `write`, which turns text into formulas and links."""
    if value is None:
        sheet.write_blank(row, column, None, style)
    elif isinstance(value, bool):
        sheet.write_boolean(row, column, value, style)
    elif not isinstance(value, str):
        number = serial(value) if isinstance(value, date) else value
        require_in_range(number)
        sheet.write_number(row, column, _AllDigits(number), style)
    elif text_length(value) > MAX_TEXT:
        raise RulekitError(
            f"A cell holds {MAX_TEXT:,} characters, too few for {value[:40]!r}... "
            "Fit a smaller model, or choose another target."
        )
    elif value.startswith("<r>") and value.endswith("</r>"):  # taken for XML, unless it comes in runs
        sheet.write_rich_string(row, column, value[0], value[1], value[2:], *filter(None, [style]))
    else:
        sheet.write_string(row, column, value, style)
