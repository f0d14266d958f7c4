"""The statistics beside each rule of a list, written and read."""

import math
from collections.abc import Sequence

from rulekit.model.columns import Column, Value
from rulekit.model.rule import Outcome
from rulekit.model.rulemodel import RuleModel
from rulekit.model.spelling import spell_value
from rulekit.ruletext.layout import few_digits, percent
from rulekit.ruletext.syntax import EventRate, Statistics
from rulekit.ruletext.types import read_value


def overall_rate(model: RuleModel) -> float:
    """The event's share of all training rows. 0 unless there are two classes and every rule is counted."""
    counts = [outcome.counts for outcome in model.outcomes.values()]
    if any(len(pair) != 2 for pair in counts):
        return 0
    event = model.classes.index(model.event)
    return sum(pair[event] for pair in counts) / (sum(map(sum, counts)) or 1)


def spell_statistics(outcome: Outcome, model: RuleModel, overall: float) -> str:
    """Empty where they are unknown. `overall` is the event's rate that lifts refer to, if it is above 0."""
    if outcome.support is None:
        return ""
    text, total, classes = (
        f"support {spell_value(float(outcome.support))}",
        sum(outcome.counts),
        model.classes,
    )
    if outcome.spread is not None:
        return f"{text}, sd {spell_spread(outcome.spread)}"
    if not total:
        return text
    if len(classes) == 2:
        event = classes.index(model.event)
        rate, events, rows = _rate_texts(outcome.counts[event], outcome.support, total)
        text = f"{spell_value(classes[event])} {rate} ({events} of {rows})"
        lift = outcome.counts[event] / total / overall if overall else math.inf
        return f"{text}, lift {lift:{'.2g' if lift < 0.1 else '.2f'}}" if math.isfinite(lift) else text
    decimals = min(max(1, math.ceil(math.log10(total)) - 2), 9)  # enough to tell one row from the next
    confidence = float(f"{outcome.counts[classes.index(outcome.prediction)] / total * 100:.{decimals}f}")
    text += f", confidence {spell_value(confidence)}%"
    counts = counts_by_class(outcome, classes)
    if counts == _implied(outcome.support, confidence / 100, outcome.prediction, classes):
        return text
    return f"{text}: " + ", ".join(f"{spell_value(c)}={spell_value(n)}" for c, n in counts.items())


def exact_counts(outcome: Outcome) -> list[float]:
    """The support and the counts of two classes, where the few digits beside the rule do not give them."""
    if len(outcome.counts) != 2 or not any(outcome.counts):
        return []
    numbers = [float(number) for number in (outcome.support or 0, *outcome.counts)]
    whole = all(number.is_integer() and float(few_digits(number)) == number for number in numbers)
    return [] if whole and numbers[0] == sum(numbers[1:]) else numbers


def claimed_outcome(
    prediction: Value,
    written: Statistics,
    exact: Sequence[float],
    target: Column,
    declared: tuple[Value, ...],
    classes: tuple[Value, ...],
) -> Outcome:
    """What the brackets say, and the rule's `exact` numbers after COUNTS, if it has any.

    `classes` are the `declared` ones and any that an edit brought in.
    """
    support, counts = written.support, {read_value(label, target): count for label, count in written.counts}
    if written.rate:
        support, counts = _rate_counts(written.rate, support, exact, target, declared)
    elif not counts and written.confidence is not None:
        counts = _implied(support, written.confidence, prediction, declared)
    return Outcome(prediction, support, tuple(counts.get(label, 0.0) for label in classes), written.spread)


def counts_by_class(outcome: Outcome, classes: tuple[Value, ...]) -> dict[Value, float]:
    return {label: float(count) for label, count in zip(classes, outcome.counts, strict=True) if count}


def spell_spread(spread: float) -> str:
    return spell_value(min(float(f"{spread:.4g}"), 1e308))


def _rate_texts(events: float, support: float, total: float) -> tuple[str, str, str]:
    return percent(events / total), few_digits(events), few_digits(support)


def _rate_counts(
    written: EventRate, support: float, exact: Sequence[float], target: Column, declared: tuple[Value, ...]
) -> tuple[float, dict[Value, float]]:
    """The support and counts. There are no counts if the numbers disagree, so that the checksum fails."""
    event = read_value(written.label, target)
    counts = dict.fromkeys(declared, max(support - written.events, 0.0)) | {event: written.events}
    shown = [written.percent, written.events, support]
    if len(exact) == len(declared) + 1:
        support, counts = exact[0], dict(zip(declared, exact[1:], strict=True))
    texts = _rate_texts(counts.get(event, 0), support, sum(counts.values()) or 1)
    return support, counts if shown == [float(text.rstrip("%")) for text in texts] else {}


def _implied(
    support: float, confidence: float, prediction: Value, classes: tuple[Value, ...]
) -> dict[Value, float]:
    right = support if confidence >= 1 else min(float(round(support * confidence)), support)
    counts = dict.fromkeys(classes, support - right) if len(classes) == 2 else {}
    return {label: count for label, count in {**counts, prediction: right}.items() if count}
