"""Lose no file: write one whole or not at all, and know which are inputs."""

import errno
import glob
import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from rulekit.base.errors import RulekitError
from rulekit.base.signals import unwinding_on_termination

StrPath = str | os.PathLike[str]

_NO_ROOM = [getattr(errno, name) for name in ("ENOSPC", "EDQUOT", "EFBIG") if hasattr(errno, name)]
_WINDOWS_DISK_FULL = 112


def files_behind(source: StrPath) -> list[Path]:
    """The files and folders that reading a path, a glob or a URL such as duckdb:///FILE would open."""
    name = os.fspath(source)
    path = os.path.expanduser(name.partition(":///")[2] if "://" in name else name)  # noqa: PTH111 (never raises)
    if os.path.lexists(path):
        return [Path(path)] if path else []
    found = []
    for match in map(Path, glob.iglob(path, recursive=True)):  # noqa: PTH207 (it may be absolute)
        if "**" in path:  # which follows links, and so would find a file again at each turn of a loop
            _refuse_loops(match.parents)
        found.append(match)
    return sorted(found)


def files_within(source: StrPath) -> Iterator[Path]:
    """As `files_behind`, with each folder's files in place of the folder."""
    for place in files_behind(source):
        if not os.path.isdir(place):  # noqa: PTH112 (never raises)
            yield place
        for folder, _, names in os.walk(place, followlinks=True):
            _refuse_loops([Path(folder)] if Path(folder) != place else [])
            yield from (Path(folder, name) for name in sorted(names))


def _refuse_loops(folders: Iterable[Path]) -> None:
    for folder in filter(Path.is_symlink, folders):
        if any(above.resolve().is_relative_to(folder.resolve()) for above in folder.parents[:-1] or [Path()]):
            raise RulekitError(f"The link {folder} leads back to a folder that holds it. Remove the link.")


def is_input(output: StrPath, sources: Iterable[StrPath]) -> bool:
    """Whether writing `output` would replace a file of one of the paths, folders or globs."""
    if not os.path.isfile(output):  # noqa: PTH113 (never raises)
        return False
    for source in sources:
        for file in files_within("/dev/stdin" if source == "-" else source):
            with suppress(OSError):
                if file.samefile(output):
                    return True
    return False


def temporary_file() -> IO[bytes]:
    """A plain file that has no path and ends with the process. `tempfile`'s own is a wrapper on Windows."""
    with tempfile.TemporaryFile(prefix="rulekit-") as file:
        return os.fdopen(os.dup(file.fileno()), "w+b")


def discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, closing tries the failed write again
        file.close()


def lack_of_room(error: BaseException) -> str | None:
    """The system's words, if the error is that of a full disk. Polars gives the code only in its message."""
    for code in _NO_ROOM:
        in_message = f"(os error {_WINDOWS_DISK_FULL if os.name == 'nt' else code})"
        if getattr(error, "errno", None) == code or in_message in str(error):
            return os.strerror(code)
    return None


def temporary_file_error(cause: object) -> RulekitError:
    return RulekitError(
        f"Cannot write a temporary file: {cause}. Set TMPDIR to a folder with room for the table, "
        "uncompressed."
    )


@contextmanager
def writing(path: StrPath) -> Iterator[None]:
    """Turn a failure to write into a plain error."""
    try:
        yield
    except OSError as error:
        cause = lack_of_room(error) or error.strerror or error
        raise RulekitError(f"Cannot write {os.fspath(path)}: {cause}.") from error


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block succeeds."""
    with writing(path), unwinding_on_termination():
        mode = _mode(path)
        if stat.S_ISCHR(mode) or stat.S_ISFIFO(mode):  # /dev/stdout must stay what it is
            yield Path(path)
            return
        final = Path(path).resolve()
        scratch = final.with_name(f".{uuid.uuid4().hex}{final.suffix}")
        try:
            scratch.touch()
            if stat.S_ISREG(mode):
                shutil.copymode(final, scratch)
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            scratch.replace(final)
        finally:
            with suppress(OSError):
                scratch.unlink()


def write_text(path: StrPath, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())


def check_writable(path: StrPath, makes_folders: bool = False) -> None:
    """Refuse now, rather than after long work, a path that plainly cannot be written."""
    with writing(path):
        if stat.S_ISDIR(_mode(path)):
            raise OSError("it is a folder. Name a file")
        if not makes_folders and not Path(path).absolute().parent.is_dir():
            raise OSError("its folder does not exist. Make it")


def _mode(path: StrPath) -> int:
    """0 if nothing is there. A loop of links or an overlong name is an OSError."""
    try:
        return Path(path).stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return 0
