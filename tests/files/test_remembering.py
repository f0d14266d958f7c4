"""A model reads new data as it read its own, unless the new data shows another way."""

from datetime import date
from decimal import Decimal

import attrs
import duckdb
import polars as pl
import pytest

import rulekit
from rulekit import RulekitError
from rulekit.model.storage import from_json, to_json

# Synthetic. A missing score behaves as a high one does, which its code would hide.
SCORES = [-7, 1, 2, 8, 9] * 8
CODED = pl.DataFrame({"score": SCORES, "y": ["low" if 0 < score < 5 else "high" for score in SCORES]})


def reopened(model):
    return [model, model.rules(), from_json(to_json(model)), rulekit.parse_rules(str(model))]


@pytest.fixture
def file(tmp_path):
    def write(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding)
        return tmp_path / name

    return write


@pytest.mark.parametrize("learn", [rulekit.fit, rulekit.fit_rules])
@pytest.mark.parametrize("kind", ["csv", "parquet", "frame", "streamed", "duckdb"])
def test_a_missing_code_is_remembered_on_every_backend(learn, kind, tmp_path):
    CODED.write_csv(tmp_path / "t.csv")
    CODED.write_parquet(tmp_path / "t.parquet")
    data = {
        "frame": CODED,
        "streamed": tmp_path / "t.parquet",
        "duckdb": rulekit.SqlTable(duckdb.connect(), query=f"FROM '{tmp_path / 't.parquet'}'"),
    }.get(kind, tmp_path / f"t.{kind}")
    model = learn(data, "y", missing=-7, stream=kind in ("streamed", "duckdb"))
    assert model.n_rules == 2
    for same in reopened(model):
        assert same.inputs["score"].missing_codes == (-7,)
        assert same.predict(CODED).equals(CODED["y"])
        assert same.predict(CODED.cast({"score": pl.Float32})).equals(CODED["y"])
        assert same.evaluate(data).metrics["accuracy"] == 1


@pytest.mark.parametrize("missing", [{"a": 0}, ["a=0"], {"a": ["0.0"]}])
def test_a_code_may_be_for_one_column(missing, file):
    model = rulekit.fit(file("a,b,y\n" + "0,0,p\n5,1,q\n6,1,q\n" * 5), "y", missing=missing)
    assert [column.missing_codes for column in model.features] == [(0,), ()]
    with pytest.raises(RulekitError, match="Unknown column 'aa'"):
        rulekit.fit(CODED, "y", missing="aa=0")


@pytest.mark.parametrize(
    ("dtype", "word", "values"),
    [
        (pl.Float32, "-9.9", [-9.9, 1.0, 8.0]),
        (pl.Decimal(5, 2), "-9.9", [Decimal("-9.9"), Decimal(1), Decimal(8)]),
        (pl.Date, "1900-01-01", [date(1900, 1, 1), date(2020, 1, 1), date(2021, 1, 1)]),
        (pl.Categorical, "refused", ["refused", "a", "b"]),
    ],
)
def test_a_code_in_a_frame_is_missing_whatever_the_type(dtype, word, values):
    frame = pl.DataFrame({"x": pl.Series([*values, None] * 9, dtype=dtype), "y": list("pqpp" * 9)})
    model = rulekit.fit(frame, "y", missing=word)
    assert model.n_rules == 2
    for same in reopened(model):
        assert same.predict(frame).equals(frame["y"])


def test_a_coded_target_is_left_out_of_an_evaluation():
    frame = CODED.with_columns(y=pl.col("score"))
    assert rulekit.fit(frame, "y", missing={"y": -7}).evaluate(frame).metrics["rows"] == 32


def test_the_positive_class_and_the_reading_outlive_saving_editing_and_recounting():
    model = attrs.evolve(rulekit.fit(CODED, "y", missing=-7, date_order="mdy"), positive="high")
    edited = rulekit.parse_rules('IF score > 8 THEN y = "low"\n' + str(model))
    for same in [*reopened(model), edited, edited.recount(CODED)]:
        assert (same.positive, same.reading) == ("high", model.reading)
    with pytest.raises(RulekitError, match="not one of the classes"):
        rulekit.parse_rules(str(model).replace('POSITIVE "high"', 'POSITIVE "tall"'))
    with pytest.raises(RulekitError, match="positive class"):
        from_json(to_json(model).replace('"positive": "high"', '"positive": "tall"'))
    with pytest.raises(RulekitError, match=r"Line \d+.*date_order"):
        rulekit.parse_rules(str(model).replace('"mdy"', '"ymd"'))


def test_changing_a_code_makes_the_statistics_stale():
    text = str(rulekit.fit(CODED, "y", missing=-7)).replace('"-7"', '"-8"')
    assert rulekit.parse_rules(text).members[0].outcome.support is None


def test_written_rules_may_give_a_column_codes():
    model = rulekit.parse_rules('IF x < 5 THEN y = "a" ELSE y = "b" COLUMNS x Int64 MISSING (-1, -2)')
    for same in reopened(model):
        assert same.predict(pl.DataFrame({"x": [-1, -3]})).to_list() == ["b", "a"]


def table(header, *rows):
    return "\n".join([*header, *rows * 6]) + "\n"


