"""Whether the first row of a table names its columns, or is a row like the others."""

import itertools
import re
from collections.abc import Sequence

from rulekit.tables.labels import present

_VALUE = re.compile(r"[-+]?\.?\d[\d.,/: -]*([eE][-+]?\d+)?")  # a number, a date or a time
_PERIOD = re.compile(r"(19|20)\d\d([-/]\d\d)?")
_FEWEST_ROWS = 5  # with fewer, a name that recurs below may be chance
_SERIES = 5  # so many rising or falling numbers are names, such as wavelengths


def is_data(first: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """`rows` are the next few."""
    rows = [cells for cells in rows if len(cells) == len(first) and cells != first]
    values, n_words, n_recurring = [], 0, 0
    for top, column in zip(map(str.strip, first), zip(*rows, strict=True), strict=False):
        if not present([top], ()):
            continue
        below = [cell.strip() for cell in present(column, ())]
        if _VALUE.fullmatch(top):
            values.append(top)
        elif below and all(map(_VALUE.fullmatch, below)):
            return False  # a word above numbers
        else:
            n_words, n_recurring = n_words + 1, n_recurring + (top in below)
    if not values:
        return len(rows) >= _FEWEST_ROWS and 2 * n_recurring > n_words > 1
    return n_recurring > 0 or not _are_names(values, first[0].strip())


def _are_names(values: list[str], first: str) -> bool:
    """Years, months, the numbers that pandas gives to columns, or a long series."""
    if all(map(_PERIOD.fullmatch, values)):
        return True
    try:
        numbers = [float(value) for value in values]
    except ValueError:
        return len(values) >= _SERIES and len(set(values)) == len(values) and "," not in "".join(values)
    steps = {after - before for before, after in itertools.pairwise(numbers)}
    if all(value.isdigit() for value in values) and steps <= {1} and numbers[0] <= 1:
        return len(values) > 1 or first != "1"
    return len(values) >= _SERIES and (min(steps) > 0 or max(steps) < 0)
