import numpy as np
import polars as pl
import pytest

import rulekit
from rulekit import PluginError, RulekitError


def test_every_algorithm_is_tried_and_the_best_comes_first(churn):
    found = rulekit.compare(churn, "churn", rules=True, max_rules=3, cv=2)
    assert found.columns == ["learner", "accuracy", "error", "rules", "conditions", "seconds"]
    assert found["accuracy"].is_sorted(descending=True)
    rules = dict(found.select("learner", "rules").iter_rows())
    assert set(rules) == {"c45", "cart", "id3", "improved_id3", "rule list"}
    assert rules["rule list"] <= 3 < rules["cart"] < rules["id3"]


def test_leaving_one_out_by_hand():
    # A single leaf says "a". It is right on the seven a's and wrong on the three b's.
    frame = pl.DataFrame({"x": range(10), "y": list("aaaaaaabbb")})
    found = rulekit.compare(frame, "y", algorithms=["cart"], max_depth=0, cv=10).row(0, named=True)
    assert (found["accuracy"], found["rules"], found["conditions"]) == (pytest.approx(0.7), 1, 0)
    assert found["error"] == pytest.approx(np.std([1] * 7 + [0] * 3, ddof=1) / 10**0.5)


def test_scores_are_of_rows_that_the_fit_did_not_see():
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), ["x", "y"])
    found = rulekit.compare(frame, "y", prune=None, cv=3)
    assert found["learner"].to_list() == ["cart, unpruned"]
    assert found["r2"][0] < 0


def test_criteria_meet_the_same_folds_and_take_their_own_options(churn):
    def purity(splits):
        return ((splits.counts**2).sum(axis=1) / splits.weights).sum(axis=0)

    criteria, held_back = ["gini", purity, "improved_id3"], {"contract": 99, "support_calls": 99}
    found = rulekit.compare(churn, "churn", criteria=criteria, attribute_weights=held_back, max_depth=3, cv=2)
    assert found["learner"].to_list() == ["cart, gini", "cart, purity", "cart, improved_id3"]
    first, second, third = found.select("accuracy", "rules", "conditions").rows()
    assert first == second > third


def test_the_criteria_of_a_plugin_file_join_in(churn, plugin_file):
    path = plugin_file("def balance(splits): return splits.weights.min(axis=0)")
    assert "cart, balance" in rulekit.compare(churn, "churn", plugins=[path], max_depth=2, cv=2)["learner"]
    with pytest.raises(PluginError, match="'balance' raised"):
        rulekit.compare(churn, "churn", plugins=[plugin_file("def balance(s): 1 / 0")], max_depth=2, cv=2)


def test_an_installed_algorithm_that_cannot_run_is_left_out_unless_asked_for(churn, install, caplog):
    install("TRIAL = rulekit.Algorithm('trial', 'uplift')")
    assert rulekit.compare(churn, "churn", max_depth=2, cv=2).height == 4
    assert "Left out 'trial'" in caplog.text
    with pytest.raises(RulekitError, match="Unknown column 'treatment'"):
        rulekit.compare(churn, "churn", algorithms=["cart", "trial"], max_depth=2, cv=2)


def test_a_learner_that_predicts_something_else_has_no_score(churn, caplog):
    options = {"treatment": "region", "treated": "north", "cv": 2}
    found = rulekit.compare(churn, "churn", criteria=["uplift", "gini"], **options)
    assert found["accuracy"].is_null().to_list() == [False, True]
    assert "'cart, uplift' has no accuracy" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rules": 3}, "is for the learner 'rules'"),
        ({"criteria": ["gini", "variance"]}, "'variance' is for regression"),
        ({"criterion": "variance"}, "'variance' is for regression"),
        ({"features": ["region"], "root": "contract"}, "Unknown feature 'contract'"),
        ({"cv": 601}, "cannot fill 601 folds"),
    ],
    ids=str,
)
def test_a_comparison_that_cannot_be_made_says_why(churn, options, message):
    with pytest.raises(RulekitError, match=message):
        rulekit.compare(churn, "churn", **options)
