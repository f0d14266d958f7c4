"""Checksums that tie the statistics in rule text to the rules that were counted."""

import base64
import hashlib
from collections.abc import Iterable, Iterator

import attrs

from rulekit.model.base import Model
from rulekit.model.columns import Column
from rulekit.model.conditions import Condition
from rulekit.model.rulemodel import RuleModel
from rulekit.model.scorecard import Scorecard
from rulekit.model.spelling import describe, spell_type, spell_value
from rulekit.ruletext.statistics import counts_by_class, spell_spread

UNCOUNTED = "-"


def rule_checksums(model: RuleModel) -> Iterator[str]:
    """One for each rule. It covers the rule's outcome and every test that decides which rows reach it."""
    tests, bare = hashlib.sha256(spell_value(model.target.name).encode()), _bare_columns(model)
    for rule in model.rules_by_id.values():
        tests.update(" OR ".join(ascii(_spelt(clause, bare)) for clause in rule.clauses).encode())
        outcome = rule.outcome
        if outcome.support is None:
            yield UNCOUNTED
            continue
        counts = sorted((spell_value(c), n) for c, n in counts_by_class(outcome, model.classes).items())
        spread = spell_spread(outcome.spread or 0)
        yield _checksum(
            [spell_value(outcome.prediction), float(outcome.support), spread, counts], tests.copy()
        )


def card_checksums(card: Scorecard) -> list[str]:
    """One for each rule's support, then one for the bands. None depends on the order of the rules."""
    bare, checksums, scoring = _bare_columns(card), [], []
    for rule in card.members:
        tests = _spelt(rule.conditions, bare)
        scoring.append((tests, rule.points))
        checksums.append(UNCOUNTED if rule.support is None else _checksum([tests, float(rule.support)]))
    bands = [spell_value(number) for band in card.bands for number in attrs.astuple(band)]
    facts = [card.target.name, str(card.event), card.base_points, sorted(scoring), bands]
    return [*checksums, _checksum(facts) if bands else UNCOUNTED]


def _bare_columns(model: Model) -> dict[str, tuple[Column, str]]:
    """Each column without its categories, and its type and missing codes as text."""
    return {
        name: (
            Column(name, column.type),
            " ".join([spell_type(column), *map(spell_value, sorted(column.missing_codes))]),
        )
        for name, column in model.inputs.items()
    }


def _spelt(conditions: Iterable[Condition], bare: dict[str, tuple[Column, str]]) -> list[tuple[str, str]]:
    return sorted((describe(test, bare[test.column][0]), bare[test.column][1]) for test in conditions)


def _checksum(facts: object, start: "hashlib._Hash | None" = None) -> str:
    hashed = start or hashlib.sha256()
    hashed.update(ascii(facts).encode())
    return base64.b32encode(hashed.digest())[:4].decode().lower()
