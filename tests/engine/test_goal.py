"""The default tree tells risks apart. All tables are synthetic."""

import numpy as np
import polars as pl
import pytest

import rulekit
from benchmarks import tables
from rulekit.learners.trees import learning


def rare_events(rows, seed=0):
    """The risk rises smoothly with `debt` and `calls`, and is nowhere a half."""
    random = np.random.default_rng(seed)
    debt, calls = random.random(rows), random.integers(6, size=rows)
    risk = 0.004 * np.exp(3 * debt + 0.3 * calls)
    return pl.DataFrame({"debt": debt, "calls": calls, "y": random.random(rows) < risk})


def test_the_default_ranks_where_accuracy_needs_no_rule(caplog):
    train, test = rare_events(8000), rare_events(8000, seed=1)
    assert rulekit.fit(train, "y", goal="accuracy").n_rules == 1
    assert rulekit.fit(train, "y").evaluate(test).metrics["auc"] > 0.7
    assert "use the probabilities to rank rows" in caplog.text


def test_a_number_of_leaves_gives_that_many_bands():
    bands = rulekit.fit(rare_events(8000), "y", max_leaves=8).outcomes.values()
    assert len({band.counts[1] / band.support for band in bands}) == 8
    assert min(band.support for band in bands) >= 20


@pytest.mark.parametrize("options", [{}, {"max_leaves": 8}])
def test_noise_gives_about_nothing(options, caplog):
    labels = np.random.default_rng(0).random((10, 1000)) < 0.1
    frame = tables.mixed(1000)
    sizes = [rulekit.fit(frame.with_columns(y=y), "y", **options).n_rules for y in labels]
    assert np.median(sizes) == 1 and np.mean(sizes) < 2
    assert "by more than chance" in caplog.text


@pytest.mark.parametrize("options", [{}, {"max_leaves": 8}, {"monotone": {"x": "increasing"}}])
def test_a_handful_of_rows_does_not_make_a_category_safe(options):
    events = {"low": (2000, 20), "mid": (2000, 200), "high": (2000, 600), "rare": (5, 0)}
    rows = [(name, row < bad) for name, (size, bad) in events.items() for row in range(size)]
    frame = pl.DataFrame(rows, ["trade", "y"], orient="row").with_columns(x=pl.int_range(pl.len()) % 2)
    tree = rulekit.fit(frame, "y", **options)
    low, rare = tree.predict_proba(pl.DataFrame({"trade": ["low", "rare"], "x": 0}))[:, 1]
    assert (low, rare) == pytest.approx((0.01, 0.1), abs=0.001)


def test_a_rare_category_keeps_its_place_in_an_exact_rule():
    trades = pl.Series(["a"] * 500 + ["b"] * 3000 + ["rare"] * 3)
    frame = pl.DataFrame({"trade": trades, "y": trades != "b"})
    tree = rulekit.fit(frame, "y")
    assert (tree.n_rules, tree.evaluate(frame).metrics["accuracy"]) == (2, 1)


@pytest.mark.parametrize(
    "options", [{"algorithm": "id3"}, {"algorithm": "c45"}, {"prune": None}, {"prune": "error_based"}]
)
def test_other_trees_take_no_notice_of_the_goal(options):
    frame = tables.mixed(500)
    assert rulekit.fit(frame, "y", **options) == rulekit.fit(frame, "y", goal="accuracy", **options)


@pytest.mark.parametrize("stream", [False, True])
def test_the_default_tree_is_bounded_wherever_the_rows_are(stream, monkeypatch, caplog):
    monkeypatch.setattr(learning, "_MOST_LEAVES", 20)
    x = np.arange(2000) % 100
    frame = pl.DataFrame({"x": x, "y": x * 1.5}).lazy()
    assert rulekit.fit(frame, "y", stream=stream).n_rules == 20
    assert "limited to 20 leaves" in caplog.text
    assert rulekit.fit(frame, "y", stream=stream, max_depth=5).n_rules == 32
