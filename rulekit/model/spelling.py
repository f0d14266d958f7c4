"""How names, values, types and conditions are written in rule text."""

import json
import re
from collections.abc import Iterable
from datetime import date
from decimal import Decimal

from rulekit.model.columns import Column, Value
from rulekit.model.conditions import Condition, Interval, IsMissing, OneOf
from rulekit.model.rule import Rule

WORD = r"[^\W\d][\w.-]*"
KEYWORDS = frozenset(
    {"IF", "THEN", "ELSE", "AND", "OR", "NOT", "IN", "IS", "BETWEEN", "MISSING", "NULL", "TRUE", "FALSE"}
)
MISSING_MARK, UNSEEN_MARK = "*", "+"


def spell_name(name: str) -> str:
    """A column's name, in quotes unless it is one plain word."""
    plain = re.fullmatch(WORD, name) and name.isprintable() and name.upper() not in KEYWORDS
    return name if plain else spell_value(name)


def spell_value(value: Value) -> str:
    """A constant, with every digit that it has. What would not show on a screen is escaped."""
    if isinstance(value, str):
        quoted = json.dumps(value, ensure_ascii=False)
        return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in quoted)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, date):
        return value.isoformat()
    return format(value, "f") if isinstance(value, Decimal) else str(value).removesuffix(".0")


def spell_list(values: Iterable[Value]) -> str:
    return f"({', '.join(map(spell_value, values))})"


def spell_type(column: Column) -> str:
    if column.type == "Decimal":
        return column.type + spell_list([column.precision or 38, column.scale or 0])
    if column.type == "Datetime":
        return column.type + spell_list(filter(None, [column.time_unit or "us", column.time_zone]))
    return column.type


def describe(condition: Condition, column: Column, *, marks: bool = False) -> str:
    """One condition, such as `30 < age <= 45 (or missing)`. With `marks`, the brackets become footnotes."""
    name = spell_name(column.name)
    if isinstance(condition, IsMissing):
        return f"{name} IS {'' if condition.missing else 'NOT '}MISSING"
    others = other_categories(condition, column)
    if isinstance(condition, Interval):
        test = _range(name, condition)
    else:
        test = _set(name, OneOf(name, others) if others else condition)
    if marks:
        return test + MISSING_MARK * condition.missing + UNSEEN_MARK * bool(others)
    also = ["missing"] * condition.missing + ["unseen"] * bool(others)
    return f"{test} (or {' or '.join(also)})" if also else test


def describe_all(conditions: Iterable[Condition], columns: dict[str, Column], *, marks: bool = False) -> str:
    """A rule's conditions, joined by AND. Empty if it has none."""
    return " AND ".join(describe(test, columns[test.column], marks=marks) for test in conditions)


def describe_rule(rule: Rule, columns: dict[str, Column], *, marks: bool = False) -> str:
    """A rule's clauses, joined by OR, after the conditions with which they all start. Empty for an ELSE."""
    if not rule.alternatives:
        return describe_all(rule.conditions, columns, marks=marks)
    n_shared, shortest = 0, min(map(len, rule.clauses))
    while n_shared < shortest - 1 and len({clause[n_shared] for clause in rule.clauses}) == 1:
        n_shared += 1
    options = []
    for clause in rule.clauses:
        text = describe_all(clause[n_shared:], columns, marks=marks)
        options.append(f"({text})" if len(clause) > n_shared + 1 else text)
    shared, either = describe_all(rule.conditions[:n_shared], columns, marks=marks), " OR ".join(options)
    return f"{shared} AND ({either})" if shared else either


def other_categories(condition: Condition, column: Column) -> tuple[str, ...]:
    """The training categories that a negated set takes, if they are fewer than those that it names."""
    if not (isinstance(condition, OneOf) and condition.negated):
        return ()
    named, known = set(condition.values), set(column.categories)
    return tuple(known - named) if named < known and len(known) < 2 * len(named) else ()


def _range(name: str, interval: Interval) -> str:
    low, high = interval.low, interval.high
    if high is None:
        assert low is not None
        return f"{name} {'>=' if low.inclusive else '>'} {spell_value(low.value)}"
    start = f"{spell_value(low.value)} {'<=' if low.inclusive else '<'} " if low else ""
    return f"{start}{name} {'<=' if high.inclusive else '<'} {spell_value(high.value)}"


def _set(name: str, members: OneOf) -> str:
    values = sorted(set(members.values))
    if len(values) > 1:
        return f"{name} {'NOT IN' if members.negated else 'IN'} {spell_list(values)}"
    if members.negated and isinstance(values[0], bool):
        return f"{name} = {spell_value(not values[0])}"
    return f"{name} {'!=' if members.negated else '='} {spell_value(values[0])}"
