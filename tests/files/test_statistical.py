"""ARFF, Stata, SPSS and SAS."""

import sys
from pathlib import Path

import polars as pl
import pyreadstat
import pytest

import rulekit
from rulekit.tables import ReadOptions, read_table

CODED = pl.DataFrame({"size": [1.5, None, 3.0], "count": [1.0, 2.0, 99.0], "kind": [1.0, 2.0, 1.0]})
LABELS = {"kind": {1: "small", 2: "très grand"}}
PLAIN = [(1.5, 1, "small"), (None, 2, "très grand"), (3.0, 99, "small")]
ARFF = """% synthetic
@RELATION sizes
@attribute size integer
@attribute count numeric
@attribute kind {small,'très grand'}
@data
1.5,1,small
?,2,'très grand'
{0 3, 1 99}
"""
WRITERS = {
    "ARFF": lambda path: Path(path).write_text("% a long preamble\n" * 500 + ARFF, "utf-8"),
    "Stata": lambda path: pyreadstat.write_dta(CODED, path, variable_value_labels=LABELS),
    "SPSS": lambda path: pyreadstat.write_sav(CODED, path, variable_value_labels=LABELS),
    "SAS transport": lambda path: pyreadstat.write_xport(
        pl.DataFrame(PLAIN, CODED.columns, orient="row"), path
    ),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", WRITERS)
def test_each_is_read_or_named(name, monkeypatch):
    WRITERS[name]("data")
    frame = read_table("data").frame
    assert (frame.rows(), frame.dtypes) == (PLAIN, [pl.Float64, pl.Int64, pl.String])
    monkeypatch.setitem(sys.modules, "arff", None)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(rulekit.RulekitError, match=rf"in {name} format.*rulekit-trees\[formats\]"):
        read_table("data")


@pytest.mark.parametrize("name", ["Stata", "SPSS"])
def test_a_file_that_is_cut_short_is_refused(name):
    write = pyreadstat.write_dta if name == "Stata" else pyreadstat.write_sav
    write(pl.concat([CODED] * 500), "data")
    Path("data").write_bytes(Path("data").read_bytes()[:-5000])
    with pytest.raises(rulekit.RulekitError, match=f"as {name} data"):
        read_table("data")


def test_older_and_rarer_forms():
    pyreadstat.write_dta(CODED, "old", version=8)
    pyreadstat.write_por(CODED, "portable")
    assert read_table("old").frame.rows() == read_table("portable").frame.rows() == CODED.rows()


def test_a_label_among_numbers_can_be_made_missing():
    pyreadstat.write_sav(CODED, "data", variable_value_labels={"count": {99: "refused"}})
    assert read_table("data", ReadOptions(missing=("refused",))).frame["count"].to_list() == [1, 2, None]


def test_dates_and_strings_in_arff():
    Path("data").write_text(
        "@relation r\n@attribute 'a day' date 'yyyy-MM-dd'\n@attribute s string\n@data\n2024-01-31,'a, b'\n"
    )
    assert read_table("data").frame.schema == {"a day": pl.Date, "s": pl.String}
