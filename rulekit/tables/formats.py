"""Open one file or standard input, in whatever format, without deciding what its text means."""

import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import attrs
import polars as pl

from rulekit.errors import RulekitError
from rulekit.tables.delimited import open_delimited
from rulekit.tables.grid import Grid, Rescan
from rulekit.tables.json_lines import open_json
from rulekit.tables.options import ReadOptions

_COMPRESSED = (b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", *(b"BZh%d1AY" % n for n in range(1, 10)))
_ZIP = b"PK\x03\x04"
_WORKBOOKS = (_ZIP, b"\xd0\xcf\x11\xe0")
_ARROW_STREAM = b"\xff\xff\xff\xff"


@attrs.frozen(eq=False)
class Source:
    label: str  # names the data in messages
    rows: pl.LazyFrame
    written: bool = False  # whether its text is as people type it, and may stand for numbers or dates
    separator: str = ","
    nameless: tuple[str, ...] = ()
    rescan: Rescan | None = None


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Turn a failure to read into a plain error. Scans are lazy, so damage may show at any step."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (pl.exceptions.PolarsError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        raise RulekitError(f"Cannot read {label}: {cause}.") from error


def checked(source: Source) -> Source:
    source.rows.collect_schema()
    return source


def open_file(path: str, options: ReadOptions, features: Collection[str]) -> Source:
    """The first bytes tell the format, since names lie and standard input has none."""
    label = "standard input" if path == "-" else path
    grid = Grid(label, options, features)
    with reading(label), ExitStack() as stack:
        file = _unpacked(path, stack)
        start = _start(file)
        place = Path(path) if isinstance(file.name, str) else file
        if start.startswith(b"PAR1"):
            return checked(Source(label, pl.scan_parquet(place, glob=False)))
        if start.startswith(b"ARROW1"):
            return checked(Source(label, pl.scan_ipc(place, glob=False)))
        if start.startswith(_ARROW_STREAM):
            return Source(label, pl.read_ipc_stream(file.read()).lazy())
        if start.startswith(_WORKBOOKS):
            from rulekit.tables.workbook import open_workbook

            scan, header = open_workbook(file, grid)
            return Source(label, scan(()), True, nameless=header.nameless, rescan=scan)
        visible = bytes(byte for byte in start if 32 < byte < 127)
        if visible.startswith((b'{"', b"[{")) or path.lower().endswith((".jsonl", ".ndjson")):
            return checked(Source(label, open_json(file, grid, visible.startswith(b"[")), True))
        scan, header, separator = open_delimited(file, grid)
        return Source(label, scan(()), True, separator, header.nameless, scan)


def _start(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(64)
    file.seek(0)
    return start


def _unpacked(path: str, stack: ExitStack) -> IO[bytes]:
    """The file's plain bytes, in a file that can be read more than once."""

    def spooled(stream: IO[bytes]) -> IO[bytes]:
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 (the stack closes it)
        shutil.copyfileobj(stream, copy)
        return copy

    file = spooled(sys.stdin.buffer) if path == "-" else stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
    file = file if file.seekable() else spooled(file)
    if _start(file).startswith(_COMPRESSED):
        from xopen import xopen

        try:
            return spooled(stack.enter_context(xopen(file, "rb", threads=0)))
        except Exception as error:  # each codec has errors of its own
            raise OSError(f"it cannot be unpacked ({error})") from error
    if _start(file).startswith(_ZIP):
        archive = zipfile.ZipFile(file)
        members = [member for member in archive.infolist() if not member.is_dir()]
        members = [member for member in members if not member.filename.startswith("__MACOSX")]
        if len(members) == 1:
            if members[0].flag_bits & 1:
                raise OSError("it is protected by a password")
            return spooled(archive.open(members[0]))
    return file
