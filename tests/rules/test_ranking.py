"""The measures of ranking and probability, against scikit-learn, SciPy and sums by hand."""

import json
import math
import re

import attrs
import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest, ks_2samp
from sklearn import metrics

import rulekit
from rulekit import Column, Link, RulekitError, parse_rules
from support.cli import run
from support.loans import ensemble, loans, scorecard

TRAIN, TEST = loans(3000), loans(2000, seed=1)
IS_BAD = (TEST["status"] == "bad").to_numpy()
PURPOSES = ("business", "car", "debt", "home")
MODELS = {
    "tree": lambda: rulekit.fit(TRAIN, "status", positive="bad", prune=None, max_depth=3, min_leaf=150),
    "scorecard": scorecard,
    "boosted": lambda: attrs.evolve(ensemble("logistic"), positive="bad"),
    "forest": lambda: attrs.evolve(ensemble("share"), positive="bad"),
}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return MODELS[request.param]()


def test_weighted_metrics_match_scikit_learn_and_scipy(model):
    found, weights = model.evaluate(TEST, weights="w").metrics, {"sample_weight": TEST["w"].to_numpy()}
    risk, flagged = model.predict_proba(TEST)["bad"].to_numpy(), (model.predict(TEST) == "bad").to_numpy()
    repeated, is_bad = risk.repeat(TEST["w"]), IS_BAD.repeat(TEST["w"])
    expected = {
        "auc": metrics.roc_auc_score(IS_BAD, risk, **weights),
        "ks": ks_2samp(repeated[is_bad], repeated[~is_bad], method="asymp").statistic,
        "average_precision": metrics.average_precision_score(IS_BAD, risk, **weights),
        "log_loss": metrics.log_loss(IS_BAD, risk, **weights),
        "brier": metrics.brier_score_loss(IS_BAD, risk, **weights),
        "accuracy": metrics.accuracy_score(IS_BAD, flagged, **weights),
        "recall": metrics.recall_score(IS_BAD, flagged, **weights),
        "flagged": np.average(flagged, weights=TEST["w"]),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_gains_and_calibration_are_those_of_the_rows(model):
    found, risk = model.evaluate(TEST, value="amount"), model.predict_proba(TEST)["bad"].to_numpy()
    loss = TEST["amount"].to_numpy() * IS_BAD
    for row in found.gains.iter_rows(named=True):
        flagged = risk >= row["threshold"] - 1e-12
        expected = [
            flagged.mean(),
            IS_BAD[flagged].mean(),
            flagged[IS_BAD].mean(),
            loss @ flagged / loss.sum(),
        ]
        assert [row[name] for name in ("flagged", "precision", "recall", "value_caught")] == pytest.approx(
            expected
        )
    assert found.gains["flagged"][-1] == 1
    gaps = 0
    for band in found.calibration.iter_rows(named=True):
        inside = (band["low"] - 1e-12 <= risk) & (risk <= band["high"] + 1e-12)
        interval = binomtest(IS_BAD[inside].sum(), inside.sum()).proportion_ci(0.95, "wilson")
        expected = [inside.sum(), risk[inside].mean(), IS_BAD[inside].mean(), *interval]
        assert list(band.values())[2:] == pytest.approx(expected)
        gaps += abs((risk - IS_BAD)[inside].sum())
    assert found.metrics["calibration_error"] == pytest.approx(gaps / TEST.height)


def test_a_value_is_no_weight_and_a_missing_one_is_nothing():
    tree = MODELS["tree"]()
    rows = TEST.with_columns(loss=pl.when(pl.col("status") == "bad").then("amount"))
    plain, valued = tree.evaluate(rows), tree.evaluate(rows, value="loss")
    assert valued.rules.drop("value_share").equals(plain.rules)
    assert valued.calibration.equals(plain.calibration)
    assert valued.metrics.items() > plain.metrics.items()
    assert valued.gains.equals(tree.evaluate(rows, value="amount").gains)


def test_a_rule_that_was_always_right_costs_what_its_support_vouched_for():
    rules = parse_rules("IF x <= 0 THEN y = a ELSE y = b")
    model = rules.recount(pl.DataFrame({"x": [0] * 9 + [1] * 4, "y": list("aaaaaaaaabbba")}))
    found = model.evaluate(pl.DataFrame({"x": [0, 0, 1], "y": list("abb")}))
    assert found.metrics["log_loss"] == pytest.approx(-math.log(9.5 / 10 * 0.5 / 10 * 3 / 4) / 3)
    assert "no chance to the true class of 1 row" in str(found)


def test_the_top_decile_takes_tied_rows_at_random():
    rows = pl.DataFrame({"x": [0] * 50 + [1] * 50, "y": [True] * 20 + [False] * 75 + [True] * 5})
    model = parse_rules("IF x <= 0 THEN y = TRUE ELSE y = FALSE").recount(rows)
    assert model.evaluate(rows).metrics["top_decile_lift"] == pytest.approx(0.4 / 0.25)


@pytest.mark.parametrize("link", ["softmax", "share"])
def test_of_many_classes_only_a_named_one_is_ranked(link):
    model = ensemble(link, "purpose", PURPOSES)
    shares, found = model.predict_proba(TEST), model.evaluate(TEST)
    assert found.metrics["log_loss"] == pytest.approx(metrics.log_loss(TEST["purpose"], shares.to_numpy()))
    assert found.metrics["accuracy"] == (model.predict(TEST) == TEST["purpose"]).mean()
    assert (found.gains, "auc" in found.metrics) == (None, False)
    expected = metrics.roc_auc_score(TEST["purpose"] == "car", shares["car"])
    assert model.evaluate(TEST, positive="car").metrics["auc"] == pytest.approx(expected)


def test_sums_that_predict_a_number():
    card = scorecard(target=Column("w", "Float64"), classes=(), positive=None, link=Link("identity", 0.002))
    for model in (card, ensemble("exp", "w", ())):
        found, predicted = model.evaluate(TEST), model.predict(TEST)
        assert found.metrics["r2"] == pytest.approx(metrics.r2_score(TEST["w"], predicted))
        assert found.metrics["mae"] == pytest.approx(metrics.mean_absolute_error(TEST["w"], predicted))
        bands = found.calibration
        assert (bands["actual"] * bands["support"]).sum() == pytest.approx(TEST["w"].sum())


def test_with_an_exposure_errors_are_of_rates():
    model = attrs.evolve(parse_rules("IF x <= 0 THEN y = 0.5 ELSE y = 2.0"), exposure="years")
    rows = pl.DataFrame({"x": [0, 0, 1, 1], "y": [1, 2, 3, 0], "years": [1, 3, 2, 0]})
    found = model.evaluate(rows)
    assert found.rules.select("support", "mean").rows() == [(2, 3 / 4), (2, 3 / 2)]
    assert found.calibration.select("exposure", "actual").rows() == [(2, 3 / 2), (4, 3 / 4)]
    expected = metrics.r2_score([1, 2 / 3, 3 / 2], [0.5, 0.5, 2], sample_weight=[1, 3, 2])
    assert found.metrics["r2"] == pytest.approx(expected)
    with pytest.raises(RulekitError, match="'years'"):
        model.evaluate(rows.with_columns(y=1))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (scorecard(), {"value": "purpose"}, "must be numbers"),
        (scorecard(), {"value": "refund"}, "not negative"),
        (scorecard(), {"positive": "baad"}, "Did you mean 'bad'"),
        (ensemble("softmax", "purpose", PURPOSES), {"value": "amount"}, "set positive"),
        (ensemble("exp", "w", ()), {"value": "amount"}, "predicts a number"),
    ],
)
def test_bad_options_are_refused(model, options, message):
    with pytest.raises(RulekitError, match=message):
        model.evaluate(TEST.with_columns(refund=-pl.col("amount")), **options)


