import numpy as np
import polars as pl
import pytest

import rulekit
from benchmarks import tables


@pytest.fixture(scope="module")
def fraud():
    """Synthetic: 30% fraud above an amount of 900, and 1% below."""
    random = np.random.default_rng(0)
    amount = random.integers(1000, size=6000)
    risky = random.random(6000) < np.where(amount > 900, 0.3, 0.01)
    return pl.DataFrame(
        {"amount": amount, "hour": random.integers(24, size=6000), "y": np.where(risky, "fraud", "ok")}
    )


def test_one_rule_on_an_imbalanced_table_comes_with_advice(fraud, caplog):
    assert rulekit.fit(fraud, "y", goal="accuracy").n_rules == 1
    assert "class weights" in caplog.text


@pytest.mark.parametrize(
    "options",
    [{"class_weights": "balanced"}, {"class_weights": {"fraud": 10}}, {"costs": {"fraud": {"ok": 10}}}],
)
@pytest.mark.parametrize("algorithm", ["cart", "c45"])
def test_weights_and_costs_bring_out_a_rare_class(fraud, options, algorithm):
    tree = rulekit.fit(fraud, "y", algorithm=algorithm, max_depth=2, **options)
    probes = pl.DataFrame({"amount": [500, 950], "hour": 12})
    assert tree.predict(probes).to_list() == ["ok", "fraud"]
    assert tree.predict_proba(probes)["fraud"][1] == pytest.approx(0.3, abs=0.06)  # not skewed by the weights


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("pruner", [None, "cost_complexity", "reduced_error"])
def test_monotone_constraints_hold_everywhere(classes, pruner):
    frame, sweep = tables.floats(3000, 6, classes), np.linspace(-3, 3, 40)

    def steps(tree, name):
        grid = (
            frame.head(100).drop(name).join(pl.DataFrame({name: sweep}), how="cross", maintain_order="left")
        )
        levels = tree.predict_proba(grid)["1"] if classes else tree.predict(grid)
        return np.diff(levels.to_numpy().reshape(100, -1))

    tree = rulekit.fit(frame, "y", prune=pruner, monotone={"x3": "increasing", "x4": "decreasing"})
    assert steps(tree, "x3").min() == 0 < steps(tree, "x3").max()
    assert steps(tree, "x4").max() <= 0
    assert steps(rulekit.fit(frame, "y", prune=None), "x3").min() < 0


@pytest.mark.parametrize("algorithm", ["cart", "c45", "id3", "improved_id3"])
def test_a_forced_root_has_its_threshold_learned(algorithm):
    split = (
        rulekit.fit(tables.floats(4000, 6), "y", algorithm=algorithm, root="x5", max_depth=3).nodes[0].split
    )
    assert split.column == "x5"
    assert split.threshold == pytest.approx(0.5, abs=0.15)


def test_a_forced_root_survives_pruning(fraud):
    assert list(rulekit.fit(fraud, "y", root="hour", goal="accuracy").inputs) == ["hour"]


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_the_limit_on_leaves_is_met(algorithm):
    assert rulekit.fit(tables.mixed(3000), "y", algorithm=algorithm, prune=None, max_leaves=9).n_rules == 9
