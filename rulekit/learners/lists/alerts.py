"""Rules for one class: catch as much as a budget of rows, or a least precision, allows.

The search maximises what is caught less a break-even rate for each flagged row, which is the Lagrangian of
the budget. The rate is bisected until the list flags about the budget, and single edits then fit it exactly.
"""

import math
from collections.abc import Callable, Iterator

import attrs
import numpy as np

from rulekit.engine.totals import Floats, Ints, Mask, divide
from rulekit.learners.lists.cover_index import BinTest, BinTests, CoverIndex, replaced
from rulekit.learners.lists.editing import TIE, Editor, RuleList
from rulekit.learners.lists.finishing import DecidedRows, settled

# The statistics of a row: its weight; what flagging it is expected to catch, and really caught; and its
# expected and real share of the event.
WEIGHT, EXPECTED, CAUGHT, RISK, EVENTS = range(5)

_BISECTIONS = 6
_UNUSED = 0.02  # the share of the budget that a threshold may leave unused, to be a plainer number
_SURE = 3.0  # standard errors by which a rule must beat the least precision: it was picked for looking good
_SUREST_PRECISION = 0.99  # no finite number of rows proves more


@attrs.frozen
class CaptureLoss:
    """Every rule flags its rows, and the default does not."""

    worth: float  # of a unit of catch, in the nats that tests are priced in
    break_even: float  # the catch that pays for flagging a unit of weight
    per_row: float
    min_support: float
    min_precision: float | None
    most_flagged: float = math.inf

    def predictions(self, totals: Floats) -> Ints:
        return np.append(np.ones(len(totals) - 1, np.int64), 0)

    def levels(self, totals: Floats) -> Floats:
        return self.predictions(totals).astype(float)

    def measure(self, totals: Floats) -> tuple[float, float, Floats]:
        vectors = self.vectors(totals, 1)
        vectors[-1] = 0
        return float((totals * vectors).sum()), 1, vectors

    def vectors(self, totals: Floats, slope: float) -> Floats:
        vectors = np.zeros_like(totals)
        vectors[..., WEIGHT], vectors[..., EXPECTED] = self.worth * self.break_even, -self.worth
        return vectors

    def allows(self, totals: Floats) -> Mask:
        support = totals[..., WEIGHT]
        allowed: Mask = support >= self.min_support
        if totals.ndim == 2:  # the rules of one list, in order
            allowed &= support.cumsum() <= self.most_flagged
        if self.min_precision is not None:
            least = min(self.min_precision, _SUREST_PRECISION)
            margin = _SURE * np.sqrt(least * (1 - least) * support / self.per_row)
            needed = np.clip(least * support + margin, self.min_precision * support, support)
            allowed &= totals[..., EVENTS] >= needed - TIE
            allowed &= totals[..., RISK] >= least * support
        return allowed


def best_catch(cover_index: CoverIndex, budget: float) -> tuple[float, float]:
    """If single rows could be flagged: the rate of the last that fits the budget, and the whole catch."""
    weights, expected = cover_index.amounts[:, WEIGHT], cover_index.amounts[:, EXPECTED]
    order = np.argsort(-expected / weights, kind="stable")
    flagged = order[: weights[order].cumsum().searchsorted(budget) + 1]
    return float(expected[flagged[-1]] / weights[flagged[-1]]), float(expected[flagged].sum())


def within_budget(
    editor: Editor, budget: float, search: Callable[[Editor, tuple[BinTests, ...]], RuleList]
) -> tuple[tuple[BinTests, ...], float]:
    """The best rules found that flag at most this weight, and the break-even rate that led to them."""
    loss, amounts = editor.loss, editor.cover_index.amounts
    assert isinstance(loss, CaptureLoss)
    low, high = amounts[:, EXPECTED].sum() / amounts[:, WEIGHT].sum(), None
    rate, rules, found = loss.break_even, tuple[BinTests, ...](), []
    for _ in range(_BISECTIONS):
        own = attrs.evolve(editor, loss=attrs.evolve(loss, break_even=rate), work=0)
        current = search(own, rules)
        found.append((fitted_to_budget(own, current.rules, budget), rate))
        if _flagged(current) > budget:
            low, rate = rate, (rate + high) / 2 if high else rate * 1.25
        else:
            high, rate = rate, (3 * rate + low) / 4 if high is None else (rate + low) / 2
        rules = current.rules
    best, rate = max(found, key=lambda pair: _merit(pair[0], loss))
    return best.rules, rate


def fitted_to_budget(editor: Editor, rules: tuple[BinTests, ...], budget: float) -> RuleList:
    """Shed the rows that catch least until the budget is met, and then use what is left of it."""
    loss, current = editor.loss, editor.listed(rules)
    assert isinstance(loss, CaptureLoss)
    while True:
        room = budget - _flagged(current)
        edits = list(_edits(editor, current, room))
        trials = (
            editor.spliced(current, position, 1, *added) for _, position, added in sorted(edits, reverse=True)
        )
        if room >= 0:
            better = (
                t for t in trials if _flagged(t) <= budget and _merit(t, loss) > _merit(current, loss) + TIE
            )
        else:
            better = (t for t in trials if _flagged(t) < _flagged(current))
        if (trial := next(better, None)) is None:
            return current
        current = trial


