"""Tell identifiers from measurements and categories: by a column's values first, and its name second."""

import functools
import re
from collections.abc import Callable

import attrs
import numpy as np
import polars as pl

from rulekit.backends.preparing.times import is_calendar, trend
from rulekit.backends.preparing.vocabulary import Hint, hint_of, is_personal_name
from rulekit.engine.totals import Floats
from rulekit.model.columns import EXACT_IN_A_FLOAT
from rulekit.tables import Table

# Given a column and two whole numbers, how many rows hold each whole number from the one to the other.
Tally = Callable[[str, int, int], Floats]

FEWEST_VALUES = 10  # fewer say nothing of what a column is
_KINDS = 20  # a `customer` or a `phone` with no more values may be a kind of customer or of phone
_KEY_VALUES = 100  # and a `campaign_id` with no more is a category
_READ_LABELS, _LONGEST_ID = 50, 300
_PROSE_WORDS = 4

_ALWAYS_PERSONAL = re.compile(
    r"(?i)\s*([^@\s]+@[^@\s]+\.[^@\s]+|[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12})\s*"  # e-mail, UUID
)
_LONG_CODE = re.compile(
    r"[A-Za-z]{0,8}[-_ #+(]{0,2}(\d[-. ()/]{0,2}){7,}[A-Za-z]{0,2}"  # account, phone or card number
    r"|[A-Z]{2}\d\d[A-Z\d ]{11,38}|(?=.*\d)[0-9a-fA-F]{12,}|(\d{1,3}\.){3}\d{1,3}"  # IBAN, hash, IP address
    r"|[A-Z]{1,3}-[A-Z]{1,2}[ -]\d{1,4}|[A-Z]{2}\d\d ?[A-Z]{3}|[A-Z]{2}-\d{3}-[A-Z]{2}"  # number plate
)
_NUMBERED = re.compile(r"([^\W\d]{0,12}[-_ #]?)\d+")  # S042
_DATE_OR_AMOUNT = re.compile(
    r"(19|20)\d\d[-/.]?[01]\d[-/.]?[0-3]\d|\d\d?[-/.]\d\d?[-/.]\d{4}|\d+\.\d+"
    r"|\d{5}-\d{4}|\d+0 ?- ?\d+[09]"  # ZIP+4, a band
)

_TALLIED = 4096  # consecutive numbers, which are enough to show how all were given out
_SPARSEST = 12  # a row number is still seen as one when only one row in this many is left
_SURE_NEIGHBOURS = 20  # chance gives so many neighbours and no repeat once in 3,000 columns
_FEWEST_RESTARTED = 25
_CYCLES = (31, 52, 53, 60, 360, 365, 366)  # days, weeks, minutes and degrees restart too
_LONG_COUNT = 1000  # a measurement may be swept in steps of 1, but not for so long, nor from so high
_TOO_MANY_FOR_CHANCE = 5000  # close values of which none repeats; fewer may be a sample with distinct values
_SORTED = 0.8  # a `trend`, which allows for a few restarts
# Digits of a code, by what else speaks for it: its name, a prefix that all share, or nothing.
_NAMED_DIGITS, _PREFIXED_DIGITS, _BARE_DIGITS, _MOST_DIGITS = 5, 8, 15, 20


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
    if hint in (Hint.CATEGORY, Hint.MEASURE):
        return False
    if (hint is Hint.PERSON and count > _KINDS) or (hint is Hint.KEY and count > _KEY_VALUES):
        return True
    if count < FEWEST_VALUES and hint is not Hint.PERSON:
        return False
    if hint in (Hint.PERSON, Hint.RECORD) and count >= FEWEST_VALUES and _are_numbered(some):
        return True
    is_likely = count > _KINDS or hint is Hint.PERSON
    # The list of given names is short, so it knows only some of any real people.
    if _share(is_personal_name, some) > (0.3 if is_likely else 0.6):
        return True
    return is_likely and count >= FEWEST_VALUES and _share(_is_code, some) > 0.8


