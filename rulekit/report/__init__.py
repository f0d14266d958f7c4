"""One self-contained HTML page on a model. These modules work out what it says; templates/report draws it."""

from collections.abc import Iterable
from typing import Any

import attrs

from rulekit.base.errors import RulekitError
from rulekit.base.options import option, share_options
from rulekit.compiler import DialectOptions, sql_expression
from rulekit.evaluation.drift import DriftOptions
from rulekit.evaluation.groups import CountOptions, Grouper
from rulekit.model.base import Model, class_name
from rulekit.model.conditions import Condition
from rulekit.model.rulemodel import RuleModel
from rulekit.model.scorecard import Scorecard
from rulekit.model.tree import Tree
from rulekit.report import wording
from rulekit.report.drawing import draw, fits_diagram
from rulekit.report.figures import Figures
from rulekit.report.newer import Newer, read_newer
from rulekit.report.pages import render_page, template
from rulekit.report.ranking import Ranked, RankingSection
from rulekit.report.scorecard import CardFigures
from rulekit.ruletext.digits import enough_digits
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


def report(model: Model, data: Data | None = None, **options: Any) -> str:
    """The page. With `data`, which need not have the target, it compares training with those rows."""
    classes = [ReportOptions, DriftOptions, CountOptions, ReadOptions]
    own, watching, counting, reading = share_options(classes, options)
    if data is None and (watching.reference is not None or watching.outcome):
        raise RulekitError(
            "`reference` and `outcome` are for comparing with newer data. Give that table too."
        )
    if counting.value and data is None:
        raise RulekitError("`value` is a column of the newer data. Give that table too.")
    if counting.positive is not None and isinstance(model, Scorecard):
        raise RulekitError("A scorecard's page is about its own event. Leave out `positive`.")
    grouper = Grouper(model, counting)
    sql, no_sql = _sql(model, own)
    newer = None if data is None else read_newer(grouper, data, watching, reading)
    context = _context(grouper, newer, _MOST_RULES)
    return render_page(
        f"{context['kind']}.jinja",
        **context,
        ranked=_ranking_section(grouper, context["figures"], newer),
        options=own,
        sql=sql,
        no_sql=no_sql,
        dialect=own.dialect or DialectOptions().dialect,
    )


def notebook_html(model: Model) -> str:
    """A fragment with no script, whose styles reach nothing around it."""
    return template("notebook.jinja").render(_context(Grouper(model, CountOptions()), None, _NOTEBOOK_RULES))


def _sql(model: Model, options: ReportOptions) -> tuple[str | None, str | None]:
    """The code, or why there is none. A dialect that the user chose must work."""
    if not isinstance(model, RuleModel) and model.n_rules > _MOST_RULES:
        return None, "It is too long for a page. `rulekit export` writes it."
    output = "score" if isinstance(model, Scorecard) else "label"
    if options.dialect:
        return sql_expression(model, output=output, dialect=options.dialect, plugins=options.plugins), None
    try:
        return sql_expression(model, output=output), None
    except RulekitError as error:
        return None, str(error)


def _context(grouper: Grouper, newer: Newer | None, most_rules: int) -> dict[str, Any]:
    """What the page and the notebook's fragment both need."""
    model = grouper.model
    shared = {"model": model, "newer": newer}
    if isinstance(model, Scorecard):
        marks = _marks(model, (test for rule in model.members for test in rule.conditions))
        card = CardFigures(model, newer)
        digits = enough_digits(card.prediction([band.low for band in card.bands]).tolist())
        return shared | {"kind": "scorecard", "figures": card, "marks": marks, "digits": digits}
    if not isinstance(model, RuleModel):
        return shared | {"kind": "ensemble", "figures": None}
    figures = Figures.of(model, newer, grouper.event)
    rows = figures.rule_rows(most_rules)
    boxes = draw(model, most_rules) if isinstance(model, Tree) else []
    clauses = (clause for row in rows for clause in row.rule.clauses)
    tests = {*(test for clause in clauses for test in clause), *(box.condition for box in boxes)}
    ends = [box for box in boxes if not box.has_boxes]
    shown = [*(row.rule.outcome for row in rows), *(box.outcome for box in ends if box.n_rules == 1)]
    numbers: list[Any] = [] if model.classes else [outcome.prediction for outcome in shown]
    return shared | {
        "kind": "rules",
        "figures": figures,
        "rows": rows,
        "listed": {row.rule.id for row in rows},
        "boxes": boxes,
        # Where each rule is in the drawing: at its leaf, or at the branch that is not drawn.
        "places": {box.first_rule + step: box.first_rule for box in ends for step in range(box.n_rules)},
        "digits": enough_digits(numbers),
        "marks": _marks(model, filter(None, tests)),
        "fits_diagram": isinstance(model, Tree) and fits_diagram(model),
        "colours": {label: position for position, label in enumerate(model.classes)},
    }


def _marks(model: Model, tests: Iterable[Condition]) -> set[str]:
    return {mark for test in tests for mark in wording.phrase(test, model).marks}


def _ranking_section(
    grouper: Grouper, figures: Figures | CardFigures | None, newer: Newer | None
) -> RankingSection | None:
    if grouper.event is None:
        return None
    event = class_name(grouper.model.classes[grouper.event])
    now = Ranked.of("newer rows", newer.ranking, newer.evaluation) if newer else None
    section = RankingSection(event, figures.ranked if figures else None, now, grouper.options.value)
    return section if section.periods else None
