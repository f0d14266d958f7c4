"""Small files that would take gigabytes are read cheaply, or refused."""

import json
import zipfile
from pathlib import Path

import pytest
import xlsxwriter

import rulekit
from rulekit.tables import ReadOptions, read_table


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
