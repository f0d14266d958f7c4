"""Spellings of a category in typed files, and frames, which are taken as they are."""

from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

import rulekit
from rulekit.tables import read_table
from support.needs import need_module

RAW = pl.DataFrame(
    {
        "plan": ["Gold", "Gold", "gold ", " GOLD", "Basic", "Basic", "basic"] * 3,
        "y": ["Yes", "yes ", "Yes", "Yes", "No", "No", "NO"] * 3,
    }
)


@pytest.fixture
def path(tmp_path):
    RAW.write_csv(tmp_path / "plans.csv")
    return tmp_path / "plans.csv"


@pytest.mark.parametrize("learn", [rulekit.fit, rulekit.fit_rules])
def test_spellings_are_learned_as_one_and_exported_each(learn, path, sqlite, caplog):
    model = learn(path, "y")
    assert "read as one" in caplog.text
    assert (model.classes, model.n_rules) == (("No", "Yes"), 2)
    sqlite.execute("CREATE TABLE raw (plan TEXT)")
    sqlite.executemany("INSERT INTO raw VALUES (?)", RAW.select("plan").rows())
    answers = [row[0] for row in sqlite.execute(f"SELECT {model.export('sql', dialect='sqlite')} FROM raw")]
    assert answers == model.predict(RAW).to_list() == RAW["y"].str.strip_chars().str.to_titlecase().to_list()
    assert model.evaluate(path).metrics["accuracy"] == 1


def test_a_new_spelling_in_a_file_is_its_category(path):
    model = rulekit.fit(path, "y")
    path.write_text("PLAN\ngOLD\n bASIC\n")
    assert model.predict(path).to_list() == ["Yes", "No"]


def test_frames_and_parquet_are_taken_as_they_are(tmp_path):
    RAW.write_parquet(tmp_path / "plans.parquet")
    assert read_table(RAW).frame is RAW
    assert read_table(tmp_path / "plans.parquet").frame.equals(RAW)


def test_a_word_taken_for_missing_is_announced(path, caplog):
    path.write_text("colour,y\nred,a\nNA,b\n")
    assert read_table(path).frame["colour"].to_list() == ["red", None]
    assert "Read 'NA' as missing in 'colour'" in caplog.text


@pytest.mark.parametrize("learn", [rulekit.fit, rulekit.fit_rules])
@pytest.mark.parametrize("answers", ["yyny", "nnny", "ynny", "nyyn", "yyyn"])
@pytest.mark.parametrize("stream", [False, True])
def test_words_read_as_missing_are_exact_on_the_raw_data(learn, answers, stream, path, sqlite):
    groups = [["a"] * 6, ["b"] * 3, ["c"] * 2, [None, "N/A", "?", "unknown"]]
    rows = [(plan, answer) for group, answer in zip(groups, answers, strict=True) for plan in group] * 9
    raw = pl.DataFrame(rows, ["plan", "y"], orient="row")
    raw.write_csv(path)
    model = learn(path, "y", missing=["unknown"], stream=stream)
    sqlite.execute("CREATE TABLE raw (plan TEXT)")
    sqlite.executemany("INSERT INTO raw VALUES (?)", raw.select("plan").rows())
    for form in (model, rulekit.parse_rules(str(model))):
        found = sqlite.execute(f"SELECT {form.export('sql', dialect='sqlite')} FROM raw")
        assert [row[0] for row in found] == raw["y"].to_list()
        assert form.predict(path).equals(raw["y"])


@pytest.mark.parametrize("answers", ["ynnn", "nynn", "nnyn", "nnny"])
def test_rule_text_reads_a_file_as_its_model_does(answers, path):
    raw = pl.DataFrame({"plan": ["gold", "GOLD", "N/A", None] * 20, "y": list(answers) * 20})
    raw.write_csv(path)
    model = rulekit.fit_rules(path, "y", types={"plan": "text"})
    assert rulekit.parse_rules(str(model)).predict(path).equals(raw["y"])


def test_values_that_written_rules_name_are_known_categories(path, caplog):
    model = rulekit.parse_rules('IF plan = "N/A" THEN y = 1 IF plan = "gold" THEN y = 2 ELSE y = 3')
    path.write_text("plan,y\nN/A,1\ngold ,2\nNULL,3\n")
    assert model.predict(path).to_list() == [1, 2, 3]
    assert model.evaluate(path).metrics["accuracy"] == 1
    assert "Exported code takes them as written" in caplog.text


def test_a_policy_tells_cases_apart_in_a_file_as_its_sql_does(path):
    policy = rulekit.parse_sql("CASE WHEN plan = 'gold' THEN 'keep' ELSE 'call' END")
    before = pl.DataFrame({"plan": ["gold", "basic"] * 200})
    after = before.select(pl.col("plan").str.to_uppercase())
    after.write_csv(path)
    assert set(policy.predict(path)) == {"call"}
    assert rulekit.monitor(policy, path, reference=before).drifted


def test_the_predictions_of_a_model_take_reading_options(path):
    model = rulekit.parse_rules("IF day > 2024-01-15 THEN y = 1 ELSE y = 0")
    path.write_text("day,y\n01/02/2024,1\n")
    assert model.predict(path, date_order="dmy").to_list() == [1]
    assert model.rule_ids(path, date_order="mdy").to_list() == [2]
    assert model.recount(path, date_order="dmy").predict_proba(path, date_order="dmy").row(0) == (0, 1)
    with pytest.raises(rulekit.RulekitError, match="Did you mean 'date_order'"):
        model.predict(path, dateorder="dmy")


def test_pandas_types_and_their_missing_values():
    pd = need_module("pandas")
    frame = pd.DataFrame(
        {
            0: np.array([1.5, 2.5]),
            "object": pd.Series(["a", np.nan], dtype=object),
            "none": pd.Series([True, None], dtype=object),
            "mixed numbers": pd.Series([1, np.float32(2.5)], dtype=object),
            "string": pd.Series(["a", pd.NA], dtype="string"),
            "category": pd.Categorical(["a", None]),
            "bins": pd.cut([1, np.nan], [0, 2]),
            "nullable": pd.array([1, pd.NA], "Int64"),
            "boolean": pd.array([True, pd.NA], "boolean"),
            "moment": pd.to_datetime(["2024-01-02", None]).as_unit("s"),
            "day": [date(2024, 1, 2), pd.NaT],
        }
    )
    before, read = frame.copy(), read_table(frame).frame
    assert read.columns[0] == "0"
    assert read.row(0) == (
        1.5,
        "a",
        True,
        1,
        "a",
        "a",
        "(0, 2]",
        1,
        True,
        datetime(2024, 1, 2),
        date(2024, 1, 2),
    )
    assert read.row(1) == (2.5, None, None, 2.5, *[None] * 7)
    assert frame.equals(before)


def test_pandas_and_arrow_fit_and_predict():
    pd = need_module("pandas")
    frame = pd.DataFrame({0: [1, 2, 3, 4] * 3, "odd": [1, "a", 2.5] * 4, "y": list("aabb") * 3})
    with pytest.raises(rulekit.RulekitError, match="'odd'"):
        rulekit.fit(frame, "y")
    model = rulekit.fit(frame, "y", exclude=["odd"])
    assert model.predict(frame).to_list() == list(frame["y"])
    assert rulekit.fit(read_table(frame).frame.drop("odd").to_arrow(), "y") == model
    assert len(rulekit.fit(frame, "y", features=["0"], max_depth=0).predict(frame)) == 12


def test_what_is_no_table_is_refused():
    with pytest.raises(rulekit.RulekitError, match="Cannot take this int as a table"):
        read_table(3)
