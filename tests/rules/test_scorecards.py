"""Scorecards, on synthetic tables whose truth is known."""

import math

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import rulekit
from support.backends import every_type, payments


def fit(data, target="y", **options):
    return rulekit.fit(data, target, learner="scorecard", **options)


def applicants(rows, seed=0):
    """The table, and each row's true risk."""
    random = np.random.default_rng(seed)
    income, age = random.lognormal(10, 0.5, rows).round(), random.integers(18, 80, rows)
    home = random.choice(["own", "rent", "other"], rows)
    logit = -2.5 - 1.2 * (np.log(income) - 10) + 0.8 * (age < 26) + 0.6 * (home == "rent")
    risk = 1 / (1 + np.exp(-logit))
    noise = {f"noise{n}": random.normal(size=rows) for n in range(6)}
    zips = random.integers(300, size=rows).astype(str)
    columns = {"income": income, "age": age, "home": home, "zip": zips, **noise}
    return pl.DataFrame(columns).with_columns(
        y=pl.Series(np.where(random.random(rows) < risk, "bad", "good"))
    ), risk


@pytest.fixture(scope="module")
def card():
    return fit(applicants(8000)[0], positive="bad")


def test_a_card_ranks_nearly_as_the_truth_does_and_is_calibrated(card):
    test, risk = applicants(40_000, 1)
    estimate = card.predict_proba(test)["bad"].to_numpy()
    assert roc_auc_score(test["y"] == "bad", estimate) > roc_auc_score(test["y"] == "bad", risk) - 0.015
    assert abs(estimate - risk).mean() < 0.02
    assert card.n_conditions <= 25


def test_its_statistics_are_those_of_the_training_rows(card):
    train = applicants(8000)[0]
    points = card.points(train)
    for band in card.bands:
        inside = train.filter(points.is_between(band.low, band.high))
        assert (band.support, band.mean) == (inside.height, pytest.approx((inside["y"] == "bad").mean()))
    assert sum(rule.points * rule.support for rule in card.members) == (points - card.base_points).sum()


def test_thresholds_are_plain_numbers(card):
    assert all(threshold % 100 == 0 for threshold in card.constants["income"])


def test_credit_scaling_makes_more_points_safer():
    train = applicants(4000)[0]
    card = fit(train, positive="bad", base_score=600, double_odds=20, base_odds=50)
    risk = card.predict_proba(train)["bad"].to_numpy()
    assert 600 + 20 * np.log2((1 - risk) / risk / 50) == pytest.approx(card.points(train).to_numpy())
    assert risk.mean() == pytest.approx((train["y"] == "bad").mean(), rel=0.03)


@pytest.mark.parametrize(("steering", "even"), [({}, 0.5), ({"costs": {"bad": {"good": 9}}}, 0.1)])
def test_the_label_follows_the_costs(steering, even):
    train = applicants(4000)[0]
    card = fit(train, positive="bad", **steering)
    assert ((card.predict(train) == "bad") == (card.predict_proba(train)["bad"] > even)).all()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_noise_gives_about_nothing(seed, task):
    random = np.random.default_rng(seed)
    y = (
        random.random(3000) < 0.2
        if task == "classification"
        else (random.random(3000) < 0.05) * random.lognormal(8, 1, 3000)
    )
    assert fit(applicants(3000, seed)[0].with_columns(y=y)).n_conditions <= 4


def test_a_planted_conjunction_is_one_exact_rule():
    frame = payments(60_000)
    card = fit(frame, "fraud")
    assert card.predict(frame).equals(frame["fraud"])
    assert card.n_conditions <= 4


def test_an_interaction_with_no_main_effect_is_found():
    random = np.random.default_rng(0)
    a, b, c = random.normal(size=(3, 2000))
    frame = pl.DataFrame({"a": a, "b": b, "c": c, "y": (a > 0) ^ (b > 0) ^ (random.random(2000) < 0.1)})
    assert (fit(frame).predict(frame) == frame["y"]).mean() > 0.87
    assert fit(frame, max_conditions=1).n_conditions <= 2


@pytest.mark.parametrize("unit", [1e-6, 1, 1e9])
def test_a_number_is_the_sum_of_its_points_in_any_unit(unit):
    random = np.random.default_rng(0)
    x, kind = random.integers(100, size=3000), random.choice(list("abc"), 3000)
    truth = (500 + 40 * (x > 30) + 25 * (kind == "b") + 60 * ((x > 80) & (kind == "c"))) * unit
    frame = pl.DataFrame({"x": x, "kind": kind, "y": truth + random.normal(size=3000) * 5 * unit})
    card = fit(frame)
    assert abs(card.predict(frame).to_numpy() - truth).max() < 3 * unit
    assert card.n_conditions <= 6


