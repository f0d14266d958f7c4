"""The stages of learning a card: smooth the target, search for rules, settle them, and give them points."""

import sys
from collections.abc import Sequence

import attrs
import numpy as np

from rulekit import (
    BinnedTable,
    Condition,
    Floats,
    Interval,
    Link,
    PointRule,
    RulekitError,
    Scorecard,
    load,
    merged,
)
from rulekit.learners import Smoothed, monotone_directions, raw_share

from .options import ScorecardOptions
from .points import base_and_link, cutoff, fitted_effects, scaling, score_bands, tidy
from .rows import Conjunction, Mask, Rows, Test
from .search import Limits, Search

_SEARCHED_ROWS = 50_000  # with more, the same rules come out
_SEARCHED_COLUMNS = 100
# A condition must gain this many nats on the smoothed target, and this share of all that can be explained.
# A number is told far more exactly than a risk, so its share is smaller.
_LEAST_GAIN, _LEAST_SHARE, _LEAST_SHARE_OF_A_NUMBER = 0.25, 0.001, 0.0005
_EVEN_WEIGHT = 0.3  # how far rows count alike: a ranking must also order those whose risk is extreme
_MOST_ROUNDS = 3  # of smoothing again with the interactions that were found
_MOST_RULES, _MOST_CONDITIONS = 40, 3  # about a page
_FEW_RULES = 6  # so few may be exact
_ROUNDING = 0.5  # of a condition's price: what a threshold may give up to be a plainer number


@attrs.frozen(eq=False)
class _Found:
    rules: list[Conjunction]
    smoothed: Smoothed
    limits: Limits

    @property
    def target(self) -> Floats:
        return self.smoothed.blended(self.limits.noise**0.5)


@attrs.frozen(eq=False)
class _Rule:
    id: int | None
    conditions: tuple[Condition, ...]
    sign: float = 0  # that its effect must have, if any


def learn(table: BinnedTable, options: ScorecardOptions) -> Scorecard:
    if options.base_score is not None and not options.refit:
        table = table.with_rarer_event()  # or with bad and good, more points would be riskier
    searched = table.sampled(_SEARCHED_ROWS)
    if options.refit:
        smoothed = Smoothed.of(searched, searched.response)
        card = _card_to_refit(table, options)
        rules = [_Rule(rule.id, rule.conditions) for rule in card.members]
        return _card(table, searched, rules, smoothed, smoothed.y, options, card.link)
    found = _search(searched, options)
    return _card(table, searched, _settled(table, searched, found), found.smoothed, found.target, options)


def _search(table: BinnedTable, options: ScorecardOptions) -> _Found:
    smoothed, directions = Smoothed.of(table, table.response), monotone_directions(options, table)
    columns = np.argsort(-smoothed.importances, kind="stable")[:_SEARCHED_COLUMNS]
    columns = columns[table.n_bins[columns] > 1]
    # Scores are measured in deviations of the target, so that the priors suit any unit.
    unit = float(smoothed.y.std()) or 1 if smoothed.family.link == "identity" else 1
    weights, curvatures = smoothed.weights, smoothed.curvatures
    metric = unit**2 * (
        (1 - _EVEN_WEIGHT) * curvatures + _EVEN_WEIGHT * weights * curvatures.sum() / weights.sum()
    )
    share = _LEAST_SHARE if table.classes else _LEAST_SHARE_OF_A_NUMBER
    price = max(_LEAST_GAIN, share * smoothed.explained)
    limits = Limits(
        price=price * options.penalty,
        noise=raw_share(price, table) ** 2,
        max_rules=options.max_rules or _MOST_RULES,
        max_conditions=min(options.max_conditions or sys.maxsize, _MOST_CONDITIONS),
        min_share=max(
            table.least_weight(options.min_support) / table.weights.sum(), _trusted_share(smoothed)
        ),
        ordered=table.ordered[columns],
        directions=directions[columns],
    )
    if not len(columns) or np.ptp(smoothed.y) == 0:
        return _Found([], smoothed, limits)
    rows = Rows(table.bins[columns], table.n_bins[columns], metric, table.weights)

    def search(
        smoothed: Smoothed, limits: Limits, start: list[Conjunction]
    ) -> tuple[list[Conjunction], _Found]:
        residuals = smoothed.residuals * limits.noise**0.5
        scores = rows.sorted(smoothed.scores - smoothed.scores.mean()) / unit
        target = rows.weights * scores + rows.sorted(weights * residuals) * unit
        rules = Search(rows, target, limits, start).run()
        named = [tuple(test._replace(column=int(columns[test.column])) for test in rule) for rule in rules]
        return rules, _Found(
            named, smoothed, attrs.evolve(limits, ordered=table.ordered, directions=directions)
        )

    rules: list[Conjunction] = []
    additive = smoothed
    for _ in range(_MOST_ROUNDS):
        rules, found = search(smoothed, limits, rules)
        joint = [[(test.column, test.bins) for test in rule] for rule in found.rules if len(rule) > 1]
        if not (better := smoothed.with_rules(joint)):
            break
        smoothed = better
    if limits.noise == 1:
        return _without_idle_rules(table, found)
    # A few sharp rules may be the whole truth.
    _, sharp = search(smoothed, attrs.evolve(limits, price=limits.price / limits.noise, noise=1), rules)
    sharp = _without_idle_rules(table, sharp)
    price = sharp.limits.price * sum(map(len, sharp.rules))
    return (
        found
        if additive.is_better_than(_scores(table, sharp.rules, _effects(table, sharp)), price)
        else sharp
    )


