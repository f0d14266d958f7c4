"""Choose thresholds that people can read, and that no training value crosses when it is stored another way.

A table is often deployed with other types than it was learned with: 4.9 is 4.90000010 as a 32-bit float, and
that float is 4.9 again once it is written as text or as a decimal.
"""

import attrs
import numpy as np

from rulekit.engine.bin_mappers import BinMapper, BinMappers
from rulekit.engine.draft import Cuts
from rulekit.engine.totals import Floats, Ints

_ROUND_TIMES = (86_400e6, 3_600e6, 60e6, 1e6, 1e3, 1)  # a day, an hour... in microseconds
_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(23)])  # all that a float holds exactly
_SINGLE_DIGITS = 6  # decimals of this many digits stay distinct as 32-bit floats
_EDGES_READ = 64  # enough of a column's values to tell how many decimal places it is recorded to
_MOST_PLACES = 14  # finer decimals are beyond what some targets compare exactly


def thresholds(mappers: BinMappers, columns: Ints, low: Floats, high: Floats) -> Floats:
    """The plainest number in each gap [low, high). Entries that are no gap keep `low`."""
    chosen, gaps = low.copy(), np.flatnonzero(np.isfinite(low))
    kinds = [mappers[i].column.kind if mappers[i].ranked is None else "rank" for i in columns[gaps].tolist()]
    for kind in set(kinds) - {"rank"}:
        own = gaps[np.array(kinds) == kind]
        if kind in ("date", "datetime"):
            chosen[own] = _round_time(low[own], high[own], _ROUND_TIMES if kind == "datetime" else (1,))
        else:
            chosen[own] = shortest(low[own], high[own], whole=kind != "float")
            chosen[own] = at_any_width(mappers, columns[own], chosen[own], low[own], high[own])
    return chosen


def at_any_width(mappers: BinMappers, columns: Ints, numbers: Floats, low: Floats, high: Floats) -> Floats:
    """Thresholds of numeric columns, moved within their gaps where a value could cross them at 32 bits."""
    distinct, which = np.unique(columns, return_inverse=True)
    used = [mappers[column] for column in distinct.tolist()]
    scales = np.array([mapper.column.scale or 0 for mapper in used])[which]
    is_float = np.array([mapper.column.kind == "float" for mapper in used])[which]
    ticks = _POWERS_OF_TEN[scales.clip(0, _MOST_PLACES)]  # a decimal's ticks count its last place
    before, (low, high) = numbers / ticks, _gap_at_any_width(low / ticks, high / ticks)
    moved, has_room = before.copy(), (low < high) & (scales <= _MOST_PLACES)
    crossed = has_room & ((before < low) | (before >= high))
    if crossed.any():
        moved[crossed] = shortest(low[crossed], high[crossed])

    # A value outside the gap's own rows may equal the threshold. Move on to where none does.
    exposed = has_room & (_single(moved) > moved) & (abs(moved) < 10**_SINGLE_DIGITS)
    for index in np.unique(which[exposed]).tolist():
        own = np.flatnonzero(exposed & (which == index))
        moved[own] = _between_steps(used[index], moved[own], high[own])

    in_ticks = np.where(is_float, moved, np.round(np.where(is_float, 0, moved) * ticks, 1))
    fits = is_float | ((low <= in_ticks / ticks) & (in_ticks / ticks < high))
    return np.where((moved != before) & fits, in_ticks, numbers)


