"""Lay the arms of a CASE, however it nests, end to end as rules."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
from sqlglot import exp

from rulekit.base.errors import RulekitError, listed, log, unknown
from rulekit.model.columns import Column, Kind, Value
from rulekit.model.coverage import Coverage
from rulekit.model.regions import Domain
from rulekit.model.rule import Clause, Outcome, Rule
from rulekit.model.rulemodel import RuleSet
from rulekit.model.spelling import describe_all
from rulekit.ruletext.lists import notice_dead_rules
from rulekit.ruletext.sql.clauses import both, clauses_of
from rulekit.ruletext.sql.constants import NotConstantError, constant
from rulekit.ruletext.sql.predicates import Formula, Predicates, tests_in
from rulekit.ruletext.sql.schema import Schema, column_of, converted, kind_of_values
from rulekit.ruletext.sql.statements import Script

_MOST_CLAUSES = 100_000  # in all the rules
_IGNORE_CASE = ("mysql", "tsql")  # by their default collations


@attrs.frozen
class _Arm:
    """A row that passes all of `path`, and took no earlier arm, gets `result`. None is NULL."""

    path: tuple[Formula, ...]
    result: Value | None
    comment: str = ""


def read_case(
    text: str, dialect: str, column: str | None, otherwise: Any, types: Mapping[str, Kind] | None
) -> RuleSet:
    script, types = Script.of(text, dialect), types or {}
    expression, alias = script.policy(column)
    arms = list(_arms(expression, (), Predicates(script)))
    formulas = {id(formula): formula for arm in arms for formula in arm.path}
    tests = [test for formula in formulas.values() for test in tests_in(formula)]
    schema, name = Schema(script, tests, types), alias or "decision"
    for stranger in types.keys() - {name, *schema.columns}:
        raise unknown("column", stranger, [*schema.columns, name])
    if otherwise is not None:
        arms = [attrs.evolve(arm, result=otherwise) if arm.result is None else arm for arm in arms]
    target, labels = _target(name, [arm.result for arm in arms], otherwise, types.get(name))
    expanded = {key: clauses_of(formula, schema) for key, formula in formulas.items()}
    rules = _rules(arms, labels, expanded)
    is_number = target.kind == "float" and name not in types
    classes: set[Any] = set() if is_number else {label for label in labels if label is not None}
    model = RuleSet(
        target=target,
        classes=tuple(sorted(classes)),
        features=tuple(schema.columns.values()),
        method="SQL",
        members=_without_nulls(rules, schema.columns),
    )
    notice_dead_rules(model)
    computed = script.computed_columns() - {name.lower()}
    if own := [name for name in model.inputs if name.lower() in computed]:
        log.warning(
            f"The statement itself computes {listed(own)}. The rules need that as a column of the data."
        )
    if script.reader in _IGNORE_CASE and any(
        test.operand.form == "plain"
        and test.values
        and schema.columns[schema.name(test.operand.column)].kind == "text"
        for test in tests
    ):
        log.warning(
            f"The rules compare text exactly, while {dialect} by default ignores case and final spaces."
        )
    return model


def _arms(node: exp.Expr, path: tuple[Formula, ...], predicates: Predicates) -> Iterator[_Arm]:
    """No arm needs the opposite of an earlier test: a row that passed it has been given its result."""
    node = node.unnest()
    if isinstance(node, exp.Case | exp.If):
        subject = node.this if isinstance(node, exp.Case) else None
        for arm in node.args.get("ifs") or [node]:
            test = predicates.equal(subject, arm.this) if subject else predicates.rows(arm.this)
            yield from _arms(arm.args["true"], (*path, test), predicates)
        yield from _arms(node.args.get("default") or node.args.get("false") or exp.null(), path, predicates)
        return
    try:
        result = constant(node)
    except NotConstantError:
        raise RulekitError(
            f"A rule gives a constant, not {predicates.script.quote(node)}. "
            "Import a CASE whose results are all constants, and compute with its answer afterwards."
        ) from None
    yield _Arm(path, result, " ".join(" ".join(node.comments or ()).split()))


def _target(
    name: str, results: Sequence[Value | None], otherwise: Any, kind: Kind | None
) -> tuple[Column, list[Value | None]]:
    """The column, and each result in its type. Whole numbers are classes; other numbers make a regression."""
    known = [result for result in results if result is not None]
    if not known:
        raise RulekitError("This CASE gives NULL to every row. Give it results.")
    written = [result for result in known if result is not otherwise] or known
    if kind is None:
        kind = "integer" if all(type(result) is int for result in written) else kind_of_values(written)
    target = column_of(name, known, kind)
    labels = [None if result is None else converted(result, target) for result in results]
    for result, label in zip(results, labels, strict=True):
        if label is None and result is not None:
            raise RulekitError(f"The results are {kind}, but {result!r} is not. Give them all one type.")
    return target, labels


def _rules(arms: Sequence[_Arm], labels: Sequence[Any], expanded: Mapping[int, list[Clause]]) -> list[Rule]:
    """Numbered in the order of their results in the text. Here a prediction may still be None."""
    rules, n_clauses = [], 0
    for rule_id, (arm, label) in enumerate(zip(arms, labels, strict=True), 1):
        clauses: list[Clause] = functools.reduce(both, (expanded[id(step)] for step in arm.path), [()])
        n_clauses += len(clauses)
        if n_clauses > _MOST_CLAUSES:
            raise RulekitError(
                f"Multiplied out, the rules have over {_MOST_CLAUSES:,} alternatives. Split them up."
            )
        if clauses:
            rules.append(Rule(rule_id, clauses[0], Outcome(label), tuple(clauses[1:]), name=arm.comment))
        elif label is not None:
            log.warning(f"Rule {rule_id}, for {label!r}, is left out: its test is never true.")
    return rules


def _without_nulls(rules: list[Rule], columns: Mapping[str, Column]) -> tuple[Rule, ...]:
    """A model has an answer for every row. So a rule that gives NULL must be one that no row reaches."""
    nulls = [position for position, rule in enumerate(rules) if rule.outcome.prediction is None]
    if not nulls:
        return tuple(rules)
    constants: dict[str, set[Value]] = {name: set() for name in columns}
    for condition in (condition for rule in rules for clause in rule.clauses for condition in clause):
        constants[condition.column].update(condition.constants)
    domain = Domain(columns, constants)
    regions = [[domain.region(clause) for clause in rule.clauses] for rule in rules]
    for position in nulls:
        earlier = [region for own in regions[:position] for region in own]
        for region in regions[position]:
            outside = [{name: domain.segments({}, name) & ~inside} for name, inside in region.items()]
            if (gap := Coverage(domain, [*outside, *earlier]).gap()) is not None:
                rows = (
                    f"rows where {describe_all(domain.example(gap), dict(columns))}" if gap else "some rows"
                )
                raise RulekitError(
                    f"This CASE gives NULL to {rows}, and a model must answer every row. "
                    "Add an ELSE, or name their answer with `otherwise`."
                )
    return tuple(rule for rule in rules if rule.outcome.prediction is not None)
