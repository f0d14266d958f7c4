"""What a criterion is given, and what it may decide."""

import inspect

import attrs
import numpy as np
import polars as pl
import pytest

import rulekit
from rulekit import Criterion, RulekitError


def my_gini(splits):
    left, right = splits.counts

    def impurity(counts):
        n = counts.sum(axis=0)
        return n - (counts**2).sum(axis=0) / n

    return -(impurity(left) + impurity(right))


def mixed_table(rows, seed):
    random = np.random.default_rng(seed)
    x, kind = random.normal(size=(3, rows)), random.integers(6, size=rows)
    level = x[0] + x[1] * (kind % 2) + random.normal(size=rows)
    return pl.DataFrame(
        {
            "a": x[0],
            "b": np.where(random.random(rows) < 0.1, np.nan, x[1]),
            "c": x[2].round(),
            "kind": np.array(list("uvwxyz"))[kind],
            "y": np.digitize(level, [-1, 1][: 1 + seed % 2]),
        }
    )


@pytest.mark.parametrize("options", [{}, {"prune": None}, {"prune": None, "max_leaves": 12}], ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_a_ten_line_gini_grows_the_built_in_tree(seed, options):
    assert len(inspect.getsourcelines(my_gini)[0]) <= 10
    frame = mixed_table(700, seed)
    mine, built_in = (rulekit.fit(frame, "y", criterion=each, **options) for each in (my_gini, "gini"))
    assert mine.n_rules > 1
    assert mine.nodes == built_in.nodes


def test_it_does_so_on_binned_columns_too():
    frame, options = mixed_table(20_000, 0), {"max_bins": 64, "max_depth": 6, "prune": None}
    assert (
        rulekit.fit(frame, "y", criterion=my_gini, **options).nodes
        == rulekit.fit(frame, "y", **options).nodes
    )


def batches_seen(frame, target, statistics=None, **options):
    seen = []

    def spy(splits):
        seen.append(splits.with_stats(splits.stats.copy()))
        return my_gini(splits)

    criterion = Criterion("spy", spy, statistics=statistics or {})
    rulekit.fit(frame, target, criterion=criterion, prune=None, threads=1, **options)
    return seen


@pytest.mark.parametrize("stream", [False, True])
def test_extra_statistics_are_weighted_totals_of_any_column(stream):
    frame = pl.DataFrame(
        {
            "x": [1, 1, 2, 2],
            "amount": [10.0, None, 5.0, 7.0],
            "group": ["p", "q", "p", "p"],
            "w": [1, 2, 3, 4],
            "y": ["a", "a", "b", "a"],
        }
    )
    statistics = {"amount": pl.col("amount"), "p": pl.col("group") == "p"}
    splits = batches_seen(frame.lazy(), "y", statistics, features=["x"], weights="w", stream=stream)[0]
    assert splits.counts[..., 0].tolist() == [[3, 0], [4, 3]]
    assert splits.extra["amount"][:, 0].tolist() == [10, 5 * 3 + 7 * 4]
    assert splits.extra["p"][:, 0].tolist() == [1, 7]
    assert splits.parent.extra["amount"].tolist() == [53]
    assert splits.parent.counts[:, 0].tolist() == [7, 3]
    assert (splits.columns.tolist(), splits.depth, splits.ordered) == (["x"], 0, True)


def test_regression_totals_are_those_of_the_rows():
    frame = pl.DataFrame({"x": ["a", "a", "b", "b", "b"], "y": [1.5, 2.5, 10.0, 11.0, 15.0]})
    splits = batches_seen(frame, "y")[0]
    assert splits.weights[:, 0].tolist() == [2, 3]
    assert splits.sums[:, 0] == pytest.approx([4, 36])
    assert splits.means[:, 0] == pytest.approx([2, 12])
    assert splits.squared_errors[:, 0] == pytest.approx([0.5, 14])
    assert not splits.ordered


def test_a_criterion_can_go_by_column_and_depth(churn):
    def region_first(splits):
        return np.where((splits.columns == "region") == (splits.depth == 0), my_gini(splits), -np.inf)

    tree = rulekit.fit(churn, "churn", criterion=region_first, max_depth=3, prune=None)
    root, *others = [node.split.column for node in tree.nodes if node.split]
    assert root == "region"
    assert others and "region" not in others


def test_forbidding_every_split_leaves_one_rule(churn):
    assert rulekit.fit(churn, "churn", criterion=lambda splits: my_gini(splits) - np.inf).n_rules == 1


@attrs.frozen
class Options:
    avoid: str = rulekit.option(help="A column that may not be tested.")
    least: int = rulekit.option(1, help="The lightest branch.", validator=attrs.validators.ge(1))


def choosy(splits):
    allowed = (splits.columns != splits.options.avoid) & (splits.support.min(axis=0) >= splits.options.least)
    return np.where(allowed, my_gini(splits), -np.inf)


CHOOSY = Criterion("choosy", choosy, options=Options, tasks="classification", shapes="binary")


def test_options_reach_the_criterion(churn):
    tree = rulekit.fit(churn, "churn", criterion=CHOOSY, avoid="contract", least=70, prune=None)
    assert tree.n_rules > 2
    assert "contract" not in tree.inputs
    assert min(outcome.support for outcome in tree.outcomes.values()) >= 70


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "'avoid' is required. A column that"),
        ({"avoid": 3}, "'avoid' must be text"),
        ({"avoid": "region", "least": 0}, "'least' must be >= 1"),
        ({"avoid": "region", "leest": 2}, "Did you mean 'least'"),
        ({"avoid": "region", "splits": "multiway"}, "scores only binary splits"),
        ({"avoid": "region", "target": "monthly_charge"}, "is for classification"),
    ],
    ids=str,
)
def test_what_a_criterion_declares_is_enforced(churn, options, message):
    with pytest.raises(RulekitError, match=message):
        rulekit.fit(churn, **{"target": "churn", "criterion": CHOOSY, **options})


@pytest.mark.parametrize("pruner", ["cost_complexity", "reduced_error"])
def test_pruning_judges_by_the_criterions_own_leaves(pruner):
    random = np.random.default_rng(0)
    risky = random.random(3000) < 0.3
    frame = pl.DataFrame({"risky": risky, "y": random.random(3000) < np.where(risky, 0.3, 0.02)})

    def alert(totals):
        return totals.counts[1] > 0.1 * totals.weights

    def cost(fitted, rows):
        return np.where(alert(fitted), rows.counts[0], 9 * rows.counts[1])

    wary = Criterion("wary", my_gini, predict=alert, loss=cost)
    assert rulekit.fit(frame, "y", prune=pruner, goal="accuracy").n_rules == 1
    assert rulekit.fit(frame, "y", criterion=wary, prune=pruner).predict(frame).to_list() == risky.tolist()
    with pytest.raises(RulekitError, match="would undo the leaves of criterion 'wary'"):
        rulekit.fit(frame, "y", criterion=wary, prune="error_based")


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"predict": len}, "no `loss`"),
        ({"output": "risk"}, "no `predict`"),
        ({"options": dict}, "attrs class"),
        ({"tasks": "ranking"}, "`tasks` must be among"),
    ],
    ids=str,
)
def test_a_criterion_that_cannot_work_is_refused_at_once(parts, message):
    with pytest.raises(RulekitError, match=message):
        Criterion("mine", my_gini, **parts)
