"""A model holds on its training rows, whichever numeric type the deployed table keeps them in."""

import io
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import rulekit
from rulekit.database import open_database

LEARNERS = {"tree": rulekit.fit, "list": rulekit.fit_rules}


def measurements(seed, places, n_rows=400):
    """Synthetic rows of decimals, of three sizes, with a target that needs several cuts."""
    random = np.random.default_rng(seed)
    steps = {"a": (1, 30), "b": (-60, 60), "c": (4000, 4200)}
    a, b, c = whole = [random.integers(*span, n_rows) for span in steps.values()]
    cuts = [np.quantile(values, random.uniform(0.3, 0.7)) for values in whole]
    y = ((a > cuts[0]) & (b > cuts[1]) | (c > cuts[2]) & (b < -20)) ^ (random.random(n_rows) < 0.03)
    texts = {
        name: [f"{v / 10**places:.{places}f}" for v in own] for name, own in zip(steps, whole, strict=True)
    }
    return pl.DataFrame(texts), pl.Series("y", y)


@pytest.mark.parametrize("name", ["duckdb", "postgres"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_sql_gives_the_models_answers_at_every_width(request, name, learner):
    types = st.sampled_from([pl.Float64, pl.Float32, pl.Decimal])

    @settings(max_examples=12, phases=[Phase.generate])
    @given(st.integers(0, 10**6), st.integers(1, 4), types)
    def check(seed, places, learned):
        texts, y = measurements(seed, places)
        learned = pl.Decimal(12, places) if learned is pl.Decimal else learned
        model = LEARNERS[learner](texts.cast(learned).with_columns(y), target="y")
        assert model.n_rules > 1
        code = model.export("sql", dialect=name, output="rule_id")
        for stored in (pl.Float32, pl.Float64, pl.Decimal(12, 4)):
            with database.temporary(texts.cast(stored).with_row_index()) as table:
                answers = [
                    answer for (answer,) in database.rows(f"SELECT {code} FROM {table} ORDER BY index")
                ]
            assert answers == model.rule_ids(texts.cast(learned)).to_list(), f"{stored}\n{code}"

    with open_database(request.getfixturevalue(name)) as database:
        check()


@pytest.mark.parametrize("backend", ["memory", "stream", "duckdb"])
def test_binned_columns_hold_at_32_bits_on_every_backend(backend, duckdb):
    random = np.random.default_rng(0)
    rows = pl.DataFrame({name: random.integers(0, 3000, 30_000) / 100 for name in "ab"})
    rows = rows.with_columns(y=pl.col("a").sin() + pl.col("b") / 9)
    duckdb.register("shown", rows)
    data = {"memory": rows, "stream": rows.lazy(), "duckdb": rulekit.SqlTable(duckdb, "shown")}[backend]
    model = rulekit.fit(data, target="y", max_leaves=60, prune=None)
    assert model.rule_ids(rows.cast(pl.Float32)).equals(model.rule_ids(rows))


@pytest.mark.parametrize("learner", LEARNERS)
def test_32_bit_floats_written_as_text_keep_their_side(learner):
    values = pl.Series("x", np.random.default_rng(1).random(12).astype(np.float32))
    for x in (values.sort(), pl.Series("x", np.arange(12) / 10, pl.Float32)):
        for cut in range(1, 11):
            rows = pl.concat([pl.DataFrame({"x": x, "y": np.arange(12) > cut})] * 20)
            model = LEARNERS[learner](rows, target="y")
            assert model.predict(pl.read_csv(io.StringIO(rows.write_csv()))).equals(model.predict(rows))


@pytest.mark.parametrize(
    ("values", "n_below", "threshold"),
    [
        ([9000.0, 10000.0, 10000.01, 12000.0], 2, 10000),
        ([2.4, 2.5, 2.6, 2.7], 2, 2.5),
        ([2.1, 2.2, 2.3, 2.4], 2, 2.25),
        ([0.9, 1.0, 1.0 + 1e-12, 1.1], 2, 1),  # no room at 32 bits
        ([2.7, 2.8, 3.0, 3.1], 2, 2.9),
    ],
)
def test_thresholds_stay_plain(values, n_below, threshold):
    rows = pl.DataFrame({"x": values, "y": np.arange(4) >= n_below})
    model = rulekit.fit(rows, target="y", min_leaf=1, prune=None)
    assert model.constants["x"] == (pytest.approx(threshold, abs=1e-13),)


def test_a_decimal_column_gets_a_threshold_between_its_steps():
    rows = pl.DataFrame(
        {"x": pl.Series(["4.8", "4.9", "5.0", "5.1"]).cast(pl.Decimal(3, 1)), "y": list("aabb")}
    )
    assert rulekit.fit(rows, target="y", min_leaf=1, prune=None).constants["x"] == (Decimal("4.95"),)