def filling(editor: Editor, rules: tuple[BinTests, ...], budget: float) -> tuple[BinTests, ...]:
    """The rules fitted to the budget, with the plainest thresholds that nearly use it up."""

    def gains_of(editor: Editor, current: RuleList, decided: DecidedRows) -> Floats:
        tests = current.rules[decided.position]
        added: Floats = editor.cover_index.amounts[decided.rows, WEIGHT] * (
            decided.later == len(current.rules)
        )
        passing = editor.cover_index.unpacked(editor.cover_index.cover(tests))[decided.rows]
        room, order = budget - _flagged(current) + added[passing].sum(), decided.looseness.argsort()
        added[order[added[order].cumsum() > room]] = -budget
        return added

    rules = fitted_to_budget(editor, rules, budget).rules
    assert isinstance(editor.loss, CaptureLoss)
    capped = attrs.evolve(editor, loss=attrs.evolve(editor.loss, most_flagged=budget))
    return settled(capped, rules, _UNUSED * budget, gains_of)


def riskiest_first(editor: Editor, rules: tuple[BinTests, ...]) -> tuple[BinTests, ...]:
    """Each rule in turn catches most for each row that it adds, so the first few suit a smaller budget."""
    ordered: tuple[BinTests, ...] = ()
    left = list(rules)
    while left:
        added = np.array([editor.totals((*ordered, tests))[-2] for tests in left])
        ordered += (left.pop(int(divide(added[:, CAUGHT], added[:, WEIGHT]).argmax())),)
    return editor.listed(ordered).rules


def _flagged(current: RuleList) -> float:
    return float(current.totals[:-1, WEIGHT].sum())


def _merit(current: RuleList, loss: CaptureLoss) -> float:
    return float(loss.worth * current.totals[:-1, EXPECTED].sum() - current.price)


def _edits(editor: Editor, current: RuleList, room: float) -> Iterator[tuple[float, int, list[BinTests]]]:
    """The best way to change each test of each rule, or to drop the rule: its score, position and result.

    A list that is over budget scores by the Lagrangian, with no credit for shedding more than it must.
    """
    loss, cover_index = editor.loss, editor.cover_index
    assert isinstance(loss, CaptureLoss)

    def scores(weights: Floats, catches: Floats, prices: Floats) -> Floats:
        merits = loss.worth * catches - prices
        if room >= 0:
            return np.where(weights <= room, merits, -np.inf)
        return np.where(weights < -TIE, divide(merits, np.minimum(-weights, -room)), -np.inf)

    for position, tests in enumerate(current.rules):
        weights, catches = (
            editor.gain_histograms(current, position, _flags(current, stat)) for stat in (WEIGHT, EXPECTED)
        )
        weights[:-1] += weights[-1]
        catches[:-1] += catches[-1]
        weight, catch = (own[-1, : cover_index.starts[1]].sum() for own in (weights, catches))
        dropped = scores(np.array(-weight), np.array(-catch), np.array(-editor.mdl.of_rule(tests)))
        if dropped > -np.inf:
            yield float(dropped), position, []
        for place in range(min(len(tests) + 1, editor.max_conditions)):
            freed = editor.mdl.of_test(tests[place]) if place < len(tests) else 0
            for column in range(len(cover_index.mappers)):
                cells = slice(*cover_index.starts[column : column + 2])
                options, passed, caught = _tests_of(
                    editor, column, weights[place, cells], catches[place, cells]
                )
                if len(passed):
                    found = scores(
                        passed - weight, caught - catch, editor.mdl.prices[column, :2].sum() - freed
                    )
                    if found.max() > (0 if room >= 0 else -np.inf):
                        yield (
                            float(found.max()),
                            position,
                            [replaced(tests, place, options(int(found.argmax())))],
                        )


def _flags(current: RuleList, statistic: int) -> Floats:
    """Losses by which flagging a row gains its amount of one statistic."""
    losses = np.zeros_like(current.losses)
    losses[:-1, statistic] = -1
    return losses


def _tests_of(
    editor: Editor, column: int, weights: Floats, catches: Floats
) -> tuple[Callable[[int], BinTest], Floats, Floats]:
    """A column's thresholds either way, or its best categories: a way to make each, and what each passes."""
    if editor.cover_index.mappers.ordered[column]:
        n_cuts = max(len(weights) - 2, 0)
        below = [own[1:-1].cumsum() for own in (weights, catches)]
        both = [
            np.append(part, own[1:].sum() - part) for part, own in zip(below, (weights, catches), strict=True)
        ]
        return lambda choice: BinTest(column, choice >= n_cuts, False, choice % n_cuts + 1), both[0], both[1]
    filled = np.flatnonzero(weights[1:] > 0) + 1
    order = filled[np.argsort(-catches[filled] / weights[filled], kind="stable")]

    def best_of(choice: int) -> BinTest:
        return BinTest(column, False, False, members=tuple(sorted(order[: choice + 1].tolist())))

    return best_of, weights[order].cumsum(), catches[order].cumsum()
