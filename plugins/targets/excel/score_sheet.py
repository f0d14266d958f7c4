"""The sheet whose formulas score pasted rows.

From the left it has the answers, hidden working columns, a check, and the pasted table. They share one
sheet so that sorting, deleting or filling down a row keeps them together.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import attrs

from rulekit import Column, Model, RulekitError, RuleModel, Scorecard
from rulekit.compiler import CodeOptions, Program, lower, renamed
from rulekit.ruletext import spell_value

from . import layout
from .cells import MAX_COLUMNS, column_letters, put, text_length
from .formulas import MAX_LENGTH, Part, Speller, is_readable, literal
from .layout import FIRST_ROW, HEADER_ROW, Styles
from .rule_sheet import Field, amount_format

_ROW = "\0"  # stands for the row's number in a formula; no constant holds it
_TEXT_WIDTH = 40  # characters
_MOST_ROWS = 1_000
_MOST_CHARACTERS = 3_000_000  # of formulas in all; a large model gets fewer rows, so that the file opens
_EDITED = "The sheet Rules was edited. To score with it, run rulekit import on this file and export it again."


class Answer(NamedTuple):
    heading: str
    formula: str
    number_format: str = "General"
    width: int = 13
    align: str = "center"


class ScoreSheet:
    """`fields` are the columns of the sheet of rules. `of_class` is whose probability is shown, or None."""

    def __init__(self, model: Model, options: CodeOptions, fields: list[Field], of_class: Any) -> None:
        self._model, self._fields, self._of_class = model, fields, of_class
        self._options = attrs.evolve(options, output="label", of_class=None)
        columns = renamed(model, options)
        self._inputs = [columns[name] for name in model.inputs]
        self._named: dict[str, list[Any]] = defaultdict(list)
        self._n_answers = self._count_answers()
        # The working columns begin with the inputs. Their formulas wait until the table's place is known.
        self._working = [""] * len(self._inputs)
        self._cells = {column.name: self._cell(at) for at, column in enumerate(self._inputs)}
        self._speller = Speller(self._cells, self._set_aside)
        self._answers = self._of_card(model) if isinstance(model, Scorecard) else self._of_list()
        self._complaint = self._first_complaint()

    def _count_answers(self) -> int:
        model = self._model
        if isinstance(model, Scorecard):
            return 2 + bool(model.classes) + self._options.top
        return 3 + self._fields[-1].has_bars

    def _cell(self, working: int) -> str:
        return f"{column_letters(self._n_answers + working)}{_ROW}"

    def _set_aside(self, formula: str) -> str:
        self._working.append(formula)
        return self._cell(len(self._working) - 1)

    def _lower(self, **changes: Any) -> Program:
        program = lower(self._model, attrs.evolve(self._options, **changes))
        for value, column in program.constants:
            self._named[column.name].append(value)
        return program

    def _of_list(self) -> list[Answer]:
        assert isinstance(self._model, RuleModel)
        rule = self._set_aside(self._speller.answer(self._lower(output="rule_id")).text)

        def look_up(sheet: str, place: int) -> str:
            return f"VLOOKUP({rule},{sheet}!$A:${column_letters(place)},{place + 1},FALSE)"

        then, prediction = self._fields[layout.ANSWER_COLUMN], look_up(layout.RULES, layout.ANSWER_COLUMN)
        if self._model.target.kind == "text":  # an empty label would come back as 0
            width = min(max(10, *map(len, then.values)) + 3, _TEXT_WIDTH)
            answers = [Answer(layout.PREDICTION, f'{prediction}&""', width=width)]
        else:
            answers = [Answer(layout.PREDICTION, prediction, then.number_format, 19)]
        answers.append(Answer(layout.ID, rule, width=8))
        if self._fields[-1].has_bars:
            answers.append(
                Answer(self._probability(), look_up(layout.RULES, len(self._fields) - 1), layout.PERCENT)
            )
        reason = look_up(layout.MODEL, layout.REASON_TEXT)
        return [*answers, Answer(layout.REASON, reason, width=_TEXT_WIDTH, align="left")]

    def _probability(self) -> str:
        return layout.PROBABILITY + ("" if self._of_class is None else f" of {spell_value(self._of_class)}")

    def _of_card(self, card: Scorecard) -> list[Answer]:
        speller = self._speller
        total = Part(self._set_aside(speller.total(self._lower(output="score")).text), 0)
        if card.classes:
            shown = "General" if card.target.kind == "text" else layout.number_format(card.target.kind)
        else:
            shown = amount_format([band.mean for band in card.bands] or [1])
        answers = [
            Answer(layout.PREDICTION, speller.answer(self._lower(), total).text, shown),
            Answer(layout.POINTS, total.text, width=9),
        ]
        if card.classes:
            program = self._lower(output="probability", of_class=self._of_class)
            answers.append(Answer(self._probability(), speller.answer(program, total).text, layout.PERCENT))
        return answers + self._reasons()

    def _reasons(self) -> list[Answer]:
        """A cell for each reason that may apply, then a running count of those that do."""
        texts = [self._speller.decision(term).text for term in self._lower(output="reasons").terms]
        cells = [self._set_aside(text) for text in texts]
        counts: list[str] = []
        for cell in cells:
            counts.append(self._set_aside(f'{counts[-1] if counts else 0}+IF({cell}="",0,1)'))
        answers = []
        for rank in range(1, self._options.top + 1):
            formula = '""'
            if cells:
                found = f"INDEX({cells[0]}:{cells[-1]},MATCH({rank},{counts[0]}:{counts[-1]},0))"
                formula = f'IF({counts[-1]}<{rank},"",{found})'
            answers.append(Answer(f"{layout.REASON} {rank}", formula, width=26, align="left"))
        return answers

    def _first_complaint(self) -> str:
        """A formula for what is wrong with the row's first bad input, or for "OK"."""
        rest = Part('"OK"')
        for at, column in reversed(list(enumerate(self._inputs))):
            cell = self._cells[column.name]
            test = is_readable(column, cell, self._named[column.name]) or f"NOT(ISERROR({cell}))"
            place = f"{column_letters(self._n_answers + at)}${HEADER_ROW + 1}"
            wrong = Part(literal(f"{column.name} must be {_wanted(column)}"))
            rest = self._speller.call("IF", Part(f"IFERROR({test},FALSE)"), rest, wrong)
            absent = Part(literal(f"Needs one column {column.name}"))
            rest = self._speller.call("IF", Part(f"ISNUMBER({place})"), rest, absent)
        return rest.text

    def write(self, sheet: Any, styles: Styles) -> None:
        check = self._n_answers + len(self._working)
        first, last = check + 1, check + len(self._inputs) + layout.PASTE_COLUMNS
        if last + 1 >= MAX_COLUMNS:
            raise RulekitError(
                f"A sheet has {MAX_COLUMNS:,} columns, too few for this model's formulas. "
                "Fit a smaller model, or choose another target."
            )
        pasted = f"${column_letters(first)}{_ROW}:${column_letters(last)}{_ROW}"
        formulas = self._row_formulas(pasted, f"{column_letters(check)}{_ROW}")
        n_rows = max(min(_MOST_CHARACTERS // sum(map(len, formulas)), _MOST_ROWS), 1)
        looks = [styles.cell(one.align, num_format=one.number_format) for one in self._answers]
        looks[0] = styles.cell(
            "center", num_format=self._answers[0].number_format, bold=True, bg_color=layout.PALE
        )
        looks += [None] * len(self._working) + [styles.cell(font_color=layout.GREY, shrink=True)]
        for row in range(FIRST_ROW, FIRST_ROW + n_rows):
            for place, (formula, look) in enumerate(zip(formulas, looks, strict=True)):
                # With no stored result, every program works the formula out as it opens the file.
                sheet.write_formula(row, place, formula.replace(_ROW, str(row + 1)), look, "")
        self._write_headings(sheet, styles, check, pasted.replace(_ROW, f"${HEADER_ROW + 1}"))
        self._write_inputs(sheet, styles, first, n_rows)
        self._write_notes(sheet, styles, check, n_rows)

    def _row_formulas(self, pasted: str, check: str) -> list[str]:
        working = list(self._working)
        for at in range(len(self._inputs)):
            value = f"INDEX({pasted},1,{column_letters(self._n_answers + at)}${HEADER_ROW + 1})"
            working[at] = f'IF({value}="","",{value})'
        formulas = [
            *(f'IF({check}="OK",{answer.formula},"")' for answer in self._answers),
            *working,
            f'IF(COUNTA({pasted})=0,"",IF($A${HEADER_ROW}<>"","Rules were edited",{self._complaint}))',
        ]
        if any(text_length(formula.replace(_ROW, "1048576")) >= MAX_LENGTH for formula in formulas):
            raise RulekitError(
                f"A formula holds {MAX_LENGTH:,} characters, too few for a text in this model. "
                "Shorten its names and categories, or choose another target."
            )
        return formulas

    def _write_headings(self, sheet: Any, styles: Styles, check: int, headings: str) -> None:
        for place, answer in enumerate(self._answers):
            sheet.set_column(place, place, answer.width)
            put(sheet, HEADER_ROW, place, answer.heading, styles.header(answer.align if place else "center"))
        sheet.set_column(self._n_answers, check - 1, None, None, {"hidden": True})
        for place, column in enumerate(self._inputs, self._n_answers):
            same = f"EXACT({headings},{literal(column.name)})"
            position = f"SUMPRODUCT({same}*COLUMN({headings}))-COLUMN({column_letters(check)}1)"
            sheet.write_formula(HEADER_ROW, place, f"IF(SUMPRODUCT(--{same})=1,{position},NA())", None, "")
        sheet.set_column(check, check, 22)
        put(sheet, HEADER_ROW, check, layout.CHECK, styles.header())
        alarm = {"type": "cell", "criteria": "!=", "value": '"OK"', "format": styles(font_color=layout.RED)}
        sheet.conditional_format(FIRST_ROW, check, FIRST_ROW + _MOST_ROWS, check, alarm)
        sheet.set_row(HEADER_ROW, 33)
        sheet.freeze_panes(FIRST_ROW, 2)
        sheet.repeat_rows(HEADER_ROW)
        sheet.set_landscape()

    def _write_inputs(self, sheet: Any, styles: Styles, first: int, n_rows: int) -> None:
        for place, column in enumerate(self._inputs, first):
            shown, align = layout.number_format(column.kind), "left" if column.kind == "text" else "right"
            longest = max(map(len, [column.name, shown, *column.categories]))
            sheet.set_column(place, place, min(longest + 4, _TEXT_WIDTH))
            heading = styles.header(
                align, bg_color=layout.INPUT_HEADER, font_color="black", num_format=layout.TEXT
            )
            put(sheet, HEADER_ROW, place, column.name, heading)
            look = styles.cell(align, bg_color=layout.INPUT, num_format=shown)
            for row in range(FIRST_ROW, FIRST_ROW + n_rows):
                put(sheet, row, place, None, look)

    def _write_notes(self, sheet: Any, styles: Styles, check: int, n_rows: int) -> None:
        corner, end = f"{column_letters(check + 1)}{HEADER_ROW + 1}", FIRST_ROW + n_rows
        paste = f"Type in the yellow cells, or paste a table with its headings at {corner}, in any order."
        more = f"An empty cell is a missing value. To score beyond row {end:,}, copy that whole row down."
        sheet.set_row(0, 30)
        put(sheet, 0, 0, "Score your own rows", styles.title())
        put(sheet, 1, 0, paste, styles())
        put(sheet, 2, 0, more, styles(font_color=layout.GREY))
        # From the headings to the row after the last rule, so that a row added at either end is within it.
        height = len(self._fields[0].values) + 2
        letters = column_letters(sum(field.is_editable for field in self._fields) - 1)
        span = f"$A${HEADER_ROW + 1}:${letters}${HEADER_ROW + height}"
        now, then = f"{layout.RULES}!{span}", f"{layout.MODEL}!{span}"
        same = f'AND(ROWS({now})={height},SUMPRODUCT(1-EXACT({now}&"",{then}&""))=0)'
        edited = f'IF(IFERROR({same},FALSE),"",{literal(_EDITED)})'
        sheet.write_formula(HEADER_ROW - 1, 0, edited, styles(bold=True, font_color=layout.RED), "")


def _wanted(column: Column) -> str:
    kinds = {"text": "text", "boolean": "TRUE or FALSE", "date": "a date", "datetime": "a date and time"}
    return kinds.get(column.kind, "a number")
