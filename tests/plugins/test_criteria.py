"""The further built-in criteria, against values worked out another way."""

import math

import numpy as np
import polars as pl
import pytest

import rulekit
from rulekit import RulekitError
from support.needs import need_module


def scored(table, criterion, **options):
    """The score and terms of the split whose branches hold these counts of each class."""
    rows = [(f"v{i}", f"c{j}", n) for i, branch in enumerate(table) for j, n in enumerate(branch) if n]
    frame = pl.DataFrame(rows, ["x", "y", "n"], orient="row")
    return rulekit.explain(frame, "y", weights="n", criterion=criterion, **options).columns.row(0, named=True)


def test_hellinger_is_the_squared_distance_and_ignores_how_rare_a_class_is():
    expected = ((math.sqrt(0.9) - math.sqrt(0.2)) ** 2 + (math.sqrt(0.1) - math.sqrt(0.8)) ** 2) / 2
    assert scored([[90, 2], [10, 8]], "hellinger")["score"] == pytest.approx(expected)
    assert scored([[9000, 2], [1000, 8]], "hellinger")["score"] == pytest.approx(expected)
    assert scored([[45, 2, 45], [5, 8, 5]], "hellinger")["score"] == pytest.approx(expected)


def test_hellinger_keeps_a_leaf_in_which_the_rare_class_is_only_likelier():
    random = np.random.default_rng(0)
    x = random.integers(100, size=4000)
    frame = pl.DataFrame({"x": x, "y": random.random(4000) < np.where(x >= 90, 0.3, 0.01)})
    assert rulekit.fit(frame, "y", goal="accuracy").n_rules == 1
    assert rulekit.fit(frame, "y", goal="accuracy", criterion="hellinger").nodes[0].split.threshold == 89


@pytest.mark.parametrize("table", [[[30, 10], [12, 25]], [[20, 5, 9], [7, 15, 8], [10, 10, 3]]], ids=str)
def test_chi_square_is_scipys(table):
    stats = need_module("scipy.stats")
    expected, found = stats.chi2_contingency(table, False), scored(table, "chi_square", splits="multiway")
    assert (found["chi2"], found["df"]) == pytest.approx((expected.statistic, expected.dof))
    assert found["score"] == pytest.approx(stats.norm.isf(expected.pvalue), rel=0.05)  # an approximation


def test_twoing_by_hand():
    distance = abs(20 / 40 - 6 / 60) + abs(10 / 40 - 24 / 60) + abs(10 / 40 - 30 / 60)
    assert scored([[20, 10, 10], [6, 24, 30]], "twoing")["score"] == pytest.approx(
        0.4 * 0.6 / 4 * distance**2
    )


def test_poisson_is_scikit_learns():
    trees, metrics = need_module("sklearn.tree"), need_module("sklearn.metrics")
    random = np.random.default_rng(0)
    x = random.integers(50, size=(800, 3))
    y = random.poisson(np.exp(x[:, 0] / 20 - x[:, 1] / 25))
    frame = pl.DataFrame(x).with_columns(y=y)
    options = {"criterion": "poisson", "task": "regression", "prune": None, "min_leaf": 20}
    peer = trees.DecisionTreeRegressor(criterion="poisson", max_depth=3, min_samples_leaf=20).fit(x, y)
    assert rulekit.fit(frame, "y", max_depth=3, **options).predict(frame).to_numpy() == pytest.approx(
        peer.predict(x)
    )
    stump = rulekit.explain(frame, "y", max_depth=1, **options)
    before, after = (
        metrics.mean_poisson_deviance(y, p) for p in ([y.mean()] * 800, stump.tree.predict(frame))
    )
    assert stump.columns["score"][0] == pytest.approx(before - after)


def test_poisson_never_predicts_zero_and_refuses_one_negative_value():
    frame = pl.DataFrame({"x": range(60), "y": [0] * 30 + [4, 9, 7] * 10})
    options = {"criterion": "poisson", "task": "regression", "prune": None, "min_leaf": 5}
    assert rulekit.fit(frame, "y", **options).predict(frame).min() > 0
    with pytest.raises(RulekitError, match="'y' has negative values"):
        rulekit.fit(frame.with_columns(y=pl.Series([5] * 30 + [-1] + [6] * 29)), "y", **options)


TRIAL = pl.DataFrame(
    [
        (group, treatment, y)
        for group, treatment, bought, rows in [
            ("a", 1, 30, 40),
            ("a", 0, 10, 40),
            ("b", 1, 9, 30),
            ("b", 0, 12, 60),
        ]
        for y in [1] * bought + [0] * (rows - bought)
    ],
    ["group", "treatment", "y"],
    orient="row",
)


def effects(frame, **options):
    tree = rulekit.fit(frame, "y", criterion="uplift", prune=None, **options)
    return tree.predict(pl.DataFrame({"group": ["a", "b"]})).to_list()


def test_uplift_by_hand():
    assert effects(TRIAL) == pytest.approx([0.75 - 0.25, 0.3 - 0.2])
    # Both effects have a precision of 20, and lie 0.2 from their mean.
    assert rulekit.explain(TRIAL, "y", criterion="uplift").columns["score"][0] == pytest.approx(40 * 0.2**2)
    assert effects(TRIAL, min_arm=31) == pytest.approx([39 / 70 - 22 / 100] * 2)
    assert effects(TRIAL.with_columns(pl.col("y") * 2.5)) == pytest.approx([1.25, 0.25])


def test_uplift_reads_any_kind_of_treatment_and_skips_missing_ones():
    expected = pytest.approx([0.5, 0.1])
    assert effects(TRIAL.cast({"treatment": pl.Boolean})) == expected
    named = TRIAL.with_columns(arm=pl.col("treatment").replace_strict({0: "none", 1: "mail"}))
    assert effects(named, treatment="arm", treated="mail") == expected
    unknown = pl.DataFrame({"group": "a", "treatment": [None, math.nan] * 10, "y": 1})
    gappy = pl.concat([TRIAL, unknown], how="vertical_relaxed")
    assert effects(gappy) == expected
    with need_module("duckdb").connect() as connection:
        connection.from_arrow(gappy.to_arrow()).create("trial")
        assert effects(rulekit.SqlTable(connection, "trial")) == expected


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (TRIAL.with_columns(treatment=pl.lit("mail")), {}, "Set the options `treatment` and `treated`"),
        (TRIAL, {"treated": 2}, "rows in which 'treatment' is 2"),
        (TRIAL, {"treatment": "treatmnt"}, "Did you mean 'treatment'"),
        (TRIAL, {"treatment": "y"}, "both target and treatment"),
        (TRIAL.with_columns(y=pl.col("y") + pl.col("treatment")), {}, "a number or two classes"),
    ],
    ids=["text", "value", "column", "target", "classes"],
)
def test_uplift_says_what_it_needs(frame, options, message):
    with pytest.raises(RulekitError, match=message):
        effects(frame, **options)
