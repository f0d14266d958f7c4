"""Small files that would take gigabytes are read cheaply, or refused."""

import json
import struct
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import xlsxwriter
import xlwt
from python_calamine import CalamineWorkbook

import rulekit
from rulekit.learners.fitting import FitJob
from rulekit.tables import ReadOptions, read_table, workbook


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines(records):
    Path("data").write_text("\n".join(map(json.dumps, records)))
    return "data"


def test_a_nested_column_costs_nothing_and_is_no_feature():
    odd = ['"}]\\', ["{", {"a": 1}], 3, None]
    path = lines({"x": n, "y": n > 9000, "tags": odd[n] if n < 4 else {f"t{n}": [n]}} for n in range(20_000))
    frame = read_table(path).frame
    assert frame.estimated_size() < 1e6 and frame["x"].to_list() == list(range(20_000))
    assert rulekit.fit(path, "y", features=["x"], prune=None).n_rules == 2
    with pytest.raises(rulekit.RulekitError, match="'tags' has type"):
        rulekit.fit(path, "y")


def test_types_are_decided_from_every_row():
    early = {"number": 1, "text": 1, "late": None, "long": 1}
    path = lines([*[early] * 5000, {"number": 0.5, "text": "a", "late": True, "long": 10**45, "new": 2}])
    frame = read_table(path, ReadOptions(types={"text": "text", "long": "text"})).frame
    assert (frame.row(0), frame.row(-1)) == ((1, "1", None, "1", None), (0.5, "a", True, str(10**45), 2))


@pytest.mark.parametrize("levels", [101, 50_000])
@pytest.mark.parametrize("form", ['{{"y":1,"v":{}}}', '[{{"y":1,"v":{}}}]', '{{"y":NaN,"v":{}}}'])
def test_deep_nesting_is_refused(form, levels):
    Path("data").write_text(form.format("[" * levels + "]" * levels))
    with pytest.raises(rulekit.RulekitError, match="more than 100 levels"):
        read_table("data")


def test_many_keys_are_read_only_if_the_rows_fill_them():
    assert read_table(lines([{f"k{n}": n for n in range(1500)}] * 3)).frame.shape == (3, 1500)
    with pytest.raises(rulekit.RulekitError, match="1,000 different keys"):
        read_table(lines({"y": 1, f"key_number_{n}": 1} for n in range(40_000)))


def test_a_bad_line_is_named_far_down():
    Path("data").write_text('{"a": [1]}\n' * 9000 + '{"a": [1}\n')
    with pytest.raises(rulekit.RulekitError, match="Line 9,001"):
        read_table("data")


def test_a_far_cell_is_refused_only_in_the_sheet_that_is_read():
    with xlsxwriter.Workbook("book.xlsx") as book:
        for name in ("near", "far"):
            sheet = book.add_worksheet(name)
            for row, cells in enumerate([("x", "y"), (1, "a"), (2, "b")]):
                sheet.write_row(row, 0, cells)
            sheet.write("XFD1048576", "stray" if name == "far" else None, book.add_format({"bold": True}))
    assert read_table("book.xlsx").frame.shape == (2, 2)
    with pytest.raises(rulekit.RulekitError, match="row 1,048,576 and column 16,384, but has only 7 values"):
        read_table("book.xlsx", ReadOptions(sheet="far"))


