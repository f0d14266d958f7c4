"""What a model's convenience methods call. Each stage is imported on first use, to keep start-up short."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING, Any

import polars as pl

from rulekit.base.options import build_options

if TYPE_CHECKING:
    from rulekit import compiler, evaluation, verification
    from rulekit import report as reports
    from rulekit.compiler import Target
    from rulekit.evaluation import Evaluation
    from rulekit.model.base import Model
    from rulekit.tables import Data
    from rulekit.verification import Verification

__all__ = ["Data", "Evaluation", "Methods", "Target", "Verification"]

_MODULES = {
    "evaluate": "evaluation",
    "recount": "evaluation",
    "export": "compiler",
    "to_polars": "compiler",
    "verify": "verification",
    "report": "report",
    "notebook_html": "report",
}


class Methods:
    if TYPE_CHECKING:
        evaluate, recount = staticmethod(evaluation.evaluate), staticmethod(evaluation.recount)
        export, to_polars = staticmethod(compiler.export), staticmethod(compiler.to_polars)
        verify = staticmethod(verification.verify)
        report, notebook_html = staticmethod(reports.report), staticmethod(reports.notebook_html)
    else:

        def __getattr__(self, name):
            return pkgutil.resolve_name(f"rulekit.{_MODULES[name]}:{name}")

    @staticmethod
    def read_inputs(model: Model, data: Data, options: dict[str, Any]) -> pl.DataFrame:
        from rulekit.tables import ReadOptions, read_columns

        reading = build_options(ReadOptions, options).for_model(model)
        return read_columns(data, model.inputs.values(), reading, [column.name for column in model.features])
