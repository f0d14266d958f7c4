"""Tell identifiers from measurements and categories: by a column's values first, and its name second."""

import functools
import re
from collections.abc import Callable

import attrs
import numpy as np
import polars as pl

from rulekit.backends.preparing.vocabulary import Hint, hint_of, is_personal_name
from rulekit.engine.totals import Floats
from rulekit.model.columns import EXACT_IN_A_FLOAT
from rulekit.tables import Table

# Given a column and two whole numbers, how many rows hold each whole number from the one to the other.
Tally = Callable[[str, int, int], Floats]

FEWEST_VALUES = 10  # fewer say nothing of what a column is
_PERSON_VALUES = 20  # a `customer` or a `phone` with no more values is a kind of customer or of phone
_KEY_VALUES = 100  # and a `campaign_id` with no more is a category
_READ_LABELS, _LONGEST_ID = 50, 300
_PROSE_WORDS = 4

_ALWAYS_PERSONAL = re.compile(
    r"(?i)\s*([^@\s]+@[^@\s]+\.[^@\s]+|[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12})\s*"  # e-mail, UUID
)
_LONG_CODE = re.compile(
    r"[A-Za-z]{0,8}[-_ #+(]{0,2}(\d[-. ()/]{0,2}){7,}[A-Za-z]{0,2}"  # account, phone or card number
    r"|[A-Z]{2}\d\d[A-Z\d ]{11,38}|(?=.*\d)[0-9a-fA-F]{12,}|(\d{1,3}\.){3}\d{1,3}"  # IBAN, hash, IP address
)
_DATE_OR_AMOUNT = re.compile(
    r"(19|20)\d\d[-/.]?[01]\d[-/.]?[0-3]\d|\d\d?[-/.]\d\d?[-/.]\d{4}|\d+\.\d+"
    r"|\d{5}-\d{4}|\d+0 ?- ?\d+[09]"  # ZIP+4, a band
)

_TALLIED = 4096  # consecutive numbers, which are enough to show how all were given out
_SPARSEST = 12  # a row number is still seen as one when only one row in this many is left
_SURE_NEIGHBOURS = 20  # chance gives so many neighbours and no repeat once in 3,000 columns
_FEWEST_RESTARTED = 25
_CYCLES = (31, 52, 53, 60, 360, 365, 366)  # days, weeks, minutes and degrees restart too
_YEARS = (1500, 2200)
_UNIX_SECONDS = (9e8, 2.2e9)  # 1998 to 2039
_REPEATED_DIGITS, _UNIQUE_DIGITS, _MOST_DIGITS = 8, 11, 20


@attrs.frozen(eq=False)
class SampledTable(Table):
    """Some rows of a larger table. Row numbers show only among all the rows."""

    n_rows: int = attrs.field(kw_only=True)
    tally: Tally = attrs.field(kw_only=True)


def is_text_identifier(name: str, labels: pl.Series, n_present: int) -> bool:
    """Whether a column with these distinct values holds identifiers or free text."""
    hint, count = hint_of(name), len(labels)
    most = 0.9 if hint is Hint.CATEGORY else 0.5 if n_present >= 100 else 0.8
    if count >= FEWEST_VALUES and count > n_present * most:
        return True
    some = _some(labels)
    if _share(_ALWAYS_PERSONAL.fullmatch, some) > 0.5:
        return True
    if count <= _PERSON_VALUES or hint in (Hint.CATEGORY, Hint.MEASURE):
        return False
    if hint is Hint.PERSON or (hint is Hint.KEY and count > _KEY_VALUES):
        return True
    # The list of given names is short, so it knows only some of any real people.
    return _share(_is_code, some) > 0.8 or _share(is_personal_name, some) > 0.3


def is_prose(labels: pl.Series) -> bool:
    def wordy(label: str) -> bool:
        return sum(word.isalpha() for word in label.split()) >= _PROSE_WORDS

    return _share(wordy, _some(labels)) > 0.5


def is_numeric_identifier(name: str, seen: pl.Series, n_rows: int, tally: Tally, alone: bool) -> bool:
    """`seen` is a numeric column of `n_rows` rows, or a sample of it. `alone`: there is no other feature."""
    hint = hint_of(name)
    if hint is Hint.MEASURE or (alone and hint is Hint.NONE):
        return False
    numbers = _whole_numbers(seen)
    count = int(np.count_nonzero(numbers[1:] != numbers[:-1])) + 1
    if count < FEWEST_VALUES:
        return False
    if hint is Hint.CATEGORY and count < len(numbers):
        return False
    if hint is Hint.PERSON and count > _PERSON_VALUES:
        return True
    if hint in (Hint.PERSON, Hint.KEY) and (count > _KEY_VALUES or count > 0.8 * len(numbers)):
        return True
    if _is_calendar(numbers):
        return False
    if hint is Hint.SERIAL and count == len(numbers) > _KEY_VALUES:
        return True
    if count > _PERSON_VALUES and _is_long_number(numbers, count):
        return True
    if len(seen) < n_rows:
        return _may_be_serial(numbers, n_rows) and _is_serial(numbers, n_rows, functools.partial(tally, name))
    return _is_serial(numbers, len(numbers), functools.partial(tally_of, numbers))