@pytest.mark.parametrize("far", [False, True])
def test_a_far_cell_in_an_opendocument_sheet(far):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    row = "<table:table-row{}>{}</table:table-row>".format
    blanks = '<table:table-cell table:number-columns-repeated="90"/>'
    rows = row("", cell("x") + cell("y")) + row("", cell("a") + cell("b") + blanks)
    rows += row(' table:number-rows-repeated="900000"', blanks) + far * row("", blanks + cell("stray"))
    with zipfile.ZipFile("book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="s">{rows}</table:table>')
    if far:
        with pytest.raises(rulekit.RulekitError, match="row 900,003 and column 91"):
            read_table("book.ods")
    else:
        assert read_table("book.ods").frame.rows() == [("a", "b")]


def write_xls(cells):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Données")
    for row, column, value in cells:
        sheet.write(row, column, value)
    book.save("book")


def write_xlsb(cells):
    def record(kind, body=b""):
        return bytes([kind] if kind < 128 else [kind % 128 + 128, kind // 128]) + bytes([len(body)]) + body

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    rows = b"".join(
        record(0, struct.pack("<I", row) + bytes(13))
        + record(6, struct.pack("<II", column, 0) + text(str(value)))
        for row, column, value in cells
    )
    index = record(156, bytes(8) + text("r1") + text("Données")) + record(144) + record(157)
    link = (
        '<Relationships><Relationship Id="r1" Type="x/worksheet" Target="worksheets/s.bin"/></Relationships>'
    )
    with zipfile.ZipFile("book", "w") as book:
        book.writestr("[Content_Types].xml", "<Types/>")
        book.writestr("xl/workbook.bin", index)
        book.writestr("xl/_rels/workbook.bin.rels", link)
        book.writestr("xl/worksheets/s.bin", record(148, bytes(16)) + record(145) + rows + record(146))


@pytest.mark.parametrize("write", [write_xls, write_xlsb])
def test_a_far_cell_in_a_binary_sheet_is_refused_before_it_is_loaded(write, monkeypatch):
    cells = [(0, 0, "x"), (0, 1, "y"), (1, 0, 1), (1, 1, 2)]
    write(cells)
    assert read_table("book").frame.rows() == [(1, 2)]

    class Unloadable:
        @staticmethod
        def from_filelike(file):
            assert write is write_xlsb, "opening an .xls file loads its sheets"
            book = CalamineWorkbook.from_filelike(file)
            return SimpleNamespace(sheet_names=book.sheet_names, sheets_metadata=book.sheets_metadata)

    monkeypatch.setattr(workbook, "CalamineWorkbook", Unloadable)
    write([*cells, (65_535, 255, "stray")])
    with pytest.raises(rulekit.RulekitError, match=r"'Données' .* row 65,536 and column 256, but has only 5"):
        read_table("book")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("form", ["csv", "parquet", "ipc", "lazy"])
def test_an_excluded_column_is_not_loaded(form, stream):
    frame = pl.DataFrame({"note": ["long"] * 40, "x": range(100, 900, 20), "y": [False] * 20 + [True] * 20})
    if form == "lazy":
        data = frame.lazy().with_columns(pl.col("note").cast(pl.Int64))  # which fails if it is computed
    else:
        getattr(frame, f"write_{form}")(data := "data")
    job = FitJob.of({"target": "y", "exclude": ["note"], "stream": stream})
    with job.opened(data) as table:
        assert (table.schema if stream else table.frame.schema)["note"] == pl.Null
        assert job.fit(table)[0].predict(frame).equals(frame["y"])


def test_a_criterion_may_still_read_an_excluded_column():
    pl.DataFrame({"z": [0, 5] * 20, "x": [1, 2] * 20, "y": [1.5, 2.5] * 20}).write_csv("data")
    criterion = rulekit.Criterion(
        "gap", lambda splits: abs(np.diff(splits.extra["z"], axis=0)[0]), statistics={"z": pl.col("z")}
    )
    assert rulekit.fit("data", "y", exclude=["z"], criterion=criterion, prune=None).n_rules == 2


@pytest.mark.parametrize(
    ("late", "last"),
    [("7", 7), ("007", "007"), ('"007"', "007"), ("7.5", 7.5), ("NA", None), ("1e3", 1000.0)],
)
def test_integers_are_decided_from_every_row(late, last):
    Path("data").write_text("day,n,m,f\n" + "01,10,200,0.5\n" * 30_000 + f"02,{late},100,1.05\n")
    assert read_table("data").frame.row(-1) == ("02", last, 100, 1.05)
