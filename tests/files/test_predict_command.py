"""`rulekit predict`."""

import csv
import io
import zipfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

import rulekit
from rulekit.tables import ReadOptions, read_table
from support.cli import run

TRAINING = pl.DataFrame(
    {"code": ["12", "NA", "12", "NA"] * 5, "size": [1, 1, 9, 9] * 5, "y": ["a", "b", "c", "=1+1"] * 5}
)


@pytest.fixture
def predict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(content, *arguments, training=TRAINING):
        rulekit.fit(training, "y", prune=None).save("model.json")
        if isinstance(content, str):
            (tmp_path / "new").write_text(content)
        else:
            content.write_parquet("new")
        return run("predict", "model.json", "new", *arguments)

    return call


def test_columns_are_read_as_the_model_learned_them(predict):
    assert predict("size,code\n01,12\n9.5,12\n").out == "y\na\nc\n"
    assert predict("size,code\n1.000,12\n").out == "y\na\n"
    assert predict('{"size": 1, "code": 12}').out == "y\na\n"
    assert predict("size,code\n1,NA\n").out == "y\nb\n"


def test_keys_are_copied_as_written(predict):
    done = predict("id,size,code,y\n007,9.50,12,x\n", "--keep", "id,size,y", "--proba", "--rule-id")
    header, row = (line.split(",") for line in done.out.split())
    assert header[:5] == ["id", "size", "y", "predicted_y", "probability_=1+1"]
    assert (header[-1], row[:8]) == ("rule_id", ["007", "9.50", "x", "c", "0.0", "0.0", "0.0", "1.0"])


def test_a_row_of_missing_features_is_a_row(predict):
    assert len(predict("size,code\n1,12\n,\n\n9,12\n").out.split()) == 4
    assert len(rulekit.load("model.json").predict("new")) == 3


def test_no_rows_give_a_header_and_one_rule_answers_every_row(predict):
    assert predict("size,code\n").out == "y\n"
    assert predict("other\n1\n2\n", training=TRAINING.with_columns(y=pl.lit("a"))).out == "y\na\na\n"
    assert rulekit.load("model.json").predict("new").to_list() == ["a", "a"]


def test_a_column_with_no_values_is_missing(predict):
    assert len(predict("id,size,code\n1,,\n2,NA,\n").out.split()) == 3


def test_narrow_floats_and_dates_come_back_from_text(predict):
    training = pl.DataFrame(
        {
            "x": pl.Series([0.1, 0.10000001, 0.1], dtype=pl.Float32),
            "day": [date(2024, 1, 1), date(2024, 1, 1), date(2024, 1, 2)],
            "y": ["a", "b", "c"],
        }
    )
    assert predict(training.write_csv(), training=training).out == "y\na\nb\nc\n"


def test_unseen_categories_are_announced(predict):
    assert "such as '13', in 2 rows" in predict("size,code\n1,13\n1,14\n1,12\n").err


def test_order_is_kept_across_batches(predict):
    rows = TRAINING.sample(400_000, with_replacement=True, seed=0).with_row_index("id")
    assert predict(rows.write_csv(), "--keep", "id", "-o", "out.parquet").status == 0
    assert pl.read_parquet("out.parquet").cast({"id": pl.UInt32}).equals(rows.select("id", "y"))


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "tsv", "parquet", "arrow", "jsonl", "xlsx"])
def test_each_output_format(ending, predict):
    assert predict(TRAINING, "--keep", "size", "-o", f"out.{ending}").status == 0
    marked = TRAINING.with_columns(pl.col("y").replace("=1+1", "'=1+1")) if "sv" in ending else TRAINING
    assert read_table(f"out.{ending}").frame.equals(marked.drop("code"))


@pytest.mark.parametrize("output", ["-", "out.csv", "out.tsv"])
def test_text_in_csv_is_never_a_formula(output, predict):
    live = ["=A1", "@SUM(1)", "+A1", "-2+3", "-x", "\t=A1", "-1+cmd|' /C calc'!A0", "+1*(2)", "-1 A1"]
    inert = ["-", "--", "-5", "-1,234.50", "-1e-7", "-12%", "-$3", "+1 (555) 010-9999 x12", "a=b", "=", ""]
    rows = pl.DataFrame({"=note": [*live, *inert], "size": -1, "code": "12"})
    done = predict(rows.cast({"=note": pl.Categorical}), "--keep", "=note,size", "-o", output)
    text = done.out or Path(output).read_text()
    notes, sizes, _ = zip(
        *csv.reader(io.StringIO(text), delimiter="\t" if "tsv" in output else ","), strict=True
    )
    assert list(notes) == [*("'" + note for note in ["=note", *live]), *inert]
    assert set(sizes[1:]) == {"-1"} and "apostrophe" in done.err


