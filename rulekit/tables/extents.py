"""Refuse a sheet whose few cells lie far apart. Its reader would hold all the cells between them."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

from rulekit.base.errors import RulekitError

MOST_SPARSE_CELLS = 2_000_000  # these take about a second and 100 MB
_CELLS_FOR_EACH_VALUE = 20  # a real table is seldom sparser

_CHUNK = 1 << 20
_XLSX_CELL = re.compile(rb'c (?:[^>]*? )??r="([A-Z]{1,3})(\d{1,7})"[^>/]*+>')
_XLSX_ROW, _XLSX_COLUMN = re.compile(rb' r="(\d{1,7})"'), re.compile(rb' r="([A-Z]{1,3})')
_ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(?=[\s>/])([^>]*)>")
_ODS_REPEAT = re.compile(rb'-repeated="(\d{1,18})"')


def check_extent(label: str, sheet: str, height: int, width: int, n_values: int) -> None:
    if height * width > _most_cells(n_values):
        raise RulekitError(
            f"Sheet {sheet!r} of {label} reaches row {height:,} and column {width:,}, but has only "
            f"{n_values:,} values. Delete the stray cells far from the table, or save it as CSV."
        )


def check_xlsx(book: zipfile.ZipFile, label: str, sheet: str) -> None:
    """The cells are looked at, since the extent that a sheet states may be absent or wrong."""
    name = _xlsx_part(book, sheet)
    if _is_plainly_dense(book, name):
        return
    height, letters, n_values = 0, {b"A"}, 0
    with book.open(name) as part:
        for chunk in _whole_tags(part):
            if cells := _XLSX_CELL.findall(chunk):
                columns, rows = zip(*cells, strict=True)
                letters.update(columns)
                height, n_values = max(height, *map(int, set(rows))), n_values + len(cells)
    check_extent(label, sheet, height, _width(letters), n_values)


def _is_plainly_dense(book: zipfile.ZipFile, name: str) -> bool:
    """A quicker look, in which blank cells that only have a style widen the extent too."""
    rows, letters, n_values = [0], {b"A"}, 0
    with book.open(name) as part:
        for chunk in _whole_tags(part):
            rows.append(max(map(int, _XLSX_ROW.findall(chunk)), default=0))
            letters.update(_XLSX_COLUMN.findall(chunk))
            n_values += chunk.count(b"</c>")
    return 0 < max(rows) * _width(letters) <= _most_cells(n_values)


def _width(columns: set[bytes]) -> int:
    last = max(columns, key=lambda name: (len(name), name))
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(last)))


def _most_cells(n_values: int) -> int:
    return max(MOST_SPARSE_CELLS, _CELLS_FOR_EACH_VALUE * n_values)


def check_ods(book: zipfile.ZipFile, label: str) -> None:
    """Every sheet, since all are loaded at once. A run of repeated cells counts as one value."""
    sheet, row, column, height, width, n_values = "", 0, 0, 0, 0, 0
    with book.open("content.xml") as part:
        for tag, details in (found for chunk in _whole_tags(part) for found in _ODS_TAG.findall(chunk)):
            repeats = int(found[1]) if (found := _ODS_REPEAT.search(details)) else 1
            if tag == b"table":
                check_extent(label, sheet, height, width, n_values)
                sheet = details.partition(b'name="')[2].partition(b'"')[0].decode(errors="replace")
                row = height = width = n_values = 0
            elif tag == b"table-row":
                row, column = row + repeats, 0
            else:
                column += repeats
                if b"value-type" in details:
                    height, width, n_values = row, max(width, column), n_values + 1
    check_extent(label, sheet, height, width, n_values)


def _xlsx_part(book: zipfile.ZipFile, sheet: str) -> str:
    links = {
        found.get("name"): value
        for found in ElementTree.fromstring(book.read("xl/workbook.xml")).iter()
        for key, value in found.items()
        if key.endswith("}id")
    }
    return linked_parts(book, "workbook.xml")[links[sheet]]


def linked_parts(book: zipfile.ZipFile, index: str) -> dict[str | None, str]:
    """The path in the zip of each part that the workbook's index links to, by the link's id."""
    links = ElementTree.fromstring(book.read(f"xl/_rels/{index}.rels")).iter()
    return {link.get("Id"): posixpath.join("/xl", link.get("Target", "")).lstrip("/") for link in links}


def _whole_tags(part: IO[bytes]) -> Iterator[bytes]:
    rest = b""
    while chunk := part.read(_CHUNK):
        whole, mark, rest = (rest[-_CHUNK:] + chunk).rpartition(b">")
        yield whole + mark
