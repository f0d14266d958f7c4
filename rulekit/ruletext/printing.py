"""Write a model as rule text."""

from collections.abc import Iterable, Sequence

import attrs

from rulekit.base.errors import RulekitError
from rulekit.model.base import Model
from rulekit.model.columns import Column
from rulekit.model.conditions import IsMissing
from rulekit.model.rule import Rule
from rulekit.model.rulemodel import RuleModel
from rulekit.model.scorecard import PointRule, Scorecard
from rulekit.model.spelling import (
    MISSING_MARK,
    UNSEEN_MARK,
    describe_all,
    describe_rule,
    other_categories,
    spell_list,
    spell_name,
    spell_type,
    spell_value,
)
from rulekit.ruletext.checksums import UNCOUNTED, card_checksums, rule_checksums
from rulekit.ruletext.layout import aligned
from rulekit.ruletext.reading import spell_reading
from rulekit.ruletext.score_tables import score_tables
from rulekit.ruletext.statistics import exact_counts, overall_rate, spell_statistics
from rulekit.tables.codes import missing_codes
from rulekit.tables.labels import known_labels

_WIDTH = 90  # a declaration goes on in a new line from here
# "(or missing)" is clearer than a footnote, until it is on so many tests that it hides them.
_MOST_SPELT_OUT = 0.25


def rule_text(model: Model) -> str:
    """A tree, a rule list or a scorecard as text that `parse_rules` reads back."""
    if isinstance(model, RuleModel):
        lines = _list_lines(model)
    elif isinstance(model, Scorecard):
        lines = _card_lines(model)
    else:
        raise RulekitError("An ensemble has no rule text. Save it as JSON, or export it as code.")
    return "\n".join(lines) + "\n"


class _Wording:
    """How the tests of some rules are put, with or without footnotes."""

    def __init__(self, model: Model, rules: Sequence[Rule | PointRule]) -> None:
        self._inputs = inputs = model.inputs
        tests = [test for rule in rules for test in rule.conditions]
        n_missing = sum(test.missing and not isinstance(test, IsMissing) for test in tests)
        unseen = [test.column for test in tests if other_categories(test, inputs[test.column])]
        self._marks = n_missing + len(unseen) > max(_MOST_SPELT_OUT * len(tests), 1)
        self.with_unseen = set(unseen)
        self.footnotes = ""
        if self._marks and n_missing:
            self.footnotes += f"  {MISSING_MARK} or missing"
        if self._marks and unseen:
            self.footnotes += f"  {UNSEEN_MARK} or a category unseen in training"

    def tests(self, rule: Rule | PointRule) -> str:
        if isinstance(rule, Rule):
            return describe_rule(rule, self._inputs, marks=self._marks)
        return describe_all(rule.conditions, self._inputs, marks=self._marks)


def _list_lines(model: RuleModel) -> list[str]:
    wording, target, overall = (
        _Wording(model, model.rule_list),
        spell_name(model.target.name),
        overall_rate(model),
    )
    lines, counts = [f"# A row takes the first rule that it matches.{wording.footnotes}", ""], []
    for position, rule in enumerate(model.rules_by_id.values()):
        start = f"IF {wording.tests(rule) or 'TRUE'} THEN" if rule.conditions or not position else "ELSE"
        statistics = spell_statistics(rule.outcome, model, overall)
        line = f"{rule.id}: {start} {target} = {spell_value(rule.outcome.prediction)}"
        for keyword, text in (("NAME", rule.name), ("REASON", rule.reason)):
            line += f" {keyword} {spell_value(text)}" if text else ""
        lines.append(f"{line}  [{statistics}]" if statistics else line)
        if numbers := exact_counts(rule.outcome):
            counts.append(f"{rule.id}: {spell_list(numbers)}")
    schema = _schema_lines(model, wording)
    return [*lines, "", *schema, *_lines("COUNTS", counts), *_checksum_lines(list(rule_checksums(model)))]


def _card_lines(card: Scorecard) -> list[str]:
    wording, link = _Wording(card, card.members), card.link
    points = [("", str(card.base_points)), *((f"{rule.id}:", f"{rule.points:+}") for rule in card.members)]
    tests = ["BASE"]
    for rule in card.members:
        support = "" if rule.support is None else f"  [support {spell_value(float(rule.support))}]"
        tests.append(f"IF {wording.tests(rule)}{support}")
    starts = aligned(points, [True, True]).splitlines()
    cutoff = "" if card.cutoff == card.default_cutoff() else f" CUTOFF {card.cutoff}"
    return [
        f"# A row scores the base points, plus those of every rule that it matches.{wording.footnotes}",
        "",
        *(f"{start}  {test}" for start, test in zip(starts, tests, strict=True)),
        "",
        *(f"# {line}".rstrip() for line in score_tables(card)),
        "",
        *_schema_lines(card, wording),
        f"LINK {link.name} SCALE {spell_value(link.scale)} OFFSET {spell_value(link.offset)}{cutoff}",
        *_lines("BANDS", (spell_list(attrs.astuple(band)) for band in card.bands)),
        *_checksum_lines(card_checksums(card)),
    ]


def _schema_lines(model: Model, wording: _Wording) -> list[str]:
    target = f"TARGET {spell_name(model.target.name)} {_type(model.target, False)}"
    if model.classes:
        target += f" CLASSES {spell_list(model.classes)}"
    if model.positive is not None:
        target += f" POSITIVE {spell_value(model.positive)}"
    if model.exposure is not None:
        target += f" PER {spell_name(model.exposure)}"
    columns = []
    for name, column in model.inputs.items():
        with_categories = name in wording.with_unseen or _misread_without_categories(column)
        declaration = f"{spell_name(name)} {_type(column, with_categories)}"
        codes = sorted(set(column.missing_codes) - set(missing_codes(column, model.reading)))  # not in READ
        columns.append(f"{declaration} MISSING {spell_list(codes)}" if codes else declaration)
    return [target, *_lines("COLUMNS", columns), *_lines("READ", spell_reading(model.reading))]


def _misread_without_categories(column: Column) -> bool:
    """Whether a category would pass, in a file, for missing or for a spelling of one that the rules name."""
    return bool(known_labels(column.categories, attrs.evolve(column, categories=()), ()).replaced)


def _type(column: Column, with_categories: bool) -> str:
    listed = column.categories and (with_categories or column.type == "Enum")
    return spell_type(column) + (spell_list(column.categories) if listed else "")


def _checksum_lines(checksums: list[str]) -> list[str]:
    return (
        [f'CHECKSUMS "{line}"' for line in _wrapped(checksums, " ")] if set(checksums) - {UNCOUNTED} else []
    )


def _lines(keyword: str, items: Iterable[str]) -> list[str]:
    return [f"{keyword} {line}" for line in _wrapped(items, ", ")]


def _wrapped(items: Iterable[str], separator: str) -> list[str]:
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(item) < _WIDTH:
            lines[-1] += separator + item
        else:
            lines.append(item)
    return lines
