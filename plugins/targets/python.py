"""Python source: a plain function of one row, or a Polars expression."""

from typing import Any

import polars as pl

from rulekit import RuleModel, Target
from rulekit.compiler import CodeOptions, Trial, kind_of_column, load_module, lower, render, variables

_RESERVED = ("row", "predict", "expression", "pl", "dtype", "date", "datetime")


def _source(template: str, model: RuleModel, options: CodeOptions) -> str:
    program = lower(model, options)
    compared = {kind_of_column(column) for _, column in program.constants}
    return render(
        template,
        model=model,
        program=program,
        variables=variables(program.inputs, _RESERVED),
        escape_pattern=pl.escape_regex,
        kinds=compared | {kind_of_column(program.result)},
    )


def _run_python(trial: Trial) -> list[Any]:
    return list(map(load_module(trial.code)["predict"], trial.rows.to_dicts()))


def _run_polars(trial: Trial) -> list[Any]:
    answers: list[Any] = trial.rows.select(load_module(trial.code)["expression"]()).to_series().to_list()
    return answers


TARGETS = [
    Target(
        "python",
        lambda model, options: _source("python.jinja", model, options),
        "A Python module that needs only the standard library.",
        CodeOptions,
        (".py",),
        _run_python,
    ),
    Target(
        "polars",
        lambda model, options: _source("polars.jinja", model, options),
        "A Python module that builds a Polars expression.",
        CodeOptions,
        run=_run_polars,
    ),
]