def _trusted_share(smoothed: Smoothed) -> float:
    """Cochran's rule: the mean of fewer rows than 25 times the squared skewness is far from normal."""
    if not smoothed.family.dispersed:
        return 0
    residuals = smoothed.residuals * smoothed.weights
    residuals = residuals / (residuals.std() or 1)
    return min(25 * float((residuals**3).mean()) ** 2 / len(residuals), 0.1)


def _without_idle_rules(table: BinnedTable, found: _Found) -> _Found:
    """The search's least squares only approximate the likelihood, and worst where a few rules are exact."""

    def merit(card: _Found) -> float:
        likelihood = card.smoothed.likelihood(_scores(table, card.rules, _effects(table, card)))
        return float(likelihood - card.limits.price * sum(map(len, card.rules)))

    if found.smoothed.family.link == "identity" or len(found.rules) > _FEW_RULES:
        return found
    for rule in sorted(found.rules, key=len):
        fewer = attrs.evolve(found, rules=[other for other in found.rules if other != rule])
        found = max(found, fewer, key=merit)
    return found


def _passing(table: BinnedTable, rule: Conjunction) -> list[Mask]:
    return [test.bins.take(table.bins[test.column]) for test in rule]


def _effects(table: BinnedTable, found: _Found) -> Floats:
    covers = [np.logical_and.reduce(_passing(table, rule)) for rule in found.rules]
    signs = np.array([found.limits.sign(rule) for rule in found.rules])
    return fitted_effects(covers, signs, found.smoothed, found.target)


def _scores(table: BinnedTable, rules: list[Conjunction], effects: Floats) -> Floats:
    scores = np.full(len(table.y), effects[0])
    for rule, effect in zip(rules, effects[1:], strict=True):
        scores += effect * np.logical_and.reduce(_passing(table, rule))
    return scores


def _settled(table: BinnedTable, searched: BinnedTable, found: _Found) -> list[_Rule]:
    """The rules as conditions, each the easier way round, with a plain number for each threshold."""
    rules, effects = list(found.rules), _effects(searched, found)
    for place, (test, *others) in enumerate(rules):
        if not others and _reads_better_opposite(test, effects[place + 1], table):
            rules[place] = (test.opposite,)
            effects[[0, place + 1]] += effects[place + 1] * np.array([1, -2])
    # A sample may lack the rows nearest to a sharp threshold, so a large table is judged whole.
    target = found.smoothed.on(table, table.response).blended(found.limits.noise**0.5)
    weights = table.weights * (found.smoothed.weights.sum() / searched.weights.sum())
    scores = _scores(table, rules, effects)
    cumulant, settled = found.smoothed.family.cumulant, []
    for rule, effect in zip(rules, effects[1:], strict=True):
        parts, conditions = _passing(table, rule), []
        for place, test in enumerate(rule):
            rows = table.rows_near_cut(test.column, test.bins)
            for other in (*parts[:place], *parts[place + 1 :]):
                rows = rows[other[rows]]
            without = scores[rows] - effect * parts[place][rows]
            gains = weights[rows] * (target[rows] * effect - cumulant(without + effect) + cumulant(without))
            conditions.append(
                table.rounded_condition(test.column, test.bins, rows, gains, _ROUNDING * found.limits.price)
            )
        settled.append(_Rule(None, merged(conditions), found.limits.sign(rule)))
    return settled


