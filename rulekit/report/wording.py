"""Numbers and conditions as the page shows them."""

import attrs

from rulekit.model.base import Model
from rulekit.model.conditions import Condition
from rulekit.model.spelling import MISSING_MARK, UNSEEN_MARK
from rulekit.ruletext import describe, spell_value

_NOTHING = "\u2013"


@attrs.frozen
class Phrase:
    text: str
    marks: str  # the footnotes for missing and unseen values
    in_full: str


def phrase(condition: Condition, model: Model) -> Phrase:
    column = model.inputs[condition.column]
    marked = describe(condition, column, marks=True)
    text = marked.rstrip(MISSING_MARK + UNSEEN_MARK)
    return Phrase(text, marked[len(text) :], describe(condition, column))


def percent(share: float | None) -> str:
    """Never rounded to all or nothing."""
    if share is None:
        return _NOTHING
    if 0 < share < 0.0005 or 0.9995 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}"


def round_percent(share: float) -> str:
    """For the ticks of an axis."""
    return f"{100 * share:.6g}%"


def score(points: float) -> str:
    """Whole points, with a true minus sign."""
    return f"{points:z,.0f}".replace("-", "\u2212")


def signed(points: float) -> str:
    return f"+{score(points)}" if points > 0 else score(points)


def visible(text: str) -> str:
    """XML has no place for control characters."""
    return text if text.isprintable() else spell_value(text)


def amount(rows: float | None) -> str:
    """Of rows, which weights can make fractional."""
    return _NOTHING if rows is None else f"{rows:,.0f}" if rows >= 100 else f"{rows:.3g}"


def quantity(number: float | None, digits: int = 4) -> str:
    """So many significant digits, without an exponent where it can be avoided."""
    if number is None:
        return _NOTHING
    return f"{number:,.0f}" if 10 ** (digits - 1) <= abs(number) < 1e15 else f"{number + 0.0:.{digits}g}"
