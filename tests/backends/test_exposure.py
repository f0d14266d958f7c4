"""Counts over an exposure are learned as rates, by every learner on every backend."""

import numpy as np
import polars as pl
import pytest

import rulekit

PLACES = ["memory", "stream", "duckdb", "postgres"]
RATE = pl.col("claims").sum() / pl.col("years").sum()


@pytest.fixture
def at(put):
    return lambda place, frame: {"data": frame} if place == "memory" else put(place, frame)


def policies(n=6000, seed=0):
    """The young claim four times as often. Short policies have fewer claims, but the same rate."""
    random = np.random.default_rng(seed)
    age, short = random.integers(18, 60, n), random.random(n) < 0.5
    years = random.uniform(0.5, 1.5, n) * np.where(short, 0.2, 3)
    claims = random.poisson(years * np.where(age <= 25, 0.8, 0.2))
    return pl.DataFrame({"age": age, "short": short, "years": years, "claims": claims})


def assert_rates_and_rows(model, frame):
    found = frame.group_by(model.rule_ids(frame).alias("rule")).agg(RATE, pl.len())
    for rule, rate, n_rows in found.rows():
        outcome = model.outcomes[rule]
        assert (outcome.prediction, outcome.support) == pytest.approx((rate, n_rows))


@pytest.mark.parametrize("learner", ["tree", "rules"])
@pytest.mark.parametrize("place", PLACES)
def test_the_rate_is_learned_and_not_the_exposure(place, learner, at):
    frame = policies()
    model = rulekit.fit(**at(place, frame), target="claims", exposure="years", learner=learner)
    assert (model.exposure, [column.name for column in model.features]) == ("years", ["age", "short"])
    assert model.constants == {"age": (25,)}
    assert_rates_and_rows(model, frame)


@pytest.mark.parametrize("place", PLACES[:3])
def test_weights_repeat_rows_and_the_unit_only_scales_the_rate(place, at):
    frame = policies(1500).with_columns(n=pl.int_range(pl.len()) % 3)
    options = {"target": "claims", "exposure": "years", "max_depth": 3, "min_leaf": 30, "prune": None}
    in_days = frame.with_columns(pl.col("years") * 365)
    weighted = rulekit.fit(**at(place, in_days), weights="n", **options)
    repeated = rulekit.fit(frame[np.arange(1500).repeat(frame["n"])].drop("n"), **options)
    assert (weighted.predict(frame) * 365).to_numpy() == pytest.approx(repeated.predict(frame).to_numpy())
    assert [one.support for one in weighted.outcomes.values()] == pytest.approx(
        [one.support for one in repeated.outcomes.values()]
    )


def test_the_default_criterion_is_poisson():
    options = {"target": "claims", "exposure": "years", "max_depth": 5, "prune": None}
    default = rulekit.fit(policies(800), **options).nodes
    assert default == rulekit.fit(policies(800), criterion="poisson", **options).nodes
    assert default != rulekit.fit(policies(800), criterion="variance", **options).nodes


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(("claims", "years"), [(-1, 1.0), (1, -1.0), (1, 0.0), (0, None), (0, float("inf"))])
def test_an_impossible_row_is_refused(place, claims, years, at):
    frame = policies(50)
    frame[7, "claims"], frame[7, "years"] = claims, years
    with pytest.raises(
        rulekit.RulekitError, match=f"'claims' and the exposure in 'years'.* count of {claims} "
    ):
        rulekit.fit(**at(place, frame), target="claims", exposure="years")


@pytest.mark.parametrize("place", PLACES)
def test_rows_with_no_exposure_or_no_count_are_left_out(place, at):
    frame = policies(200)
    frame[0, "claims"], frame[0, "years"], frame[1, "claims"], frame[1, "years"] = 0, 0, None, None
    model = rulekit.fit(**at(place, frame), target="claims", exposure="years", max_depth=0)
    assert_rates_and_rows(model, frame[2:])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"exposure": "year"}, "'years'"),
        ({"exposure": "claims"}, "its own exposure"),
        ({"exposure": "plan"}, "exposure in 'plan' must be numbers"),
        ({"target": "plan"}, "counts in 'plan' must be numbers"),
        ({"task": "classification"}, "which is regression"),
    ],
)
@pytest.mark.parametrize("place", ["memory", "duckdb"])
def test_a_wrong_option_is_refused(place, options, words, at):
    data = at(place, policies(50).with_columns(plan=pl.lit("a")))
    with pytest.raises(rulekit.RulekitError, match=words):
        rulekit.fit(**data, **{"target": "claims", "exposure": "years", **options})


@pytest.mark.parametrize("place", PLACES)
def test_evaluation_compares_rates_with_rates(place, at, tmp_path):
    rulekit.fit(policies(), "claims", exposure="years").save(tmp_path / "model.json")
    model, new = rulekit.load(tmp_path / "model.json"), policies(1000, seed=1)
    errors = (new["claims"] / new["years"] - model.predict(new)).abs()
    metrics = model.evaluate(**at(place, new)).metrics
    assert (metrics["rows"], metrics["mae"]) == pytest.approx(
        (1000, np.average(errors, weights=new["years"]))
    )


def test_min_leaf_counts_rows():
    frame = policies(1000).with_columns(pl.col("years") * (1 + 50 * (pl.col("age") > 55)))
    model = rulekit.fit(frame, "claims", exposure="years", min_leaf=100, prune=None)
    assert model.n_rules > 2 and model.rule_ids(frame).unique_counts().min() >= 100


@pytest.mark.parametrize("stream", [False, True])
def test_the_held_out_score_is_that_of_rates(stream, tmp_path):
    frame = policies().with_columns(claims=pl.col("years") * (1 + 3 * (pl.col("age") <= 25)))
    frame.write_parquet(path := tmp_path / "policies.parquet")
    scores = rulekit.compare(path, "claims", exposure="years", stream=stream)
    assert scores["r2"].max() == pytest.approx(1)
