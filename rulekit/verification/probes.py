"""Rows made from a model alone: they reach each rule, then try the boundaries of its conditions."""

import functools
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.model.base import Model
from rulekit.model.conditions import Condition
from rulekit.model.rule import Rule
from rulekit.model.rulemodel import RuleModel
from rulekit.model.values import Mask
from rulekit.verification.boundaries import BoundaryValues, Holds, Picks
from rulekit.verification.packing import packed_probes

# A fault shows only where the two sides of a test answer differently, which depends on the other columns.
# So small models try each boundary in many settings, and large ones in at least one.
_ROWS_AIMED_AT = 10_000
_MOST_SETTINGS = 20
_MOST_ATTEMPTS = 200  # to get past the rules before a rule of a list


def probe_frames(model: Model, holds: Holds) -> Iterator[pl.DataFrame]:
    """The same on every run. Float columns are tried at both widths, as either may be what the code meets."""
    if not model.inputs:
        yield pl.DataFrame(height=1)
        return
    has_floats = any(column.kind == "float" for column in model.inputs.values())
    for single in (False, True)[: 1 + has_floats]:
        boundaries = {
            name: BoundaryValues(column, model.constants[name], holds, single)
            for name, column in model.inputs.items()
        }
        picks = (
            _ProbeMaker(_clauses_apart(model), boundaries).picks()
            if isinstance(model, RuleModel)
            else packed_probes(model, boundaries)
        )
        yield _frame(boundaries, np.unique(picks, axis=0))


def _clauses_apart(model: RuleModel) -> RuleModel:
    """Each clause of a rule with OR needs rows of its own, so it gets an id of its own."""
    if len(model.rule_list) == model.n_rules:
        return model
    clauses = (attrs.evolve(clause, id=number) for number, clause in enumerate(model.rule_list, 1))
    return attrs.evolve(model.rules(), members=tuple(clauses))


def _frame(boundaries: dict[str, BoundaryValues], picks: Picks) -> pl.DataFrame:
    columns = zip(boundaries.items(), picks.T, strict=True)
    return pl.DataFrame({name: values.series.gather(at) for (name, values), at in columns})


class _ProbeMaker:
    def __init__(self, model: RuleModel, boundaries: dict[str, BoundaryValues]) -> None:
        self._model, self._boundaries = model, boundaries
        self._position = {name: position for position, name in enumerate(self._boundaries)}
        self._sizes = np.array([len(values.series) for values in self._boundaries.values()])
        self._random = np.random.default_rng(0)
        self._passing = functools.cache(lambda test: self._boundaries[test.column].passing(test))
        self._testing = functools.cache(lambda test: self._boundaries[test.column].testing(test))

    def picks(self) -> Picks:
        rules = self._model.rule_list
        wanted = sum(len(self._testing(test)) for rule in rules for test in rule.conditions)
        share = min(_ROWS_AIMED_AT / wanted, _MOST_SETTINGS)
        witnesses = self._witnesses(max(int(share), 1) * 2)
        parts, tried = list(witnesses.values()), set()
        for rule in rules:
            for test in rule.conditions if rule.id in witnesses else ():
                values = self._testing(test)
                if share >= 1:
                    values = values.repeat(int(share))
                elif test in tried:
                    values = values[self._random.random(len(values)) < share]
                tried.add(test)
                if not len(values):
                    continue
                rows = self._some(witnesses[rule.id], len(values))
                rows[:, self._position[test.column]] = values
                parts.append(rows)
        return np.concatenate(parts)

    def _witnesses(self, count: int) -> dict[int, Picks]:
        """Up to `count` rows that take each rule. A rule that no row can reach has none."""
        rules = {rule.id: rule for rule in self._model.rule_list}
        avoided: dict[int, list[Condition]] = {rule_id: [] for rule_id in rules}
        found: dict[int, Picks] = {}
        for _ in range(_MOST_ATTEMPTS):
            drawn = {key: self._draw(rules[key], failing, count) for key, failing in avoided.items()}
            drawn = {key: rows for key, rows in drawn.items() if len(rows)}
            if not drawn:
                break
            frame = _frame(self._boundaries, np.concatenate(list(drawn.values())))
            taken = self._model.rule_ids(frame).to_numpy()
            earlier, avoided = avoided, {}
            for (key, rows), ids in zip(drawn.items(), taken.reshape(-1, count), strict=True):
                if (ids == key).any():
                    found[key] = rows[ids == key]
                else:
                    avoided[key] = self._avoiding(rules[ids[0]], rules[key], earlier[key])
        return found or {0: self._any_rows(count)}

    def _avoiding(self, earlier: Rule, rule: Rule, failing: list[Condition]) -> list[Condition]:
        """`failing` and one condition of the rule that took the row. At a dead end, start again."""
        allowed = self._allowed(rule, failing)
        ways = [
            test
            for test in earlier.conditions
            if (allowed.get(test.column, True) & ~self._passing(test)).any()
        ]
        return [*failing, ways[self._random.integers(len(ways))]] if ways else []

    def _allowed(self, rule: Rule, failing: list[Condition]) -> dict[str, Mask]:
        allowed: dict[str, Mask] = {}
        for tests, wanted in ((rule.conditions, True), (failing, False)):
            for test in tests:
                allowed[test.column] = allowed.get(test.column, True) & (self._passing(test) == wanted)
        return allowed

    def _draw(self, rule: Rule, failing: list[Condition], count: int) -> Picks:
        rows = self._any_rows(count)
        for name, mask in self._allowed(rule, failing).items():
            if not len(choices := mask.nonzero()[0]):
                return rows[:0]
            rows[:, self._position[name]] = self._some(choices, count)
        return rows

    def _some(self, items: NDArray[Any], count: int) -> NDArray[Any]:
        return items[(self._random.random(count) * len(items)).astype(np.intp)]

    def _any_rows(self, count: int) -> Picks:
        return self._random.integers(self._sizes, size=(count, len(self._sizes)), dtype=np.int32)
