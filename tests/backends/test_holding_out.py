"""Rows are held out in one honest way, for pruning, lists, printed scores and `compare`, on every backend."""

import re
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import rulekit
from support.backends import PLACES, QUICK_PLACES
from support.cli import run

LEARNERS = [rulekit.fit, rulekit.fit_rules]


def people(count, seed=0):
    """A target of pure noise, one for each person."""
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "income": random.lognormal(10, 0.5, count).round(-2),
            "age": random.integers(18, 80, count),
            "tenure": random.integers(0, 120, count),
            "region": random.choice(list("abcd"), count),
            "y": random.random(count) < 0.5,
        }
    )


def panel(count=250, periods=8):
    rows = people(count).join(pl.DataFrame({"quarter": range(periods)}), how="cross")
    return rows.with_columns(spend=np.random.default_rng(1).normal(size=rows.height))


def drifting(days=600):
    random = np.random.default_rng(0)
    when = [date(2021, 1, 1) + timedelta(day) for day in range(days)]
    return pl.DataFrame({"when": when, "x": random.normal(size=days), "y": random.normal(size=days).cumsum()})


def shifting(rows=4000):
    """`x` always tells the target. `fad` tells it better early on, and the opposite later."""
    random, week = np.random.default_rng(0), np.arange(rows) // 40
    y = random.random(rows) < 0.5
    fad = (y ^ (week // 10 % 2 == 1)) ^ (random.random(rows) < 0.05)
    return pl.DataFrame({"week": week, "fad": fad, "x": y ^ (random.random(rows) < 0.25), "y": y})


def printed(tmp_path, frame, *flags):
    """The score and the baseline in the closing line, and the line."""
    frame.write_parquet(tmp_path / "rows.parquet")
    line = run("fit", tmp_path / "rows.parquet", "--target", "y", *flags).err.splitlines()[-1]
    score, baseline = re.search(r"(?:accuracy|R²) (\S+), against (\S+)", line).groups()
    return float(score), float(baseline), line


@pytest.mark.parametrize("learn", LEARNERS)
@pytest.mark.parametrize("order", ["by person", "shuffled"])
def test_an_entity_in_several_periods_is_not_learned_by_heart(learn, order):
    frame = panel() if order == "by person" else panel().sample(fraction=1, shuffle=True, seed=0)
    assert learn(frame, "y").n_rules <= 3
    assert learn(frame.drop("quarter"), "y").n_rules <= 3


@pytest.mark.parametrize("place", PLACES)
def test_every_backend_keeps_an_entity_in_one_fold(place, put):
    assert rulekit.fit(**put(place, panel()), target="y", folds=3, max_depth=6).n_rules <= 6


@pytest.mark.parametrize("place", ["stream", "duckdb"])
def test_copies_next_to_each_other_show_in_the_sample_of_a_large_table(place, put, caplog):
    caplog.set_level("INFO", "rulekit")
    frame = people(10_000)
    rulekit.fit(**put(place, frame[np.arange(40_000) // 4]), target="y", max_depth=1)
    assert "folds keep" in caplog.text


@pytest.mark.parametrize("flags", [[], ["--rules"], ["--stream"]])
def test_the_printed_score_of_a_panel_of_noise_is_chance(tmp_path, flags):
    score, _, line = printed(tmp_path, panel(), *flags)
    assert 0.4 < score < 0.6
    assert "kept together" in line


def coarse_panel(kind):
    """No column tells the people apart, or few people have many rows. The target is a coin for each."""
    random = np.random.default_rng(2)
    count, periods = (36, 70) if kind == "long" else (260, 5)
    rows = people(count).join(pl.DataFrame({"wave": range(periods)}), how="cross")
    rows = rows.with_columns(spend=random.normal(size=rows.height))
    if kind == "drifting":
        drift = pl.Series(random.normal(size=rows.height))
        return rows.with_columns(pl.col("income") + 40 * drift, pl.col("tenure") + pl.col("wave")).drop("age")
    return rows if kind == "long" else rows.drop("income", "tenure")


def shuffled(frame, fraction=1):
    return frame.sample(fraction=fraction, shuffle=True, seed=0)


def thinned(frame):
    return frame.filter(np.random.default_rng(0).random(frame.height) < 0.85)


PANELS = {
    "in runs of any length": lambda: thinned(coarse_panel("coarse")).drop("wave"),
    "a constant number of rows": lambda: shuffled(coarse_panel("coarse")).drop("wave"),
    "at most once in a period": lambda: shuffled(coarse_panel("coarse"), 0.9),
    "few and long": lambda: shuffled(coarse_panel("long"), 0.9).drop("wave"),
    "drifting": lambda: thinned(coarse_panel("drifting")),
    "an unnamed code": lambda: shuffled(panel(), 0.8).select(
        "spend", "y", k=pl.struct("income", "age").hash() % 10**6
    ),
}


@pytest.mark.parametrize("kind", PANELS)
def test_a_panel_of_noise_scores_as_chance_whatever_shows_its_entities(tmp_path, kind):
    score, _, line = printed(tmp_path, PANELS[kind]())
    assert score < 0.68
    assert "kept together" in line


@pytest.mark.parametrize("shops", ["text", "numbers", "grid"])
def test_a_cross_of_categories_with_weeks_is_learned(shops, caplog):
    caplog.set_level("INFO", "rulekit")
    random = np.random.default_rng(0)
    shop, item, week = np.indices((30, 4, 10)).reshape(3, -1)
    columns = {
        "text": {"a": shop.astype(str), "floor": random.normal(size=30)[shop]},
        "numbers": {"store": shop * 1013 + 7 * (shop % 3), "floor": random.normal(size=30)[shop]},
        "grid": {"size": shop},
    }[shops]
    frame = pl.DataFrame({**columns, "b": item, "week": week, "y": (random.random(30) < 0.5)[shop]})
    assert rulekit.fit(frame, "y").evaluate(frame).metrics["accuracy"] == 1
    assert "folds keep" not in caplog.text


def test_a_smooth_series_and_a_sorted_table_have_no_entities(caplog):
    caplog.set_level("INFO", "rulekit")
    a, b = np.random.default_rng(0).normal(size=(2, 1500)).cumsum(axis=1).round()
    rulekit.fit(pl.DataFrame({"a": a, "b": b, "x": np.sin(np.arange(1500)), "y": a + b}), "y", max_depth=2)
    rulekit.fit(people(1500).with_columns(y=pl.col("age") > 40).sort("region", "age"), "y")
    assert "folds keep" not in caplog.text


def test_the_printed_score_is_that_of_the_learner_that_ran(tmp_path):
    """With leaves this large, a refit on a sample could not split at all."""
    x = np.random.default_rng(0).normal(size=120_000)
    for flags in ([], ["--stream"]):
        assert printed(tmp_path, pl.DataFrame({"x": x, "y": x > 0}), "--min-leaf", "30000", *flags)[0] > 0.99


def test_a_named_group_is_no_feature_and_rows_without_one_stand_alone(put):
    random = np.random.default_rng(0)
    branch = random.integers(30, size=1500)
    frame = pl.DataFrame(
        {"branch": branch, "size": branch * 37 % 101, "y": (random.random(30) < 0.5)[branch]}
    )
    assert rulekit.fit(frame, "y").n_rules > 8
    assert rulekit.compare(frame, "y", algorithms=["cart"], group="branch")["accuracy"][0] < 0.75
    assert [column.name for column in rulekit.fit(frame, "y", group="branch").features] == ["size"]
    nameless = frame.with_columns(branch=pl.lit(None, pl.Int64))
    for data in ({"data": nameless}, put("stream", nameless), put("duckdb", nameless)):
        assert rulekit.fit(**data, target="y", group="branch").n_rules > 8


def test_an_identifier_that_repeats_groups_the_folds(tmp_path):
    frame = panel().with_columns(customer_id=pl.format("C{}", pl.int_range(pl.len()) // 8 + 70000))
    assert "the rows of each 'customer_id' kept together" in printed(tmp_path, frame)[2]


def test_a_shop_with_its_own_columns_stays_a_category(caplog):
    caplog.set_level("INFO", "rulekit")
    random = np.random.default_rng(0)
    shop = random.integers(80, size=3000)
    frame = pl.DataFrame({"shop": [f"shop {n}" for n in shop], "area": random.normal(size=80)[shop]})
    frame = frame.with_columns(x=random.normal(size=3000), y=(random.random(80) < 0.5)[shop])
    assert rulekit.fit(frame, "y").evaluate(frame).metrics["accuracy"] == 1
    assert "folds keep" not in caplog.text


@pytest.mark.parametrize("flags", [[], ["--rules"], ["--stream"]])
def test_rules_on_a_date_are_scored_on_later_rows(tmp_path, flags):
    score, _, line = printed(tmp_path, drifting(), "--max-bins", "64", *flags)
    assert score < 0.5
    assert "tested on later ones, by 'when'" in line


WHEN = pl.col("when").dt
TIMES = {
    "booked": {"booked": WHEN.strftime("%Y%m%d").cast(int)},
    "event_ts": {"event_ts": WHEN.epoch("s")},
    "year": {"year": pl.int_range(600) // 12 + 1960, "month": pl.int_range(600) % 12 + 1},
    "cycle": {"cycle": WHEN.strftime("%Y-%m")},
}


@pytest.mark.parametrize("name", TIMES)
def test_other_forms_of_time_are_followed_in_any_order_of_rows(tmp_path, name):
    frame = shuffled(drifting().with_columns(**TIMES[name]).drop("when"))
    assert f"tested on later ones, by {name!r}" in printed(tmp_path, frame)[2]


@pytest.mark.parametrize("place", [None, *PLACES])
def test_periods_in_text_can_be_the_time(place, put):
    frame = shifting().with_columns(
        week=pl.format("{}Q{}", pl.col("week") // 4 + 2000, pl.col("week") % 4 + 1)
    )
    frame = frame.with_columns(week=pl.when(pl.int_range(pl.len()) >= 40).then("week"))
    data = put(place, frame) if place else {"data": frame}
    options = {"target": "y", "root": "x", "max_depth": 3, "folds": 3}
    assert "week" not in rulekit.fit(**data, **options, time="week").inputs


@pytest.mark.parametrize(("name", "days"), [("dob", 3000), ("since_when", 3000), ("b", 20_000)])
def test_a_date_that_describes_the_row_is_not_its_time(tmp_path, name, days):
    ages = np.random.default_rng(0).integers(days, size=600)
    frame = pl.DataFrame({name: np.datetime64("1950-01-01") + ages, "y": ages > days * 0.7})
    score, _, line = printed(tmp_path, frame)
    assert score > 0.98
    assert "cross-validation" in line


def test_compare_follows_a_date_too():
    assert rulekit.compare(drifting(), "y", max_depth=4)["r2"][0] < 0.5


@pytest.mark.parametrize("place", [None, *QUICK_PLACES])
def test_with_time_pruning_tests_on_later_rows(place, put):
    frame = shifting().filter(pl.col("week") < 100)
    data = put(place, frame) if place else {"data": frame}
    assert "week" in rulekit.fit(**data, target="y", root="x", max_depth=8).inputs
    assert "week" not in rulekit.fit(**data, target="y", root="x", max_depth=8, time="week").inputs


def test_group_and_time_together_test_on_later_rows_of_other_groups(tmp_path, duckdb):
    frame = panel().with_columns(person=pl.int_range(pl.len()) // 8)
    flags = ["--group", "person", "--time", "quarter", "--prune", "none", "--max-depth", "12"]
    assert printed(tmp_path, frame, *flags)[0] < 0.65
    duckdb_file = tmp_path / "rows.duckdb"
    with pytest.importorskip("duckdb").connect(duckdb_file) as connection:
        connection.execute(f"CREATE TABLE t AS FROM '{tmp_path / 'rows.parquet'}'")
    for source in (["--table", "t"], ["--query", "SELECT * FROM t"]):
        line = run("fit", f"duckdb:///{duckdb_file}", *source, "--target", "y", *flags).err.splitlines()[-1]
        assert float(re.search(r"accuracy (\S+),", line)[1]) < 0.65
        assert "by 'quarter'; the rows of each 'person' kept together" in line


def test_a_holdout_file_is_scored_beside_the_training_rows_commonest_class(tmp_path):
    pl.DataFrame({"x": [0, 1, 1, 1], "y": ["a", "b", "b", "a"]}).write_csv(tmp_path / "later.csv")
    train = pl.DataFrame({"x": [0] * 60 + [1] * 30, "y": ["a"] * 60 + ["b"] * 30})
    assert printed(tmp_path, train, "--holdout", tmp_path / "later.csv")[:2] == (0.75, 0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "persn"}, "Unknown column 'persn'"),
        ({"time": "region"}, "does not tell which rows are later"),
        ({"time": "y"}, "cannot decide the folds"),
        ({"time": "same"}, "same time in nearly all rows"),
    ],
)
def test_bad_groups_and_times_are_refused(options, message):
    with pytest.raises(rulekit.RulekitError, match=message):
        rulekit.fit(people(100).with_columns(same=1), "y", **options)


@pytest.mark.parametrize("seed", range(3))
def test_a_list_on_a_mostly_zero_target_is_no_worse_than_the_mean(seed):
    def claims(rows, seed):
        random = np.random.default_rng(seed)
        x = random.normal(size=(8, rows)).round(1)
        cost = (random.random(rows) < 0.03 + 0.02 * (x[0] > 0)) * random.lognormal(8, 1, rows)
        return pl.DataFrame(x.T).with_columns(y=cost)

    assert rulekit.fit_rules(claims(3000, seed), "y").evaluate(claims(30_000, 9)).metrics["r2"] > -0.02


def test_a_survey_weight_is_not_a_count():
    frame = people(400).with_columns(weight=1000)
    assert all(learn(frame, "y", weights="weight").n_rules <= 4 for learn in LEARNERS)


def test_a_survey_of_few_questions_is_not_a_table_of_counts():
    frame = people(600).with_columns(pl.col("age") // 3, weight=pl.col("tenure") * 10 + 500)
    assert rulekit.fit(frame, "y", features=["age", "region"], weights="weight").n_rules <= 12


@pytest.mark.parametrize("levels", [2, 30])
def test_counts_stay_counts_when_a_column_is_left_out(tmp_path, levels):
    a, year, y = np.indices((levels, 3, 2)).reshape(3, -1)
    counts = np.where(a % 2 == y, 80, 20) + year + a % 3
    frame = pl.DataFrame({"a": a.astype(str), "year": year, "y": y, "n": counts})
    for rows in (frame, frame[1:]):
        right = rows.filter(pl.col("n") > 50)["n"].sum() / rows["n"].sum()
        score = printed(tmp_path, rows, "--weights", "n", "--exclude", "year")[0]
        assert score == pytest.approx(right, abs=0.015)


def test_counts_of_millions_are_learned():
    frame = pl.DataFrame({"x": ["a", "a", "b", "b"], "y": [0, 1, 0, 1], "n": [6e8, 4e8, 4e8, 6e8]})
    tree = rulekit.fit(frame, "y", weights="n")
    assert [outcome.counts for outcome in tree.outcomes.values()] == [(6e8, 4e8), (4e8, 6e8)]


@settings(max_examples=6, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(seed=st.integers(0, 1000), levels=st.integers(2, 6), rows=st.integers(1500, 4000))
def test_counts_and_backends_change_held_out_quality_by_no_more_than_noise(put, seed, levels, rows):
    random = np.random.default_rng(seed)
    rates = random.beta(1, 1, (levels, levels))

    def draw(count):
        a, b, c = random.integers(levels, size=(3, count))
        return pl.DataFrame({"a": a, "b": b.astype(str), "c": c, "y": random.random(count) < rates[a, b]})

    train, test = draw(rows), draw(20_000)
    counts = train.group_by(pl.all()).len("n").sort(pl.all())
    ways = [{"data": counts, "weights": "n"}, put("stream", train), put("duckdb", train)]
    ways += [put(place, counts) | {"weights": "n"} for place in ("stream", "duckdb")]
    expected = rulekit.fit(train, "y").evaluate(test).metrics["accuracy"]
    for way in ways:
        assert rulekit.fit(target="y", **way).evaluate(test).metrics["accuracy"] == pytest.approx(
            expected, abs=0.02
        )


@pytest.mark.parametrize("learn", LEARNERS)
def test_no_column_of_an_xor_is_said_to_give_the_target_away(learn, caplog):
    a, b = np.random.default_rng(0).integers(2, size=(2, 200))
    assert learn(pl.DataFrame({"a": a, "b": b, "y": a ^ b}), "y").n_rules > 2
    assert "gives the target away" not in caplog.text
