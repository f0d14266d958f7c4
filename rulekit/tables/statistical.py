"""Open the files of statistics packages, each by its own library."""

import importlib
import io
import re
from types import ModuleType
from typing import IO

import polars as pl

from rulekit.base.errors import RulekitError
from rulekit.model.columns import EXACT_IN_A_FLOAT, anonymous
from rulekit.tables.delimited import decoded, encoding_of
from rulekit.tables.grid import Grid

# How each format starts. Before release 13, a Stata file had its version, byte order and type as bytes.
_STARTS = {
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "SPSS": rb"\$FL[23]@\(#\)",
    "SPSS portable": rb"(?s).{0,250}SPSS PORT FILE",
    "SAS": rb"\0{12}\xc2\xea\x81\x60\xb3\x14\x11\xcf",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "ARFF": rb"(?i)(?:\xef\xbb\xbf)?(?:\s|%[^\r\n]*+)*+@relation\s",
}
_READERS = {
    "Stata": "read_dta",
    "SPSS": "read_sav",
    "SPSS portable": "read_por",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}
# To Weka an integer is any number, but the library would drop its fraction. It has no type for dates.
_ARFF_TYPE = re.compile(r"""(?im)^(\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)(?:(integer)|date)\b.*$""")


def statistical_format(start: bytes) -> str | None:
    return next((name for name, pattern in _STARTS.items() if re.match(pattern, start)), None)


def open_statistical(file: IO[bytes], grid: Grid, name: str) -> pl.LazyFrame:
    """Codes that have labels are read as their labels."""
    try:
        library = importlib.import_module("arff" if name == "ARFF" else "pyreadstat")
    except ImportError:
        raise RulekitError(
            f"{grid.label} is in {name} format. To read it: pip install 'rulekit-trees[formats]'"
        ) from None
    try:
        frame = _arff(library, file, grid) if name == "ARFF" else _readstat(library, file, grid, name)
    except RulekitError:
        raise
    except Exception as error:  # each reader has errors of its own
        raise RulekitError(
            f"Cannot read {grid.label} as {name} data: {str(error).rstrip('.')}. Save it again, or as CSV."
        ) from error
    return pl.DataFrame(map(_plain, frame)).lazy()


def _arff(library: ModuleType, file: IO[bytes], grid: Grid) -> pl.DataFrame:
    with decoded(file, encoding_of(file, grid), grid.label) as text:
        content = _ARFF_TYPE.sub(lambda found: found[1] + ("numeric" if found[2] else "string"), text.read())
    found = library.load(io.StringIO(content, newline=None))
    schema = {
        name: pl.Float64 if kind in ("NUMERIC", "REAL") else pl.String for name, kind in found["attributes"]
    }
    return pl.DataFrame(found["data"], schema, orient="row")


def _readstat(library: ModuleType, file: IO[bytes], grid: Grid, name: str) -> pl.DataFrame:
    options: dict[str, object] = {} if name == "SPSS portable" else {"encoding": grid.options.encoding}
    if not name.startswith("SAS"):  # which keeps labels in another file
        options |= {"apply_value_formats": True, "formats_as_category": False}
    frame: pl.DataFrame = getattr(library, _READERS[name])(file, output_format="polars", **options)[0]
    return frame


def _plain(values: pl.Series) -> pl.Series:
    """These formats hold whole numbers as floats, and a column may mix labels with bare codes."""
    if values.dtype == pl.Object:
        from rulekit.tables.workbook import cell_text

        texts = [None if value is None else cell_text(value) for value in values]
        return pl.Series(values.name, texts, pl.String)
    numbers = anonymous(values)
    if values.dtype == pl.Float64 and ((numbers % 1 == 0) & (numbers.abs() < EXACT_IN_A_FLOAT)).all():
        return numbers.cast(pl.Int64).alias(values.name)
    return values
