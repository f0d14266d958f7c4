"""Values with two meanings are read as the model or the file says, or else the reading stops."""

from datetime import date

import polars as pl
import pyreadstat
import pytest

import rulekit
from rulekit.tables import ReadOptions, read_table

NEXT_YEAR = (date.today().year + 1) % 100


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data"


@pytest.mark.parametrize("text", ["x\n3.100\n", "x\tk\n3.100\t1\n", "x;k\n3.100;1\n"])
def test_a_remembered_decimal_comma_makes_a_point_a_thousands_mark(path, text):
    path.write_text("x|y\n" + "2,5|low\n40,75|high\n" * 8)
    model = rulekit.fit(path, "y")
    path.write_text(text)
    assert model.predict(path).to_list() == ["high"]


@pytest.mark.parametrize(("name", "year"), [("DOB", 12), ("Geburtsdatum", 33), ("opened", NEXT_YEAR)])
def test_a_two_digit_year_of_a_birth_or_in_the_future_stops_the_reading(path, name, year):
    path.write_text(f"{name},y\n21/05/88,a\n22/05/{year:02},b\n")
    with pytest.raises(rulekit.RulekitError, match=f"19{year:02} or in 20{year:02}.*--first-year"):
        read_table(path)
    assert read_table(path, ReadOptions(first_year=1900)).frame[name][1].year == 1900 + year


@pytest.mark.parametrize(("name", "year"), [("opened", 12), ("due_date", 38)])
def test_a_past_year_and_a_deadline_need_no_option(path, name, year):
    path.write_text(f"{name},y\n21/05/88,a\n22/05/{year},b\n")
    assert read_table(path).frame[name].dt.year().to_list() == [1988, 2000 + year]


@pytest.mark.parametrize("version", [5, 8])
@pytest.mark.parametrize("lost", [1003, 800])
def test_a_transport_file_that_is_cut_short_is_refused(path, lost, version):
    frame = pl.DataFrame({name: [1.5] * 200 for name in "abc"})
    pyreadstat.write_xport(frame, path, file_format_version=version)
    assert read_table(path).frame.equals(frame)
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(rulekit.RulekitError, match=r"data.*cut short"):
        read_table(path)


def test_a_scale_with_labels_on_its_ends_is_numbers(path):
    scale, ends = [1.0, 2, 3, 4, 5, None], {1: "never", 5: "always"}
    frame = pl.DataFrame({"a": scale, "b": [*scale[:-1], 9], "c": [1.0, 2, 3, 1, 2, None]})
    labels = {"a": ends, "b": {**ends, 9: "refused"}, "c": {1: "own", 2: "rent"}}
    pyreadstat.write_sav(frame, path, variable_value_labels=labels)
    found = read_table(path, ReadOptions(missing=("refused",))).frame
    assert found["a"].to_list() == found["b"].to_list() == scale
    assert found["c"].to_list() == ["own", "rent", "3", "own", "rent", None]
