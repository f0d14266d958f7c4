"""A model's rules and declarations, spelt out for a template to arrange."""

from collections.abc import Iterable

import attrs

from rulekit.model.columns import Column
from rulekit.model.conditions import IsMissing
from rulekit.model.reading import FileReading
from rulekit.model.rulemodel import RuleModel
from rulekit.model.spelling import (
    describe_all,
    other_categories,
    spell_list,
    spell_name,
    spell_type,
    spell_value,
)
from rulekit.ruletext.reading import spell_reading
from rulekit.ruletext.statistics import UNCOUNTED, checksums, spell_statistics
from rulekit.tables.codes import missing_codes
from rulekit.tables.labels import known_labels

_WIDTH = 90
# "(or missing)" is clearer than a footnote, until it is on so many tests that it hides them.
_MOST_SPELT_OUT = 0.25


@attrs.frozen
class RuleLine:
    id: int
    tests: str  # empty for a rule that takes every row
    prediction: str
    statistics: str  # empty where they are unknown


@attrs.frozen
class Listing:
    target: str
    target_type: str
    classes: str  # empty for regression
    positive: str  # empty if no class is the event
    exposure: str
    rules: list[RuleLine]
    marks_missing: bool
    marks_unseen: bool
    columns: list[str]  # lines of declarations
    reading: list[str]  # lines of settings
    checksums: list[str]  # lines


def listing(model: RuleModel) -> Listing:
    inputs = model.inputs
    tests = [test for rule in model.rule_list for test in rule.conditions]
    missing = sum(test.missing and not isinstance(test, IsMissing) for test in tests)
    unseen = [test.column for test in tests if other_categories(test, inputs[test.column])]
    marks = missing + len(unseen) > max(_MOST_SPELT_OUT * len(tests), 1)
    rules = [
        RuleLine(
            rule.id,
            describe_all(rule.conditions, inputs, marks=marks),
            spell_value(rule.outcome.prediction),
            spell_statistics(rule.outcome, model.classes),
        )
        for rule in model.rule_list
    ]
    with_categories = {
        *unseen,
        *(name for name in inputs if _misread_without_categories(inputs[name])),
    }
    sums = list(checksums(model))
    declarations = (
        f"{spell_name(name)} {_type(column, name in with_categories)}{_codes(column, model.reading)}"
        for name, column in inputs.items()
    )
    return Listing(
        target=spell_name(model.target.name),
        target_type=_type(model.target, False),
        classes=spell_list(model.classes) if model.classes else "",
        positive="" if model.positive is None else spell_value(model.positive),
        exposure="" if model.exposure is None else spell_name(model.exposure),
        rules=rules,
        marks_missing=marks and missing > 0,
        marks_unseen=marks and bool(unseen),
        columns=_lines(declarations, ", "),
        reading=_lines(spell_reading(model.reading), ", "),
        checksums=_lines(sums, " ") if set(sums) != {UNCOUNTED} else [],
    )


def _misread_without_categories(column: Column) -> bool:
    """Whether a category would pass, in a file, for missing or for a spelling of one that the rules name."""
    return bool(known_labels(column.categories, attrs.evolve(column, categories=()), ()).replaced)


def _type(column: Column, with_categories: bool) -> str:
    listed = column.categories and (with_categories or column.type == "Enum")
    return spell_type(column) + (spell_list(column.categories) if listed else "")


def _codes(column: Column, reading: FileReading) -> str:
    """Those that the READ line does not give already."""
    own = sorted(set(column.missing_codes) - set(missing_codes(column, reading)))
    return f" MISSING {spell_list(own)}" if own else ""


def _lines(items: Iterable[str], separator: str) -> list[str]:
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(item) < _WIDTH:
            lines[-1] += separator + item
        else:
            lines.append(item)
    return lines
