"""Values and tests in FEEL, in only those spellings on which evaluators agree.

They differ on `not(< 5)` for null, on a range or a date within a list, on exponents, and on escapes.
"""

import operator
import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from rulekit import RulekitError
from rulekit.compiler import Test

ANY = "-"
_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_DISPUTED = re.compile(r'["\\]|//|^\s|\s$|^$')


def is_plain(text: str) -> bool:
    return not _DISPUTED.search(text) and text.isprintable()


def literal(value: Any) -> str:
    if isinstance(value, str):
        if not is_plain(value):
            raise RulekitError(
                f"DMN evaluators disagree on the text {value!r}, as on any that is empty, "
                "has a space at an end, or holds a double quote, a backslash, // or an unprintable "
                "character. Clean the text, or choose another target."
            )
        return f'"{value}"'
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, date):
        return f'date("{value.isoformat()}")'
    digits = f"{Decimal(str(value)):f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def entries(tests: Sequence[Test]) -> list[str]:
    """Input entries of which a value matches exactly one if it passes all these tests on its column."""
    column, takes_null = tests[0].column, all(test.missing for test in tests)
    points: list[Any] = sorted(
        {*column.missing_codes, *(value for test in tests for value in test.constants)}
    )

    def takes(value: Any) -> bool:
        return takes_null if value in column.missing_codes else all(_passes(test, value) for test in tests)

    null = ["null"] * takes_null
    if any(test.bounds for test in tests) or (column.kind == "date" and points):
        spans = _spans(tests, points, [*map(takes, points)])
        alone = [span for span in spans if column.kind == "date" or ".." in span]
        listed = [*(span for span in spans if span not in alone), *null]
        return [*alone, ", ".join(listed)] if listed else alone
    if all(test.negated if test.values else not test.missing for test in tests):  # it takes any other value
        listed = [literal(value) for value in points if not takes(value)] + ["null"] * (not takes_null)
        return [f"not({', '.join(listed)})" if listed else ANY]
    listed = [literal(value) for value in points if takes(value)] + null
    return [", ".join(listed)] if listed else []


def _passes(test: Test, value: Any) -> bool:
    if test.bounds:
        return all(_SIGNS[sign](value, bound) for sign, bound in test.bounds)
    return (value in test.values) != test.negated if test.values else not test.missing


def _passes_below(test: Test, point: Any) -> bool:
    """For values just below the point or, for None, above all the points."""
    if not test.bounds:
        return test.negated if test.values else not test.missing
    return all((point is not None and point <= bound) == sign.startswith("<") for sign, bound in test.bounds)


def _spans(tests: Sequence[Test], points: list[Any], taken: list[bool]) -> list[str]:
    """The runs of values that pass. The points cut the line into gaps, within which all values fare alike."""
    spans: list[str] = []
    low: tuple[Any, bool] = (None, False)
    is_open = all(_passes_below(test, points[0]) for test in tests)
    for point, on, following in zip(points, taken, [*points[1:], None], strict=True):
        after = all(_passes_below(test, following) for test in tests)
        for passes, is_point in ((on, True), (after, False)):
            if passes and not is_open:
                low = (point, is_point)
            elif is_open and not passes:
                spans.append(_span(*low, point, not is_point))
            is_open = passes
    return [*spans, _span(*low, None, False)] if is_open else spans


def _span(low: Any, with_low: bool, high: Any, with_high: bool) -> str:
    if low is None:
        return "not(null)" if high is None else f"<{'=' * with_high} {literal(high)}"
    if high is None:
        return f">{'=' * with_low} {literal(low)}"
    if low == high:
        return literal(low)
    return f"{'[' if with_low else '('}{literal(low)}..{literal(high)}{']' if with_high else ')'}"
