"""What exported code returns, and what it calls its inputs."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal

import attrs

from rulekit.base.errors import RulekitError, listed, unknown
from rulekit.base.options import option
from rulekit.model.base import Model, class_name
from rulekit.model.columns import Column, Value
from rulekit.model.rulemodel import RuleModel
from rulekit.model.scorecard import MAX_REASONS, Scorecard
from rulekit.model.sums import SumModel

Output = Literal["label", "probability", "rule_id", "reason", "score", "reasons"]


@attrs.frozen
class CodeOptions:
    """The options of every target that is code."""

    output: Output = option(
        "label", help="What the code returns. A score is a scorecard's points, or an ensemble's sum."
    )
    of_class: str | bool | int | float | Value | None = option(
        None, help="Whose probability is returned. By default the positive class, or else the later of two."
    )
    top: int = option(3, help="The most reasons that a row gets, with output='reasons'.")
    columns: Mapping[str, str] = option(
        attrs.Factory(dict), help="Read a column of the model under another name: MODEL_NAME=OTHER_NAME."
    )

    def __attrs_post_init__(self) -> None:
        if self.of_class is not None and self.output not in ("probability", "score"):
            raise ValueError("of_class needs output='probability' or output='score'")
        if not 1 <= self.top <= MAX_REASONS:
            raise ValueError(f"top must be from 1 to {MAX_REASONS}")


def check_output(model: Model, options: CodeOptions) -> None:
    """Refuse an output that this kind of model does not have."""
    own = ["rule_id", "reason"] if isinstance(model, RuleModel) else ["score"]
    if isinstance(model, Scorecard):
        own.append("reasons")
    outputs = ["label", "probability", *own] if model.classes else ["label", *own]
    if options.output == "probability" and not model.classes:
        raise RulekitError("A regression model has no class probabilities. Ask for its prediction.")
    if options.output not in outputs:
        raise RulekitError(
            f"This {type(model).__name__} has no output {options.output!r}. Choose from {listed(outputs)}."
        )
    if options.output == "score" and options.of_class is not None:
        assert isinstance(model, SumModel)
        if len(model.base) == 1:
            raise RulekitError("This model has one score, not one for each class. Leave out of_class.")


def result_column(model: Model, options: CodeOptions) -> Column:
    if options.output == "label":
        return attrs.evolve(model.target if model.classes else Column("", "Float64"), name="prediction")
    if options.output in ("reason", "reasons"):
        return Column(options.output, "String")
    is_whole = options.output == "rule_id" or (options.output == "score" and isinstance(model, Scorecard))
    return Column(options.output, "Int64" if is_whole else "Float64")


def answers(model: RuleModel, options: CodeOptions) -> dict[int, Value]:
    """What the code returns, by rule id."""
    outcomes = model.outcomes.items()
    if options.output == "rule_id":
        return {rule_id: rule_id for rule_id, _ in outcomes}
    if options.output == "reason":
        return dict(model.reason_texts)
    if options.output == "probability":
        position = model.classes.index(chosen_class(model, options))
        return {rule_id: model.probabilities(outcome)[position] for rule_id, outcome in outcomes}
    return {rule_id: outcome.prediction for rule_id, outcome in outcomes}


def chosen_sum(model: SumModel, options: CodeOptions) -> int:
    """The position of the sum that a score or a probability is of."""
    return model.classes.index(chosen_class(model, options)) if len(model.base) > 1 else 0


def chosen_class(model: Model, options: CodeOptions) -> Value:
    names = {class_name(label): label for label in model.classes}
    if options.of_class is None:
        if model.positive is not None:
            return model.positive
        if len(names) > 2:
            raise RulekitError(
                f"Say whose {options.output} to export: set of_class to one of {listed(names)}."
            )
        return max(model.classes)
    if options.of_class in model.classes:
        return options.of_class
    if (name := class_name(options.of_class)) not in names:
        raise unknown("class", name, names)
    return names[name]


def renamed(model: Model, options: CodeOptions) -> dict[str, Column]:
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
