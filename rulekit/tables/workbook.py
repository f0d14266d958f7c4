"""Open a sheet of an Excel or OpenDocument workbook as columns of text."""

import struct
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from rulekit.base.errors import RulekitError, listed, log, unknown
from rulekit.model.columns import EXACT_IN_A_FLOAT
from rulekit.tables.binary_extents import check_xls, check_xlsb
from rulekit.tables.extents import MOST_SPARSE_CELLS, check_extent, check_ods, check_xlsx
from rulekit.tables.grid import Grid, Header, Rescan, Row

# A file that our look at its extent cannot follow is left to the reader, and is checked once loaded.
_ODD_LAYOUT = (LookupError, OSError, ParseError, UnicodeError, struct.error)


def open_workbook(file: IO[bytes], grid: Grid) -> tuple[Rescan, Header]:
    try:
        archive = zipfile.ZipFile(file) if zipfile.is_zipfile(file) else None
        if archive and "content.xml" in archive.namelist():
            check_ods(archive, grid.label)
        elif not archive:
            with suppress(*_ODD_LAYOUT):
                check_xls(file, grid.label)
        file.seek(0)
        cells = _sheet_cells(CalamineWorkbook.from_filelike(file), archive, grid)
    except (CalamineError, RuntimeError) as error:  # the second is for a zip that is encrypted or exotic
        raise RulekitError(f"Cannot read {grid.label} as a workbook ({error}). Save it again.") from None

    def rows() -> Iterator[Row]:
        return ((line, list(map(cell_text, row))) for line, row in enumerate(cells, 1))

    header = grid.header(rows())
    return grid.data_rows(rows(), header), header


def _sheet_cells(book: CalamineWorkbook, archive: zipfile.ZipFile | None, grid: Grid) -> list[list[Any]]:
    wanted = grid.options.sheet
    if wanted is None and grid.options.learned.sheet in book.sheet_names:
        wanted = grid.options.learned.sheet
    if wanted is not None and wanted not in book.sheet_names:
        raise unknown("sheet", wanted, book.sheet_names)
    shown = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    chosen = None
    for name in shown if wanted is None else [wanted]:
        if archive:
            check = check_xlsb if "xl/workbook.bin" in archive.namelist() else check_xlsx
            with suppress(*_ODD_LAYOUT):
                check(archive, grid.label, name)
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if min(sheet.height, sheet.width) > 1:  # anything less may be a cover
            chosen = sheet
            break
        chosen = sheet if chosen is None or sheet.height > chosen.height else chosen
    if chosen is None:
        return []
    if wanted is None and len(shown) > 1:
        log.warning("Read sheet %r of %s. For another, set --sheet.", chosen.name, listed(shown))
    height, width = (last + 1 for last in chosen.end or (0, 0))
    if height * width > MOST_SPARSE_CELLS:
        n_values = sum(len(row) - row.count("") for row in chosen.iter_rows())
        check_extent(grid.label, chosen.name, height, width, n_values)
    return chosen.to_python(skip_empty_area=False, preserve_errors=True)


def cell_text(cell: Any) -> str:
    """A workbook holds every number as a float. Text is the one type in which a column can mix."""
    if type(cell) is float and cell.is_integer() and abs(cell) < EXACT_IN_A_FLOAT:
        return str(int(cell))
    return cell.value if type(cell) is CellError else str(cell)
