"""The model's own answers, and when the code's count as the same."""

import math
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import polars as pl

from rulekit.compiler import CodeOptions, chosen_class
from rulekit.compiler.outputs import answers, check_output, chosen_sum
from rulekit.database import SqlOptions
from rulekit.model.base import Model
from rulekit.model.ensemble import Ensemble
from rulekit.model.rulemodel import RuleModel
from rulekit.model.scorecard import Scorecard
from rulekit.model.sums import SumModel

_EXP_TOLERANCE = 1e-12  # relative; libraries round exp in their own ways
_CLIPPED_PROBABILITY = 1e-300  # an exponent is clipped, so all probabilities below this are alike
_ROUNDING_NEAR_ONE = 1e-15  # what 1 - p keeps of an error in the last bits of p


def rules_or_sums(model: Model, rows: pl.DataFrame) -> pl.DataFrame:
    """All that a row's answers depend on. It refuses a column that is absent, or of the wrong type."""
    if isinstance(model, RuleModel):
        return model.rule_ids(rows).to_frame()
    assert isinstance(model, SumModel)
    return model.sums(rows)


def members(model: Model) -> Sequence[RuleModel]:
    """The trees and lists that route a row. A forest's tree counts once, though it adds to several sums."""
    if isinstance(model, RuleModel):
        return [model]
    assert isinstance(model, SumModel)
    if not isinstance(model, Ensemble):
        return [term.model for term in model.terms]
    is_first = [at == 0 for tree in model.trees for at in range(len(tree.values))]
    return [term.model for term, first in zip(model.terms, is_first, strict=True) if first]


class Expected:
    """It asks the model, never the lowered program, which is under test."""

    def __init__(self, model: Model, options: CodeOptions) -> None:
        self._model, self._options = model, options
        self._by_rule = answers(model, options) if isinstance(model, RuleModel) else {}
        self._reached: list[set[int]] = [set() for _ in members(model)]
        self._relative = self._absolute = 0.0
        if isinstance(model, SumModel) and model.link.name == "exp" and options.output == "label":
            self._relative = _EXP_TOLERANCE
        elif isinstance(model, SumModel) and model.link.name != "share" and options.output == "probability":
            is_complement = len(model.base) == 1 and chosen_class(model, options) != model.event
            self._relative = _EXP_TOLERANCE
            self._absolute = _ROUNDING_NEAR_ONE if is_complement else _CLIPPED_PROBABILITY

    @property
    def n_rules_reached(self) -> int:
        if isinstance(self._model, Scorecard):  # a rule is the first of its term, and the second adds nothing
            return sum(1 in rule_ids for rule_ids in self._reached)
        return sum(map(len, self._reached))

    def answers(self, rows: pl.DataFrame) -> tuple[Sequence[int | None], Sequence[Any]]:
        """For each row, its rule (None in a sum) and its answer."""
        model = self._model
        if isinstance(model, RuleModel):
            rule_ids = model.rule_ids(rows).to_list()
            self._reached[0].update(rule_ids)
            return rule_ids, [self._by_rule[rule_id] for rule_id in rule_ids]
        assert isinstance(model, SumModel)
        for member, reached in zip(members(model), self._reached, strict=True):
            if len(reached) < member.n_rules:
                reached.update(member.rule_ids(rows).unique())
        return [None] * rows.height, self._of_sum(model, rows)

    def agrees(self, expected: Any, actual: Any) -> bool:
        if self._relative and isinstance(actual, float | int):
            return math.isclose(expected, actual, rel_tol=self._relative, abs_tol=self._absolute)
        return _same(expected, actual)

    def _of_sum(self, model: SumModel, rows: pl.DataFrame) -> list[Any]:
        options = self._options
        if isinstance(model, Scorecard) and options.output == "reasons":
            found = model.reasons(rows, top=options.top).rows()
            return [[text for text in row if text is not None] for row in found]
        if options.output == "score":
            return model.sums(rows).to_series(chosen_sum(model, options)).to_list()
        if options.output == "probability":
            position = model.classes.index(chosen_class(model, options))
            return model.predict_proba(rows).to_series(position).to_list()
        return model.predict(rows).to_list()


class ExpectedTogether:
    """For code that gives several outputs at once, as a tuple."""

    def __init__(self, parts: Sequence[Expected]) -> None:
        self._parts = parts

    @property
    def n_rules_reached(self) -> int:
        return self._parts[0].n_rules_reached

    def answers(self, rows: pl.DataFrame) -> tuple[Sequence[int | None], Sequence[Any]]:
        rule_ids, answers = zip(*(part.answers(rows) for part in self._parts), strict=True)
        return rule_ids[0], list(zip(*answers, strict=True))

    def agrees(self, expected: Any, actual: Any) -> bool:
        return all(map(Expected.agrees, self._parts, expected, actual))


def expected_for(model: Model, options: CodeOptions) -> Expected | ExpectedTogether:
    together: Sequence[CodeOptions] = (
        options.each_output(model) if isinstance(options, SqlOptions) and options.outputs else []
    )
    for one in together or [options]:
        check_output(model, one)
    return (
        ExpectedTogether([Expected(model, one) for one in together]) if together else Expected(model, options)
    )


def _same(expected: Any, actual: Any) -> bool:
    """Exactly equal, allowing for engines that lack the type: dates as text, and decimals as doubles."""
    if isinstance(expected, Decimal) and isinstance(actual, float):
        return expected == Decimal(repr(actual))
    if isinstance(expected, date) and isinstance(actual, str):
        try:
            actual = type(expected).fromisoformat(actual)
        except ValueError:
            return False
    if isinstance(expected, datetime) and isinstance(actual, datetime):
        if not expected.tzinfo:
            return expected == actual.replace(tzinfo=None)
        return expected.timestamp() == actual.timestamp() and expected.microsecond == actual.microsecond
    return bool(expected == actual)
