"""Every backend learns what is learned in memory."""

import logging

import numpy as np
import polars as pl
import pytest

import rulekit
from benchmarks import tables
from rulekit.backends import profiling, streaming
from rulekit.backends.counting import frontier
from rulekit.backends.sql.counter import DatabaseCounter
from rulekit.backends.streaming.chunks import ChunkCounter
from support.backends import PLACES, QUICK_PLACES, every_type, payments


def assert_alike(model, expected):
    """The same splits, and totals that differ only by rounding."""
    assert [node.split for node in model.nodes] == [node.split for node in expected.nodes]
    for name in ("prediction", "support"):
        found, wanted = ([getattr(node.outcome, name) for node in tree.nodes] for tree in (model, expected))
        assert found == pytest.approx(wanted, rel=1e-9)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(streaming, "BATCH_CELLS", 50_000)


@pytest.mark.parametrize("place", PLACES)
def test_every_type_gives_the_same_unpruned_tree(place, put):
    frame, depth = every_type(600, seed=1), 5 if place == "spark" else None
    expected = rulekit.fit(frame, "y", prune=None, max_depth=depth)
    model = rulekit.fit(**put(place, frame), target="y", prune=None, max_depth=depth)
    assert set(expected.inputs) == set(frame.columns[:-1])
    assert model.nodes == expected.nodes


@pytest.mark.parametrize("place", QUICK_PLACES)
@pytest.mark.parametrize(
    "names", [["^a$", "*", "^t.*$", "^w$", "^y$"], ["c1", "c0", "turn", "rowid", "value"]]
)
def test_names_that_look_like_patterns_or_like_our_own(place, put, names, monkeypatch):
    monkeypatch.setattr(profiling, "SAMPLE_ROWS", 200)
    row = pl.int_range(600)
    frame = pl.select(a=row % 7, b=row % 5 / 2, t=(row % 3).cast(pl.String), w=row % 4, y=row % 7 % 5 % 2)
    frame.columns = names
    options = {"target": names[4], "weights": names[3], "prune": None}
    assert rulekit.fit(**put(place, frame), **options).nodes == rulekit.fit(frame, **options).nodes


@pytest.mark.parametrize("place", QUICK_PLACES)
def test_values_that_the_sample_misses_are_kept(place, put):
    frame = every_type(30_000)
    rare = frame.head(12).with_columns(
        pl.Series(frame.columns[-2], [f"rare {index}" for index in range(12)]),
        float=pl.int_range(12) + 0.5,
        y=pl.Series([f"class {index % 6}" for index in range(12)]),
    )
    frame, options = pl.concat([frame, rare]), {"algorithm": "id3", "max_depth": 3, "root": frame.columns[-2]}
    assert (
        rulekit.fit(**put(place, frame), target="y", **options).nodes
        == rulekit.fit(frame, "y", **options).nodes
    )


@pytest.mark.parametrize("place", QUICK_PLACES)
@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "c45", "subtree_raising": False},
        {"algorithm": "improved_id3", "max_depth": 3},
        {"prune": None, "max_leaves": 12, "class_weights": "balanced"},
        {"alpha": 0.004, "weights": "w", "min_leaf": 8},
    ],
    ids=lambda options: "-".join(options),
)
def test_options_mean_the_same(place, put, options):
    frame = every_type(500).with_columns(
        w=pl.int_range(500) % 4, y=pl.when(pl.int_range(500) % 50 > 0).then("y")
    )
    assert (
        rulekit.fit(**put(place, frame), target="y", **options).nodes
        == rulekit.fit(frame, "y", **options).nodes
    )


@pytest.mark.parametrize("place", PLACES)
def test_weighted_regression(place, put):
    random = np.random.default_rng(0)
    frame = tables.half_missing(800).select("x0", "x1", "x2")
    frame = frame.with_columns(y=1e6 + pl.col("x0").fill_null(3) + random.random(800), w=random.random(800))
    options = {"target": "y", "weights": "w", "prune": None, "max_depth": 3, "min_leaf": 20}
    assert_alike(rulekit.fit(**put(place, frame), **options), rulekit.fit(frame, **options))


@pytest.mark.parametrize("place", ["stream", "duckdb"])
def test_a_level_too_large_for_one_scan(place, put, monkeypatch):
    monkeypatch.setattr(frontier, "SCAN_TOTALS", 1500)
    frame, options = every_type(600), {"target": "y", "prune": None, "max_depth": 6}
    assert rulekit.fit(**put(place, frame), **options).nodes == rulekit.fit(frame, **options).nodes


@pytest.mark.parametrize("place", PLACES)
def test_a_planted_rule_is_found_exactly_under_default_pruning(place, put):
    frame = payments(60_000)
    model = rulekit.fit(**put(place, frame), target="fraud")
    assert (model.constants, model.n_rules) == ({"amount": (9999.5,), "age": (30,)}, 3)


@pytest.mark.parametrize("place", ["stream", "duckdb"])
def test_bounded_refining_keeps_the_counts_true_and_finds_a_round_threshold(place, put, monkeypatch):
    for counter in (ChunkCounter, DatabaseCounter):
        monkeypatch.setattr(counter, "refined_values", 100)
    noisy = payments(60_000).with_columns(fraud=(pl.col("amount") > 8000) ^ (pl.col("noise") > 1.5))
    noisy = pl.concat(
        [
            noisy,
            noisy.head(2).with_columns(amount=pl.Series([8000.0, 8000.01]), fraud=pl.Series([False, True])),
        ]
    )
    model = rulekit.fit(**put(place, noisy), target="fraud", prune=None, max_depth=5, max_bins=16)
    assert model.nodes[0].split.threshold == 8000
    assert model.recount(noisy).outcomes == model.outcomes


