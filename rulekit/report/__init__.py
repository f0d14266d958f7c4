"""One self-contained HTML page on a model. These modules work out what it says; templates/report draws it."""

import base64
import functools
import hashlib
import importlib
from typing import Any

import attrs
import jinja2
from markupsafe import Markup

from rulekit.base.errors import RulekitError, counted
from rulekit.base.options import option, share_options
from rulekit.compiler import DialectOptions
from rulekit.evaluation.totals import CountOptions
from rulekit.model.base import class_name
from rulekit.model.rulemodel import RuleModel
from rulekit.model.tree import Tree
from rulekit.report import charts, wording
from rulekit.report.drawing import draw, fits_diagram
from rulekit.report.figures import Figures
from rulekit.report.newer import read_newer
from rulekit.ruletext import spell_value
from rulekit.tables import Data, ReadOptions

__all__ = ["ReportOptions", "notebook_html", "report"]

# Browsers slow down beyond a few thousand rows, and nobody reads them.
_MOST_RULES = 2000
_NOTEBOOK_RULES = 24


@attrs.frozen
class ReportOptions:
    title: str | None = option(None, help="The heading of the page.")
    dialect: str | None = option(
        None, help="The engine of the SQL on the page; `rulekit plugins` lists them."
    )
    plugins: tuple[str, ...] = option((), help="Plugin files to load.")


def report(model: RuleModel, data: Data | None = None, **options: Any) -> str:
    """The page. With `data`, which need not have the target, it compares each rule then and now."""
    own, counting, reading = share_options([ReportOptions, CountOptions, ReadOptions], options)
    sql, no_sql = _sql(model, own)
    figures = Figures.of(model, None if data is None else read_newer(model, data, counting, reading))
    script = _environment().get_template("report/page.js").render()
    return _render(
        "report/page.jinja",
        figures,
        _MOST_RULES,
        options=own,
        sql=sql,
        no_sql=no_sql,
        dialect=own.dialect or DialectOptions().dialect,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def notebook_html(model: RuleModel) -> str:
    """A fragment with no script, whose styles reach nothing around it."""
    return _render("report/notebook.jinja", Figures.of(model, None), _NOTEBOOK_RULES)


def _sql(model: RuleModel, options: ReportOptions) -> tuple[str | None, str | None]:
    """The code, or why there is none. A dialect that the user chose must work."""
    if options.dialect:
        return model.export("sql", dialect=options.dialect, plugins=options.plugins), None
    try:
        return model.export("sql"), None
    except RulekitError as error:
        return None, str(error)


def _render(template: str, figures: Figures, most_rules: int, **context: Any) -> str:
    model, rows = figures.model, figures.rule_rows(most_rules)
    boxes = draw(model, most_rules) if isinstance(model, Tree) else []
    shown = {*(test for row in rows for test in row.rule.conditions), *(box.condition for box in boxes)}
    return (
        _environment()
        .get_template(template)
        .render(
            model=model,
            figures=figures,
            newer=figures.newer,
            rows=rows,
            listed={row.rule.id for row in rows},
            boxes=boxes,
            marks={mark for test in shown if test for mark in wording.phrase(test, model).marks},
            fits_diagram=isinstance(model, Tree) and fits_diagram(model),
            colours={label: position for position, label in enumerate(model.classes)},
            charts=charts,
            **context,
        )
    )


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(list(importlib.import_module("rulekit_templates").__path__)),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        amount=wording.amount,
        class_name=class_name,
        counted=counted,
        percent=wording.percent,
        phrase=wording.phrase,
        quantity=wording.quantity,
        spelled=spell_value,
    )
    return environment
