"""How rulekit speaks to its user: errors, notices and progress."""

import difflib
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Notices are warnings, which Python prints even with logging unconfigured. Info is for the command line.
log = logging.getLogger("rulekit")
# Info on long work. The command line shows a line every few seconds, and none for quick work.
progress = log.getChild("progress")

_NAMES_LISTED = 12
_quiet = ContextVar("quiet", default=False)
log.addFilter(lambda _record: not _quiet.get())


@contextmanager
def quietly() -> Iterator[None]:
    """Drop this thread's notices, as for trial fits that would only repeat them."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


class RulekitError(Exception):
    """Anything raised on purpose. The message names the cause and the mend."""


class PluginError(RulekitError):
    """A fault in a plugin. The plugin's own exception, if any, is the cause."""


class AbsentColumn(RulekitError):
    """New data lacks a column. A caller that knows what the column is for may add advice."""

    column = ""


def listed(names: Iterable[object]) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [repr(name) if isinstance(name, str) else str(name) for name in names]
    extra = len(quoted) - _NAMES_LISTED
    return ", ".join(quoted[:_NAMES_LISTED]) + (f" and {extra:,} more" if extra > 0 else "")


def counted(number: float, noun: str) -> str:
    """'1 row', '2,000 rows'."""
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def nearest(name: object, known: Iterable[str]) -> str | None:
    """The known name that `name` may be a slip for."""
    by_folded = {choice.casefold(): choice for choice in known}
    close = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    return by_folded[close[0]] if close else None


def unknown(what: str, name: object, known: Iterable[str]) -> RulekitError:
    """The error for a name that does not exist, suggesting the nearest one that does."""
    choices = list(dict.fromkeys(known))
    if (near := nearest(name, choices)) is not None:
        hint = f"Did you mean {near!r}?"
    else:
        hint = f"Choose from {listed(choices)}." if choices else "There is none to choose from."
    return RulekitError(f"Unknown {what} {name!r}. {hint}")


def absent_column(name: str, present: Iterable[str]) -> RulekitError:
    """The error for new data that lacks a column of the model."""
    near = nearest(name, present)
    mend = "Add it" if near is None else f"If {near!r} holds it, rename that"
    error = AbsentColumn(f"The model needs column {name!r}, which the data does not have. {mend}.")
    error.column = name
    return error


@contextmanager
def blaming(plugin: str) -> Iterator[None]:
    """Name the plugin in whatever its code raises by accident, and keep the traceback."""
    import numpy as np  # late, so that `rulekit --help` does not wait for it

    try:
        with np.errstate(all="ignore"):  # as in np.where(p > 0, p * np.log(p), 0); results are checked
            yield
    except (RulekitError, MemoryError):
        raise
    except Exception as error:
        raise PluginError(f"{plugin} raised {type(error).__name__}: {error}") from error
