"""The last touches: exact thresholds, no idle tests, and an order for reading."""

from itertools import groupby

import numpy as np

from rulekit.engine.bin_mappers import LARGEST
from rulekit.engine.thresholds import at_any_width, thresholds
from rulekit.engine.totals import Floats
from rulekit.learners.lists.cover_index import BinTests, CoverIndex, replaced
from rulekit.learners.lists.editing import Editor, RuleList
from rulekit.model.columns import NUMBER_KINDS

# What a threshold may give up to be a plainer number: nats, and a share of what it gets wrong anyway.
_CHANCE_SLACK, _NOISE_SLACK = 0.5, 0.001


def finished(rules: tuple[BinTests, ...], tuning: Editor, trimming: Editor) -> tuple[BinTests, ...]:
    """The two editors hold the same rows. Tests are tuned by the loss of one, and must pay by the other's."""
    rules = tuning.swept(tuning.listed(rules)).rules
    rules = _trimmed(trimming, trimming.listed(rules)).rules
    rules = _settled(tuning, tuning.listed(rules)).rules
    return _trimmed(trimming, _arranged(trimming, trimming.listed(rules))).rules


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


def _settled(editor: Editor, current: RuleList) -> RuleList:
    """Move each threshold from the edge of a bin to a plain number in the best gap between raw numbers."""
    while unsettled := [
        (position, place)
        for position, tests in enumerate(current.rules)
        for place, test in enumerate(tests)
        if test.cut and test.threshold is None
    ]:
        position, place = unsettled[0]
        tests = current.rules[position]
        for number in _thresholds(editor, current, position, place):
            threshold = _clear_of_every_row(editor.cover_index, tests[place].column, number)
            moved = editor.spliced(
                current, position, 1, replaced(tests, place, tests[place]._replace(threshold=threshold))
            )
            if len(moved.rules) == len(current.rules):  # no rule fell short of the user's limits
                break
        current = moved
    return current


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


def _arranged(editor: Editor, current: RuleList) -> RuleList:
    """Put the widest first among neighbours that predict alike, and each rule's narrowest test first."""
    cover_index, rules = editor.cover_index, current.rules
    sizes = np.bitwise_count(current.covers).sum(axis=1, dtype=np.int64).tolist()
    predictions = editor.loss.predictions(current.totals).tolist()
    runs = groupby(range(len(rules)), predictions.__getitem__)
    order = [position for _, run in runs for position in sorted(run, key=lambda at: -sizes[at])]
    reordered = editor.listed(tuple(rules[position] for position in order))
    if editor.loss.predictions(reordered.totals).tolist() == predictions:
        current = reordered

    def narrowest_first(tests: BinTests) -> BinTests:
        return tuple(sorted(tests, key=lambda test: int(np.bitwise_count(cover_index.passing(test)).sum())))

    return editor.listed(tuple(map(narrowest_first, current.rules)))


def _thresholds(editor: Editor, current: RuleList, position: int, place: int) -> list[float]:
    """Thresholds for one test: the best first, and last one that moves no row."""
    mappers, test = editor.cover_index.mappers, current.rules[position][place]
    values, gains = _gains_by_value(editor, current, position, place)
    kept = gains.cumsum()[:-1] * (-1 if test.negated else 1)  # by a threshold in each gap between values
    edge = float(mappers[test.column].edges[test.cut - 1])
    now = int(values.searchsorted(edge, "right")) - 1
    if not 0 <= now < len(kept):
        return [edge]

    def plainest(first: int, last: int) -> float:
        return float(thresholds(mappers, np.array([test.column]), values[[first]], values[[last + 1]])[0])

    # What even the best threshold gets wrong. Where that is nothing, the threshold stays exact.
    noise = gains.clip(0).sum() - kept.max() - test.negated * gains.sum()
    slack = _CHANCE_SLACK * editor.loss.per_row + _NOISE_SLACK * noise
    good, best = np.flatnonzero(kept >= kept.max() - slack), kept.argmax()
    while True:
        number = plainest(good[0], good[-1])
        gap = values.searchsorted(number, "right") - 1
        if gap in good or len(good) == 1:
            return [number, plainest(now, now)]
        good = good[good < gap] if best < gap else good[good > gap]


def _gains_by_value(editor: Editor, current: RuleList, position: int, place: int) -> tuple[Floats, Floats]:
    """The distinct numbers of the rows whose rule this test decides, and what each gains by passing."""
    cover_index, tests = editor.cover_index, current.rules[position]
    column, earlier = tests[place].column, np.bitwise_or.reduce(current.covers[:position], axis=0)
    deciding = cover_index.unpacked(cover_index.cover(replaced(tests, place)) & ~earlier)
    rows = np.flatnonzero(deciding & (cover_index.training.codes[column] > 0))
    later = cover_index.first_matches(current.covers[position + 1 :], rows) + position + 1
    change, slots = current.losses - current.losses[position], cover_index.slots[rows]
    gains = sum(
        amount * change[later, slots + index] for index, amount in enumerate(cover_index.amounts[rows].T)
    )
    values, groups = np.unique(cover_index.numbers(column)[rows].clip(-LARGEST, LARGEST), return_inverse=True)
    return values, np.bincount(groups, gains, len(values)).astype(float)
