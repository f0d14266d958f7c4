"""Evaluation, rule lists and extra statistics, off memory."""

import attrs
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rulekit
from benchmarks import tables
from rulekit.backends import streaming
from rulekit.evaluation import queries
from rulekit.learners import sampling
from support.backends import PLACES, QUICK_PLACES, every_type, payments
from support.loans import ensemble, loans, scorecard


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(streaming, "BATCH_CELLS", 3000)


@pytest.mark.parametrize("place", PLACES)
def test_evaluation_is_that_of_memory(place, put):
    row = pl.int_range(500)
    classes = every_type(500, seed=1).with_columns(
        w=row % 3, y=pl.when(row > 9).then("y").when(row > 4).then(pl.lit("new"))
    )
    numbers = tables.floats(500, 6, classes=0).with_columns(
        w=row / 7, y=pl.when(row > 9).then("y").otherwise(np.nan)
    )
    for train, frame in ((every_type(500), classes), (tables.floats(300, 6, classes=0, seed=1), numbers)):
        model = rulekit.fit(train, "y", prune=None, max_depth=4)
        found, expected = model.evaluate(**put(place, frame), weights="w"), model.evaluate(frame, weights="w")
        assert found.metrics == pytest.approx(expected.metrics)
        assert_frame_equal(found.rules, expected.rules)