def test_limits_on_size_hold():
    train = applicants(8000)[0]
    assert fit(train, max_rules=3).n_rules == 3
    assert min(rule.support for rule in fit(train, min_support=0.1).members) > 700
    assert fit(train, penalty=20).n_conditions < fit(train).n_conditions


@pytest.mark.parametrize("learner", ["scorecard", "rules"])
@pytest.mark.parametrize("direction", ["increasing", "decreasing"])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_monotone_constraint_holds_everywhere(learner, direction, task):
    random = np.random.default_rng(0)
    x, z = random.uniform(-2, 2, (2, 3000))
    signal = x * x + x * (z > 0) + z - 1.5 + random.logistic(size=3000)
    frame = pl.DataFrame({"x": x, "z": z, "y": signal > 0 if task == "classification" else signal})
    model = rulekit.fit(
        frame,
        "y",
        learner=learner,
        monotone={"x": direction},
        **{"effort": 0.1} if learner == "rules" else {},
    )
    steps = np.linspace(-2, 2, 81)
    grid = pl.DataFrame({"x": np.tile(steps, 81), "z": steps.repeat(81)})
    levels = (model.predict_proba(grid)["true"] if model.classes else model.predict(grid)).to_numpy()
    changes = np.diff(levels.reshape(81, 81)) * (1 if direction == "increasing" else -1)
    assert changes.min() >= 0 < changes.max()


def test_refitting_keeps_the_rules_and_learns_their_points(card, tmp_path):
    card.save(tmp_path / "card.json")
    flipped = applicants(8000, 2)[0].with_columns(y=pl.col("y").replace({"bad": "good", "good": "bad"}))
    again = fit(flipped, positive="bad", refit=tmp_path / "card.json")
    assert [(rule.id, rule.conditions) for rule in again.members] == [
        (r.id, r.conditions) for r in card.members
    ]
    assert np.corrcoef(again.points(flipped), card.points(flipped))[0, 1] < -0.9


def test_every_type_of_column_is_learned_and_its_points_are_exact_in_sql():
    frame = every_type(1500).with_columns(y=pl.col("y") == "high")
    card = fit(frame)
    assert (card.predict(frame) == frame["y"]).mean() > 0.8
    assert card.verify("sql", dialect="duckdb", data=frame).ok


@pytest.mark.parametrize("rows", [2, 3, 10])
def test_tiny_tables(rows):
    frame = pl.DataFrame({"x": range(rows)})
    frame = frame.with_columns(same=1, y=pl.col("x") % 2 == 0)
    assert fit(frame).predict_proba(frame)["true"].mean() == pytest.approx(
        math.ceil(rows / 2) / rows, abs=0.01
    )


def test_threads_do_not_change_the_card(card):
    assert fit(applicants(8000)[0], positive="bad", threads=1) == card


def test_a_streamed_table_gives_the_same_card(card):
    assert fit(applicants(8000)[0].lazy(), positive="bad", stream=True) == card


def test_more_than_two_classes_are_refused_with_advice():
    with pytest.raises(rulekit.RulekitError, match=r"has 3 classes.*fit_rules"):
        fit(every_type(100))


def test_with_an_exposure_points_multiply_the_rate():
    random = np.random.default_rng(0)
    years, young, city = random.uniform(0.05, 1, 20_000), *(random.random((2, 20_000)) < 0.3)
    rate = 0.2 * np.where(young, 2, 1) * np.where(city, 1.5, 1)
    frame = pl.DataFrame({"young": young, "city": city, "years": years, "y": random.poisson(rate * years)})
    card = fit(frame, exposure="years")
    assert (card.n_conditions, card.link.name) == (2, "exp")
    assert card.predict(frame).to_numpy() == pytest.approx(rate, rel=0.12)


def test_with_a_base_score_the_rarer_class_is_the_risk_unless_one_is_named():
    train, risk = applicants(2000)
    card = fit(train, base_score=600)
    assert card.event == "bad"
    assert np.corrcoef(card.points(train), risk)[0, 1] < -0.5
    assert fit(train, base_score=600, positive="good").event == "good"


def test_a_strong_rule_is_on_the_card_once():
    train = applicants(4000)[0]
    sure = pl.col("noise0") > 1.5
    card = fit(train.with_columns(flag=sure, y=sure | (pl.col("y") == "bad")).drop("noise0"))
    assert [rule.conditions[0].column for rule in card.members if len(rule.conditions) == 1].count(
        "flag"
    ) == 1
