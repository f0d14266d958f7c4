"""Open the files of statistics packages, each by its own library."""

import importlib
import io
import itertools
import re
import statistics
from collections.abc import Mapping
from types import ModuleType
from typing import IO, Any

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
_RECORD = 80  # bytes. A SAS transport file is whole records, padded with blanks
# To Weka an integer is any number, but the library would drop its fraction. It has no type for dates.
_ARFF_TYPE = re.compile(r"""(?im)^(\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)(?:(integer)|date)\b.*$""")


def statistical_format(start: bytes) -> str | None:
    return next((name for name, pattern in _STARTS.items() if re.match(pattern, start)), None)


def open_statistical(file: IO[bytes], grid: Grid, name: str) -> pl.LazyFrame:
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
    frame, meta = getattr(library, _READERS[name])(file, output_format="polars", **options)
    if name == "SAS transport":
        _check_whole(file, sum(meta.variable_storage_width.values()))
    return pl.DataFrame(_labelled(values, meta.variable_value_labels.get(values.name)) for values in frame)


def _check_whole(file: IO[bytes], row_bytes: int) -> None:
    """A transport file does not state its number of rows, so the library reads whatever is left of it."""
    file.seek(0)
    for record in iter(lambda: file.read(_RECORD), b""):
        if record.startswith(b"HEADER RECORD*******OBS"):
            break
    start, end = file.tell(), file.seek(0, io.SEEK_END)
    file.seek(end - (end - start) % row_bytes)
    if end % _RECORD or file.read().strip(b" \0"):
        raise ValueError("it ends within a row, so it was cut short")


def _labelled(values: pl.Series, labels: Mapping[Any, str] | None) -> pl.Series:
    """Codes are read as their labels, except for those that only mark some points of a scale."""
    from rulekit.tables.workbook import cell_text

    if not labels:
        return values
    codes = anonymous(values).drop_nulls().unique().sort().to_list()
    bare = [code for code in codes if code not in labels]
    if values.dtype.is_numeric() and len(bare) >= max(2, len(labels) / 2):
        step = statistics.median(high - low for low, high in itertools.pairwise(bare))
        # A code that stands apart, such as 99 or -1 for "refused", is no point of the scale.
        low, high = bare[0] - step if bare[0] < 0 else max(bare[0] - step, 0), bare[-1] + step
        labels = {code: label for code, label in labels.items() if not low <= code <= high}
    if not any(code in labels for code in codes):
        return values
    texts = [labels.get(code) or cell_text(code) for code in codes]
    return anonymous(values).replace_strict(codes, texts, return_dtype=pl.String).alias(values.name)


def _plain(values: pl.Series) -> pl.Series:
    """These formats hold whole numbers as floats."""
    numbers = anonymous(values)
    if values.dtype == pl.Float64 and ((numbers % 1 == 0) & (numbers.abs() < EXACT_IN_A_FLOAT)).all():
        return numbers.cast(pl.Int64).alias(values.name)
    return values
