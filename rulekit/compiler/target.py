"""What a target is: a name, a way to write a model and, if it is code, a way to run it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import attrs
import polars as pl

from rulekit.base.atomic import StrPath
from rulekit.base.errors import RulekitError
from rulekit.base.options import NoOptions
from rulekit.compiler.language import Language
from rulekit.model.base import Model
from rulekit.model.columns import Value


class CannotRun(RulekitError):
    """There is nothing here to run the code on. It says nothing of whether the code is right."""


@attrs.frozen
class Trial:
    """Exported code, and the rows to run it on, with columns named as the code expects."""

    code: str | Any  # bytes, from a binary target
    rows: pl.DataFrame
    model: Model
    options: Any
    connection: Any = attrs.field(default=None, repr=False)  # a URL may hold a password


@attrs.frozen
class Target:
    """A language or format.

    `template` is Jinja source, or a function of the model and the options that returns the text
    or, if the target is `binary`, the bytes.
    `run` returns the code's answer for each row of a trial, or raises CannotRun.
    `holds` says, given the options, whether a value can be an input there; `verify` tries no others.
    `check_setting` checks, once, what `run` leaves out. It raises, or returns notes on what stays unchecked.
    """

    name: str
    template: str | Callable[[Model, Any], str | bytes]
    summary: str = ""
    options: type = NoOptions
    suffixes: tuple[str, ...] = ()  # of its files, such as ".sql"
    run: Callable[[Trial], Sequence[Any]] | None = None
    holds: Callable[[Value, Any], bool] | None = None
    check_setting: Callable[[Trial], Sequence[str]] | None = None
    language: Language = attrs.Factory(Language)  # for a `template` of Jinja source
    binary: bool = False
    stem_option: str | None = None  # an option whose default is the name of the file, without its ending

    def options_for(self, file: StrPath | None) -> dict[str, str]:
        """The defaults that follow from the file that is written."""
        return {self.stem_option: Path(file).stem} if self.stem_option and file else {}
