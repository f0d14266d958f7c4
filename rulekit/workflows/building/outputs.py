"""Compare a build's files with those on disk, and write them all or none."""

from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from rulekit.base.atomic import StrPath, check_writable, is_input, replacing
from rulekit.base.errors import RulekitError
from rulekit.base.signals import unwinding_on_termination


def check_outputs(outputs: list[Path], inputs: Collection[StrPath]) -> None:
    if not outputs:
        raise RulekitError("There is nothing to build. Add `model`, an [[export]] or a [[report]].")
    taken: set[Path] = set()
    for path in outputs:
        check_writable(path, makes_folders=True)
        if is_input(path, inputs) or path.resolve() in taken:
            cause = "named twice" if path.resolve() in taken else "also an input"
            raise RulekitError(f"The output {path} is {cause}. Name another file.")
        taken.add(path.resolve())


def stale(contents: Mapping[Path, str | bytes]) -> list[Path]:
    """The files that are absent or differ."""
    return [path for path, content in contents.items() if not _is_same(_content(path), content)]


def _is_same(found: bytes | None, wanted: str | bytes) -> bool:
    """The line ends of text do not count, since git may change them."""
    if found is None or isinstance(wanted, bytes):
        return found == wanted
    return found.replace(b"\r\n", b"\n") == wanted.encode().replace(b"\r\n", b"\n")


@unwinding_on_termination()
def write_all(contents: Mapping[Path, str | bytes]) -> None:
    """All are written in full beside their places before any is moved in. A failed move undoes the rest."""
    earlier = {path: _content(path) for path in contents}
    try:
        _replace({path: new.encode() if isinstance(new, str) else new for path, new in contents.items()})
    except BaseException:
        for path, content in earlier.items():
            with suppress(RulekitError, OSError):
                if content is None:
                    path.unlink(missing_ok=True)
                elif _content(path) != content:
                    _replace({path: content})
        raise


def _replace(contents: Mapping[Path, bytes]) -> None:
    with ExitStack() as moves:
        for path, content in contents.items():
            with suppress(OSError):  # `replacing` names the cause
                path.parent.mkdir(parents=True, exist_ok=True)
            moves.enter_context(replacing(path)).write_bytes(content)


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError as error:
        raise RulekitError(f"Cannot read {path}: {error.strerror}.") from None
