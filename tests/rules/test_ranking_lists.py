"""Lists that rank, and rules for one class under a budget or a least precision."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import rulekit


def claims(rows, seed=0):
    """The table, and each row's true risk, which is nowhere near a half."""
    random = np.random.default_rng(seed)
    x, amount = random.normal(size=(3, rows)), random.lognormal(5, 1.2, rows).round(2)
    state, grade = random.integers(50, size=rows), random.integers(35, size=rows)
    risk = 1 / (1 + np.exp(3.6 - 0.6 * x[0] - 0.4 * x[1] - 0.8 * (x[2] > 1)))
    columns = {
        "a": x[0],
        "b": x[1],
        "c": x[2],
        "amount": amount,
        "state": state.astype(str),
        "grade": grade.astype(str),
    }
    return pl.DataFrame(columns).with_columns(
        y=pl.Series(np.where(random.random(rows) < risk, "bad", "good"))
    ), risk


TRAIN, (TEST, RISK) = claims(10_000)[0], claims(100_000, 1)


def caught(model, value=None):
    """On new rows: the share flagged, and the share caught of the expected events or of their value."""
    flagged, worth = (
        (model.predict(TEST) == "bad").to_numpy(),
        RISK * (TEST[value].to_numpy() if value else 1),
    )
    return flagged.mean(), worth[flagged].sum() / worth.sum()


def test_a_rare_event_is_ranked_by_default_and_ignored_for_accuracy():
    ranking = rulekit.fit_rules(TRAIN, "y")
    auc, best = (
        roc_auc_score(TEST["y"] == "bad", score) for score in (ranking.predict_proba(TEST)["bad"], RISK)
    )
    assert auc > best - 0.03
    assert ranking.n_conditions <= 25
    assert rulekit.fit_rules(TRAIN, "y", goal="accuracy").n_rules == 1


def test_a_limit_on_rules_gives_that_many_bands():
    bands = rulekit.fit_rules(TRAIN, "y", max_rules=5)
    assert bands.predict_proba(TEST)["bad"].n_unique() == 5


def test_a_handful_of_lucky_rows_is_not_the_safest_band():
    rare = TRAIN.head(12).with_columns(state=pl.lit("rare"), y=pl.lit("good"), a=2.0, b=2.0)
    risks = rulekit.fit_rules(pl.concat([TRAIN, rare]), "y").predict_proba(pl.concat([rare, TEST]))["bad"]
    assert risks[:12].min() > risks.median()


@pytest.mark.parametrize(
    "options", [{}, {"for_class": "bad", "budget": 0.05}, {"for_class": "bad", "min_precision": 0.1}]
)
def test_noise_gives_about_nothing(options):
    sizes = [
        rulekit.fit_rules(
            TRAIN.head(4000).with_columns(pl.col("y").shuffle(seed)), "y", **options
        ).n_conditions
        for seed in range(4)
    ]
    assert sum(sizes) <= 4


@pytest.mark.parametrize("budget", [0.01, 0.03, 0.1])
def test_a_budget_is_kept_and_well_spent(budget):
    alerts = rulekit.fit_rules(TRAIN, "y", for_class="bad", budget=budget, effort=0.3)
    assert 0.9 * budget <= (alerts.predict(TRAIN) == "bad").mean() <= budget
    flagged, share = caught(alerts)
    assert flagged == pytest.approx(budget, rel=0.25)
    assert share > 0.8 * np.sort(RISK)[-int(flagged * len(RISK)) :].sum() / RISK.sum()
    precisions = [outcome.counts[0] / outcome.support for outcome in alerts.outcomes.values()]
    assert precisions[0] == max(precisions) and precisions[-1] == min(precisions)


def test_value_is_caught_in_place_of_rows():
    by_rows, by_value = (
        rulekit.fit_rules(TRAIN, "y", for_class="bad", budget=0.03, value=v, effort=0.3)
        for v in (None, "amount")
    )
    assert caught(by_value, "amount")[1] > 2 * caught(by_rows, "amount")[1]
    assert sum(outcome.support for outcome in by_value.outcomes.values()) == TRAIN.height


def test_a_budget_holds_of_a_table_that_is_searched_on_a_sample():
    alerts = rulekit.fit_rules(TEST, "y", for_class="bad", budget=0.02, effort=0.1)
    assert 0.019 <= caught(alerts)[0] <= 0.02


@pytest.mark.parametrize(("least", "possible"), [(0.1, True), (0.15, True), (0.5, False)])
def test_a_least_precision_holds_on_new_rows(least, possible):
    alerts = rulekit.fit_rules(TRAIN, "y", for_class="bad", min_precision=least)
    assert (alerts.n_rules > 1) == possible
    ids = alerts.rule_ids(TEST).to_numpy()
    assert all(RISK[ids == rule.id].mean() >= least for rule in alerts.members[:-1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 0.03}, "Name it with `for_class`"),
        ({"for_class": "bad", "budget": 3}, "budget"),
        ({"for_class": "bad", "budget": 0.03, "value": "amont"}, "Did you mean 'amount'"),
        ({"for_class": "bad", "budget": 0.03, "value": "a"}, "none negative"),
    ],
)
def test_bad_budgets_are_refused(options, message):
    with pytest.raises(rulekit.RulekitError, match=message):
        rulekit.fit_rules(TRAIN, "y", **options)
