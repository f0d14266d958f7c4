"""Read back the sheet of rules in an exported workbook, as a person has edited it.

Its cells become the lines of a rule text, so that an edit means what it would mean there.
"""

import logging
import re
import threading
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import rulekit
from rulekit import Importer, Model, RulekitError
from rulekit.ruletext import spell_value

from ..targets.excel import layout
from ..targets.excel.cells import DIGITS, column_letters

_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'""")
_TARGET_TYPE = re.compile(r'^TARGET (?:"(?:[^"\\]|\\.)*+"|\S+) (\w+)', re.MULTILINE)
_PLACE = re.compile(r"^Line (\d+)(?:, column \d+)?|(?<=\()line (\d+)(?=\))")


class _Cell(NamedTuple):
    name: str  # such as B7
    value: Any  # "" if it is empty


def _read(path: Path, _options: Any) -> Model:
    rules, original = _sheets(path)
    declarations = "".join(str(row[layout.DECLARATIONS]) for row in original)
    target = _TARGET_TYPE.search(declarations)
    is_text = bool(target and target[1] in ("String", "Categorical", "Enum"))
    exported = {row[0]: row for row in original[layout.FIRST_ROW :]}
    lines: list[tuple[str, str]] = []  # each with the cell that it comes from
    for cells in _rows(rules):
        lines += _rule_lines(cells, exported, is_text)
    if not lines:
        raise RulekitError(f"The sheet {layout.RULES} has no rules under its headings. Add one.")
    return _parse(lines, declarations)