def test_the_command_evaluates_a_scorecard(tmp_path):
    card, data = tmp_path / "card.json", tmp_path / "loans.csv"
    scorecard().save(card)
    TEST.write_csv(data)
    found = json.loads(run("evaluate", card, data, "--value", "amount", "--json").out)
    assert found["gains"] == scorecard().evaluate(TEST, value="amount").gains.to_dicts()
    assert "auc of bad" in run("evaluate", card, data).out
    assert "for trees and rule lists" in run("evaluate", card, data, "--recount", tmp_path / "x.rules").err


def test_a_fit_closes_with_the_measures_of_its_holdout(tmp_path):
    train, test, saved = (tmp_path / name for name in ("train.csv", "test.csv", "model.json"))
    TRAIN.write_csv(train)
    TEST.write_csv(test)
    fit = ["fit", train, "--target", "status", "--holdout", test, "-o", saved]
    line = run(*fit, "--positive", "bad", "--prune", "none", "--max-depth", "3").err
    found = rulekit.load(saved).evaluate(test).metrics
    baseline = metrics.log_loss(IS_BAD, np.full(len(IS_BAD), (TRAIN["status"] == "bad").mean()))
    assert f"AUC {found['auc']:.3f} and KS {found['ks']:.3f} for 'bad'" in line
    assert f"log loss {found['log_loss']:.3f}, against {baseline:.3f}" in line


def test_a_learner_of_sums_gets_held_out_scores():
    learner = rulekit.Learner("card", lambda _table, _options: scorecard())
    found = rulekit.compare(TEST, "status", learners=[learner], baseline=True)
    assert found["auc"].to_list() == [pytest.approx(scorecard().evaluate(TEST).metrics["auc"], abs=0.01), 0.5]


def test_alert_rules_close_with_what_they_flag_and_catch(tmp_path):
    rows = pl.select(x=pl.int_range(1000) % 10).with_columns(
        y=pl.col("x").replace_strict({0: "a", 1: "b"}, default="c")
    )
    rows.write_csv(tmp_path / "rows.csv")
    line = run("fit", tmp_path / "rows.csv", "--target", "y", "--rules", "--for-class", "a").err
    assert re.search(r"10.0% are flagged as 'a', with precision 100.0% .* catches 100.0%", line)