def is_prose(labels: pl.Series) -> bool:
    def wordy(label: str) -> bool:
        return sum(word.isalpha() for word in label.split()) >= _PROSE_WORDS

    return _share(wordy, _some(labels)) > 0.5


def is_numeric_identifier(name: str, seen: pl.Series, n_rows: int, tally: Tally, alone: bool) -> bool:
    """`seen` is a numeric column of `n_rows` rows, or a sample of it. `alone`: there is no other feature."""
    hint = hint_of(name)
    if hint is Hint.MEASURE or (alone and hint is Hint.NONE):
        return False
    in_order = _whole_numbers(seen)
    numbers = np.sort(in_order)
    count = int(np.count_nonzero(numbers[1:] != numbers[:-1])) + 1
    if count < FEWEST_VALUES or numbers[0] < -1 or (hint is Hint.CATEGORY and count < len(numbers)):
        return False
    if hint is Hint.PERSON and (count > _KINDS or _is_even(numbers)):
        return True
    if hint is Hint.RECORD and count > _KINDS and (_is_even(numbers) or numbers[0] >= _LONG_COUNT):
        return True
    if hint in (Hint.PERSON, Hint.KEY) and (count > _KEY_VALUES or count > 0.8 * len(numbers)):
        return True
    if is_calendar(numbers):
        return False
    is_named = hint is not Hint.NONE and hint is not Hint.CATEGORY
    if is_named and count == len(numbers) > _KEY_VALUES:
        return True
    if count > _KINDS and _is_long_number(numbers, count, hint):
        return True
    if len(seen) == n_rows:
        n_rows, count_of = len(numbers), functools.partial(tally_of, numbers)
    elif _may_be_serial(numbers):
        count_of = functools.partial(tally, name)
    else:
        return False
    if count == len(numbers) and _counts_in_steps(numbers, in_order, n_rows):
        return True
    return _is_serial(numbers, in_order, n_rows, count_of, is_named)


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


def _are_numbered(labels: list[str]) -> bool:
    """One word and a number each, as S001 and S002 are and the models of a phone are not."""
    matches = [_NUMBERED.fullmatch(label) for label in labels]
    return all(matches) and len({match[1] for match in matches if match}) == 1


def _is_code(label: str) -> bool:
    """As long as an account or phone number, or saying what it numbers, as CUST-042 does."""
    hint = hint_of(label)
    if hint is Hint.PERSON:
        return any(map(str.isdigit, label))
    if hint is Hint.CATEGORY or _DATE_OR_AMOUNT.fullmatch(label):
        return False
    return bool(_LONG_CODE.fullmatch(label))


def _whole_numbers(series: pl.Series) -> Floats:
    """The values that are present; none, unless all are whole. A gap turns pandas' integers to floats."""
    whole = series.dtype.is_integer()
    plain = series.dtype in (pl.Int64, pl.Float64)
    numbers = (series if plain else series.cast(pl.Float64)).to_numpy().astype(float, copy=False)
    if not whole and ((numbers > np.floor(numbers)) | (numbers > EXACT_IN_A_FLOAT)).any():
        return numbers[:0]
    return numbers[~np.isnan(numbers)] if series.null_count() or not whole else numbers


def _is_even(numbers: Floats) -> bool:
    """Ids spread evenly, so the middle half of the rows takes about half of the range. Counts pile up."""
    quarter = len(numbers) // 4
    return bool(numbers[-1 - quarter] - numbers[quarter] > (numbers[-1] - numbers[0]) / 3)


