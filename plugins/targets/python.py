"""Python source: a plain function of one row, or a Polars expression."""

from typing import Any

from rulekit import Target
from rulekit.compiler import CodeOptions, Trial, load_module, polars_source, python_source


def _run_python(trial: Trial) -> list[Any]:
    return list(map(load_module(trial.code)["predict"], trial.rows.to_dicts()))


def _run_polars(trial: Trial) -> list[Any]:
    answers: list[Any] = trial.rows.select(load_module(trial.code)["expression"]()).to_series().to_list()
    return answers


TARGETS = [
    Target(
        "python",
        python_source,
        "A Python module that needs only the standard library.",
        CodeOptions,
        (".py",),
        _run_python,
    ),
    Target(
        "polars",
        polars_source,
        "A Python module that builds a Polars expression.",
        CodeOptions,
        run=_run_polars,
    ),
]