def tally_of(numbers: Floats, low: int, high: int, rows: Floats | None = None) -> Floats:
    """A `Tally` of numbers, each of which stands for one row or for its `rows`."""
    inside = np.flatnonzero(numbers <= high)
    inside = inside[numbers[inside] >= low]
    places = (numbers[inside] - low).astype(np.intp)
    return np.bincount(places, None if rows is None else rows[inside], high - low + 1).astype(float)


def _some(labels: pl.Series) -> list[str]:
    spread = labels if len(labels) <= _READ_LABELS else labels.gather_every(len(labels) // _READ_LABELS)
    return [label[:_LONGEST_ID].strip() for label in spread.to_list()]


def _share(test: Callable[[str], object], labels: list[str]) -> float:
    return sum(bool(test(label)) for label in labels) / max(len(labels), 1)


def _is_code(label: str) -> bool:
    """As long as an account or phone number, or saying what it numbers, as CUST-042 does."""
    hint = hint_of(label)
    if hint is Hint.PERSON:
        return any(map(str.isdigit, label))
    if hint is Hint.CATEGORY or _DATE_OR_AMOUNT.fullmatch(label):
        return False
    return bool(_LONG_CODE.fullmatch(label))


def _whole_numbers(series: pl.Series) -> Floats:
    """The values, sorted; none, unless they could be identifiers. A gap turns pandas' integers to floats."""
    whole = series.dtype.is_integer()
    plain = series.dtype in (pl.Int64, pl.Float64)
    numbers = (series if plain else series.cast(pl.Float64)).to_numpy().astype(float, copy=False)
    if not whole and ((numbers > np.floor(numbers)) | (numbers > EXACT_IN_A_FLOAT)).any():
        return numbers[:0]
    numbers = np.sort(numbers)
    numbers = numbers[: numbers.searchsorted(np.nan)]
    return numbers if len(numbers) and numbers[0] >= -1 else numbers[:0]


def _is_calendar(numbers: Floats) -> bool:
    """Years, Unix times at any precision, and dates written as 202401, 20240131 or longer."""
    low, high = numbers[len(numbers) // 20], numbers[-1]  # the lowest may be a 0 for "never"
    if any(_UNIX_SECONDS[0] <= low / unit and high / unit <= _UNIX_SECONDS[1] for unit in (1, 1e3, 1e6, 1e9)):
        return True
    after_year = len(str(int(high))) - 4
    if after_year not in (0, 2, 4, 6, 8, 10):
        return False
    if not _YEARS[0] <= low / 10**after_year <= high / 10**after_year <= _YEARS[1]:
        return False
    months = numbers[numbers >= low] // 10 ** (after_year - 2) % 100
    return after_year == 0 or bool(((months >= 1) & (months <= 12)).all())


def _is_long_number(numbers: Floats, count: int) -> bool:
    """Codes have a fixed number of digits. Amounts vary in length, or are round, or do not recur."""
    digits = len(str(int(numbers[-1])))
    recurs = len(numbers) - count > max(2, len(numbers) // 1000)
    if not (_REPEATED_DIGITS if recurs else _UNIQUE_DIGITS) <= digits <= _MOST_DIGITS:
        return False
    # A tenth of all codes have lost a leading zero, and a few rows may hold 0 or -1 for "unknown".
    shortest = numbers[len(numbers) // 6 if recurs else 0]
    return bool(shortest >= 10.0 ** (digits - 1) and (numbers % 10 == 0).mean() < 0.5)


def _may_be_serial(sample: Floats, n_rows: int) -> bool:
    """Spares a pass over the table for the many measurements that thin out or pile up at their low end."""
    lowest_tenth = (sample[len(sample) // 10] - sample[0]) / (sample[-1] - sample[0])
    return bool(0.02 < lowest_tenth < 0.25)


def _is_serial(numbers: Floats, n_rows: int, tally: Callable[[int, int], Floats]) -> bool:
    """Whether the numbers were counted off, in whatever order they now stand.

    Two rows of a measurement are as likely to be equal as for the second to be one more than the first.
    Counting gives such neighbours without the repeats or, if it restarts, the same repeats for every number.
    """
    low, span = int(numbers[0]), int(numbers[-1] - numbers[0]) + 1
    # A counter runs for longer than it has runs; the levels of a grid or a calendar do not.
    if span > _SPARSEST * n_rows or span < 2 * n_rows / span or numbers[-1] >= EXACT_IN_A_FLOAT:
        return False
    rows = tally(low, low + min(span, _TALLIED) - 1)
    neighbours, repeats = (rows[1:] * rows[:-1]).sum(), (rows * (rows - 1)).sum()
    if not repeats and (span == n_rows or (low <= 2 and neighbours >= FEWEST_VALUES)):
        return True
    if neighbours >= _SURE_NEIGHBOURS + 5 * repeats:
        return True
    if span in _CYCLES or span < (_FEWEST_RESTARTED if low <= 1 else _KEY_VALUES):
        return False
    # By chance, neighbouring counts would differ by this much; the shorter the run, the less is trusted.
    unevenness = np.square(np.diff(rows)).sum() / (rows[1:] + rows[:-1]).sum()
    return bool(unevenness < (0.4 if np.count_nonzero(rows) >= _KEY_VALUES else 0.1))