JSON_KEYS = {
    "long": ["9007199254740993", "0.5"],
    "price": ["19.90", "12345678901234567.89"],
    "mixed": ['"00\\"7"', "1.10"],
    "nested": ['{"a": [1.0, "}"]}', "null"],
    "text": ['"007"', '"1.0"'],
    "whole": ["1", "2"],
}


@pytest.mark.parametrize("as_array", [False, True])
def test_json_values_are_copied_as_written(as_array, predict):
    members = [",".join(f'"{name}":{values[row]}' for name, values in JSON_KEYS.items()) for row in (0, 1)]
    records = [f'{{{row},"size":1.0,"code":"12"}}' for row in members]
    content = f"[{' , '.join(records)}]" if as_array else "\n".join(records)
    predict(content, "--keep", ",".join(JSON_KEYS), "-o", "out.jsonl")
    assert Path("out.jsonl").read_text().splitlines() == [f'{{{row},"y":"a"}}' for row in members]
    predict(content, "--keep-all", "-o", "out.parquet")
    assert pl.read_parquet("out.parquet").rows() == [
        ("9007199254740993", "19.90", '00"7', '{"a": [1.0, "}"]}', "007", 1, "1.0", "12", "a"),
        ("0.5", "12345678901234567.89", "1.10", None, "1.0", 2, "1.0", "12", "a"),
    ]


def test_a_key_is_not_rounded_where_files_differ_in_its_type(predict):
    predict(TRAINING)
    TRAINING.head(1).with_columns(id=2**53 + 1).write_parquet("part1")
    TRAINING.head(1).with_columns(id=0.5).write_parquet("part2")
    assert run("predict", "model.json", "part*", "--keep", "id").out == f"id,y\n{2**53 + 1},a\n0.5,a\n"


def test_a_partition_key_keeps_its_zeros(predict):
    predict(TRAINING)
    TRAINING.head(1).write_parquet("parts/zip=01067/year=2024/0.parquet", mkdir=True)
    assert run("predict", "model.json", "parts", "--keep", "zip,year").out == "zip,year,y\n01067,2024,a\n"


def test_a_workbook_keeps_every_digit(predict):
    keys = {
        "double": pl.lit(0.1 + 0.2),
        "narrow": pl.lit(0.1, pl.Float32),
        "amount": pl.lit(Decimal("12345678901234567.89")),
        "time": pl.lit(datetime(2024, 1, 2, 3, 4, 5, 678901)),
        "tagged": pl.lit("<r><t>a</t></r>"),
    }
    predict(TRAINING.with_columns(**keys), "--keep", ",".join(keys), "-o", "out.xlsx")
    read = read_table("out.xlsx", ReadOptions(types=dict.fromkeys(keys, "text"))).frame
    assert read.row(0)[:-1] == (
        *("0.30000000000000004", "0.1", "12345678901234567.89"),
        *("2024-01-02 03:04:05.678901", "<r><t>a</t></r>"),
    )


def test_text_in_a_workbook_is_never_a_formula(predict):
    keys = ["=A1", "{=A1}", "+1", "http://example.com"] * 5
    rows = TRAINING.with_columns(pl.Series("=key", keys), long=2**60 + 1)
    predict(rows, "--keep", "=key,long", "-o", "out.xlsx")
    with zipfile.ZipFile("out.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert "<f" not in sheet and "hyperlink" not in sheet
    read = read_table("out.xlsx", ReadOptions(types={"=key": "text"})).frame
    assert read.equals(rows.select("=key", "long", "y"))


@pytest.mark.parametrize(
    ("content", "arguments", "words"),
    [
        ("size,code\n1,12\nbig,12\n", [], "data row 2 has 'big'"),
        ("size,code\nbig,12\n", [], "data row 1 has 'big'"),
        ("sise,code\n1,12\n", [], "If 'sise' holds it"),
        (TRAINING.cast({"size": pl.String}), [], "'size' is String here"),
        (TRAINING, ["--keep", "cod"], "Did you mean 'code'"),
        (TRAINING, ["--keep-all", "--name", "size"], "two columns named 'size'"),
        (TRAINING.with_columns(tags=[1]), ["--keep", "tags"], "Write Parquet"),
        (TRAINING, ["-o", "new"], "also an input"),
        (TRAINING, ["-o", "out.pdf"], "does not tell the format"),
        (TRAINING, ["-o", "nowhere/out.csv"], "Cannot write"),
    ],
)
def test_a_failure_is_one_line_and_leaves_the_output(content, arguments, words, predict, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    done = predict(content, "-o", "out.csv", *arguments)
    assert (done.status, len(done.err.splitlines())) == (1, 1)
    assert words in done.err
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.json", "new", "out.csv"]
