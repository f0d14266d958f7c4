from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import rulekit
from rulekit import PluginError, RulekitError
from support.cli import run
from support.needs import EXAMPLES


def test_every_algorithm_is_tried_and_the_best_comes_first(churn):
    found = rulekit.compare(churn, "churn", rules=True, max_rules=3, cv=2)
    assert found.columns == ["learner", "auc", "error", "accuracy", "rules", "conditions", "seconds"]
    assert found["auc"].is_sorted(descending=True)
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
    found = rulekit.compare(
        churn, "churn", criteria=criteria, attribute_weights=held_back, metric="accuracy", max_depth=3, cv=2
    )
    assert found["learner"].to_list() == [
        "cart, gini",
        "cart, purity",
        "cart, improved_id3, attribute_weights={'contract': 99.0, 'support_calls': 99.0}",
    ]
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
    assert """treated='north'" has no auc""" in caplog.text


def test_named_learners_keep_their_own_options_and_columns(churn):
    named = {
        "stump": {"max_leaves": 2, "prune": None},
        "blind": {"exclude": ["contract", "support_calls", "tenure_months"]},
        "narrow": {"features": ["region"]},
        "list": {"learner": "rules", "max_rules": 4},
    }
    found = rulekit.compare(churn, "churn", named=named, metric="log_loss", cv=2)
    assert found["learner"].to_list()[:2] == ["list", "stump"]
    assert found["log_loss"].is_sorted()
    assert found.filter(learner="stump")["rules"][0] == 2
    assert (found["log_loss"][2:] > found["log_loss"][1]).all()


def test_the_folds_average_to_the_summary_and_the_baseline_is_of_the_training_rows(churn):
    options = {"algorithms": ["cart"], "baseline": True, "metric": "log_loss", "cv": 3}
    summary, folds = (rulekit.compare(churn, "churn", per_fold=each, **options) for each in (False, True))
    assert folds.select("learner", "fold").rows() == [
        (name, n) for name in ("cart", "baseline") for n in (1, 2, 3)
    ]
    means = folds.group_by("learner", maintain_order=True).mean()
    assert means["log_loss"].to_list() == pytest.approx(summary["log_loss"].to_list())
    rate = (churn["churn"] == "yes").mean()
    entropy = -rate * np.log(rate) - (1 - rate) * np.log(1 - rate)
    assert summary["log_loss"][1] == pytest.approx(entropy, abs=0.001)


def test_a_holdout_table_is_scored_by_a_model_of_all_rows():
    train, test = (pl.DataFrame({"x": range(40), "y": np.arange(40.0) + shift}) for shift in (0, 10))
    found = rulekit.compare(train, "y", algorithms=["cart"], holdout=test, baseline=True, metric="mae")
    expected = [rulekit.fit(train, "y").evaluate(test).metrics["mae"], (test["y"] - 19.5).abs().mean()]
    assert found["mae"].to_list() == pytest.approx(expected)


def test_the_command_draws_quality_against_size(tmp_path):
    chart, name = tmp_path / "sizes.svg", "<a & b>"
    arguments = ["--named", f"{name}: algorithm=cart prune=none", "--vary", "max-leaves=2,3,4", "--cv", "2"]
    done = run("compare", EXAMPLES / "churn.csv", "--target", "churn", *arguments, "--chart", chart)
    assert f"{name}, max_leaves=4" in done.out
    assert done.out.splitlines()[-1].split()[:2] == ["baseline", "0.500"]
    image = ElementTree.parse(chart).getroot()
    dots = [(float(dot.get("cx")), float(dot.get("cy"))) for dot in image.findall(".//{*}circle")]
    assert len(dots) == 3
    assert dots == sorted(dots) == sorted(dots, key=lambda dot: -dot[1])  # larger is better here
    assert f"{name}, by max_leaves" in [text.text for text in image.findall(".//{*}text")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rules": 3}, "is for the learner 'rules'"),
        ({"criteria": ["gini", "variance"]}, "'variance' is for regression"),
        ({"criterion": "variance"}, "'variance' is for regression"),
        ({"features": ["region"], "root": "contract"}, "Unknown feature 'contract'"),
        ({"metric": "r2"}, "not for classification"),
        ({"metric": "value_caught"}, "needs amounts"),
        ({"named": {"mine": {"max_rule": 3, "learner": "rules"}}}, "Did you mean 'max_rules'"),
        ({"named": {"mine": {"weights": "tenure_months"}}}, "must be the same for all"),
        ({"vary": {"max_leafs": [2]}}, "Did you mean 'max_leaves'"),
        ({"vary": {"max_leaves": []}}, "no values"),
        ({"chart": "chart.png"}, r"an \.svg or \.html file"),
        ({"cv": 601}, "cannot fill 601 folds"),
    ],
    ids=str,
)
def test_a_comparison_that_cannot_be_made_says_why(churn, options, message):
    with pytest.raises(RulekitError, match=message):
        rulekit.compare(churn, "churn", **options)
