"""Turn any model into a program: terms, their sums, and how the answer follows."""

from collections.abc import Mapping, Sequence
from typing import Any

from rulekit.compiler.arithmetic import Arithmetic, link_of
from rulekit.compiler.decisions import decision_of
from rulekit.compiler.outputs import (
    CodeOptions,
    answers,
    check_output,
    chosen_class,
    chosen_sum,
    renamed,
    result_column,
)
from rulekit.compiler.program import (
    Answer,
    Arm,
    Cutoff,
    Decision,
    Greatest,
    Number,
    Program,
    Reasons,
    Sum,
    TermValue,
    Test,
)
from rulekit.model.base import Model
from rulekit.model.columns import Column, Value
from rulekit.model.rulemodel import RuleModel
from rulekit.model.scorecard import Reason, Scorecard
from rulekit.model.sums import SumModel


def lower(model: Model, options: CodeOptions | None = None) -> Program:
    """Code for the label drops what does not change it. Probabilities and rule ids keep every rule apart."""
    options = options or CodeOptions()
    check_output(model, options)
    columns = renamed(model, options)
    sums: tuple[Sum, ...] = ()
    answer: Answer
    if isinstance(model, RuleModel):
        terms = [decision_of(model, columns, answers(model, options), merge=options.output == "label")]
        answer = TermValue()
    elif isinstance(model, Scorecard) and options.output == "reasons":
        terms = [_reason_term(reason, columns) for reason in model.possible_reasons]
        answer = Reasons(options.top)
    else:
        assert isinstance(model, SumModel)
        sums, answer = _lower_sums(model, options, columns)
        terms = [term for total in sums for term in total.terms]
    read = {test.column.name for term in terms for test in term.tests}
    inputs = tuple(columns[name] for name in model.inputs if columns[name].name in read)
    return Program(
        tuple(terms), sums, answer, inputs, result_column(model, options), _purpose(model, options)
    )


def probability_of(model: SumModel, sums: Sequence[Sum], label: Value) -> Arithmetic:
    """A class's probability. `sums` are all of the model's, or the class's own if that is enough."""
    position = model.classes.index(label) if len(sums) > 1 else 0
    complement = len(model.base) == 1 and label != model.event
    return link_of(model.link, [_range(total) for total in sums], position, complement)


def _lower_sums(
    model: SumModel, options: CodeOptions, columns: Mapping[str, Column]
) -> tuple[tuple[Sum, ...], Answer]:
    needs_all = options.output == "label" or (
        options.output == "probability" and model.link.name == "softmax"
    )
    positions = range(len(model.base)) if needs_all else [chosen_sum(model, options)]
    sums = tuple(_sum(model, position, columns) for position in positions)
    if options.output == "score":
        return sums, Number(Arithmetic("sum", (0,)))
    if options.output == "probability":
        return sums, Number(probability_of(model, sums, chosen_class(model, options)))
    if model.event is None:
        return sums, Number(link_of(model.link, [_range(sums[0])], 0, complement=False))
    if len(sums) > 1:
        return sums, Greatest(model.classes)
    other = model.classes[1 - model.classes.index(model.event)]
    return sums, Cutoff(">" if model.link.scale > 0 else "<", model.cutoff, (model.event, other))


def _sum(model: SumModel, position: int, columns: Mapping[str, Column]) -> Sum:
    members = (term.model for term in model.terms if term.position == position)
    terms = (decision_of(member, columns, answers(member, CodeOptions()), merge=True) for member in members)
    return Sum(model.base[position], tuple(term for term in terms if term.arms or term.value))


def _range(total: Sum) -> tuple[float, float]:
    """The least and the greatest that a sum could be."""
    values: list[list[Any]] = [[part.value for part in term.walk()] for term in total.terms]
    return total.base + sum(map(min, values)), total.base + sum(map(max, values))


def _reason_term(reason: Reason, columns: Mapping[str, Column]) -> Decision:
    tests = tuple(Test.of(condition, columns[condition.column]) for condition in reason.rule.conditions)
    met, unmet = (reason.text, "") if reason.when_met else ("", reason.text)
    return Decision((Arm(tests, Decision((), met)),), unmet)


def _purpose(model: Model, options: CodeOptions) -> str:
    name = model.target.name
    if options.output == "probability":
        return f"the probability that {name} is {chosen_class(model, options)}"
    if options.output == "score" and isinstance(model, SumModel) and len(model.base) > 1:
        return f"the score for {name} being {chosen_class(model, options)}"
    return {
        "label": f"the predicted {name}",
        "rule_id": f"the id of the rule that predicts {name}",
        "reason": f"the reason for the predicted {name}",
        "score": f"the score for {name}",
        "reasons": f"the rules that weigh most in the score for {name}",
    }[options.output]
