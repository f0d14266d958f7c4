"""The sheet that people read and edit, and the hidden one that remembers it as it was exported."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rulekit import Model, Rule, RuleModel, Scorecard
from rulekit.ruletext import describe, describe_rule, round_scores, rule_text, spell_value

from . import layout
from .cells import MAX_TEXT, put
from .layout import FIRST_ROW, HEADER_ROW, Styles

_LINE_HEIGHT, _PADDING, _MAX_HEIGHT = 15, 9, 409  # in points; the last is Excel's limit
_WIDEST = 60  # characters, beyond which text wraps
_LEAST_PAGE_WIDTH = 100  # characters, so that the notes above the table fit over it
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_STATISTICS = re.compile(rf' *(\d+):(?:[^"\[]|{_QUOTED})*+(\[(?:[^"\]]|{_QUOTED})*+\])')


class Field(NamedTuple):
    """A column of a table."""

    heading: str
    values: Sequence[Any]
    align: str = "left"
    number_format: str = "General"
    has_bars: bool = False

    @property
    def is_editable(self) -> bool:
        return self.heading.split(" ")[0] in layout.EDITABLE


def list_fields(model: RuleModel, of_class: Any) -> list[Field]:
    """The last is the probability of `of_class`, if that is not None."""
    rules, outcomes = list(model.rules_by_id.values()), model.outcomes.values()
    answers = [outcome.prediction for outcome in outcomes]
    shown = layout.number_format(model.target.kind) if model.classes else amount_format(answers)
    fields = [
        Field(layout.ID, [rule.id for rule in rules], "center"),
        Field(layout.IF, [_tests(rule, model) or layout.OTHERWISE for rule in rules], "left", layout.TEXT),
        Field(f"{layout.THEN} {model.target.name} is", answers, "left" if model.classes else "right", shown),
    ]
    if any(rule.name for rule in rules):
        fields.append(Field(layout.NAME, [rule.name or None for rule in rules], number_format=layout.TEXT))
    if any(rule.reason for rule in rules):
        fields.append(
            Field(layout.REASON, [rule.reason or None for rule in rules], number_format=layout.TEXT)
        )
    if any(outcome.support is None for outcome in outcomes):
        return fields
    supports = [outcome.support or 0 for outcome in outcomes]
    fields += _support_fields(supports, sum(supports))
    if model.classes:
        labels = answers if of_class is None else [of_class] * len(rules)
        pairs = zip(outcomes, labels, strict=True)
        shares = [model.probabilities(outcome)[model.classes.index(label)] for outcome, label in pairs]
        heading = "Share that it gets right" if of_class is None else f"Rate of {spell_value(of_class)}"
        fields.append(Field(heading, shares, "right", layout.PERCENT, has_bars=True))
    return fields


def card_fields(card: Scorecard) -> list[Field]:
    rules = card.members
    fields = [
        Field(layout.ID, [None, *(rule.id for rule in rules)], "center"),
        Field(layout.IF, [layout.EVERY_ROW, *(_tests(rule, card) for rule in rules)], "left", layout.TEXT),
        Field(layout.POINTS, [card.base_points, *(rule.points for rule in rules)], "right", "+0;-0;0"),
    ]
    total = sum(band.support for band in card.bands)
    if total and all(rule.support is not None for rule in rules):
        fields += _support_fields([total, *(rule.support or 0 for rule in rules)], total)
    return fields


def amount_format(numbers: Sequence[Any]) -> str:
    """Enough decimals to show four digits of a typical number."""
    typical = float(np.median(np.abs(numbers))) or 1
    decimals = min(max(3 - math.floor(math.log10(typical)), 0), 12)
    return "#,##0" + ("." + "0" * decimals if decimals else "")


def _tests(rule: Any, model: Model) -> str:
    """As rule text, with a line for each test or, in a rule with OR, for each alternative."""
    if isinstance(rule, Rule) and rule.alternatives:
        return re.sub(
            f"({_QUOTED})| OR ", lambda found: found[1] or "\nOR ", describe_rule(rule, model.inputs)
        )
    return "\nAND ".join(describe(test, model.inputs[test.column]) for test in rule.conditions)


def _support_fields(supports: list[float], total: float) -> list[Field]:
    return [
        Field("Training rows", supports, "right", "#,##0"),
        Field("Share of rows", [support / (total or 1) for support in supports], "right", layout.PERCENT),
    ]


def write_rules(sheet: Any, styles: Styles, model: Model, fields: list[Field]) -> None:
    widths = [_width(field) for field in fields]
    widths[1] += max(_LEAST_PAGE_WIDTH - sum(widths), 0)
    for place, width in enumerate(widths):
        sheet.set_column(place, place, width)
    if isinstance(model, Scorecard):
        title, how = "Scorecard", "Add up the points of every rule that a row meets. " + _verdict(model)
    else:
        title, how = "Rules", "Read from the top. The first rule that a row meets gives its answer."
    put(sheet, 0, 0, f"{title} for {model.target.name}", styles.title())
    put(sheet, 1, 0, how, styles())
    note = (
        'An empty value meets a test only where it says "missing". To try your own rows, use the sheet Score.'
    )
    put(sheet, 2, 0, note, styles(font_color=layout.GREY))
    sheet.set_row(0, 30)
    _write_table(sheet, styles, HEADER_ROW, fields, widths)
    sheet.freeze_panes(FIRST_ROW, 0)
    sheet.repeat_rows(HEADER_ROW)


def write_scale(sheet: Any, styles: Styles, card: Scorecard) -> None:
    """What each score predicts, and how the training rows fared."""
    name, shown = card.target.name, layout.PERCENT
    scores = round_scores(card)
    predicted = card.link.apply(np.array(scores)).tolist()
    if card.event is None:
        expected, seen, shown = f"Predicted {name}", f"Mean {name}", amount_format(predicted)
    else:
        expected, seen = f"Probability of {spell_value(card.event)}", f"Rate of {spell_value(card.event)}"
    sheet.set_column(0, 2, 24)
    sheet.set_row(0, 30)
    put(sheet, 0, 0, "What a score means", styles.title())
    put(sheet, 1, 0, _verdict(card), styles())
    scale = [Field("Score", scores, "center"), Field(expected, predicted, "right", shown, has_bars=True)]
    _write_table(sheet, styles, 3, scale, [24] * 2)
    if card.bands:
        spans = [f"{band.low} to {band.high}" if band.low < band.high else band.low for band in card.bands]
        bands = [
            Field("Score in training", spans, "center"),
            Field(seen, [band.mean for band in card.bands], "right", shown, has_bars=True),
            Field("Training rows", [band.support for band in card.bands], "right", "#,##0"),
        ]
        _write_table(sheet, styles, len(scores) + 5, bands, [24] * 3)


def _verdict(card: Scorecard) -> str:
    name, rises = card.target.name, card.link.scale > 0
    if card.event is None:
        return f"The higher the score, the {'higher' if rises else 'lower'} the predicted {name}."
    return (
        f"A score {'above' if rises else 'below'} {card.cutoff} predicts {name} = {spell_value(card.event)}."
    )


def _width(field: Field) -> int:
    texts = [line for value in field.values if isinstance(value, str) for line in value.split("\n")]
    least = 8 if field.heading == layout.ID else max(13, min(len(field.heading), 22) + 3)
    return max(least, min(max(map(len, texts), default=0) + 4, _WIDEST))


def _write_table(sheet: Any, styles: Styles, top: int, fields: list[Field], widths: list[int]) -> None:
    n_rows = len(fields[0].values)
    for place, field in enumerate(fields):
        put(sheet, top, place, field.heading, styles.header(field.align))
        is_answer = field.heading.startswith((layout.THEN, layout.POINTS))
        emphasis = {"bold": True, "bg_color": layout.PALE} if is_answer else {}
        style = styles.cell(field.align, num_format=field.number_format, text_wrap=True, **emphasis)
        for row, value in enumerate(field.values, top + 1):
            put(sheet, row, place, value, style)
        if field.has_bars and field.number_format == layout.PERCENT:
            ends = {"min_type": "num", "min_value": 0, "max_type": "num", "max_value": 1}
            bars = {"type": "data_bar", "bar_color": layout.BAR, "bar_solid": True, **ends}
            sheet.conditional_format(top + 1, place, top + n_rows, place, bars)
    rows = zip(*([field.heading, *field.values] for field in fields), strict=True)
    for row, values in enumerate(rows, top):
        n_lines = max(map(_n_lines, values, widths))
        sheet.set_row(row, min(n_lines * _LINE_HEIGHT + _PADDING, _MAX_HEIGHT))


def _n_lines(value: Any, width: int) -> int:
    lines = value.split("\n") if isinstance(value, str) else [""]
    return sum(math.ceil(len(line) / (width - 3)) or 1 for line in lines)


def write_original(sheet: Any, model: Model, fields: list[Field]) -> None:
    """Each rule's editable cells, in the same place as on the sheet of rules, and what else describes it."""
    lines = rule_text(model).split("\n")
    statistics = {int(found[1]): found[2] for found in map(_STATISTICS.match, lines) if found}
    put(sheet, 0, 0, layout.MARK)
    editable = [field for field in fields if field.is_editable]
    for place, field in enumerate(editable):
        put(sheet, HEADER_ROW, place, field.heading)
    for row, cells in enumerate(zip(*(field.values for field in editable), strict=True), FIRST_ROW):
        for place, value in enumerate(cells):
            put(sheet, row, place, value)
        put(sheet, row, layout.SPELT_ANSWER, spell_value(cells[layout.ANSWER_COLUMN]))
        put(sheet, row, layout.STATISTICS, statistics.get(cells[0]))
        if isinstance(model, RuleModel):
            put(sheet, row, layout.REASON_TEXT, model.reason_texts[cells[0]])
    declarations = "\n".join(line for line in lines if line[:1].isupper())
    step = MAX_TEXT // 2  # a character may count twice
    for row, start in enumerate(range(0, len(declarations), step)):
        put(sheet, row, layout.DECLARATIONS, declarations[start : start + step])
