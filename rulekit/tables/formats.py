"""Open one file or standard input, in whatever format, without deciding what its text means."""

import shutil
import sys
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import attrs
import polars as pl

from rulekit.base.atomic import files_within, lack_of_room, temporary_file, temporary_file_error
from rulekit.base.errors import RulekitError, counted
from rulekit.base.threads import need_polars_threads
from rulekit.tables.batching import batches
from rulekit.tables.delimited import open_delimited, start_of
from rulekit.tables.grid import Grid, Rescan
from rulekit.tables.json_lines import JsonRows
from rulekit.tables.options import ReadOptions
from rulekit.tables.statistical import open_statistical, statistical_format

_COMPRESSED = (b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", *(b"BZh%d1AY" % n for n in range(1, 10)))
_ZIP, _EMPTY_ZIP = b"PK\x03\x04", b"PK\x05\x06"
_WORKBOOK_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}
_WORKBOOKS = (_ZIP, b"\xd0\xcf\x11\xe0")
_ARROW_STREAM = b"\xff\xff\xff\xff"
_MOST_WRAPPINGS = 4  # a zip can be made to hold itself
_LONGEST_PREAMBLE = 1 << 18  # an ARFF file may start with pages of comments
_FAILURES = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    OSError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
)


@attrs.frozen(eq=False)
class Source:
    label: str  # names the data in messages
    rows: pl.LazyFrame
    written: bool = False  # whether its text is as people type it, and may stand for numbers or dates
    separator: str = ","
    nameless: tuple[str, ...] = ()
    rescan: Rescan | None = None
    copies: Callable[[Sequence[str]], pl.LazyFrame] | None = None  # columns as written, if `rows` changes any
    parts: tuple["Source", ...] = ()  # the files of a glob, each as `open_file` gave it
    skipped: frozenset[str] = frozenset()  # columns that a fit need not read at all

    @property
    def loaded(self) -> list[str]:
        return [name for name in self.rows.collect_schema() if name not in self.skipped]


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Turn a failure to read into a plain error. Scans are lazy, so damage may show at any step."""
    need_polars_threads(f"Reading {label}")
    try:
        yield
    except BrokenPipeError:
        raise
    except _FAILURES as error:
        if cause := lack_of_room(error):
            raise temporary_file_error(cause) from error
        file, failure = _first_damaged(label) or (label, error)
        cause = getattr(failure, "strerror", None) or str(failure).partition("\n")[0].rstrip(".")
        if isinstance(failure, pl.exceptions.PanicException):
            cause = "it is damaged, and its reader stopped partway. Restore it, or write it again"
        raise RulekitError(f"Cannot read {file}: {cause}.") from error


def _first_damaged(label: str) -> tuple[str, BaseException] | None:
    """Polars does not say which file of a glob or a folder failed, so each is read alone."""
    for path in files_within(label):
        if path == Path(label):
            break
        try:
            with ExitStack() as stack:
                rows = _binary(_unpacked(str(path), stack), path.suffix == ".parquet")
                deque(() if rows is None else batches(rows), maxlen=0)
        except _FAILURES as error:
            return str(path), error
    return None


def checked(source: Source) -> Source:
    source.rows.collect_schema()
    return source


def open_file(path: str, options: ReadOptions, features: Collection[str]) -> Source:
    """The first bytes tell the format, since names lie and standard input has none."""
    label = "standard input" if path == "-" else path
    grid = Grid(label, options, features)
    with reading(label), ExitStack() as stack:
        file = _unpacked(path, stack)
        if (rows := _binary(file)) is not None:
            return checked(Source(label, rows))
        start = start_of(file)
        if start.startswith(_WORKBOOKS):
            from rulekit.tables.workbook import open_workbook

            scan, header = open_workbook(file, grid)
            return Source(label, scan((), ()), True, nameless=header.nameless, rescan=scan)
        if name := statistical_format(start_of(file, _LONGEST_PREAMBLE)):
            return Source(label, open_statistical(file, grid, name), True)
        visible = bytes(byte for byte in start if 32 < byte < 127)
        if visible.startswith((b'{"', b"[{")) or path.lower().endswith((".jsonl", ".ndjson")):
            records = JsonRows(file, grid, visible.startswith(b"["))
            return checked(Source(label, records.scan(), True, copies=records.copies))
        scan, header, separator = open_delimited(file, grid)
        return Source(label, scan((), ()), True, separator, header.nameless, scan)


def _binary(file: IO[bytes], is_parquet: bool = False) -> pl.LazyFrame | None:
    start, place = start_of(file), Path(file.name) if isinstance(file.name, str) else file
    if start.startswith(b"ARROW1"):
        return pl.scan_ipc(place, glob=False)
    if start.startswith(_ARROW_STREAM):
        return pl.read_ipc_stream(file.read()).lazy()
    return pl.scan_parquet(place, glob=False) if is_parquet or start.startswith(b"PAR1") else None


def _unpacked(path: str, stack: ExitStack) -> IO[bytes]:
    """The file's plain bytes, in a file that can be read more than once."""

    def spooled(stream: IO[bytes]) -> IO[bytes]:
        copy = stack.enter_context(temporary_file())
        shutil.copyfileobj(stream, copy)
        copy.flush()
        return copy

    file = spooled(sys.stdin.buffer) if path == "-" else stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
    file = file if file.seekable() else spooled(file)
    for _ in range(_MOST_WRAPPINGS):
        try:
            if (stream := _unwrapped(file)) is None:
                return file
            file = spooled(stack.enter_context(stream))
        except Exception as error:  # each codec has errors of its own
            if lack_of_room(error):
                raise
            raise OSError(f"it cannot be unpacked ({error})") from error
    raise OSError("it is compressed too many times over. Unpack it")


def _unwrapped(file: IO[bytes]) -> IO[bytes] | None:
    """None if the file is not compressed, or is a workbook."""
    if start_of(file).startswith(_COMPRESSED):
        from xopen import xopen

        return xopen(file, "rb", threads=0)
    if not start_of(file).startswith((_ZIP, _EMPTY_ZIP)):
        return None
    archive = zipfile.ZipFile(file)
    names = [
        name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")
    ]
    if _WORKBOOK_PARTS.intersection(names):
        return None
    if len(names) != 1:
        raise ValueError(f"the zip holds {counted(len(names), 'file')}, where one table is needed")
    if archive.getinfo(names[0]).flag_bits & 1:
        raise ValueError("it is protected by a password")
    return archive.open(names[0])
