"""`predict` tells when a column has lost its values."""

from datetime import date

import attrs
import polars as pl
import pytest

import rulekit
from support.cli import run

SIZES = pl.DataFrame({"size": [1.5, 2.5, 8.5, 9.5] * 10, "y": ["a", "a", "b", "b"] * 10})
NOTICE = "Column 'size' is missing in all"


def notices(caplog, call, values):
    caplog.clear()
    call(pl.DataFrame({"size": values}))
    return caplog.text.count(NOTICE)


@pytest.mark.parametrize("two", [[1.5, 9.5], ["s", "l"], [True, False], [date(2020, 1, 1), date(2024, 1, 1)]])
def test_a_batch_is_told_and_a_single_row_is_not(two, caplog):
    model = rulekit.fit(pl.DataFrame({"size": two * 20, "y": ["a", "b"] * 20}), "y")
    for call in (model.predict, model.predict_proba):
        assert notices(caplog, call, [None] * 3) == notices(caplog, call, [None, float("nan")]) == 1
        assert notices(caplog, call, [None]) == notices(caplog, call, [None, None, two[0]]) == 0


def test_a_missing_code_counts_as_missing(caplog):
    model = rulekit.fit(SIZES, "y")
    model = attrs.evolve(model, features=(attrs.evolve(model.features[0], missing_codes=(-9.0,)),))
    assert notices(caplog, model.predict, [-9.0, None]) == notices(caplog, model.predict, [-9, None]) == 1


@pytest.mark.parametrize("stream", [False, True])
def test_a_column_that_was_sparse_needs_more_rows(stream, caplog, tmp_path):
    sparse = pl.concat([SIZES, pl.DataFrame({"y": ["c"] * 360})], how="diagonal")
    rulekit.fit(sparse, "y", stream=stream).save(tmp_path / "model.json")
    model = rulekit.load(tmp_path / "model.json")
    assert (notices(caplog, model.predict, [None] * 10), notices(caplog, model.predict, [None] * 100)) == (
        0,
        1,
    )


def test_the_command_judges_the_whole_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rulekit.fit(SIZES, "y").save("model.json")
    for name in ("a", "b"):
        SIZES.clear(50).write_parquet(f"{name}.parquet")
    assert run("predict", "model.json", "*.parquet", "--proba").err.count(f"{NOTICE} 100 rows") == 1
    SIZES.write_parquet("c.parquet")
    assert NOTICE not in run("predict", "model.json", "*.parquet").err
