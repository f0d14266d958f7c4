"""Multiply a formula out into the clauses of a rule, and keep them few."""

import functools
from typing import Any

import attrs

from rulekit.base.errors import RulekitError
from rulekit.model.conditions import Bound, Condition, Interval, IsMissing, OneOf, is_empty, narrowed, one_of
from rulekit.model.rule import MAX_CLAUSES, Clause
from rulekit.ruletext.sql.predicates import Formula, Test
from rulekit.ruletext.sql.schema import Schema


def clauses_of(formula: Formula, schema: Schema) -> list[Clause]:
    """There is none if no row passes, and one with no conditions if all do."""
    if isinstance(formula, Test):
        return _of_test(formula, schema)
    parts = (clauses_of(part, schema) for part in formula.parts)
    if formula.op == "and":
        return functools.reduce(both, parts, [()])
    return _few([clause for part in parts for clause in part])


def both(first: list[Clause], second: list[Clause]) -> list[Clause]:
    _check_size(len(first) * len(second))
    joined = (functools.reduce(narrowed, other, one) for one in first for other in second)
    return _few([clause for clause in joined if not _contradicts(clause)])


def _of_test(test: Test, schema: Schema) -> list[Clause]:
    name, missing = schema.name(test.operand.column), test.missing
    values: list[Any] = sorted({schema.value(value, test) for value in test.values})
    fallback = None if test.operand.fallback is None else schema.value(test.operand.fallback, test)
    if test.sign in ("=", "!="):
        negated = test.sign == "!="
        return _of_set(
            name, values, negated, missing if fallback is None else (fallback in values) != negated
        )
    bound = Bound(values[0], inclusive="=" in test.sign)
    interval = Interval(name, high=bound) if "<" in test.sign else Interval(name, low=bound)
    return [(attrs.evolve(interval, missing=missing if fallback is None else interval.contains(fallback)),)]


def _of_set(name: str, values: list[Any], negated: bool, missing: bool) -> list[Clause]:
    condition = one_of(name, values, negated, missing)
    return [(condition,)] if condition else [()] if missing else []


def _few(clauses: list[Clause]) -> list[Clause]:
    """Without repeats, and with lone tests on one column joined, as in `x > 1 OR x IS NULL`."""
    kept: list[Clause] = []
    lone: dict[str, list[int]] = {}
    for clause in dict.fromkeys(clauses):
        places = lone.setdefault(clause[0].column, []) if len(clause) == 1 else []
        for place in places:
            if kept[place] and (joined := _either(kept[place][0], clause[0])):
                kept[place] = joined[0]
                break
        else:
            places.append(len(kept))
            kept.append(clause)
            _check_size(len(kept))
    return kept if all(kept) else [()]


def _either(first: Condition, second: Condition) -> list[Clause] | None:
    missing = first.missing or second.missing
    if second == IsMissing(second.column):
        first, second = second, first
    if first == IsMissing(first.column):
        return [()] if second == IsMissing(first.column, False) else [(attrs.evolve(second, missing=True),)]
    if isinstance(first, OneOf) and isinstance(second, OneOf) and not (first.negated or second.negated):
        values: set[Any] = {*first.values, *second.values}
        return _of_set(first.column, sorted(values), False, missing)
    return None


def _contradicts(clause: Clause) -> bool:
    """Whether no row can meet it."""
    last: dict[str, Condition] = {}
    for condition in clause:
        if isinstance(condition, Interval) and is_empty(condition) and not condition.missing:
            return True
        pair = (last.get(condition.column), condition)
        if IsMissing(condition.column) in pair and any(one and not one.missing for one in pair):
            return True
        if isinstance(pair[0], OneOf) and isinstance(condition, OneOf):
            return True  # `narrowed` merges any two sets that share a value
        last[condition.column] = condition
    return False


def _check_size(n_clauses: int) -> None:
    if n_clauses > MAX_CLAUSES:
        raise RulekitError(
            f"Multiplied out, one WHEN has over {MAX_CLAUSES:,} alternatives. "
            "Make some of its bracketed ORs columns of the data, and test those."
        )
