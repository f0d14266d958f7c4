"""A program as one SQL expression, within the limits of an engine."""

from collections.abc import Iterable

import attrs

from rulekit.base.errors import RulekitError
from rulekit.compiler.dialect import Dialect
from rulekit.compiler.layout import SPACE
from rulekit.compiler.program import Program

_LONGEST_INLINE_LIST = 8  # an engine looks a longer list up in a set, which costs no more code


def to_sql(program: Program, dialect: Dialect, indent: str = "") -> str:
    """Lines after the first start with `indent`."""
    check_distinct((column.name for column in program.inputs), dialect)
    program = attrs.evolve(program, decision=program.decision.flattened(dialect.max_nesting))
    _check_counts(program, dialect)
    text = dialect.case(program.decision, indent)
    check_limit("bytes of SQL", len(text.encode()), dialect.max_bytes, dialect)
    return text


def check_distinct(names: Iterable[str], dialect: Dialect) -> None:
    seen: dict[str, str] = {}
    for name in names:
        key = name if dialect.case_sensitive else name.lower()
        if key in seen:
            raise RulekitError(
                f"To {dialect.name}, {seen[key]!r} and {name!r} are one column. "
                "Rename one with the `columns` or the `alias` option."
            )
        seen[key] = name


def check_limit(what: str, size: int, limit: int | None, dialect: Dialect) -> None:
    if limit and size > limit:
        raise RulekitError(
            f"The model needs {size:,} {what}, and {dialect.name} takes {limit:,}. "
            "Fit a smaller one with max_leaves, or choose another engine."
        )


def _check_counts(program: Program, dialect: Dialect) -> None:
    if dialect.max_arms or dialect.max_constants:
        arms = [len(decision.arms) for decision in program.decision.walk()]
        check_limit("arms in one CASE", max(arms), dialect.max_arms, dialect)
        check_limit("constants", len(arms) + len(program.constants), dialect.max_constants, dialect)
    if dialect.max_comparisons:
        check_limit("comparisons", _comparisons(program, dialect), dialect.max_comparisons, dialect)


def _comparisons(program: Program, dialect: Dialect) -> int:
    """With the tests for NULL and NaN."""
    spelt = [dialect.condition(test, space=SPACE) for test in program.tests]
    listed = sum(
        min(len(test.values), _LONGEST_INLINE_LIST) for test in program.tests if len(test.values) > 1
    )
    return listed + sum(1 + text.count(f"{SPACE}AND ") + text.count(f"{SPACE}OR ") for text in spelt)
