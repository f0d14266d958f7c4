"""A model as a DMN decision table."""

import itertools
import logging
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rulekit import Column, Condition, Model, RulekitError, RuleModel, Scorecard
from rulekit.compiler import CodeOptions, Test, answers, lower, renamed, render, variables

from ..doubles import refuse_kinds, require_doubles
from . import feel

MAX_ROWS = 100_000  # a range that also takes null needs two rows, and such rows multiply
_TYPES = {"text": "string", "boolean": "boolean", "date": "date"}
_KEYWORDS = """
    and or not in if then else for some every satisfies return between instance of function external item
    true false null
""".split()  # noqa: SIM905  (as a list it would take twenty lines)


class Variable(NamedTuple):
    name: str
    type: str
    description: str = ""


class Row(NamedTuple):
    entries: Sequence[str]
    output: str
    description: str = ""


def input_names(model: Model, options: CodeOptions) -> dict[str, str]:
    """The name in DMN of each input, by its exported name. A plain word stays as it is."""
    columns = [renamed(model, options)[name] for name in model.inputs]
    reserved = {*_KEYWORDS, result_name(options)}
    kept = {c.name for c in columns if re.fullmatch(r"[A-Za-z]\w*", c.name, re.ASCII)} - reserved
    derived = variables([column for column in columns if column.name not in kept], reserved | kept)
    return {column.name: derived.get(column.name, column.name) for column in columns}


def result_name(options: CodeOptions) -> str:
    return "prediction" if options.output == "label" else options.output


def write(model: Model, options: CodeOptions) -> str:
    if not isinstance(model, RuleModel | Scorecard):
        raise RulekitError(
            "DMN adds decimals, in no stated order, so it cannot add up an ensemble exactly. "
            "Distil the ensemble into rules or a scorecard, or choose another target."
        )
    program = lower(model, options)
    if isinstance(model, Scorecard) and options.output != "score":
        raise RulekitError(
            "In DMN a scorecard gives its score only, since evaluators disagree on a decision that reads "
            "a sum. Set the output to 'score', and apply the card's cutoff or scale to that."
        )
    table = _Table(model, options)
    refuse_kinds([*table.columns.values(), program.result], "DMN", ("datetime",))
    require_doubles(program.answers, "DMN evaluators")
    result = Variable(result_name(options), _type(program.result), program.purpose)
    if isinstance(model, Scorecard):
        policy, rows = "COLLECT", _card_rows(model, table)
    else:
        policy, rows = "FIRST", _list_rows(model, table, options)
    text = render(
        "dmn.jinja", model=model, inputs=table.inputs, result=result, policy=policy, rows=table.limited(rows)
    )
    if changed := [f"{one.description!r} is {one.name}" for one in table.inputs if one.description]:
        logging.getLogger("rulekit").warning(f"In DMN, {', '.join(changed)}. Set `columns` for other names.")
    return text


def _type(column: Column) -> str:
    return _TYPES.get(column.kind, "number")


class _Table:
    """Turns rules into the rows of a table that has a column for each of the model's inputs."""

    def __init__(self, model: Model, options: CodeOptions) -> None:
        exported, names = renamed(model, options), input_names(model, options)
        self.columns = {name: exported[name] for name in model.inputs}
        self.inputs = [
            Variable(
                names[column.name], _type(column), "" if names[column.name] == column.name else column.name
            )
            for column in self.columns.values()
        ]

    def rows(self, conditions: Sequence[Condition], output: Any, description: str) -> Iterator[Row]:
        """No value matches two of a rule's rows, so that its points are added once."""
        choices = []
        for name, column in self.columns.items():
            tests = [Test.of(condition, column) for condition in conditions if condition.column == name]
            values = [*column.missing_codes, *(value for test in tests for value in test.constants)]
            require_doubles(((value, column) for value in values), "DMN evaluators")
            choices.append(feel.entries(tests) if tests else [feel.ANY])
        spelt = feel.literal(output)
        return (Row(entries, spelt, description) for entries in itertools.product(*choices))

    @staticmethod
    def limited(rows: Iterator[Row]) -> list[Row]:
        kept = list(itertools.islice(rows, MAX_ROWS + 1))
        if len(kept) > MAX_ROWS:
            raise RulekitError(
                f"The DMN table would have over {MAX_ROWS:,} rows. "
                "Fit a smaller model, or choose another target."
            )
        return kept


def _list_rows(model: RuleModel, table: _Table, options: CodeOptions) -> Iterator[Row]:
    outputs, last = answers(model, options), model.rule_list[-1]
    for rule in model.rule_list:
        description = ": ".join(filter(None, [f"Rule {rule.id}", rule.name, rule.reason]))
        yield from table.rows(() if rule is last else rule.conditions, outputs[rule.id], description)


def _card_rows(card: Scorecard, table: _Table) -> Iterator[Row]:
    """The base points are a row that always matches, since evaluators differ on the sum of no rows."""
    yield from table.rows((), card.base_points, "Base points")
    for rule in card.members:
        yield from table.rows(rule.conditions, rule.points, f"Rule {rule.id}")