@pytest.mark.parametrize("make", [tables.half_missing, tables.mixed])
def test_streaming_has_the_bins_of_memory_and_so_its_tree(put, make):
    frame, options = make(40_000), {"target": "y", "prune": None, "max_depth": 7}
    assert rulekit.fit(**put("stream", frame), **options) == rulekit.fit(frame, **options)


@pytest.mark.parametrize("place", ["stream", "duckdb"])
def test_accuracy_with_other_bins_and_folds_is_that_of_memory(place, put):
    train, test = (tables.floats(rows, columns=6, seed=rows) for rows in (200_000, 400_000))
    models = rulekit.fit(**put(place, train), target="y", max_depth=9), rulekit.fit(train, "y", max_depth=9)
    found, expected = (model.evaluate(test).metrics["accuracy"] for model in models)
    assert found == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("place", ["stream", "duckdb"])
def test_awkward_binned_columns_keep_their_counts(place, put):
    random, rows = np.random.default_rng(0), 30_000
    frame = pl.DataFrame(
        {
            "clusters": random.standard_normal(rows) + 1e9 * random.integers(4, size=rows),
            "ends": np.where(random.random(rows) < 0.1, np.inf, random.random(rows))
            * random.choice([-1, 1], rows),
            "huge": random.integers(2**62, size=rows),
            "moment": pl.Series(random.integers(-(10**15), 10**15, size=rows)).cast(pl.Datetime("ns")),
            "money": (pl.Series(random.integers(10**7, size=rows)) / 100).cast(pl.Decimal(12, 2)),
            "empty": pl.Series([None] * rows, dtype=pl.Int64),
        }
    )
    signal = pl.sum_horizontal(pl.all().rank() > 0.37 * rows)
    frame = frame.with_columns(y=signal + random.random(rows) > 3.5)
    model = rulekit.fit(**put(place, frame), target="y", prune=None, max_depth=7)
    assert set(model.inputs) == set(frame.columns[:5])
    assert model.recount(frame).outcomes == model.outcomes
    assert model.evaluate(frame).metrics["accuracy"] > 0.82


@pytest.mark.parametrize("place", QUICK_PLACES)
def test_identical_rows_are_not_kept_in_one_fold(place, put):
    """Folds by a hash of the row would hold out whole kinds of row, and prune the tree to nothing."""
    frame = pl.DataFrame({"x": ["a", "b", "c", "d"] * 100, "y": [0, 1, 0, 1] * 100})
    assert rulekit.fit(**put(place, frame), target="y").n_rules == 2


@pytest.mark.parametrize("place", ["stream", "duckdb"])
@pytest.mark.parametrize("prune", ["cost_complexity", "reduced_error"])
def test_tiny_tables(place, put, prune):
    for rows in (1, 2, 3, 7):
        frame = every_type(7).head(rows)
        assert rulekit.fit(**put(place, frame), target="y", prune=prune).nodes[0].outcome.support == rows


@pytest.mark.parametrize("place", ["stream", "duckdb"])
@pytest.mark.parametrize("rows", [300, 25_000])
def test_notices_are_the_same(place, put, rows, caplog):
    frame = pl.select(
        customer=pl.int_range(rows).cast(pl.String),
        order_id=(pl.int_range(rows) % 120).cast(pl.String),
        x=0,
        w=0.25,
        y=pl.when(pl.int_range(rows) > 4).then(pl.int_range(rows) % 3),
    )
    caplog.set_level(logging.INFO, "rulekit")
    said = []
    for source in ({"data": frame}, put(place, frame)):
        caplog.clear()
        assert rulekit.fit(**source, target="y", weights="w").n_rules == 1
        messages = (record.message for record in caplog.records if record.name == "rulekit")
        said.append(
            sorted(text for text in messages if not text.startswith("Read as"))
        )  # a frame is not read
    assert said[0] == said[1]
    assert len(said[0]) == 5


@pytest.mark.parametrize("place", QUICK_PLACES)
@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (pl.col("x") > 9, {}, "no rows"),
        ({"y": pl.lit(np.nan)}, {}, "missing in every row"),
        ({"y": pl.col("x") / 0}, {}, "infinite"),
        ({"w": pl.lit(0)}, {"weights": "w"}, "all zero"),
        ({"w": pl.col("x") - 2}, {"weights": "w"}, "has -1"),
        ({"w": pl.when(pl.col("x") > 1).then(1)}, {"weights": "w"}, "has no weight"),
        ({}, {"weights": [1, 1, 1]}, "must be one of its columns"),
        ({}, {"features": ["xx"]}, "Did you mean 'x'"),
    ],
)
def test_bad_input_is_explained(place, put, change, options, message):
    frame = pl.DataFrame({"x": [1, 2, 3], "y": [0, 1, 0]})
    frame = frame.with_columns(**change) if isinstance(change, dict) else frame.filter(change)
    with pytest.raises(rulekit.RulekitError, match=message):
        rulekit.fit(**put(place, frame), target="y", **options)