def _single(numbers: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return numbers.astype(np.float32).astype(np.float64)


def _gap_at_any_width(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """What is left of [low, high) when its ends may be 32-bit floats, or the text that those print as."""
    with np.errstate(over="ignore", invalid="ignore"):
        narrow_low, narrow_high = low.astype(np.float32), high.astype(np.float32)
        below_high = np.nextafter(narrow_high, np.float32(-np.inf))
    printed = narrow_low.astype(str).astype(np.float64)
    # From half-way on, a number rounds to `high`: so does the threshold, where an engine narrows it.
    half_way = below_high.astype(np.float64) / 2 + narrow_high.astype(np.float64) / 2
    return np.maximum(np.maximum(low, narrow_low), printed), np.minimum(high, half_way)


def _between_steps(mapper: BinMapper, numbers: Floats, high: Floats) -> Floats:
    """4.9 becomes 4.95 in a column of tenths that may hold 4.9. Nothing moves in one with many digits."""
    if (places := _places(mapper)) is None:
        return numbers
    steps = np.round(numbers * 10.0**places)
    halves = (2 * steps + 1) / (2 * 10.0**places)
    on_a_step = (steps / 10.0**places == numbers) & (abs(steps) < 10 ** (_SINGLE_DIGITS - 1))
    if mapper.whole:  # its edges are all the values that it holds
        on_a_step &= np.isin(_single(numbers), _single(mapper.edges / 10.0 ** (mapper.column.scale or 0)))
    moved, own = numbers.copy(), on_a_step & (halves < high)
    # A wide gap may have a later step that is safe, which is shorter to write than a half.
    later = shortest(halves[own], high[own])
    moved[own] = np.where((_single(later) <= later) & (later.round(places) == later), later, halves[own])
    return moved


def _places(mapper: BinMapper) -> int | None:
    """The decimal places that a column is recorded to; None if most of its values are no short decimals."""
    values = mapper.edges[:: len(mapper.edges) // _EDGES_READ + 1] / 10.0 ** (mapper.column.scale or 0)
    values, powers = values[abs(values) < 10**_SINGLE_DIGITS, None], _POWERS_OF_TEN[: _MOST_PLACES + 1]
    steps = np.round(values * powers)
    exact = (steps / powers == values) | (_single(steps / powers) == values)
    short = exact & (abs(steps) < 10**_SINGLE_DIGITS)
    found = np.sort(short.argmax(axis=1)[short.any(axis=1)])
    # Not the most places: a few edges are an imputed mean, or were put between values.
    return int(found[3 * len(found) // 4]) if 2 * len(found) > len(values) else None


def with_thresholds(cuts: Cuts, mappers: BinMappers) -> Cuts:
    """Cuts for rows that they were not grown on, which may fall inside a gap."""
    return attrs.evolve(cuts, low=thresholds(mappers, cuts.column, cuts.low, cuts.high))


def shortest(low: Floats, high: Floats, whole: bool = False) -> Floats:
    """The decimal with the fewest digits in each [low, high); of several, the nearest to the middle."""
    with np.errstate(all="ignore"):
        middle = low / 2 + high / 2
        # A step wider than the gap has at most one multiple in it, and any shorter decimal is that one.
        widest = np.floor(np.log10(high / 2 - low / 2) + np.log10(2)) + 1
        chosen = np.where((low <= 0) & (high > 0), 0.0, np.nan)
        for finer in range(3):
            exponent = np.nan_to_num(widest - finer).clip(0 if whole else -22, 22).astype(int)
            up, down = _POWERS_OF_TEN[exponent.clip(0)], _POWERS_OF_TEN[(-exponent).clip(0)]
            nearest = np.ceil(middle / up * down - 0.5)
            for multiple in (nearest, nearest - 1, nearest + 1):
                number = multiple * up / down
                chosen = np.where(np.isnan(chosen) & (low <= number) & (number < high), number, chosen)
    for index in np.flatnonzero(np.isnan(chosen) | (widest > 22)):
        chosen[index] = _shortest_by_printing(float(low[index]), float(high[index]))
    return chosen


def _shortest_by_printing(low: float, high: float) -> float:
    """For magnitudes beyond the exact powers of ten."""
    rounded = (float(f"{near:.{digits}e}") for digits in range(17) for near in (low / 2 + high / 2, low))
    return 0.0 if low <= 0 < high else next((number for number in rounded if low <= number < high), low)


def _round_time(low: Floats, high: Floats, steps: tuple[float, ...]) -> Floats:
    chosen = low
    for step in reversed(steps):
        number = np.ceil((low / 2 + high / 2) / step - 0.5) * step
        chosen = np.where((low <= number) & (number < high), number, chosen)
    return chosen
