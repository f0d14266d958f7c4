"""`fit_rules` finds the rules that are there, and no others."""

import subprocess
import sys
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulekit import RulekitError, fit_rules, parse_rules
from support.cli import run
from support.needs import EXAMPLES, shared_table

QUICK = {"effort": 0.1}


def customers(rows, seed=0):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "amount": random.lognormal(8.5, 1, rows).round(2),
            "age": random.integers(18, 90, rows),
            "channel": random.choice(["web", "shop", "phone", "post"], rows),
            "branch": random.choice([f"b{number}" for number in range(30)], rows),
            "score": random.normal(size=rows),
            "luck": random.random(rows),
        }
    )


def labelled(rows, chance, seed=0):
    return customers(rows, seed).with_columns(y=pl.col("luck") < chance).drop("luck")


def texts(model, frame):
    return [set(text.split(" AND ")) for text in model.evaluate(frame).rules["text"]]


LARGE_WEB = (pl.col("amount") > 10000) & (pl.col("channel") == "web")
GRADED = 1 / (1 + (1.5 - pl.col("score") - (pl.col("age") - 50) / 20 - 2 * LARGE_WEB).exp())
FRAUD = (
    pl.when(LARGE_WEB & (pl.col("age") < 30)).then(0.8).when(pl.col("score") > 2).then(0.3).otherwise(0.003)
)


def test_a_true_rule_is_found_exactly_on_a_table_larger_than_the_searched_sample():
    frame = labelled(120_000, LARGE_WEB.cast(float))
    model = fit_rules(frame, "y", **QUICK)
    assert model.n_conditions == 2
    assert model.constants["amount"] == (10000,)
    assert model.predict(frame).equals(frame["y"])


def test_true_rules_are_found_through_noise():
    truth = LARGE_WEB | (pl.col("age") > 75)
    model, fresh = fit_rules(labelled(3000, 0.15 + 0.7 * truth), "y"), labelled(5000, truth.cast(float), 1)
    assert model.n_conditions == 3
    assert model.evaluate(fresh).metrics["accuracy"] > 0.99


@pytest.mark.parametrize(("rows", "chance"), [(300, 0.5), (2000, 0.5), (2000, 0.05), (20_000, 0.5)])
def test_pure_noise_gives_no_rules(rows, chance):
    assert fit_rules(labelled(rows, chance), "y", **QUICK).n_rules == 1


def test_noise_gives_no_rules_under_steering_heavy_weights_or_regression():
    frame, heavy = labelled(2000, 0.05), np.random.default_rng(0).integers(100, 5000, 2000)
    assert fit_rules(frame, "y", class_weights="balanced", **QUICK).n_rules == 1
    assert fit_rules(frame, "y", for_class=True, min_precision=0.1, **QUICK).n_rules == 1
    assert fit_rules(frame, "y", weights=heavy, **QUICK).n_rules == 1
    assert fit_rules(frame, "score", **QUICK).n_rules == 1
    assert fit_rules(frame, "amount", **QUICK).n_rules == 1


def test_a_table_of_counts_is_worth_the_rows_that_it_counts():
    frame = pl.DataFrame({"x": list("aabb"), "y": list("pqpq"), "n": [550, 450, 450, 550]})
    model = fit_rules(frame, "y", weights="n")
    assert model.predict(frame).to_list() == list("ppqq")
    assert [outcome.support for outcome in model.outcomes.values()] == [1000, 1000]


def test_an_exclusive_or_is_found():
    frame = labelled(1000, ((pl.col("age") > 53) ^ (pl.col("score") > 0)).cast(float))
    model = fit_rules(frame, "y")
    assert model.predict(frame).equals(frame["y"])
    assert model.n_conditions == 4


def test_the_lines_of_noughts_and_crosses_are_found():
    frame, target = shared_table("tic-tac-toe")
    model = fit_rules(frame, target)
    assert model.predict(frame).equals(frame[target])
    assert model.n_conditions <= 24