def _reads_better_opposite(test: Test, effect: float, table: BinnedTable) -> bool:
    """A rule names the few categories, or else the side that raises the score."""
    passing = np.count_nonzero(test.bins[1:])
    failing = len(test.bins) - 1 - passing
    return bool(effect < 0) if table.ordered[test.column] or passing == failing else bool(failing < passing)


def _card_to_refit(table: BinnedTable, options: ScorecardOptions) -> Scorecard:
    card = load(options.refit) if isinstance(options.refit, str) else options.refit
    if not isinstance(card, Scorecard):
        raise RulekitError(f"{options.refit} is not a scorecard, so it has no points to refit.")
    if options.monotone:
        raise RulekitError("Monotone constraints steer the search for rules. Leave out them or `refit`.")
    if absent := sorted(set(card.inputs) - {column.name for column in table.features}):
        raise RulekitError(f"The card tests {absent[0]!r}, which is no feature here. Name it in `features`.")
    return card


def _card(
    table: BinnedTable,
    searched: BinnedTable,
    rules: Sequence[_Rule],
    smoothed: Smoothed,
    target: Floats,
    options: ScorecardOptions,
    old_link: Link | None = None,
) -> Scorecard:
    scale, offset = scaling(smoothed, options, old_link)
    signs = np.array([rule.sign for rule in rules])
    covers = [searched.passes(rule.conditions) for rule in rules]
    points = np.round(fitted_effects(covers, signs, smoothed, target)[1:] / scale).astype(int).tolist()
    totals = sum((own * cover for own, cover in zip(points, covers, strict=True)), np.zeros(len(target)))
    base, link = base_and_link(totals, scale, offset, smoothed)
    # The prior on effects can make the search take a strong rule twice. The card shows it once.
    summed: dict[tuple[int | None, tuple[Condition, ...]], int] = {}
    for rule, own in zip(rules, points, strict=True):
        summed[rule.id, rule.conditions] = summed.get((rule.id, rule.conditions), 0) + own
    kept = [(_Rule(*key), own) for key, own in summed.items() if own or key[0] is not None]
    members, scores, weights = [], np.full(len(table.weights), float(base)), table.weights / table.share
    for number, (rule, own) in enumerate(kept if options.refit else _in_reading_order(kept), 1):
        cover = table.passes(rule.conditions)
        scores += own * cover
        members.append(PointRule(rule.id or number, rule.conditions, own, tidy(weights[cover].sum())))
    return Scorecard(
        **table.schema(condition for rule in members for condition in rule.conditions),
        link=link,
        base_points=base,
        members=tuple(members),
        cutoff=cutoff(link, table),
        bands=score_bands(scores, table.response, weights),
    )


def _in_reading_order(rules: list[tuple[_Rule, int]]) -> list[tuple[_Rule, int]]:
    """Single tests by column, the column with most points first; then the conjunctions."""
    at_stake: dict[str, int] = {}
    for rule, points in rules:
        for condition in rule.conditions:
            at_stake[condition.column] = at_stake.get(condition.column, 0) + abs(points)

    def place(pair: tuple[_Rule, int]) -> tuple[object, ...]:
        rule, points = pair
        first = rule.conditions[0]
        bound = first.constants[:1] if isinstance(first, Interval) else ()
        return len(rule.conditions) > 1, -at_stake[first.column], first.column, bound, -abs(points)

    return sorted(rules, key=place)
