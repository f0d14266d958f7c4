"""Numbers and conditions as the page shows them."""

import attrs

from rulekit.model.base import Model
from rulekit.model.conditions import Condition
from rulekit.model.spelling import MISSING_MARK, UNSEEN_MARK
from rulekit.ruletext import describe, spell_value
from rulekit.ruletext.digits import decimals_of, significant, spell_share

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
    return _NOTHING if number is None else significant(number, digits)


def rate(share: float | None) -> str:
    """As `rulekit monitor` writes it."""
    return _NOTHING if share is None else spell_share(share)


def difference(then: float, now: float, in_points: bool) -> str:
    size = abs(now - then)
    text = f"{100 * size:.{max(decimals_of(then), decimals_of(now))}f}" if in_points else quantity(size, 2)
    return text if not text.strip("0.") else ("+" if now > then else "\u2212") + text


def sentence(text: str) -> str:
    """With a capital, and the rest as it is."""
    return text[:1].upper() + text[1:]
