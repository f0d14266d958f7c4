"""The last touches: exact thresholds, no idle tests, and an order for reading."""

from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

import numpy as np

from rulekit.engine.bin_mappers import LARGEST
from rulekit.engine.thresholds import at_any_width
from rulekit.engine.totals import Floats, Ints
from rulekit.learners.lists.cover_index import BinTest, BinTests, CoverIndex, replaced
from rulekit.learners.lists.editing import Editor, RuleList
from rulekit.learners.rounding import plain_thresholds
from rulekit.learners.steering import Goal
from rulekit.model.columns import NUMBER_KINDS

_CHANCE_SLACK = 0.5  # the evidence of a row, which a threshold may give up to be a plainer number


class DecidedRows(NamedTuple):
    """The rows for which one threshold decides whether they take the rule at `position`."""

    position: int
    rows: Ints
    later: Ints  # the rule that each takes if it fails
    looseness: Floats  # rows pass in rising order of this, as the test is loosened


Gains = Callable[[Editor, RuleList, DecidedRows], Floats]  # what each row gains by passing


def finished(
    rules: tuple[BinTests, ...], tuning: Editor, trimming: Editor, goal: Goal
) -> tuple[BinTests, ...]:
    """The two editors hold the same rows. Tests are tuned by the loss of one, and must pay by the other's."""
    rules = tuning.swept(tuning.listed(rules)).rules
    rules = _trimmed(trimming, trimming.listed(rules)).rules
    rules = settled(tuning, rules, _CHANCE_SLACK * tuning.loss.per_row)
    if goal == "accuracy":  # which rule a row takes then matters only by its label
        rules = _widest_first(trimming, trimming.listed(rules))
    return _trimmed(trimming, trimming.listed(_narrowest_test_first(trimming.cover_index, rules))).rules


def _trimmed(editor: Editor, current: RuleList) -> RuleList:
    """Remove rules and tests while that pays."""
    while True:
        start = current
        for position in reversed(range(len(start.rules))):
            while position < len(current.rules):
                tests, n_rules = current.rules[position], len(current.rules)
                shorter = [[replaced(tests, place)] for place in range(len(tests))] if len(tests) > 1 else []
                options = (editor.spliced(current, position, 1, *added) for added in ([], *shorter))
                best = min(options, key=lambda option: option.cost)
                if not best.beats(current):
                    break
                current = best
                if len(current.rules) < n_rules:
                    break
        if current is start:
            return current


def settled(
    editor: Editor, rules: tuple[BinTests, ...], slack: float, gains_of: Gains | None = None
) -> tuple[BinTests, ...]:
    """Move each threshold from the edge of a bin to a plain number in the best gap between raw numbers."""
    current = editor.listed(rules)
    while unsettled := [
        (position, place)
        for position, tests in enumerate(current.rules)
        for place, test in enumerate(tests)
        if test.cut and test.threshold is None
    ]:
        position, place = unsettled[0]
        tests = current.rules[position]
        for number in _thresholds(editor, current, position, place, slack, gains_of or _saved_losses):
            threshold = _clear_of_every_row(editor.cover_index, tests[place].column, number)
            moved = editor.spliced(
                current, position, 1, replaced(tests, place, tests[place]._replace(threshold=threshold))
            )
            if len(moved.rules) == len(current.rules):  # no rule fell short of the user's limits
                break
        current = moved
    return current.rules


def _clear_of_every_row(cover_index: CoverIndex, column: int, number: float) -> float:
    """A threshold is tuned on the rows that it decides, but later edits may bring it any of the others."""
    mapper = cover_index.mappers[column]
    if mapper.column.kind not in NUMBER_KINDS or mapper.ranked is not None or abs(number) == LARGEST:
        return number
    numbers, reach = cover_index.numbers(column), max(abs(number), 1)
    low = numbers[numbers <= number].max(initial=max(number - reach, -LARGEST))
    high = numbers[numbers > number].min(initial=min(number + reach, LARGEST))
    return float(
        at_any_width(cover_index.mappers, np.array([column]), *np.array([[number], [low], [high]]))[0]
    )


def _widest_first(editor: Editor, current: RuleList) -> tuple[BinTests, ...]:
    """Among neighbours that predict alike."""
    sizes = np.bitwise_count(current.covers).sum(axis=1, dtype=np.int64).tolist()
    predictions = editor.loss.predictions(current.totals).tolist()
    runs = groupby(range(len(current.rules)), predictions.__getitem__)
    order = [position for _, run in runs for position in sorted(run, key=lambda at: -sizes[at])]
    reordered = editor.listed(tuple(current.rules[position] for position in order))
    return (
        reordered.rules
        if editor.loss.predictions(reordered.totals).tolist() == predictions
        else current.rules
    )


def _narrowest_test_first(cover_index: CoverIndex, rules: tuple[BinTests, ...]) -> tuple[BinTests, ...]:
    def size(test: BinTest) -> int:
        return int(np.bitwise_count(cover_index.passing(test)).sum())

    return tuple(tuple(sorted(tests, key=size)) for tests in rules)


def _thresholds(
    editor: Editor, current: RuleList, position: int, place: int, slack: float, gains_of: Gains
) -> list[float]:
    """Thresholds for one test, judged on the rows whose rule it decides."""
    cover_index, tests = editor.cover_index, current.rules[position]
    test, earlier = tests[place], np.bitwise_or.reduce(current.covers[:position], axis=0)
    deciding = cover_index.unpacked(cover_index.cover(replaced(tests, place)) & ~earlier)
    rows = np.flatnonzero(deciding & (cover_index.training.codes[test.column] > 0))
    later = cover_index.first_matches(current.covers[position + 1 :], rows) + position + 1
    numbers = cover_index.numbers(test.column)[rows]
    gains = gains_of(
        editor, current, DecidedRows(position, rows, later, -numbers if test.negated else numbers)
    )
    return plain_thresholds(
        cover_index.mappers,
        test.column,
        test.cut,
        numbers,
        -gains if test.negated else gains,
        slack,
        gains_of is _saved_losses,
    )


def _saved_losses(editor: Editor, current: RuleList, decided: DecidedRows) -> Floats:
    change, slots = current.losses - current.losses[decided.position], editor.cover_index.slots[decided.rows]
    gains = np.zeros(len(slots))
    for index, amount in enumerate(editor.cover_index.amounts[decided.rows].T):
        gains += amount * change[decided.later, slots + index]
    return gains
