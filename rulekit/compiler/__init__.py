"""Write models as code. These names are public, for the authors of targets and dialects."""

from rulekit.compiler.dialect import Binding, Dialect
from rulekit.compiler.exporting import DialectOptions, export, sql_expression, to_polars
from rulekit.compiler.functions import SET_FUNCTION_SIZE, Function, Functions
from rulekit.compiler.language import Junction, Language
from rulekit.compiler.literals import (
    SAFE_INTEGER,
    fits_a_double,
    in_utc,
    json_literal,
    kind_of_column,
    kind_of_value,
    python_literal,
    variables,
    visible,
)
from rulekit.compiler.lowering import lower, probability_of
from rulekit.compiler.outputs import CodeOptions, answers, check_output, chosen_class, renamed, result_column
from rulekit.compiler.program import Arm, Decision, Program, Test
from rulekit.compiler.python import load_module, polars_source, python_source
from rulekit.compiler.rendering import code_context, render
from rulekit.compiler.sql import check_distinct, check_leaves, check_limit, to_sql
from rulekit.compiler.sql_literals import backslashed, double, quoted, short_double
from rulekit.compiler.target import CannotRun, Target, Trial

__all__ = [
    "SAFE_INTEGER",
    "SET_FUNCTION_SIZE",
    "Arm",
    "Binding",
    "CannotRun",
    "CodeOptions",
    "Decision",
    "Dialect",
    "DialectOptions",
    "Function",
    "Functions",
    "Junction",
    "Language",
    "Program",
    "Target",
    "Test",
    "Trial",
    "answers",
    "backslashed",
    "check_distinct",
    "check_leaves",
    "check_limit",
    "check_output",
    "chosen_class",
    "code_context",
    "double",
    "export",
    "fits_a_double",
    "in_utc",
    "json_literal",
    "kind_of_column",
    "kind_of_value",
    "load_module",
    "lower",
    "polars_source",
    "probability_of",
    "python_literal",
    "python_source",
    "quoted",
    "renamed",
    "render",
    "result_column",
    "short_double",
    "sql_expression",
    "to_polars",
    "to_sql",
    "variables",
    "visible",
]
