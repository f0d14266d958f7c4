"""PMML: a TreeModel whose nodes are tried in order, so that it serves rule lists too."""

import itertools
import json
import math
import os
import re
import shutil
from typing import Any

import attrs

from rulekit import CannotRun, Column, RulekitError, RuleModel, Target
from rulekit.compiler import SAFE_INTEGER, CodeOptions, Language, Trial, chosen_class, lower, render
from rulekit.database import optional_module

from .doubles import as_double, refuse_kinds, require_doubles

_PLAIN_WORDS = re.compile(r'[^\s"\\]+( [^\s"\\]+)*')


def _as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(as_double(value))


def _set_size(_column: Column, values: tuple[Any, ...]) -> int:
    """Evaluators differ on how an Array holds anything but plain words."""
    return len(values) if all(isinstance(v, str) and _PLAIN_WORDS.fullmatch(v) for v in values) else 1


_PMML = Language(nulls="unknown", reads_codes=True, set_size=_set_size)


def _write(model: RuleModel, options: CodeOptions) -> str:
    program = lower(model, attrs.evolve(options, output="rule_id", of_class=None))
    require_doubles([*program.constants, *((label, model.target) for label in model.classes)], "PMML")
    refuse_kinds([*program.inputs, model.target], "PMML", ("date", "datetime"))
    counted = bool(model.classes) and all(outcome.support is not None for outcome in model.outcomes.values())
    shares = {label: f"probability({_as_text(label)})" for label in model.classes} if counted else {}
    target = "target" if model.target.name in ("", "prediction", "rule_id") else model.target.name
    added = {target, "prediction", "rule_id", *shares.values()}
    for column in program.inputs:
        if column.name in added or not column.name:
            raise RulekitError(f"PMML cannot read a column {column.name!r}. Rename it with `columns`.")
    return render(
        "pmml.jinja",
        model=model,
        program=program,
        target=target,
        shares=shares,
        as_text=_as_text,
        branch_numbers=itertools.count(1),
        language=_PMML,
    )


def _in_json(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else as_double(value)


def answer_field(trial: Trial) -> str:
    """The output field that holds what is to be checked."""
    if trial.options.output == "probability":
        return f"probability({_as_text(chosen_class(trial.model, trial.options))})"
    return "prediction" if trial.options.output == "label" else "rule_id"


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
        "A PMML 4.4 TreeModel, with the prediction, the probabilities and the rule id.",
        CodeOptions,
        (".pmml",),
        _run,
        lambda value, _options: not isinstance(value, int) or abs(value) <= SAFE_INTEGER,
    )
]
