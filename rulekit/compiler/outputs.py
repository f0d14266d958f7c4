"""What exported code returns, and what it calls its inputs."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal

import attrs

from rulekit.base.errors import RulekitError, listed, unknown
from rulekit.base.options import option
from rulekit.model.base import class_name
from rulekit.model.columns import Column, Value
from rulekit.model.rulemodel import RuleModel

Output = Literal["label", "probability", "rule_id"]


@attrs.frozen
class CodeOptions:
    """The options of every target that is code."""

    output: Output = option("label", help="What the code returns.")
    of_class: str | bool | int | float | Value | None = option(
        None, help="Whose probability is returned. By default the positive class, or else the later of two."
    )
    columns: Mapping[str, str] = option(
        attrs.Factory(dict), help="Read a column of the model under another name: MODEL_NAME=OTHER_NAME."
    )

    def __attrs_post_init__(self) -> None:
        if self.of_class is not None and self.output != "probability":
            raise ValueError("of_class needs output='probability'")


def answers(model: RuleModel, options: CodeOptions) -> tuple[Column, dict[int, Value]]:
    """The column that the code computes, and its value for each rule id."""
    outcomes = model.outcomes.items()
    if options.output == "rule_id":
        return Column("rule_id", "Int64"), {rule_id: rule_id for rule_id, _ in outcomes}
    if options.output == "probability":
        shares = {rule_id: model.probabilities(outcome) for rule_id, outcome in outcomes}
        position = model.classes.index(chosen_class(model, options))
        return Column("probability", "Float64"), {rule_id: row[position] for rule_id, row in shares.items()}
    column = model.target if model.classes else Column("", "Float64")
    return attrs.evolve(column, name="prediction"), {key: outcome.prediction for key, outcome in outcomes}


def chosen_class(model: RuleModel, options: CodeOptions) -> Value:
    names = {class_name(label): label for label in model.classes}
    if options.of_class is None:
        if model.positive is not None:
            return model.positive
        if len(names) > 2:
            raise RulekitError(f"Say whose probability to export: set of_class to one of {listed(names)}.")
        return max(model.classes)
    if options.of_class in model.classes:
        return options.of_class
    if (name := class_name(options.of_class)) not in names:
        raise unknown("class", name, names)
    return names[name]


def renamed(model: RuleModel, options: CodeOptions) -> dict[str, Column]:
    """The model's features under the names that the code uses, by their names in the model."""
    features = {column.name: column for column in model.features} | model.inputs
    for old, new in options.columns.items():
        if old not in features:
            raise unknown("column", old, features)
        features[old] = attrs.evolve(features[old], name=new)
    for name, uses in Counter(features[name].name for name in model.inputs).items():
        if uses > 1:
            raise RulekitError(f"Two columns would both be read from {name!r}. Give each its own name.")
    return features