@pytest.mark.parametrize("place", QUICK_PLACES)
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (pl.exclude("x"), "needs column 'x'"),
        ([pl.col("x").cast(pl.String), "y", "w"], "learned it as Int64"),
        (["x", "y", -pl.col("w")], "none missing or negative"),
        (["x", pl.lit(None, pl.Int64).alias("y"), "w"], "No row has a value"),
        (["x", pl.int_range(2000).alias("y"), "w"], "unknown classes"),
    ],
)
def test_data_that_does_not_suit_the_model_is_explained(place, put, change, message):
    frame = pl.select(x=pl.int_range(2000), y=pl.int_range(2000) // 1000, w=1)
    with pytest.raises(rulekit.RulekitError, match=message):
        rulekit.fit(frame, "y").evaluate(**put(place, frame.select(change)), weights="w")


@pytest.mark.parametrize("place", PLACES)
def test_a_rule_list_is_searched_on_a_sample_and_counted_on_all_rows(place, put, monkeypatch):
    monkeypatch.setattr(sampling, "_SEARCHED_ROWS", 2000)
    frame = payments(10_000).sort("fraud")
    model = rulekit.fit_rules(**put(place, frame), target="fraud")
    assert model.outcomes == model.recount(frame).outcomes
    assert model.evaluate(frame).metrics["accuracy"] > 0.998


def test_rules_for_a_number_predict_the_means_of_all_rows(put, monkeypatch):
    monkeypatch.setattr(sampling, "_SEARCHED_ROWS", 500)
    frame = tables.floats(5000, 6, classes=0)
    model = rulekit.fit_rules(**put("duckdb", frame), target="y", max_rules=4, exclude="x5")
    means = frame.group_by(model.rule_ids(frame)).agg(pl.col("y").mean())
    assert {key: outcome.prediction for key, outcome in model.outcomes.items()} == pytest.approx(
        dict(means.rows())
    )


@pytest.mark.parametrize("place", QUICK_PLACES)
@pytest.mark.parametrize("answers", [300, 3000])
def test_the_sample_is_of_rows_that_have_a_target(place, put, answers, monkeypatch):
    monkeypatch.setattr(sampling, "_SEARCHED_ROWS", 500)
    searched = []

    def nothing(table, _options):
        searched.append(len(table.y))
        return table.rule_set([])

    frame = payments(20_000).with_columns(fraud=pl.when(pl.int_range(20_000) < answers).then("fraud"))
    model = rulekit.fit(**put(place, frame), target="fraud", learner=rulekit.Learner("nothing", nothing))
    assert searched == [pytest.approx(min(answers, 500), rel=0.3)]  # the share is judged from 75 rows
    assert sum(outcome.support for outcome in model.outcomes.values()) == answers


@pytest.mark.parametrize("place", ["stream", "duckdb"])
def test_booleans_serve_as_weights_and_as_numbers_for_a_list(place, put, monkeypatch):
    monkeypatch.setattr(sampling, "_SEARCHED_ROWS", 500)
    frame = payments(2000).with_columns(w=pl.col("noise") > 0)
    model = rulekit.fit_rules(**put(place, frame), target="fraud", weights="w", task="regression")
    frauds = sum(outcome.support * outcome.prediction for outcome in model.outcomes.values())
    assert frauds == pytest.approx((frame["w"] & frame["fraud"]).sum())


def totalling(statistics, seen):
    def score(splits):
        seen.append({name: totals[0] for name, totals in splits.parent.extra.items()})
        return np.zeros(splits.stats.shape[-1])

    return {
        "criterion": rulekit.Criterion("totalling", score, statistics=statistics),
        "prune": None,
        "max_depth": 1,
    }


@pytest.mark.parametrize("place", PLACES)
def test_extra_statistics_are_those_of_memory(place, put):
    frame, single = every_type(300).with_columns(pl.col("single").fill_nan(None)), pl.col("single")
    narrow, flag, text = pl.col("narrow"), pl.col("flag"), pl.col(frame.columns[-2])
    statistics = {
        "plain": pl.col("money"),
        "sums": -narrow * 2.5 + pl.col("wide").abs().fill_null(7) - flag.cast(pl.Int8),
        "ratio": narrow / narrow,
        "nan": (narrow / narrow).fill_null(5) + (narrow / narrow > 1) + (narrow / narrow).fill_nan(3),
        "unwritten": (narrow / narrow == np.nan).cast(pl.Float64),
        "infinite": narrow / 0 > -np.inf,
        "absent": single.is_null(),
        "narrowed": single > 0.1,
        "nothing": ~narrow.is_in([]),
        "tests": ((text == "it's") | ~flag) & (pl.col("day") > frame["day"].min()) & narrow.is_not_null(),
        "choice": pl.when(text.is_in(["a", "é"]) & (flag == 1)).then(narrow).otherwise(0.5).alias("other"),
    }
    found, expected, options = [], [], {"target": "y", "features": ["zoned"]}
    rulekit.fit(frame, **options, **totalling(statistics, expected))
    rulekit.fit(**put(place, frame), **options, **totalling(statistics, found))
    assert found[0] == pytest.approx(expected[0])


@pytest.mark.parametrize("place", QUICK_PLACES)
@pytest.mark.parametrize("options", [{"features": ["x"]}, {"exclude": "treatment", "stream": False}])
def test_uplift_with_default_pruning_and_a_treatment_that_is_no_feature(place, put, options):
    random = np.random.default_rng(0)
    frame = pl.DataFrame({"x": random.integers(9, size=6000), "treatment": random.random(6000) < 0.5})
    frame = frame.with_columns(
        y=pl.Series(random.random(6000)) < 0.2 + 0.6 * (pl.col("treatment") & (pl.col("x") > 5))
    )
    model = rulekit.fit(**put(place, frame) | options, target="y", criterion="uplift", max_depth=2)
    assert model.nodes[0].split.threshold == 5


@pytest.mark.parametrize(
    ("place", "statistic", "message"),
    [
        ("stream", pl.col("age") - pl.col("age").mean(), "depends on other rows"),
        ("duckdb", pl.col("age").sin(), "cannot be written in SQL"),
        ("duckdb", pl.col("agee"), "Did you mean 'age'"),
    ],
)
def test_a_statistic_that_cannot_be_totalled_is_refused_at_once(place, put, statistic, message, caplog):
    caplog.set_level("INFO", "rulekit")
    with pytest.raises(rulekit.RulekitError, match=message):
        rulekit.fit(**put(place, payments(300)), target="fraud", **totalling(lambda _: {"s": statistic}, []))
    assert "Reading the table" not in caplog.text


@pytest.mark.parametrize("place", QUICK_PLACES)
def test_an_infinite_statistic_is_refused(place, put):
    with pytest.raises(rulekit.RulekitError, match="infinite on some rows"):
        rulekit.fit(
            **put(place, payments(300)), target="fraud", **totalling({"s": 1 / (pl.col("age") - 20)}, [])
        )


@pytest.mark.parametrize("place", PLACES)
def test_sums_are_evaluated_as_in_memory(place, put, monkeypatch):
    monkeypatch.setattr(queries, "_TERMS_A_STAGE", 4)
    frame = loans(1500).with_columns(years=pl.col("age") / 10)
    where, event = put(place, frame), {"weights": "w", "value": "amount"}
    cases = [
        (scorecard(), event),
        (ensemble("logistic", n_trees=10), event),
        (ensemble("softmax", "purpose", ("car", "debt", "home"), 10), event | {"positive": "car"}),
        (ensemble("share", "purpose", ("car", "debt", "home"), 10), {}),
        (attrs.evolve(ensemble("exp", "late_payments", (), 10), exposure="years"), {"weights": "w"}),
    ]
    for model, options in cases[2:3] if place == "spark" else cases:
        found, expected = model.evaluate(**where, **options), model.evaluate(frame, **options)
        assert found.metrics == pytest.approx(expected.metrics, abs=1e-4)
        for name, table in expected.tables.items():
            assert_frame_equal(found.tables[name], table, abs_tol=1e-4)
