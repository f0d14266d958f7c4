"""What could be read in two ways stops the reading, and the option that the message names settles it."""

import csv
import gzip
import io
from datetime import UTC, date, datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import rulekit
from rulekit.tables import ReadOptions, read_table, scan_table
from support.cli import run


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def first_column(path, **options):
    frame = read_table(path, ReadOptions(**options)).frame
    assert scan_table(path, ReadOptions(**options)).rows.collect().equals(frame)
    return frame.to_series().to_list()


# The file, what the message says, the option, and the first column as then read.
STOPS = [
    ("x,y\n01/02/2024,a\n", ["'x'", "row 1", "--date-order"], {"date_order": "mdy"}, [date(2024, 1, 2)]),
    ("x,y\n01/02/2024,a\n", ["2024-02-01 or 2024-01-02"], {"date_order": "dmy"}, [date(2024, 2, 1)]),
    ("x;y\n1.234;a\n", ["'x'", "row 1", "1.234 or 1234", "--decimal"], {"decimal": "comma"}, [1234]),
    ("x\ty\n1,234\ta\n", ["--decimal"], {"decimal": "comma"}, [1.234]),
    ("x,y\n1,a\n2,b\ntwo,c\n", ["'x'", "row 3", "'two'", "--missing"], {"missing": ("two",)}, [1, 2, None]),
    ("x,y\n1,a\n2,b\ntwo,c\n", ["--types"], {"types": {"x": "text"}}, ["1", "2", "two"]),
    ("x,x\n1,2\n", ["'x'", "1 and 2", "--rename-duplicates"], {"rename_duplicates": True}, [1]),
    ("x,y\n1,a\n2\n3,c\n", ["Row 3", "'y'", "--ragged"], {"ragged": "pad"}, [1, 2, 3]),
    ("x,y\n1,a\n2,b,c\n3,c\n", ["Row 3", "3 fields", "--ragged"], {"ragged": "skip"}, [1, 3]),
    ("x,y\n1,a\n2,b,\n3\n4,d\n", ["Row 3", "--ragged"], {"ragged": "skip"}, [1, 4]),
    ("x,y\na,1\nb,2\nTotal,3\n", ["row 4", "--skip-footer"], {"skip_footer": 1}, ["a", "b"]),
    ("x,y\na,1\nb,2\nTotal,3\n", ["total"], {"skip_footer": 0}, ["a", "b", "Total"]),
    ("Sales\n2023,2024,y\n1,2,a\n", ["--header-row"], {"header_row": 2}, [1]),
    ("x\n1,5\n2,5\n", ["--separator"], {"separator": ";"}, [1.5, 2.5]),
    ("x,y\n555 123 456,a\n", ["'x'", "row 1", "a code"], {"types": {"x": "text"}}, ["555 123 456"]),
    ("x,y\n555 123 456,a\n", ["x=number"], {"types": {"x": "number"}}, [555123456]),
    ("x,y\n10.100.200.100,a\n", ["a code"], {"types": {"x": "text"}}, ["10.100.200.100"]),
    ("Sales,Q1\nx,y\n1,a\n2,b\n", ["--header-row"], {"header_row": 2}, [1, 2]),
]


@pytest.mark.parametrize(("content", "words", "options", "expected"), STOPS)
def test_stops_and_is_settled(content, words, options, expected, file):
    path = file(content)
    for read in (read_table, scan_table):
        with pytest.raises(rulekit.RulekitError) as caught:
            read(path)
        assert all(word in str(caught.value) for word in words), caught.value
    assert first_column(path, **options) == expected


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([*map(str, range(5000)), "about 7"], "row 5,001 has 'about 7'"),
        ([*["unknown"] * 2000, *map(str, range(50))], "row 1 has 'unknown'"),
        (["2024-01-15", "2024-02-30", "2024-03-01"], "row 2 has '2024-02-30'"),
        (["13/01/2024", "14/01/2024", "01/13/2024", "01/14/2024"], "holds dates"),
        (["1.5", "2.5", "3,5", "4,5"], "holds numbers"),
        (["5%", "6%", "0.07"], "row 3"),
        (["$5", "$6", "€7"], "row 3"),
        ([f"{number} kg" for number in range(30)], "a unit"),
    ],
)
def test_a_column_is_never_silently_retyped(values, words, file):
    with pytest.raises(rulekit.RulekitError, match=words):
        read_table(file("x;y\n" + "".join(f"{value};a\n" for value in values)))


