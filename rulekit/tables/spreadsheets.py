"""Give values to a spreadsheet so that it neither changes nor runs them."""

import math
import tempfile
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl

from rulekit.base.atomic import discard
from rulekit.base.errors import RulekitError
from rulekit.tables.batching import batches
from rulekit.tables.frames import column

_SHEET_ROWS, _SHEET_COLUMNS = 1_048_575, 16_384
_EXACT_DIGITS = 15  # a spreadsheet rounds longer numbers

_FORMULA = r"^\s*[-=+@\x{FF0D}\x{FF1D}\x{FF0B}\x{FF20}]\s*\S"
# These start with a sign, but name no function or cell: dashes, amounts, and phone numbers.
_SIGNED_VALUE = (
    r"(?i)^\s*[-+]([-\d\s.,'/():%\p{Sc}]*|[\d.,]+e[-+]?\d+|inf(inity)?|[\d.,]+ ?\p{L}{1,3}"
    r"|[-\d\s./()]{7,}(x|ext\.?) ?\d+)\s*$"
)


def escape_formulas(texts: pl.Series) -> pl.Series:
    """With an apostrophe before any text that would be run as a formula. The same object if there is none."""
    text = texts.alias("").cast(pl.String)
    live = text.str.contains(_FORMULA)
    if live.any() and (live := live & ~text.str.contains(_SIGNED_VALUE)).any():
        return ("'" + text).zip_with(live.fill_null(False), text).alias(texts.name)
    return texts


class _AllDigits(float):
    """XlsxWriter formats a number to 16 digits, and a float may need 17."""

    def __format__(self, _spec: str) -> str:
        return repr(self).upper()


def write_workbook(rows: pl.LazyFrame, path: Path) -> None:
    import xlsxwriter

    schema = rows.collect_schema()
    parts = [pl.DataFrame(schema=schema), *batches(rows.head(_SHEET_ROWS + 1))]
    frame, names = pl.concat(parts), schema.names()
    if frame.height > _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
        raise RulekitError(
            f"A sheet holds {_SHEET_ROWS:,} rows of {_SHEET_COLUMNS:,} columns at most. Write CSV or Parquet."
        )
    with tempfile.TemporaryDirectory() as folder:  # XlsxWriter leaves its own files behind if it is stopped
        book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(names) - 1, 19)
        styles = [book.add_format({"num_format": _number_format(dtype)}) for dtype in schema.dtypes()]
        bold = book.add_format({"bold": True})
        try:
            for place, name in enumerate(names):
                _write_text(sheet, 0, place, name, name, bold)
            for line, row in enumerate(frame.select(map(_for_cells, frame)).iter_rows(), 1):
                for place, value in enumerate(row):
                    if _is_native(value):
                        sheet.write(
                            line, place, _AllDigits(value) if type(value) is float else value, styles[place]
                        )
                    elif value is not None:
                        _write_text(sheet, line, place, str(value), names[place])
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            discard(sheet.row_data_fh)


def _write_text(sheet: Any, line: int, place: int, text: str, name: str, *style: Any) -> None:
    """Never `write`, which makes formulas. Text in <r> tags is taken for XML, unless it comes in runs."""
    if text.startswith("<r>") and text.endswith("</r>"):
        failed = sheet.write_rich_string(line, place, text[0], text[1], text[2:], *style)
    else:
        failed = sheet.write_string(line, place, text, *style)
    if failed:
        raise RulekitError(f"Row {line:,} of {name!r} is too long for a cell. Write CSV or Parquet.")


def _for_cells(values: pl.Series) -> pl.Expr:
    """Python's own types would pad a narrow float with digits, and a cell's time ends at the millisecond."""
    cells = column(values.name)
    if values.dtype in (pl.Float16, pl.Float32):
        return cells.cast(pl.String).cast(pl.Float64)
    if values.dtype in (pl.Datetime, pl.Time) and (values.alias("").dt.nanosecond() % 1_000_000 > 0).any():
        return cells.dt.to_string()
    return cells


def _number_format(dtype: pl.DataType) -> str:
    if isinstance(dtype, pl.Decimal) and dtype.scale:
        return "0." + "0" * dtype.scale
    if dtype.is_integer() or dtype.is_decimal():
        return "0"  # by default, twelve digits are shown as 1.23457E+11
    return {"Date": "yyyy-mm-dd", "Datetime": "yyyy-mm-dd hh:mm:ss"}.get(
        dtype.base_type().__name__, "General"
    )


def _is_native(value: Any) -> bool:
    """Whether a spreadsheet has a type that holds the value unchanged."""
    if isinstance(value, int | Decimal):
        return len(Decimal(value).as_tuple().digits) <= _EXACT_DIGITS
    if isinstance(value, date):
        return value.year > 1900 and getattr(value, "tzinfo", None) is None
    return isinstance(value, float) and math.isfinite(value)
