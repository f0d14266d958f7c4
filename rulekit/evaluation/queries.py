"""The groups of an evaluation, from one query in a database. `groups` says what they hold."""

import sys

import polars as pl

from rulekit.backends import LargeTable
from rulekit.backends.sql.table import DatabaseTable
from rulekit.base.errors import RulekitError
from rulekit.compiler.literals import is_padded
from rulekit.evaluation.groups import (
    LEAST_PROBABILITY,
    MOST_NEW_CLASSES,
    Grouper,
    class_positions,
    rule_positions,
)
from rulekit.model.rulemodel import RuleModel
from rulekit.model.sums import MAX_EXPONENT, SumModel

_TERMS_A_STAGE = 100  # engines limit how deep an expression may nest
_MOST_GROUPS_OF_SUMS = 10_000_000  # some hundreds of megabytes
_LEAST_EXPONENT = -300  # PostgreSQL raises an error where a result would underflow


def groups_in_database(grouper: Grouper, table: LargeTable) -> pl.DataFrame:
    assert isinstance(table, DatabaseTable)
    model, query = grouper.model, _Query(grouper, table)
    if isinstance(model, RuleModel):
        query.add_rules(model)
        groups = query.run(model.n_rules * (len(model.classes) + MOST_NEW_CLASSES + 2))
        return groups.with_columns(key=rule_positions(model, groups["key"].cast(pl.Int64)))
    assert isinstance(model, SumModel)
    query.add_sums(model)
    groups = query.run(_MOST_GROUPS_OF_SUMS)
    if groups.height > _MOST_GROUPS_OF_SUMS:
        raise RulekitError(f"Column {grouper.target.name!r} holds too many classes. Is it the target?")
    if len(model.base) == 1:
        return groups
    # The query has the loss for each class that might be true, and last for one that the model lacks.
    names = [name for name in groups.columns if name.startswith("loss_")]
    losses = groups.select(names).to_numpy()[
        range(groups.height), class_positions(groups["truth"], model.classes)
    ]
    return groups.drop(names).with_columns(log_loss=losses)