def _sheets(path: Path) -> tuple[list[list[Any]], list[list[Any]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [name for name in (layout.RULES, layout.MODEL) if name in book.sheet_names]
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in names
            ]
    except (CalamineError, OSError) as error:
        raise RulekitError(f"Cannot read {path} as a workbook: {error}. Save it again as .xlsx.") from error
    if (
        len(sheets) < 2
        or [row[0] for row in sheets[1][:1]] != [layout.MARK]
        or len(sheets[1][0]) <= layout.DECLARATIONS
    ):
        raise RulekitError(
            f"{path} lacks the sheet {layout.RULES} or the hidden sheet {layout.MODEL}. "
            "Write a workbook with `rulekit export MODEL -o rules.xlsx`, and edit that."
        )
    return sheets[0], sheets[1]


def _rows(sheet: list[list[Any]]) -> list[dict[str, _Cell]]:
    """The editable cells of each row that has any, by their headings. Other columns are ignored."""
    top = next((at for at, row in enumerate(sheet) if layout.ID in row and layout.IF in row), None)
    places: dict[str, int] = {}
    for place, heading in enumerate([] if top is None else map(str, sheet[top])):
        key = layout.THEN if heading.startswith(f"{layout.THEN} ") else heading.strip()
        if key in layout.EDITABLE and places.setdefault(key, place) != place:
            raise RulekitError(
                f"{_place(f'{column_letters(place)}{(top or 0) + 1}')}: a second column {key}. Remove one."
            )
    if top is None or (layout.THEN in places) == (layout.POINTS in places):
        raise RulekitError(
            f"The sheet {layout.RULES} needs the headings {layout.ID}, {layout.IF}, and either {layout.THEN} "
            f"or {layout.POINTS}. Put them back."
        )
    rows = (
        {key: _Cell(f"{column_letters(place)}{number}", row[place]) for key, place in places.items()}
        for number, row in enumerate(sheet[top + 1 :], top + 2)
    )
    return [row for row in rows if any(cell.value != "" for cell in row.values())]


def _rule_lines(
    cells: dict[str, _Cell], exported: dict[Any, list[Any]], is_text: bool
) -> list[tuple[str, str]]:
    number, tests = cells[layout.ID], cells[layout.IF]
    has_points = layout.POINTS in cells
    answer = cells[layout.POINTS if has_points else layout.THEN]
    if number.value != "" and not re.fullmatch(r"\d+", _text(number.value).strip()):
        raise RulekitError(
            f"{_place(number.name)}: a rule's id is a whole number. Leave it empty for a new rule."
        )
    old = exported.get(number.value) if number.value != "" else None
    start = [(f"{_text(number.value)}:", number.name)] if number.value != "" else []
    condition = _condition(tests, layout.EVERY_ROW if has_points else layout.OTHERWISE)
    spelt = _answer(answer, old, is_text and not has_points)
    if not has_points:
        body = [(f"IF {condition} THEN" if condition else "ELSE", tests.name), (spelt, answer.name)]
    elif not re.fullmatch(r"-?\d+", spelt):
        raise RulekitError(f"{_place(answer.name)}: points are a whole number, not {spelt}.")
    elif condition:
        # In brackets, so that an unfinished test cannot take the next rule's id for its value.
        body = [(spelt, answer.name), (f"IF ({condition})", tests.name)]
    else:
        return [(f"{spelt} BASE", answer.name)]
    if old and old[layout.STATISTICS]:
        body.append((str(old[layout.STATISTICS]), answer.name))
    for key in (layout.NAME, layout.REASON):
        if key in cells and cells[key].value != "":
            if has_points:
                raise RulekitError(
                    f"{_place(cells[key].name)}: a scorecard's rule has no {key.lower()}. Clear it."
                )
            body.append((f"{key.upper()} {spell_value(_text(cells[key].value))}", cells[key].name))
    return start + body


def _condition(cell: _Cell, always: str) -> str:
    """On one line. Empty for the words that stand for every row."""
    text = re.sub(r"\s*[\r\n]\s*", " ", _text(cell.value)).strip()
    if not text:
        raise RulekitError(f'{_place(cell.name)} is empty. Write a test such as age > 30, or "{always}".')
    # Either would let the cell's text reach beyond its own rule.
    if stray := re.search(r"#|(?<![\w.-])(?:THEN|ELSE|IF)(?![\w.-])", _QUOTED.sub("", text), re.IGNORECASE):
        raise RulekitError(f"{_place(cell.name)}: write only the tests here, with no {stray[0]}.")
    return "" if text.lower() == always.lower() else text


def _answer(cell: _Cell, old: Sequence[Any] | None, is_text: bool) -> str:
    """As rule text. One that was not edited keeps the digits that a spreadsheet drops as it saves."""
    if old and _text(cell.value) == _text(old[layout.ANSWER_COLUMN]):
        return str(old[layout.SPELT_ANSWER])
    if cell.value == "":
        raise RulekitError(f"{_place(cell.name)} is empty. Give the rule an answer, or delete its row.")
    is_typed = isinstance(cell.value, bool | int | float | date) and not is_text
    return _text(cell.value) if is_typed else spell_value(_text(cell.value))


def _text(value: Any) -> str:
    if isinstance(value, float):
        return spell_value(float(f"{value:.{DIGITS}g}"))
    return spell_value(value) if isinstance(value, bool | date) else str(value)


def _place(cell: str) -> str:
    return f"Cell {cell} of the sheet {layout.RULES}"


def _parse(lines: list[tuple[str, str]], declarations: str) -> Model:
    """Errors and notices name the cell where they would name a line."""
    n_declared = declarations.count("\n") + 1

    def cell_for(found: re.Match[str]) -> str:
        at = int(found[1] or found[2]) - 1 - n_declared
        if at < 0:
            return f"The hidden sheet {layout.MODEL}"
        return _place(lines[at][1]) if found[1] else f"cell {lines[at][1]}"

    def reword(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            record.msg, record.args = _PLACE.sub(cell_for, record.getMessage()), ()
        return True

    log, thread = logging.getLogger("rulekit"), threading.get_ident()
    log.addFilter(reword)
    try:
        return rulekit.parse_rules("\n".join([declarations, *(text for text, _ in lines)]))
    except RulekitError as error:
        raise RulekitError(_PLACE.sub(cell_for, str(error))) from None
    finally:
        log.removeFilter(reword)


IMPORTER = Importer(
    "excel",
    lambda source: isinstance(source, Path) and source.suffix.lower() in (".xlsx", ".xlsm", ".ods"),
    _read,
    summary="The sheet of rules in a workbook that rulekit exported.",
)
