"""Numbers with as few digits as tell them apart."""

from collections.abc import Iterable

_FEWEST_DIGITS = 4
_MOST_DIGITS = 13  # beyond this, sums of floats differ by rounding alone
_ROUNDING = 1e-12  # of a share


def significant(number: float, digits: int = _FEWEST_DIGITS) -> str:
    """So many significant digits, without an exponent where it can be avoided."""
    return f"{number:,.0f}" if 10 ** (digits - 1) <= abs(number) < 1e15 else f"{number + 0.0:,.{digits}g}"


def enough_digits(numbers: Iterable[float | None]) -> int:
    """The fewest with which different numbers look different."""
    distinct = {float(f"{number:.{_MOST_DIGITS}g}") for number in numbers if number is not None}
    return next(
        digits
        for digits in range(_FEWEST_DIGITS, _MOST_DIGITS + 1)
        if len({significant(number, digits) for number in distinct}) == len(distinct)
    )


def decimals_of(share: float) -> int:
    """For its percentage: more near 0% and 100%, where a doubling would not show otherwise."""
    distance = min(share, 1 - share)
    return 1 + (_ROUNDING < distance < 0.01) + (_ROUNDING < distance < 0.0005)


def spell_share(share: float) -> str:
    return f"{share:.{decimals_of(share)}%}"
