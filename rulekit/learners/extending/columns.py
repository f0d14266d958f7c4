"""Make a policy and the rules learned for it agree on the columns that they share."""

from decimal import Decimal
from typing import Any

import attrs
import polars as pl

from rulekit.base.errors import RulekitError, absent_column
from rulekit.model.columns import NUMBER_KINDS, Column, anonymous, kind_of
from rulekit.model.conditions import Condition, Interval, OneOf
from rulekit.model.rule import Rule
from rulekit.model.rulemodel import RuleSet
from rulekit.tables import ReadOptions, Table
from rulekit.tables.codes import with_codes
from rulekit.tables.labels import known_labels

_WIDER: dict[str, Any] = {"float": float, "decimal": Decimal}  # in order of preference


def as_policy_reads(table: Table, policy: RuleSet, reading: ReadOptions) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows to learn from, and the same with a file's categories spelt as the policy spells them."""
    frame, spelt = table.frame, []
    for name, column in policy.inputs.items():
        if name not in frame.columns:
            raise absent_column(name, frame.columns)
        if set(with_codes(column, reading.over(table.found)).missing_codes) != set(column.missing_codes):
            raise RulekitError(
                f"`missing` would change what the policy's rules do with {name!r}. "
                "Declare those codes in the policy first, after MISSING."
            )
        values = anonymous(frame.get_column(name))
        kinds = {column.kind, kind_of(values.dtype)}
        if kinds == {"date", "datetime"}:
            values = values.cast(column.dtype)
        if column.missing_codes and (len(kinds) == 1 or kinds <= set(NUMBER_KINDS)):
            codes = pl.Series(column.missing_codes).cast(values.dtype, strict=False).drop_nulls()
            values = values.set(values.is_in(codes.implode()).fill_null(False), None)
        frame = frame.with_columns(values.alias(name))
        is_tidied = table.readings and name not in (reading.types or {})
        if is_tidied and column.kind == "text" and values.dtype == pl.String:
            replaced = known_labels(values.drop_nulls().unique(), column, ()).replaced
            spelt.append(values.replace(dict(replaced)).alias(name))
    return frame, frame.with_columns(spelt)


def in_shared_columns(policy: RuleSet, learned: RuleSet) -> tuple[list[Rule], list[Rule], tuple[Column, ...]]:
    """The rules of each, and columns that suit them all."""
    columns = {column.name: column for column in policy.features}
    for new in learned.features:
        if new.name not in policy.inputs:
            columns[new.name] = new
        elif new.name in learned.inputs:
            columns[new.name] = _shared(columns[new.name], new, bool(policy.constants[new.name]))
    old_rules, new_rules = ([_retyped(rule, columns) for rule in own.members] for own in (policy, learned))
    return old_rules, new_rules, tuple(columns.values())


def _shared(old: Column, new: Column, has_constants: bool) -> Column:
    if not has_constants and not old.missing_codes:
        return new
    if old.kind == new.kind or old.kind not in NUMBER_KINDS:
        return attrs.evolve(old, categories=tuple(dict.fromkeys((*old.categories, *new.categories))))
    wider = next(column for kind in _WIDER for column in (old, new) if column.kind == kind)
    return attrs.evolve(wider, missing_codes=tuple(map(_WIDER[wider.kind], old.missing_codes)))


def _retyped(rule: Rule, columns: dict[str, Column]) -> Rule:
    first, *others = (tuple(_widened(test, columns[test.column]) for test in tests) for tests in rule.clauses)
    return attrs.evolve(rule, conditions=first, alternatives=tuple(others))


def _widened(test: Condition, column: Column) -> Condition:
    if (convert := _WIDER.get(column.kind)) is None:
        return test
    if isinstance(test, Interval):
        low, high = (end and attrs.evolve(end, value=convert(end.value)) for end in (test.low, test.high))
        return attrs.evolve(test, low=low, high=high)
    return attrs.evolve(test, values=tuple(map(convert, test.values))) if isinstance(test, OneOf) else test