def test_regression_finds_steps_and_predicts_their_means():
    steps = 50 * LARGE_WEB + pl.when(~LARGE_WEB & (pl.col("age") > 60)).then(20).otherwise(0)
    frame = customers(2000).with_columns(y=steps + pl.col("luck")).drop("luck")
    model = fit_rules(frame, "y")
    rules = model.evaluate(frame).rules
    assert sorted(rules["prediction"]) == pytest.approx([0.5, 20.5, 50.5], abs=0.1)
    assert rules["prediction"].to_list() == pytest.approx(rules["mean"].to_list())


def test_missing_values_dates_and_decimals_get_tests_of_their_own():
    days = [date(2024, 1, 1) + timedelta(day % 200) for day in range(600)]
    prices = [None if row % 7 == 0 else Decimal(row * 37 % 1000) / 100 for row in range(600)]
    kind = pl.when(pl.col("price").is_null()).then(0).when(pl.col("day") > date(2024, 5, 31)).then(1)
    frame = pl.DataFrame({"day": days, "price": prices}).with_columns(
        y=kind.when(pl.col("price") > 7).then(2).otherwise(3)
    )
    model = fit_rules(frame, "y")
    assert model.predict(frame).equals(frame["y"])
    assert texts(model, frame)[0] == {"price IS MISSING"}
    assert (model.n_conditions, model.constants["day"]) == (3, (date(2024, 5, 31),))


def test_a_set_names_the_categories_that_matter_and_no_lucky_ones():
    frame = labelled(4000, 0.2 + 0.6 * pl.col("branch").is_in(["b3", "b7", "b20"]))
    assert texts(fit_rules(frame, "y"), frame) == [{'branch IN ("b20", "b3", "b7")'}, {"ELSE"}]


def test_limits_on_the_list_are_kept_and_a_higher_penalty_shortens_it():
    frame = labelled(4000, GRADED)
    free = fit_rules(frame, "y", penalty=0.3, **QUICK)
    assert free.n_rules > 4
    assert fit_rules(frame, "y", penalty=4, **QUICK).n_conditions < free.n_conditions / 2
    assert fit_rules(frame, "y", penalty=0.3, max_rules=3, **QUICK).n_rules == 3
    short = fit_rules(frame, "y", penalty=0.3, max_conditions=1, min_support=200, **QUICK)
    assert short.n_conditions == short.n_rules - 1 > 0
    assert all(rule.outcome.support >= 200 for rule in short.members[:-1])


def test_the_list_is_the_same_at_any_number_of_threads():
    frame = labelled(45_000, GRADED)
    assert len({str(fit_rules(frame, "y", threads=threads, **QUICK)) for threads in (1, 4)}) == 1


def test_costs_and_class_weights_move_the_boundary():
    frame = labelled(4000, GRADED)
    steerings = [{}, {"class_weights": {True: 5}}, {"costs": {True: {False: 5}}}]
    plain, weighted, costed = (fit_rules(frame, "y", **QUICK, **how).predict(frame) for how in steerings)

    def cost(predicted):
        return 5 * (frame["y"] & ~predicted).sum() + (~frame["y"] & predicted).sum()

    assert max(cost(weighted), cost(costed)) < 0.8 * cost(plain)


@pytest.mark.parametrize(("precision", "n_rules"), [(0.6, 1), (0.2, 2)])
def test_rules_for_a_rare_class_meet_the_precision_on_new_rows(precision, n_rules):
    frame, fresh = labelled(60_000, FRAUD), labelled(60_000, FRAUD, 1)
    model = fit_rules(frame, "y", for_class=True, min_precision=precision, min_support=50, effort=0.3)
    rules = model.evaluate(fresh).rules
    assert rules["prediction"].to_list() == [True] * n_rules + [False]
    assert rules["precision"].min() >= precision


def test_a_rule_must_beat_the_precision_by_more_than_chance():
    frame = pl.DataFrame({"x": ["a"] * 100 + ["b"] * 900, "y": [1] * 80 + [0] * 900 + [1] * 20})
    assert fit_rules(frame, "y", for_class=1, min_precision=0.65).outcomes[1].counts == (20, 80)
    assert fit_rules(frame, "y", for_class=1, min_precision=0.78).n_rules == 1


