"""Excel: a workbook that shows the rules and scores pasted rows, and the bare formula."""

import io
import logging
import re
from collections.abc import Mapping
from typing import Any

import attrs

from rulekit import Column, Model, RulekitError, RuleModel, Scorecard, Target, option, unknown
from rulekit.compiler import CodeOptions, Trial, check_output, chosen_class, lower, renamed

from . import layout, libreoffice
from .cells import MAX_ROWS, column_letters, holds, require_held, text_length
from .formulas import MAX_DEPTH, MAX_LENGTH, Part, Speller, is_readable
from .rule_sheet import card_fields, list_fields, write_original, write_rules, write_scale
from .score_sheet import ScoreSheet

_CELL = re.compile(r"\$?[A-Z]{1,3}[1-9]\d{0,6}")


@attrs.frozen
class FormulaOptions(CodeOptions):
    cells: Mapping[str, str] = option(
        attrs.Factory(dict), help="The cell that a formula reads a column from: NAME=C2. By default A2, B2..."
    )


def _check(model: Model, options: CodeOptions) -> None:
    if not isinstance(model, RuleModel | Scorecard):
        raise RulekitError(
            "Excel keeps 15 digits and rounds sums near zero, so it cannot add up an ensemble exactly. "
            "Distil the ensemble into rules or a scorecard, or choose another target."
        )
    check_output(model, options)
    require_held((label, model.target) for label in model.classes)


def _workbook(model: Model, options: CodeOptions) -> bytes:
    import xlsxwriter

    _check(model, options)
    if model.n_rules + layout.FIRST_ROW + 2 > MAX_ROWS:
        raise RulekitError(f"A sheet has {MAX_ROWS:,} rows, too few for these rules. Choose another target.")
    has_event = len(model.classes) == 2 or model.positive is not None
    of_class = chosen_class(model, options) if has_event or options.output == "probability" else None
    if isinstance(model, Scorecard):
        fields = card_fields(model)
    else:
        assert isinstance(model, RuleModel)
        require_held((rule_id, Column("the rules' ids", "Int64")) for rule_id in model.outcomes)
        if options.output == "probability":
            lower(model, options)  # refuses rules that were never counted
        fields = list_fields(model, of_class)
    scoring = ScoreSheet(model, options, fields, of_class)

    content = io.BytesIO()
    book = xlsxwriter.Workbook(content, {"in_memory": True})
    book.set_properties({"created": layout.CREATED})
    styles = layout.Styles(book)
    write_rules(_add_page(book, layout.RULES), styles, model, fields)
    scoring.write(_add_page(book, layout.SCORE), styles)
    if isinstance(model, Scorecard):
        write_scale(_add_page(book, layout.SCALE), styles, model)
    original = book.add_worksheet(layout.MODEL)
    write_original(original, model, fields)
    original.hide()
    book.close()
    return content.getvalue()


def _add_page(book: Any, name: str) -> Any:
    sheet = book.add_worksheet(name)
    sheet.hide_gridlines(2)
    sheet.fit_to_pages(1, 0)
    sheet.set_footer("&L&A&RPage &P of &N")
    return sheet


def _cells(model: Model, options: FormulaOptions) -> dict[str, str]:
    """The cell of each input, by its exported name."""
    columns = renamed(model, options)
    if not options.cells:
        return {columns[name].name: f"{column_letters(at)}2" for at, name in enumerate(model.inputs)}
    for name, cell in options.cells.items():
        if name not in columns:
            raise unknown("column", name, columns)
        if not _CELL.fullmatch(cell):
            raise RulekitError(f"{cell!r} is not a cell. Give `cells` as {name}=C2.")
    if absent := [name for name in model.inputs if name not in options.cells]:
        raise RulekitError(f"`cells` gives no cell for {absent[0]!r}. Name one for each column of the rules.")
    cells = {columns[name].name: options.cells[name] for name in model.inputs}
    if len({cell.replace("$", "") for cell in cells.values()}) < len(cells):
        raise RulekitError("Two columns would be read from one cell. Give each its own in `cells`.")
    return cells


def _formula(model: Model, options: FormulaOptions) -> str:
    _check(model, options)
    if options.output == "reasons":
        raise RulekitError("One formula gives no reasons. Export the workbook, with the target excel.")
    program, cells = lower(model, options), _cells(model, options)
    speller, constants = Speller(cells), program.constants
    formula = speller.answer(program)
    tests = (
        is_readable(column, cells[column.name], [value for value, of in constants if of.name == column.name])
        for column in program.inputs
    )
    if guards := [Part(test) for test in tests if test]:
        formula = speller.call("IF", speller.gather("AND", guards), formula, Part("NA()"))
    length = text_length(formula.text) + 1
    if length > MAX_LENGTH or formula.depth > MAX_DEPTH:
        raise RulekitError(
            f"A formula holds {MAX_LENGTH:,} characters and {MAX_DEPTH} levels, and this one needs "
            f"{length:,} and {formula.depth:,}. Export the workbook, with the target excel, which splits it."
        )
    if cells and not options.cells:
        places = ", ".join(f"{name!r} from {cell}" for name, cell in cells.items())
        logging.getLogger("rulekit").warning(f"The formula reads {places}. Set `cells` to move them.")
    return f"={formula.text}\n"


def _run_formula(trial: Trial) -> list[Any]:
    return libreoffice.run_formula(trial, _cells(trial.model, trial.options))


TARGETS = [
    Target(
        "excel",
        _workbook,
        "A workbook with the rules as a table, and a sheet that scores pasted rows.",
        CodeOptions,
        (".xlsx",),
        libreoffice.run_workbook,
        lambda value, _options: holds(value),
        binary=True,
    ),
    Target(
        "excel-formula",
        _formula,
        "One spreadsheet formula.",
        FormulaOptions,
        run=_run_formula,
        holds=lambda value, _options: holds(value),
    ),
]
