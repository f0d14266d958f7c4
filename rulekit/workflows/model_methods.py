"""What a model's convenience methods call. Each stage is imported on first use, to keep start-up short."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING, Any

import polars as pl

from rulekit.base.options import build_options
from rulekit.workflows import signatures as signatures

_MODULES = {
    "save": "model.storage",
    "rule_text": "ruletext",
    "evaluate": "evaluation",
    "recount": "evaluation",
    "to_polars": "compiler",
    "verify": "verification",
    "report": "report",
    "notebook_html": "report",
}

if TYPE_CHECKING:
    from collections.abc import Iterable

    from rulekit.base.atomic import StrPath
    from rulekit.compiler import Target as Target
    from rulekit.compiler import to_polars as to_polars
    from rulekit.evaluation import Evaluation as Evaluation
    from rulekit.evaluation import evaluate as evaluate
    from rulekit.evaluation import recount as recount
    from rulekit.model.base import Model
    from rulekit.model.scorecard import Scorecard
    from rulekit.model.storage import save as save
    from rulekit.report import notebook_html as notebook_html
    from rulekit.report import report as report
    from rulekit.ruletext import rule_text as rule_text
    from rulekit.tables import Data as Data
    from rulekit.verification import Verification as Verification
    from rulekit.verification import verify as verify
else:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(name)
        return pkgutil.resolve_name(f"rulekit.{_MODULES[name]}:{name}")


def export(
    model: Model, target: StrPath | Target, *, plugins: Iterable[StrPath], **options: Any
) -> str | Any:
    if (connection := options.pop("connection", None)) is not None:
        from rulekit.workflows.deployment import export_for_table

        return export_for_table(model, target, connection, plugins, options)
    from rulekit import compiler

    return compiler.export(model, target, plugins=plugins, **options)


def read_inputs(model: Model, data: Data, options: dict[str, Any]) -> pl.DataFrame:
    from rulekit.tables import ReadOptions, read_columns

    reading = build_options(ReadOptions, options).for_model(model)
    if hasattr(type(data), "connection"):  # a SqlTable; its module is slow to import
        from rulekit.workflows.deployment import read_rows

        data = read_rows(model, data)
    return read_columns(data, model.inputs.values(), reading, [column.name for column in model.features])


def refit(card: Scorecard, data: Data, options: dict[str, Any]) -> Scorecard:
    from rulekit.workflows.fitting import fit_scorecard

    return fit_scorecard(data, **{"target": card.target.name, **options, "refit": card})