def test_rules_for_one_of_several_classes_leave_the_commonest_other_to_the_default():
    frame = customers(2000)
    frame = frame.with_columns(y=np.array(list("abc"))[np.digitize(frame["age"], [25, 70])])
    model = fit_rules(frame, "y", for_class="c", min_precision=1)
    assert [(rule.outcome.prediction, rule.outcome.counts[2] > 0) for rule in model.members] == [
        ("c", True),
        ("b", False),
    ]


def test_a_list_with_no_rules_says_why(caplog):
    frame = labelled(3000, 0.02 + 0.2 * (pl.col("age") > 80))
    assert fit_rules(frame, "y", goal="accuracy", **QUICK).n_rules == 1
    assert "class weights" in caplog.text
    assert fit_rules(frame, "y", for_class=True, min_precision=0.9, **QUICK).n_rules == 1
    assert "No rule for 'true' reaches a precision of 0.9" in caplog.text


def test_any_criterion_can_propose_the_candidates():
    calls = []

    def purity(splits):
        calls.append(splits.depth)
        return splits.counts.max(axis=1).sum(axis=0)

    frame = labelled(500, (pl.col("age") > 60).cast(float))
    for criterion in (purity, "gain_ratio", "improved_id3", "hellinger"):
        assert fit_rules(frame, "y", criterion=criterion).predict(frame).equals(frame["y"])
    assert calls


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rules": 0}, "max_rules"),
        ({"max_rule": 3}, "Did you mean 'max_rules'"),
        ({"min_precision": 0.5}, "for_class"),
        ({"for_class": "maybe"}, "Unknown class 'maybe'"),
        ({"for_class": True, "class_weights": "balanced"}, "Leave out class weights"),
        ({"for_class": True, "min_precision": 0.05}, "already"),
        ({"for_class": 1, "task": "regression"}, "several classes"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(RulekitError, match=message):
        fit_rules(labelled(100, 0.3), "y", **options)


@st.composite
def odd_tables(draw):
    rows = draw(st.integers(1, 40))

    def column(*values):
        return draw(
            st.lists(st.sampled_from(draw(st.permutations(values))[:4]), min_size=rows, max_size=rows)
        )

    return pl.DataFrame(
        {
            "f": pl.Series(column(None, np.nan, np.inf, -np.inf, 0.0, 0.1, 1e308), dtype=pl.Float64),
            "i": pl.Series(column(None, 0, 2**63 - 1, 2**63 - 2, -5), dtype=pl.Int64),
            "t": pl.Series(column(None, "", "a", "b"), dtype=pl.String),
            "b": pl.Series(column(None, True, False), dtype=pl.Boolean),
            "y": draw(
                st.sampled_from([column("p", "q", "r"), column("p"), column(0.5, 2.5, 1e9), column(0.5)])
            ),
        }
    )


@settings(max_examples=60)
@given(odd_tables(), st.sampled_from([0.01, 1]))
def test_the_statistics_of_a_list_are_those_of_the_rows_that_it_routes(frame, penalty):
    model = fit_rules(frame, "y", penalty=penalty, effort=0.02)
    for own, counted in zip(model.members, model.recount(frame).members, strict=True):
        assert (own.outcome.support, own.outcome.counts) == (counted.outcome.support, counted.outcome.counts)
    assert parse_rules(str(model)).rule_ids(frame).equals(model.rule_ids(frame))


def test_the_command_line_learns_rules_for_one_class():
    flags = ["--rules", "--for-class", "yes", "--min-precision", "0.6", "--max-rules", "3", "--no-score"]
    model = parse_rules(run("fit", EXAMPLES / "churn.csv", "--target", "churn", *flags).out)
    assert [outcome.prediction for outcome in model.outcomes.values()] == ["yes", "yes", "no"]


def test_the_options_load_without_numba():
    code = "import sys, rulekit.learners.lists.options; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