@pytest.mark.parametrize(
    "values",
    [
        ["007", "12", "0"],
        ["12345678901234567890123", "12345678901234567890124"],
        ["+4930123", "+15551234"],
        ["+49 301 234 567", "+44 123 456 789"],
        ["US", "NA", "DE"],
        ["none", "some", "-"],
        ["2", "3", "5more", "4", "5more"],
        ["1.2.10", "1.3.11"],
        ["36 months", "60 months"],
        ["true", "false", "maybe"],
        ['5" nail', 'a 6" nail'],
    ],
)
def test_text_stays_as_written(values, file):
    assert first_column(file("x,y\n" + "".join(f"{value},a\n" for value in values))) == values


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("x;y\n1.234;0,5\n", {}, [1234]),
        ("x;y\n1.234;0.5\n", {}, [1.234]),
        ("x,y\n01/02/2024,25/12/2024\n", {}, [date(2024, 2, 1)]),
        ("x,y\n2024-01-02T03:00+02:00,a\n", {}, [datetime(2024, 1, 2, 1, tzinfo=UTC)]),
        ("x,y\n1/13/2024 3:04 PM,a\n1/2/2024,b\n", {}, [datetime(2024, 1, 13, 15, 4), datetime(2024, 1, 2)]),
        ("x,y\n-999,a\n5,b\n-,c\n", {"missing": ("-999",)}, [None, 5, None]),
        ("x,y\n007,a\n", {"types": {"x": "number"}}, [7]),
        ("x,y\nN/A,a\nb,a\nB,a\n", {"types": {"x": "text"}}, ["N/A", "b", "B"]),
        ("1,a\n2,b\n", {"header_row": 0}, [1, 2]),
        ('x, y\n"a, b", "c, d"\n', {}, ["a, b"]),
        ("x,y\n1 234 567,a\n12 345,b\n", {}, [1234567, 12345]),
        ("x,y\n2024-01-02 03:00:00 UTC,a\n", {}, [datetime(2024, 1, 2, 3, tzinfo=UTC)]),
        ("x,y\nx,a\nb,y\n", {}, ["x", "b"]),
        *((f"x,y\n{word},a\n".encode("gbk"), {}, [word]) for word in ("否", "广州", "A级")),
        *((f"x,y\n{word},a\n".encode("cp1252"), {}, [word]) for word in ("Größe", "AÇÃO", "pää", "½")),
        ("x^2,y\n1,a\n", {}, [1]),
        ("x,y\n" + ",a\n" * 1500 + "2.5,a\n", {}, [None] * 1500 + [2.5]),
        ("*,^y$\n1,a\n", {}, [1]),
        ("x,y\nЮФЛ,a\n".encode("cp1251"), {"encoding": "cp1251"}, ["ЮФЛ"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_values(content, options, expected, file):
    assert first_column(file(content), **options) == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b'x,y\n1,"open\n2,b\n', "Row 2"),
        (b"x,y\na,b\nx,y\nc,d\n", "repeats the header"),
        (b"PAR1 and no more", "Cannot read"),
        (b"PK\x03\x04 and no more", "Cannot read"),
        (b"\xd0\xcf\x11\xe0 and no more", "as a workbook"),
        (gzip.compress(b"x,y\n" * 999, mtime=0)[:-12], "cannot be unpacked"),
        (b'{"x": 1}\n{"x": \n', "Line 2"),
        ("x,y\n1,2\n".encode("utf-16-le"), "--encoding"),
        (bytes(range(256)) * 9, "error: "),
    ],
)
def test_a_damaged_file_gets_one_line(content, words, file):
    done = run("fit", file(content), "--target", "y")
    assert done.status == 1
    assert words in done.err.splitlines()[-1]


def test_a_wrong_path_gets_a_suggestion(file):
    with pytest.raises(rulekit.RulekitError, match=r"Did you mean .*table\.csv"):
        read_table(file("x\n1\n").with_name("tabel.csv"))


def test_an_excluded_column_cannot_stop_a_fit(file):
    path = file("x,z,y\n1,1,a\n2,2,b\n3,oops,b\n")
    assert [column.name for column in rulekit.fit(path, "y", exclude=["z"]).features] == ["x"]


def test_a_workbook_keeps_digits_codes_and_errors(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        good, bad = book.add_worksheet("good"), book.add_worksheet("bad")
        for line, row in enumerate([("code", "x"), ("007", 1.2345678901234e-7), (12, 2)]):
            good.write_row(line, 0, row)
        bad.write_column(0, 0, ["x", 1, 2])
        bad.write_formula(3, 0, "=1/0", None, "#DIV/0!")
    assert read_table(tmp_path / "book.xlsx").frame.rows() == [("007", 1.2345678901234e-7), ("12", 2)]
    with pytest.raises(rulekit.RulekitError, match="row 3 has '#DIV/0!'"):
        read_table(tmp_path / "book.xlsx", ReadOptions(sheet="bad"))
    with pytest.raises(rulekit.RulekitError, match="Did you mean 'good'"):
        read_table(tmp_path / "book.xlsx", ReadOptions(sheet="god"))


@settings(max_examples=80)
@given(
    rows=st.lists(st.tuples(*[st.text('a,;"\n\r é', max_size=5)] * 2), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    title=st.booleans(),
)
def test_both_parsers_return_what_was_written(rows, separator, ending, title, tmp_path_factory):
    out, rows = io.StringIO(), [("k", *row) for row in rows]
    writer = csv.writer(out, delimiter=separator, lineterminator="\r\n")
    for row in [("Title",)] * title + [("k", "a", "b"), *rows]:
        writer.writerow(row)
        out.seek(out.tell() - 2)
        out.write(ending)
        out.truncate()
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    path.write_bytes(out.getvalue().encode())
    options = ReadOptions(types={"a": "text", "b": "text"}, separator=separator)
    assert read_table(path, options).frame.with_columns(pl.all().fill_null("")).rows() == rows


@pytest.mark.parametrize("words", ["도시", "불합격", "소득,가격", "주소,부산", "이름,나이,성별"])
def test_short_korean_is_not_taken_for_chinese(words, file):
    with pytest.raises(rulekit.RulekitError, match="Set --encoding"):
        read_table(file(f"{words},y\n".encode("cp949") + b"1," * len(words.split(",")) + b"a\n"))
