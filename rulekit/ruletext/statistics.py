"""The statistics beside each rule, and the checksums that tie them to the rules that were counted."""

import base64
import hashlib
import math
from collections.abc import Iterator

from rulekit.model.columns import Column, Value
from rulekit.model.rule import Outcome
from rulekit.model.rulemodel import RuleModel
from rulekit.model.spelling import describe, spell_type, spell_value
from rulekit.ruletext.syntax import Statistics
from rulekit.ruletext.types import read_value

UNCOUNTED = "-"


def spell_statistics(outcome: Outcome, classes: tuple[Value, ...]) -> str:
    """Support and confidence, with each class's count only where those two do not imply it."""
    if outcome.support is None:
        return ""
    text, total = f"support {spell_value(float(outcome.support))}", sum(outcome.counts)
    if outcome.spread is not None:
        return f"{text}, sd {_rounded(outcome.spread)}"
    if not total:
        return text
    decimals = min(max(1, math.ceil(math.log10(total)) - 2), 9)  # enough to tell one row from the next
    percent = f"{outcome.counts[classes.index(outcome.prediction)] / total * 100:.{decimals}f}"
    text += f", confidence {spell_value(float(percent))}%"
    counts = _by_class(outcome, classes)
    if counts == _implied(outcome.support, float(percent) / 100, outcome.prediction, classes):
        return text
    return f"{text}: " + ", ".join(f"{spell_value(c)}={spell_value(n)}" for c, n in counts.items())


def claimed_outcome(
    prediction: Value,
    written: Statistics,
    target: Column,
    declared: tuple[Value, ...],
    classes: tuple[Value, ...],
) -> Outcome:
    """What the brackets say. `classes` are the `declared` ones and any that an edit brought in."""
    counts = {read_value(label, target): count for label, count in written.counts}
    if not counts and written.confidence is not None:
        counts = _implied(written.support, written.confidence, prediction, declared)
    ordered = tuple(counts.get(label, 0.0) for label in classes)
    return Outcome(prediction, written.support, ordered, written.spread)


def checksums(model: RuleModel) -> Iterator[str]:
    """One for each rule. It covers the rule's outcome and every test that decides which rows reach it."""
    bare = {name: Column(name, column.type) for name, column in model.inputs.items()}
    tests = hashlib.sha256(spell_value(model.target.name).encode())
    for rule in model.rule_list:
        spelt = (
            (describe(test, bare[test.column]), _type_and_codes(model.inputs[test.column]))
            for test in rule.conditions
        )
        tests.update(ascii(sorted(spelt)).encode())
        outcome, digest = rule.outcome, tests.copy()
        if outcome.support is None:
            yield UNCOUNTED
            continue
        counts = sorted((spell_value(c), n) for c, n in _by_class(outcome, model.classes).items())
        facts = [
            spell_value(outcome.prediction),
            float(outcome.support),
            _rounded(outcome.spread or 0),
            counts,
        ]
        digest.update(ascii(facts).encode())
        yield base64.b32encode(digest.digest())[:4].decode().lower()


def _type_and_codes(column: Column) -> str:
    return " ".join([spell_type(column), *map(spell_value, sorted(column.missing_codes))])


def _by_class(outcome: Outcome, classes: tuple[Value, ...]) -> dict[Value, float]:
    return {label: float(count) for label, count in zip(classes, outcome.counts, strict=True) if count}


def _implied(
    support: float, confidence: float, prediction: Value, classes: tuple[Value, ...]
) -> dict[Value, float]:
    right = support if confidence >= 1 else min(float(round(support * confidence)), support)
    counts = dict.fromkeys(classes, support - right) if len(classes) == 2 else {}
    return {label: count for label, count in {**counts, prediction: right}.items() if count}


def _rounded(spread: float) -> str:
    return spell_value(min(float(f"{spread:.4g}"), 1e308))
