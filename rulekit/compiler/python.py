"""Python source: a plain function of one row, or a Polars expression, which `to_polars` runs."""

from typing import Any

import polars as pl

from rulekit.compiler.language import Language
from rulekit.compiler.literals import PYTHON_WORDS, kind_of_column
from rulekit.compiler.lowering import lower
from rulekit.compiler.outputs import CodeOptions
from rulekit.compiler.rendering import code_context, render
from rulekit.model.base import Model

_RESERVED = PYTHON_WORDS | {"row", "predict", "expression", "pl", "dtype", "date", "datetime", "math"}
_PYTHON = Language(reserved=_RESERVED, nulls="unequal", reads_codes=True, has_between=True)
_POLARS = Language(reserved=_RESERVED, nulls="unknown", guard_first=False, reads_codes=True)


def python_source(model: Model, options: CodeOptions) -> str:
    return _source("python.jinja", _PYTHON, model, options)


def polars_source(model: Model, options: CodeOptions) -> str:
    return _source("polars.jinja", _POLARS, model, options)


def load_module(code: str) -> dict[str, Any]:
    """Run Python source, and return the names that it defines."""
    names: dict[str, Any] = {"__name__": "exported"}
    exec(compile(code, "<exported>", "exec"), names)
    return names


def _source(template: str, language: Language, model: Model, options: CodeOptions) -> str:
    program = lower(model, options)
    kinds = {kind_of_column(column) for _, column in program.constants} | {kind_of_column(program.result)}
    context = code_context(program, language)
    return render(template, model=model, escape_pattern=pl.escape_regex, kinds=kinds, **context)