# The file, the options of the fit, and other files whose two rows must get the same answers.
FORMS = {
    "decimal comma": (
        table(["x\ty"], "1,250\tp", "7,500\tq"),
        {"decimal": "comma"},
        ["x,y\n1.250,p\n7.500,q\n", "x;y\n1.25;p\n7.5;q\n", "x\tk\n1,250\t1\n7,500\t1\n"],
    ),
    "found thousands": (table(["x;z;y"], "1.250;0,5;p", "7.500;0,5;q"), {}, ["x\ty\n1.250\tp\n7.500\tq\n"]),
    "found date order": (
        table(["x,y"], "13/01/2024,p", "14/01/2024,p", "01/06/2024,q"),
        {},
        ["x\n12/01/2024\n01/07/2024\n", "x\n01/13/2024\n07/01/2024\n", "x\n2024-01-12\n2024-07-01\n"],
    ),
    "century": (table(["x,y"], "13/01/55,p", "13/01/85,q"), {"first_year": 1930}, ["x\n1/1/45\n1/1/01\n"]),
    "no header": (
        table([], "p,1,5", "q,9,5"),
        {"header_row": 0},
        ["1,5\n9,5\n", "column_2\n1\n9\n", "p;1;5\nq;9;5\n"],
    ),
    "low header": (table(["a,b", "x,y"], "1,p", "9,q"), {"header_row": 2}, ["x,y\n1,p\n9,q\n"]),
    "separator": (table(["x:y"], "1:p", "9:q"), {"separator": ":"}, ["x,y\n1,p\n9,q\n"]),
    "footer": (table(["x,y"], "1,p", "9,q") + "Total,60\nBy hand\n", {"skip_footer": 2}, ["x,y\n1,p\n9,q\n"]),
    "as written": (table(["x,y"], "NULL,p", "null,q"), {"types": {"x": "text"}}, ["x\nNULL\nnull\n"]),
    "short rows": (table(["y,x,x"], "p,1", "q,9,0"), {"ragged": "pad", "rename_duplicates": True}, []),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_file_needs_no_option_and_others_are_read_by_their_own_evidence(form, file):
    text, options, others = FORMS[form]
    model = rulekit.fit(file(text), "column_1" if form == "no header" else "y", prune=False, **options)
    for same in reopened(model):
        assert same.evaluate(file(text)).metrics["accuracy"] == 1
        for other in others:
            assert same.predict(file(other)).to_list() == ["p", "q"]


def test_an_encoding_is_remembered_but_not_forced_on_utf8(file):
    text = table(["x,y"], "да,p", "нет,q")
    model = rulekit.fit(file(text, encoding="koi8-r"), "y", encoding="koi8-r")
    for encoding in ("koi8-r", "utf-8", "utf-16"):
        assert model.evaluate(file(text, encoding=encoding)).metrics["accuracy"] == 1


def test_an_option_overrules_what_is_remembered(file):
    model = rulekit.fit(file(FORMS["found date order"][0]), "y", prune=False)
    assert model.predict(file("x\n01/07/2024\n"), date_order="mdy").to_list() == ["p"]


def test_a_file_with_no_header_must_have_the_columns_of_the_fit(file):
    model = rulekit.fit(file(FORMS["no header"][0]), "column_1", header_row=0)
    with pytest.raises(RulekitError, match="3 columns with no header"):
        model.predict(file("7,p,1,5\n"))


def test_a_fractional_code_among_whole_numbers_is_kept(file):
    path = file(table(["x,y"], "1,p", "50,q", "99.9,p"))
    frame = pl.read_csv(path)
    assert rulekit.fit(path, "y", missing=99.9).predict(frame).equals(frame["y"])


def test_a_word_for_missing_holds_in_a_database():
    frame = pl.DataFrame({"x": ["refused", None, "a"] * 9, "y": list("ppq" * 9)})
    connection = duckdb.connect()
    connection.register("t", frame.to_arrow())
    model = rulekit.fit(rulekit.SqlTable(connection, "t"), "y", missing="refused")
    assert model == rulekit.fit(frame, "y", missing="refused")
    assert model.predict(frame).equals(frame["y"])


def test_a_further_code_may_be_given_for_new_data():
    model, frame = rulekit.fit(CODED, "y", missing=-7), pl.DataFrame({"score": [-7, 0, 1]})
    assert model.predict(frame, missing={"score": 0}).to_list() == ["high", "high", "low"]
    with pytest.raises(RulekitError, match="Did you mean 'score'"):
        model.predict(frame, missing={"scor": 0})


@pytest.mark.parametrize("kind", ["frame", "file", "streamed"])
def test_a_word_for_missing_that_training_never_met(kind, tmp_path):
    frame = pl.DataFrame({"plan": ["a"] * 30 + ["b", None] * 10, "y": ["stays"] * 30 + ["goes"] * 20})
    frame.write_csv(path := tmp_path / "t.csv")
    model = rulekit.fit(frame if kind == "frame" else path, "y", missing="refused", stream=kind == "streamed")
    new = pl.DataFrame({"plan": ["refused", None, "new"], "k": 1})
    new.write_csv(path)
    assert model.predict(new).to_list() == model.predict(path).to_list() == ["goes", "goes", "stays"]
    assert (
        duckdb.sql(f"SELECT {model.export('sql', dialect='duckdb')} FROM '{path}'").fetchall()[0][0] == "goes"
    )
