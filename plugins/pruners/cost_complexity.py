"""Cost-complexity pruning, with the price of a leaf chosen on held-out rows."""

from collections.abc import Iterator

import attrs
import numpy as np
from attrs.validators import ge, le, optional

from rulekit import Draft, DraftNode, Floats, Growth, Pruner, Sample, divide, option

from ..criteria.gini import brier
from .pruning_path import pruning_path, saved_by_splits, weight_of
from .threshold_tuning import tune_thresholds

_PARSIMONY = 0.25
_SQUARED_PARSIMONY = 0.1  # a few rows inflate the standard error of squared errors, as in the Brier score
_USEFUL_SHARE = 0.5  # of what the best tree saves on held-out rows
_CLEAR_OF_LEAST = 1.2  # a best price closer than this to the least one tried may lie below it
_ROUNDING = 1e-10
_LARGE_ROWS = 5000  # from here on, five folds are as sure a guide as ten
_HOLDOUT_ROWS = 50_000  # from here on, one fold is as sure a guide as all of them
_ROWS_A_SPLIT = 20  # a large table seldom supports more splits than one in this many rows
_NOISE_MISTAKES = 3  # on a large, noisy table no leaf that saves only this many is worth having


@attrs.frozen
class Options:
    folds: int | None = option(
        None,
        help="Folds of the cross-validation. By default 10; 5 from 5,000 rows; one holdout from 50,000.",
        validator=optional([ge(2), le(100)]),
    )
    parsimony: float | None = option(
        None,
        help="The standard errors of held-out loss that doubling the leaves must save. "
        "By default 0.1, or 0.25 where the loss counts mistakes or is a criterion's own.",
        validator=optional(ge(0)),
    )
    alpha: float | None = option(
        None,
        help="The loss a row that each leaf, or with the log loss each condition, must save. "
        "By default, cross-validated.",
        validator=optional(ge(0)),
    )


def cost_complexity(growth: Growth, options: Options) -> DraftNode:
    """Keep the subtrees that pay for their leaves, at a price chosen by cross-validation."""
    if options.alpha is not None or growth.n_rows < 2:
        return pruning_path(growth.grow()[0], growth, options.alpha or 0)[0].root()
    folds = growth.folds(options.folds or _usual_folds(growth.n_rows))
    for (full, *trials), least in _attempts(growth, [Sample(), *(fold.train for fold in folds)]):
        full, prices = pruning_path(full, growth, least)
        # Each subtree is the best over a range of prices, and is tried at that range's geometric middle.
        steps = np.unique(prices.clip(least))
        tried = np.append(np.sqrt(steps[:-1]) * np.sqrt(steps[1:]), np.inf)
        tests = [
            _losses(*pruning_path(trial, growth, least), fold.test, tried, growth)
            for trial, fold in zip(trials, folds, strict=True)
        ]
        losses, weights = map(np.concatenate, zip(*tests, strict=True))
        leaves = 1 + _sum_of_standing(steps, prices, (full.cuts.n_branches - 1.0).clip(0))
        price = steps[_best_for_its_size(losses, weights, leaves, growth, options.parsimony)]
        if price >= _CLEAR_OF_LEAST * least:
            break
    return tune_thresholds(full.cut_back(prices <= price).root(), growth.for_accuracy())


def _attempts(growth: Growth, samples: list[Sample]) -> Iterator[tuple[list[Draft], float]]:
    """Trees, and the least price to try on them. The last attempt tries every price.

    Most nodes of a large tree only chase noise. They are taken up only if the least price tried is the best.
    """
    if growth.n_rows >= _LARGE_ROWS and (least_loss := _NOISE_MISTAKES * growth.mistake_cost):
        drafts = growth.grow(samples, least_loss)
        yield drafts, least_loss / min(weight_of(draft, growth) for draft in drafts)
    drafts = growth.grow(samples)
    if growth.n_rows >= _HOLDOUT_ROWS and not growth.uses_log_loss:
        savings = saved_by_splits(growth.loss(drafts[0].stats), drafts[0])
        if len(savings) > (kept := growth.n_rows // _ROWS_A_SPLIT):
            yield drafts, max(np.partition(savings, -kept)[-kept], 0) / weight_of(drafts[0], growth)
    yield drafts, 0


def _usual_folds(n_rows: int) -> int:
    return 1 if n_rows >= _HOLDOUT_ROWS else 5 if n_rows >= _LARGE_ROWS else 10


def _losses(
    draft: Draft, prices: Floats, held_out: Sample, tried: Floats, growth: Growth
) -> tuple[Floats, Floats]:
    """The loss on each held-out part (row) when the tree is pruned at each price (column), and its weight."""
    parts = growth.tally(draft, held_out)
    losses = (_held_out_loss(draft.stats, met, growth) for met in parts)
    pruned = [loss[0] - _sum_of_standing(tried, prices, saved_by_splits(loss, draft)) for loss in losses]
    return np.array(pruned), growth.totals(parts[:, 0]).support


def _held_out_loss(fitted: Floats, met: Floats, growth: Growth) -> Floats:
    """The Brier score is proper too, and bounded: one surprise in a small leaf cannot decide the price."""
    if growth.uses_log_loss:
        return brier(growth.totals(fitted), growth.totals(met))
    return growth.loss(fitted, met)


def _sum_of_standing(tried: Floats, prices: Floats, amounts: Floats) -> Floats:
    """At each price tried, the sum of an amount over the splits that still stand."""
    sums: Floats = np.bincount(tried.searchsorted(prices), amounts, len(tried) + 1)[::-1].cumsum()[::-1][1:]
    return sums


def _best_for_its_size(
    losses: Floats, weights: Floats, leaves: Floats, growth: Growth, parsimony: float | None
) -> int:
    totals = losses.sum(axis=0)
    if parsimony is None and growth.wanted_leaves and growth.uses_log_loss:
        return _largest_useful(totals)
    if parsimony is None:
        squared = growth.uses_log_loss or not (growth.predicts_class or growth.criterion.loss)
        parsimony = _SQUARED_PARSIMONY if squared else _PARSIMONY
    # A criterion's own loss may carry any constant for each row, which the one-leaf tree's takes out.
    parts = losses[:, totals.argmin()] - (losses[:, -1] if growth.criterion.loss else 0)
    # Groups and periods make parts of unequal weight, which is no scatter of their losses.
    scatter = parts - weights * divide(parts.sum(), weights.sum())
    n_filled = np.count_nonzero(weights)
    error = np.sqrt((scatter**2).sum() * n_filled / max(n_filled - 1, 1))
    charge = parsimony * error + _ROUNDING * abs(totals).max()
    return int((totals + charge * np.log2(leaves)).argmin())


def _largest_useful(losses: Floats) -> int:
    """The user has chosen a size, so the tree is cut back only where it is mostly noise."""
    savings = losses[-1] - losses
    if savings.max() <= _ROUNDING * losses[-1]:
        return len(losses) - 1
    return int((savings >= _USEFUL_SHARE * savings.max()).argmax())


PRUNER = Pruner("cost_complexity", cost_complexity, options=Options, follows_goal=True)