class _Query:
    """Stages of named expressions over each row, then keys and totals by the names of their columns."""

    def __init__(self, grouper: Grouper, table: DatabaseTable) -> None:
        model, target, options = grouper.model, grouper.target.name, grouper.options
        # A model that learned text with no padding meets a CHAR(n) column without it, as its SQL does.
        known = {name: (*column.categories, *column.named) for name, column in model.inputs.items()}
        known[target] = tuple(map(str, model.classes))
        relation = table.relation(grouper.columns, [name for name in known if not is_padded(known[name])])
        grouper.of_frame(table.first_rows(relation))
        self._grouper, self._table, self._relation = grouper, table, relation
        self._number = relation.engine.number
        truth = relation.aliases[target] if model.classes else relation.double(target)
        weight = relation.double(options.weights) if options.weights else self._number(1)
        self._stages = [{"truth": truth, "w": weight}]
        self._keys = {"truth": "truth" if model.classes else "CASE WHEN truth IS NOT NULL THEN 0 END"}
        self._totals = {"rows": "COUNT(*)", "weight": "SUM(w)"}
        if options.weights:
            self._totals["bad_weights"] = _unless(self._is_amount("w"))
        if options.value:
            value = f"COALESCE({relation.double(options.value)}, 0)"
            self._totals |= {"value": f"SUM(w * {value})", "bad_values": _unless(self._is_amount(value))}

    def add_rules(self, model: RuleModel) -> None:
        self._keys["key"] = self._named("rule_id", self._relation.decision(model, "rule_id"))
        if not model.classes:
            self._add_errors(self._relation.decision(model, "label"))

    def add_sums(self, model: SumModel) -> None:
        sums = [self._sum(model, position) for position in range(len(model.base))]
        linear = [
            f"({self._number(model.link.offset)} + {self._number(model.link.scale)} * {one})" for one in sums
        ]
        key = sums[0]
        if not model.classes:
            self._add_errors(_exp(linear[0]) if model.link.name == "exp" else linear[0])
        elif len(sums) == 1:
            is_event = f"{key} {'>' if model.link.scale > 0 else '<'} {self._number(model.cutoff)}"
            event = model.classes.index(model.event)
            self._keys["predicted"] = f"CASE WHEN {is_event} THEN {event} ELSE {1 - event} END"
        else:
            greatest = self._named("greatest_sum", f"GREATEST({', '.join(sums)})")
            arms = (f"WHEN {one} = {greatest} THEN {position}" for position, one in enumerate(sums))
            self._keys["predicted"] = f"CASE {' '.join(arms)} END"
            key = self._add_losses(self._softmax(linear) if model.link.name == "softmax" else linear)
        if step := self._grouper.step:
            key = f"FLOOR({key} / {self._number(step)} + 0.5) * {self._number(step)}"
        self._keys["key"] = key

    def run(self, limit: int) -> pl.DataFrame:
        grouper, table = self._grouper, self._table
        schema: dict[str, pl.DataType] = dict.fromkeys([*self._keys, *self._totals], pl.Float64())
        schema |= {name: pl.Int64() for name in ("predicted", "rows") if name in schema}
        if grouper.model.classes:
            schema["truth"] = table.schema[grouper.target.name]
        keys, totals = list(self._keys.values()), list(self._totals.values())
        groups = table.grouped(self._relation, self._stages, keys, totals, schema, limit)
        return groups.with_columns(truth=grouper.as_truth(groups["truth"]))

    def _named(self, name: str, expression: str) -> str:
        self._stages.append({name: expression})
        return name

    def _sum(self, model: SumModel, position: int) -> str:
        """In the model's order, so that it is the model's sum to the last bit."""
        terms = [
            self._relation.decision(term.model, "label") for term in model.terms if term.position == position
        ]
        total = self._named(f"sum_{position}", self._number(model.base[position]))
        for start in range(0, len(terms), _TERMS_A_STAGE):
            added = " + ".join([total, *terms[start : start + _TERMS_A_STAGE]])
            total = self._named(f"sum_{position}_{start}", added)
        return total

    def _softmax(self, linear: list[str]) -> list[str]:
        greatest = self._named("greatest_linear", f"GREATEST({', '.join(linear)})")
        powers = [_exp(f"{one} - {greatest}") for one in linear]
        total = self._named("all_powers", " + ".join(powers))
        return [f"({power} / {total})" for power in powers]

    def _add_losses(self, probabilities: list[str]) -> str:
        """Returns the event's log odds."""

        def log(probability: str) -> str:
            return f"LN(GREATEST({probability}, {self._number(LEAST_PROBABILITY)}))"

        for position, probability in enumerate([*probabilities, "0"]):
            self._totals[f"loss_{position}"] = f"SUM(-w * {log(probability)})"
        event = self._grouper.event
        of_event = self._number(0.5) if event is None else probabilities[event]
        return self._named("log_odds", f"{log(of_event)} - {log(f'1 - {of_event}')}")

    def _add_errors(self, prediction: str) -> None:
        error, mass = f"truth - {prediction}", "w"
        if self._grouper.model.exposure:
            exposure = self._relation.double(self._grouper.model.exposure)
            usable = f"{self._is_amount(exposure)} AND truth >= 0 AND ({exposure} > 0 OR truth = 0)"
            self._totals["bad_exposures"] = _unless(usable)
            error = f"CASE WHEN {exposure} > 0 THEN truth / {exposure} - {prediction} ELSE 0 END"
            mass = f"w * {exposure}"
        error = self._named("e", error)
        self._totals |= {
            "exposure": f"SUM({mass})",
            "error": f"SUM({mass} * {error})",
            "absolute_error": f"SUM({mass} * ABS({error}))",
            "squared_error": f"SUM({mass} * {error} * {error})",
        }

    def _is_amount(self, number: str) -> str:
        return f"{number} BETWEEN 0 AND {self._number(sys.float_info.max)}"


def _exp(exponent: str) -> str:
    return f"EXP(LEAST(GREATEST({exponent}, {_LEAST_EXPONENT}), {MAX_EXPONENT}))"


def _unless(usable: str) -> str:
    return f"COUNT(*) - COUNT(CASE WHEN {usable} THEN 1 END)"