def _is_long_number(numbers: Floats, count: int, hint: Hint) -> bool:
    """Codes have a fixed number of digits and are not round. So may amounts be, so more must speak for it."""
    digits = len(str(int(numbers[-1])))
    recurs = len(numbers) - count > max(2, len(numbers) // 1000)
    # A tenth of all codes have lost a leading zero, and a few rows may hold 0 or -1 for "unknown".
    shortest = numbers[len(numbers) // 6 if recurs else 0]
    if hint is Hint.NUMBERED:
        fewest = _NAMED_DIGITS
    elif numbers[-1] - shortest < shortest / 100 or hint not in (Hint.NONE, Hint.CATEGORY):
        fewest = _PREFIXED_DIGITS
    else:
        fewest = _BARE_DIGITS
    is_fixed = fewest <= digits <= _MOST_DIGITS and shortest >= 10.0 ** (digits - 1)
    return bool(is_fixed and (numbers % 10 == 0).mean() < 0.5)


def _may_be_serial(sample: Floats) -> bool:
    """Spares a pass over the table for the many measurements that thin out or pile up at their low end."""
    lowest_tenth = (sample[len(sample) // 10] - sample[0]) / (sample[-1] - sample[0])
    return bool(0.02 < lowest_tenth < 0.25)


def _counts_in_steps(numbers: Floats, in_order: Floats, n_rows: int) -> bool:
    """Whether distinct numbers run 1, 3, 5 or 10, 20, 30. An experiment's settings are few, or from 0."""
    if n_rows <= _KINDS or numbers[-1] >= EXACT_IN_A_FLOAT:
        return False
    step = np.diff(numbers).min()
    unseen = _SPARSEST * (n_rows / len(numbers) - 1)  # the rows that a sample may lack at either end
    if step < 2 or not 0 < numbers[0] <= step * (1 + unseen):
        return False
    if abs((numbers[-1] - numbers[0]) / step + 1 - n_rows) > 2 * unseen or (np.diff(numbers) % step).any():
        return False
    return numbers[0] % step <= 1 and (n_rows > _TOO_MANY_FOR_CHANCE or trend(in_order) > _SORTED)


def _is_serial(
    numbers: Floats, in_order: Floats, n_rows: int, tally: Callable[[int, int], Floats], is_named: bool
) -> bool:
    """Whether the numbers were counted off.

    Two rows of a measurement are as likely to be equal as for the second to be one more than the first.
    Counting gives such neighbours without the repeats or, if it restarts, the same repeats for every number.
    """
    low, span = int(numbers[0]), int(numbers[-1] - numbers[0]) + 1
    # A counter runs for longer than it has runs; the levels of a grid or a calendar do not.
    if span > _SPARSEST * n_rows or span < 2 * n_rows / span or numbers[-1] >= EXACT_IN_A_FLOAT:
        return False
    rows = tally(low, low + min(span, _TALLIED) - 1)
    neighbours, repeats = (rows[1:] * rows[:-1]).sum(), (rows * (rows - 1)).sum()
    is_plain = span == n_rows or (low <= 2 and neighbours >= FEWEST_VALUES)
    if (is_plain and not repeats) or neighbours >= _SURE_NEIGHBOURS + 5 * repeats:
        return is_named or n_rows > _TOO_MANY_FOR_CHANCE or _starts_and_runs_as_a_count(in_order, low, span)
    if not repeats or span in _CYCLES or span < (_FEWEST_RESTARTED if low <= 1 else _KEY_VALUES):
        return False
    # By chance, neighbouring counts would differ by this much; the shorter the run, the less is trusted.
    unevenness = np.square(np.diff(rows)).sum() / (rows[1:] + rows[:-1]).sum()
    return bool(unevenness < (0.4 if np.count_nonzero(rows) >= _KEY_VALUES else 0.1))


def _starts_and_runs_as_a_count(in_order: Floats, low: int, span: int) -> bool:
    """A measurement may be distinct too, so it takes two of: a start at 1, few gaps and a sorted table."""
    filled, is_sorted = len(in_order) / span, trend(in_order) > _SORTED
    if low <= 3 / filled:
        return is_sorted or filled >= 0.5
    is_long = low in (100, 101) or max(low, len(in_order)) >= _LONG_COUNT
    return is_long and filled >= (0.5 if is_sorted else 0.98)
