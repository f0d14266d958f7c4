"""Open CSV and its relatives as columns of text.

Polars is fast but pads short rows in silence, so it gets a file only once that is known to be strict CSV.
Any other goes through the `csv` module first, which can name the line at fault.
"""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import attrs

from rulekit.base.errors import RulekitError, log
from rulekit.tables.dialects import CsvDialect, find_dialect
from rulekit.tables.grid import Grid, Header, Rescan, Row, scan_cells
from rulekit.tables.strictness import LONGEST_ROW, check_strict

# Given every code page to choose from, a detector goes wrong on tables, whose words are few.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030", "cp932")
# These are never chosen, but where one fits so many times better, the choice is in doubt.
_RIVALS, _DOUBT = ("big5hkscs", "cp949", "cp1250", "cp1251"), 2
_TWINS = {"gb18030", "cp949"}  # all Korean text is valid Chinese too, so here any lead is a doubt
_CHUNK = 1 << 20  # bytes, in which the words that tell an encoding are looked for
_SAMPLE_LINES = 100  # enough to get past any titles


def open_delimited(file: IO[bytes], grid: Grid) -> tuple[Rescan, Header, str]:
    """The cells, the header and the separator."""
    encoding = encoding_of(file, grid)
    csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_ROW + 2))  # so that our limit comes first
    with decoded(file, encoding, grid.label) as text:
        lines = _sample(text, grid.label)
        if lines and "\0" in lines[0]:
            raise RulekitError(f"{grid.label} is not {encoding} text. If it is a table, set --encoding.")
        dialect = find_dialect(lines, grid)
        separator, header = dialect.separator, grid.header(_rows(text, dialect, grid.label))
        names = "".join(lines[header.line - 1 : header.line])
        if 0 < names.count(separator) == names.count(separator + " "):
            dialect = attrs.evolve(dialect, spaced=True)
        footed = grid.options.skip_footer is not None or grid.options.learned.skip_footer
        plain = header.line == 1 and dialect.is_plain and not footed
        if plain and encoding in ("utf-8", "utf-8-sig"):
            unpadded = check_strict(file, separator, len(header.names))
            if unpadded is not None:
                return scan_cells(file, header, separator, unpadded), header, separator
        return grid.data_rows(_rows(text, dialect, grid.label), header), header, separator


def encoding_of(file: IO[bytes], grid: Grid) -> str:
    if grid.options.encoding:
        return _codec(grid.options.encoding)
    if not (sample := _telling_bytes(file)):
        return _codec(grid.options.learned.encoding or "utf-8") if b"\0" in start_of(file, 2) else "utf-8"
    import chardet

    found = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS + _RIVALS)
    fit = {codecs.lookup(one["encoding"]).name: one["confidence"] for one in found if one["encoding"]}
    name = next((name for name in fit if name in _ENCODINGS), "")
    if name.startswith("utf") and name == next(iter(fit)):
        return name
    if grid.options.learned.encoding:
        return _codec(grid.options.learned.encoding)
    text = sample.decode(name or "ascii", "replace")
    better = [
        other for other in fit if fit[other] > (1 if {name, other} == _TWINS else _DOUBT) * fit.get(name, 0)
    ]
    if not name or any(sample.decode(other, "replace") != text for other in better):
        raise RulekitError(
            f"Cannot tell the encoding of {grid.label}. Set --encoding, perhaps to "
            f"{next(iter(fit), 'cp1252')}, or save the file again as UTF-8."
        )
    if word := re.search(r"\w{0,9}[^\0-~]+\w{0,9}", text):
        log.warning("Read %s as %s. If %r is garbled, set --encoding.", grid.label, name, word[0][:30])
    return name


@contextmanager
def decoded(file: IO[bytes], encoding: str, label: str) -> Iterator[IO[str]]:
    file.seek(0)
    text = io.TextIOWrapper(file, "utf-8-sig" if encoding == "utf-8" else encoding, newline="")
    try:
        yield text
    except UnicodeError:
        raise RulekitError(
            f"{label} is not {encoding} text throughout. Set --encoding, or save it again as UTF-8."
        ) from None
    finally:
        text.detach()


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise RulekitError(f"Unknown encoding {encoding!r}. Give one such as utf-8, cp1252 or gbk.") from None
    return codecs.lookup(encoding).name


def start_of(file: IO[bytes], size: int = 64) -> bytes:
    file.seek(0)
    start = file.read(size)
    file.seek(0)
    return start


def _telling_bytes(file: IO[bytes]) -> bytes:
    """Distinct cells that are not ASCII, which may be far down. Among the others, they would be lost."""
    file.seek(0)
    while chunk := file.read(_CHUNK):
        rest_of_line = file.readline(_CHUNK)
        if not (chunk.isascii() and rest_of_line.isascii()):
            cells = (chunk + rest_of_line).translate(bytes.maketrans(b',;\t\r"', b"\n" * 5)).split(b"\n")
            return b" ".join(dict.fromkeys(cell for cell in cells if not cell.isascii()))
    return b""


def _sample(text: IO[str], label: str) -> list[str]:
    lines, size = list[str](), 0
    while len(lines) < _SAMPLE_LINES and size < LONGEST_ROW and (line := text.readline(LONGEST_ROW + 1)):
        if len(line) > LONGEST_ROW:
            raise _too_long(len(lines) + 1, label)
        lines.append(line)
        size += len(line)
    return lines


def _too_long(line: int, label: str) -> RulekitError:
    return RulekitError(
        f"Row {line:,} of {label} is longer than the limit of {LONGEST_ROW:,} characters. "
        "Close any quote that is left open there, or save the table as Parquet."
    )


def _rows(text: IO[str], dialect: CsvDialect, label: str) -> Iterator[Row]:
    first, n_lines, length = 1, 0, 0  # a quoted value may carry a row over several lines

    def lines() -> Iterator[str]:
        nonlocal n_lines, length
        while line := text.readline(LONGEST_ROW + 1):
            n_lines, length = n_lines + 1, length + len(line)
            if length > LONGEST_ROW:
                raise _too_long(first, label)
            yield line

    text.seek(0)
    try:
        for cells in dialect.rows(lines(), strict=True):
            if first > 1:
                yield first, cells
            elif not re.fullmatch("sep=.", dialect.separator.join(cells)):  # Excel's hint
                yield first, ["", *cells] if dialect.row_names else cells
            first, length = n_lines + 1, 0
    except csv.Error:
        raise RulekitError(
            f"Row {first:,} of {label} has a quote that is not closed where its value ends. "
            f"Close it, and write any quote inside a quoted value as {dialect.quote * 2}."
        ) from None
