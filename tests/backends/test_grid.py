"""Thresholds keep to a grid, for every learner and wherever the rows are."""

from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import rulekit
from support.backends import QUICK_PLACES

GRID = {"income": 5000, "ratio": 0.1, "fee": 0.25, "age": 2.5}


@pytest.fixture(scope="module")
def loans():
    """Synthetic, with true thresholds off the grid, gaps and an outlier."""
    random, n = np.random.default_rng(0), 3000
    income, ratio = np.append(random.lognormal(10.7, 0.5, n - 1), np.inf), random.random(n)
    fee, age = random.integers(-200, 300, n), random.integers(18, 128, n)
    risk = 0.02 + 0.3 * (income < 43_712) + 0.2 * (ratio > 0.33) + 0.2 * (fee > 81) + 0.25 * (age > 63)
    columns = {
        "income": np.where(random.random(n) < 0.05, np.nan, income),
        "ratio": pl.Series(ratio, dtype=pl.Float32),
        "fee": pl.Series([Decimal(int(cents)) / 100 for cents in fee], dtype=pl.Decimal(6, 2)),
        "age": pl.Series(age, dtype=pl.Int8),
    }
    return pl.DataFrame(columns).with_columns(y=random.random(n) < risk)


def assert_on_the_grid(model, frame):
    assert model.constants.keys() == GRID.keys()
    for name, thresholds in model.constants.items():
        assert all(Decimal(str(value)) % Decimal(str(GRID[name])) == 0 for value in thresholds)
    supports = [outcome.support for outcome in model.outcomes.values()]
    assert model.evaluate(frame).rules["support"].to_list() == supports


@pytest.mark.parametrize("options", [{}, {"algorithm": "c45"}, {"learner": "rules", "effort": 0.2}])
def test_every_learner_keeps_to_the_grid(loans, options):
    assert_on_the_grid(rulekit.fit(loans, "y", grid=GRID, **options), loans)


@pytest.mark.parametrize("place", QUICK_PLACES)
def test_every_backend_grows_the_same_tree_on_a_grid(loans, place, put):
    options = {"target": "y", "grid": GRID, "prune": None, "max_depth": 4}
    tree = rulekit.fit(**put(place, loans), **options)
    assert_on_the_grid(tree, loans)
    assert tree.nodes == rulekit.fit(loans, **options).nodes


def test_a_value_on_the_grid_lies_below_its_threshold():
    frame = pl.DataFrame({"x": [0.1, 0.2, 0.3, 0.31, 0.4] * 9, "none": float("nan")})
    tree = rulekit.fit(frame.with_columns(y=pl.col("x") > 0.3), "y", grid={"x": 0.1, "none": 1})
    assert tree.constants == {"x": (0.3,)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {"incme": 5}}, "Did you mean 'income'"),
        ({"grid": {"income": 0}}, "step above 0"),
        ({"grid": {"age": 5}, "categorical": "age"}, "cannot have a grid"),
    ],
)
def test_a_bad_grid_is_refused(loans, options, message):
    with pytest.raises(rulekit.RulekitError, match=message):
        rulekit.fit(loans, "y", **options)


def test_a_grid_may_name_a_column_that_is_no_feature(tmp_path):
    frame = pl.DataFrame({"x": range(200), "other": range(200), "y": [n > 93 for n in range(200)]})
    frame.write_csv(tmp_path / "rows.csv")
    tree = rulekit.fit(tmp_path / "rows.csv", "y", features=["x"], grid={"other": 10})
    assert list(tree.inputs) == ["x"]
