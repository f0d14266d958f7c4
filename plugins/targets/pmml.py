"""PMML: a Scorecard, a MiningModel of trees, or a TreeModel, whose ordered nodes serve lists too."""

import itertools
import json
import math
import os
import re
import shutil
from collections.abc import Iterator
from typing import Any

import attrs

from rulekit import CannotRun, Column, Model, RulekitError, RuleModel, Scorecard, SumModel, Target
from rulekit.compiler import (
    SAFE_INTEGER,
    CodeOptions,
    Decision,
    Language,
    Program,
    Trial,
    check_output,
    chosen_class,
    lower,
    probability_of,
    render,
)
from rulekit.database import optional_module

from .doubles import as_double, refuse_kinds, require_doubles

_PLAIN_WORDS = re.compile(r'[^\s"\\]+( [^\s"\\]+)*')


def _as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(as_double(value))


def _set_size(_column: Column, values: tuple[Any, ...]) -> int:
    """Evaluators differ on how an Array holds anything but plain words."""
    return len(values) if all(isinstance(v, str) and _PLAIN_WORDS.fullmatch(v) for v in values) else 1


_PMML = Language(nulls="unknown", reads_codes=True, set_size=_set_size)


def _write(model: Model, options: CodeOptions) -> str:
    check_output(model, options)
    if options.output == "reasons":
        raise RulekitError("The PMML export gives no reasons. Choose another target.")
    if isinstance(model, RuleModel):
        return _write_rules(model, options)
    assert isinstance(model, SumModel)
    program = lower(model, attrs.evolve(options, output="label", of_class=None))
    scores = ["score"] if len(model.base) == 1 else [_field("score", label) for label in model.classes]
    formulas = {
        _field("probability", label): probability_of(model, program.sums, label) for label in model.classes
    }
    is_scorecard = isinstance(model, Scorecard) and bool(program.terms)  # it needs a characteristic
    context = {"scores": scores, "probabilities": formulas, "is_scorecard": is_scorecard}
    return _render("pmml_sum.jinja", model, program, {*scores, *formulas}, context)


def _write_rules(model: RuleModel, options: CodeOptions) -> str:
    program = lower(model, attrs.evolve(options, output="rule_id", of_class=None))
    counted = all(outcome.support is not None for outcome in model.outcomes.values())
    shares = {label: _field("probability", label) for label in model.classes} if counted else {}
    target = "target" if model.target.name in ("", "prediction", "rule_id", "reason") else model.target.name
    context: dict[str, Any] = {"target": target, "shares": shares, "branch_numbers": itertools.count(1)}
    reasons = model.reason_texts if str(options.output) == "reason" else {}
    context |= {"branches": _branches, "reasons": reasons}
    added = {target, "rule_id", *shares.values(), *["reason"] * bool(reasons)}
    return _render("pmml_rules.jinja", model, program, added, context)


def _branches(decision: Decision) -> Iterator[tuple[object, Decision]]:
    """No two nodes may have one id, so the clauses of a rule with OR share a node."""
    for then, arms in itertools.groupby(decision.arms, lambda arm: arm.then):
        first, *others = (_PMML.formula(*arm.tests) for arm in arms)
        if then != Decision((), decision.value):
            yield {"op": "or", "parts": [first, *others]} if others else first, then


def _render(template: str, model: Model, program: Program, added: set[str], context: dict[str, Any]) -> str:
    """`added` names the fields that the file defines, beside the prediction."""
    require_doubles([*program.constants, *((label, model.target) for label in model.classes)], "PMML")
    refuse_kinds([*program.inputs, model.target], "PMML", ("date", "datetime"))
    for column in program.inputs:
        if column.name in {*added, "prediction", ""}:
            raise RulekitError(f"PMML cannot read a column {column.name!r}. Rename it with `columns`.")
    return render(template, model=model, program=program, as_text=_as_text, language=_PMML, **context)


def _field(output: str, label: Any) -> str:
    return f"{output}({_as_text(label)})"


def _in_json(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else as_double(value)


def answer_field(trial: Trial) -> str:
    """The output field that holds what is to be checked."""
    model, output = trial.model, trial.options.output
    if output == "probability" or (output == "score" and isinstance(model, SumModel) and len(model.base) > 1):
        return _field(output, chosen_class(model, trial.options))
    return "prediction" if output == "label" else str(output)


def _run(trial: Trial) -> list[Any]:
    field = answer_field(trial)
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        raise CannotRun("Running PMML needs Java. Install it, with `java` on the PATH.")
    evaluator = optional_module("pypmml", "pmml").Model.fromString(trial.code)
    # One call for all rows, since each crosses to Java. A missing value is left out, as null reads as false.
    rows = [{name: _in_json(v) for name, v in row.items() if v is not None} for row in trial.rows.to_dicts()]
    answers = [row[field] for row in json.loads(evaluator.predict(json.dumps(rows)))]
    return [int(answer) for answer in answers] if field == "rule_id" else answers


TARGETS = [
    Target(
        "pmml",
        _write,
        "PMML 4.4, with the prediction, the probabilities, and the rule id or the score.",
        CodeOptions,
        (".pmml",),
        _run,
        lambda value, _options: not isinstance(value, int) or abs(value) <= SAFE_INTEGER,
    )
]
