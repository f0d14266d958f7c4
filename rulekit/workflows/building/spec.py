"""Read a rulekit.toml, and check all that can be checked before any data is read."""

import glob
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs

from rulekit.backends import SourceOptions
from rulekit.base.errors import RulekitError
from rulekit.base.options import (
    Options,
    check_names,
    option,
    option_fields,
    option_names,
    pick_options,
    share_options,
    split_options,
)
from rulekit.base.registry import Registry, registry
from rulekit.compiler import DialectOptions, Target
from rulekit.compiler.exporting import checked_options, find_target, target_for
from rulekit.evaluation.totals import CountOptions
from rulekit.learners.fitting import SHARED_OPTIONS, FitJob, model_files
from rulekit.report import ReportOptions
from rulekit.tables import ReadOptions
from rulekit.workflows.building.origins import Existing, Fitted
from rulekit.workflows.fitting import with_refit_defaults, without_shorthand

FORMAT_VERSION = 1
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_MAY_HOLD_PASSWORDS = ("data", "connection")


@attrs.frozen
class SpecKeys:
    """The keys of a spec, besides the options of the fit."""

    format_version: int = option(FORMAT_VERSION, help="The version of this format.")
    data: str | None = option(None, help="A file, a glob, or ${NAME} for a variable that holds a URL.")
    source: str | None = option(None, help="A model to start from, in place of a fit.")
    plugins: tuple[str, ...] = option((), help="Plugin files to load.")
    model: str | None = option(None, help="Save the model here: as JSON, or as text if it is *.rules.")
    export: tuple[Any, ...] = option((), help="An [[export]] table for each file of code.")
    report: tuple[Any, ...] = option((), help="A [[report]] table for each HTML page.")


@attrs.frozen
class FitKeys:
    rules: bool = option(False, help="Learn a short first-match list: the same as learner = 'rules'.")


@attrs.frozen
class ExportKeys:
    file: str = option(help="Where to write it.")
    to: str | None = option(None, help="A target, or a template's path. By default, by the file's ending.")
    verify: bool | None = option(None, help="Run the code first. By default, if its target can be run.")
    connection: str | None = option(None, help="${NAME} of a variable with the URL of a database to run on.")
    on_table: bool = option(False, help="Fit the SQL to `table` in that database, and verify it on its rows.")


@attrs.frozen
class ReportKeys:
    file: str = option(help="Where to write it.")
    data: str | None = option(None, help="Newer data to compare with.")


@attrs.frozen(eq=False, repr=False)
class Export:
    file: Path
    target: Target
    options: Mapping[str, Any]
    verify: bool
    connection: str | None  # as written
    on_table: bool


@attrs.frozen(eq=False, repr=False)
class Report:
    file: Path
    data: str | None  # as written
    options: Mapping[str, Any]


@attrs.frozen(eq=False, repr=False)
class Spec:
    """Paths start from the spec's folder. Variables are looked up only when they are needed."""

    path: Path
    data: str | None  # as written
    origin: Fitted | Existing
    plugins: tuple[str, ...]
    reading: Mapping[str, Any]  # the options for the files of data
    model: Path | None
    exports: tuple[Export, ...]
    reports: tuple[Report, ...]

    @property
    def outputs(self) -> list[Path]:
        return [
            *filter(None, [self.model]),
            *(item.file for item in self.exports),
            *(item.file for item in self.reports),
        ]

    def locate(self, data: str) -> str:
        """The path, glob or URL that a `data` key stands for."""
        value = expanded(data)
        if "://" in value:
            return value
        path = Path(os.path.expanduser(value))  # noqa: PTH111 (never raises)
        if os.path.lexists(self.path.parent / path):
            return str(self.path.parent / path)
        pattern = str(glob.escape(str(self.path.parent)) / path)
        if value != data and not glob.glob(pattern, recursive=True):  # noqa: PTH207 (it may be absolute)
            # The variable's value is not shown, since it may hold a password.
            raise RulekitError(f"{data} is neither a file nor a URL. Set it to one.")
        return pattern


def expanded(text: str) -> str:
    def value(match: re.Match[str]) -> str:
        if not os.environ.get(match[1]):
            raise RulekitError(f"The environment variable {match[1]} is not set. Set it.")
        return os.environ[match[1]]

    return _VARIABLE.sub(value, text)


@contextmanager
def about(place: object) -> Iterator[None]:
    """Say which part of the build an error belongs to."""
    try:
        yield
    except RulekitError as error:
        error.args = (f"{place}: {error}",)
        raise


def read_spec(path: Path) -> Spec:
    try:
        path = path / "rulekit.toml" if path.is_dir() else path
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise RulekitError(f"Cannot read the spec {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise RulekitError(f"{path} is not UTF-8, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise RulekitError(f"{path} is not valid TOML: {error}.") from None
    with about(path):
        return _spec(path, values)


def _spec(path: Path, values: dict[str, Any]) -> Spec:
    if values.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise RulekitError(f"Unknown format_version {values['format_version']!r}. Upgrade rulekit.")
    folder = path.parent
    sections = {name: _tables(values.pop(name, []), name) for name in ("export", "report")}
    keys, options = _own_keys(SpecKeys, values)
    plugins = tuple(str(folder / file) for file in keys.plugins)
    installed = registry(plugins)
    origin: Fitted | Existing
    if keys.source is None:
        origin = _fitted(values, folder, plugins, installed)
    else:
        origin = _existing(folder / keys.source, options, plugins, installed)
    reading = {name: value for name, value in options.items() if name in option_fields(ReadOptions)}
    exports, reports = [], []
    for number, table in enumerate(sections["export"], 1):
        with about(f"export {number}"):
            exports.append(_export(table, folder, installed))
    for number, table in enumerate(sections["report"], 1):
        with about(f"report {number}"):
            page, given = _own_keys(ReportKeys, table)
            share_options([ReportKeys, ReportOptions, CountOptions, ReadOptions], table)
            reports.append(Report(folder / page.file, page.data, {**reading, **given, "plugins": plugins}))
    model = folder / keys.model if keys.model else None
    return Spec(path, keys.data, origin, plugins, reading, model, tuple(exports), tuple(reports))


def _fitted(values: dict[str, Any], folder: Path, plugins: tuple[str, ...], installed: Registry) -> Fitted:
    if not {"data", "target"} & values.keys():
        raise RulekitError(
            "Set `data` and `target` to fit a model, or `source` to start from one that exists."
        )
    models = {name: str(folder / file) for name, file in model_files(values, installed).items()}
    job = FitJob.unchecked(
        with_refit_defaults({**without_shorthand(values), **models, "plugins": plugins}), installed
    )
    job.check_names(values, SpecKeys, FitKeys)
    pick_options(FitKeys, values)
    if "data" not in values:
        raise RulekitError("Option 'data' is required for a fit. Name a file, a glob or a database.")
    return Fitted(job)


def _existing(path: Path, options: dict[str, Any], plugins: tuple[str, ...], installed: Registry) -> Existing:
    importing = options.pop("import", {})
    if not isinstance(importing, dict):
        raise RulekitError("The options of an importer go in a table that starts with [import].")
    for name in options:
        if name in option_names([SourceOptions, ReadOptions]):
            continue
        if name in option_names(installed.options("importer").values()) or name == "importer":
            raise RulekitError(
                f"Key {name!r} is for the importer. Put it in a table that starts with [import]."
            )
        if name in option_names([*SHARED_OPTIONS, FitKeys, *installed.options("learner").values()]):
            raise RulekitError(
                f"Key {name!r} is for a fit, but a spec with `source` fits nothing. Remove it."
            )
    _, source, reading = share_options([SpecKeys, SourceOptions, ReadOptions], options)
    return Existing(path, plugins, importing, source, reading)


def _tables(value: Any, name: str) -> list[dict[str, Any]]:
    tables = value if isinstance(value, list) else [value]
    if not all(isinstance(table, dict) for table in tables):
        raise RulekitError(f"Each {name} must be a table that starts with [[{name}]] and has a `file`.")
    return tables


def _own_keys(keys: type[Options], values: Mapping[str, Any]) -> tuple[Options, dict[str, Any]]:
    """The spec's own keys, and the options that it hands on."""
    for name in _MAY_HOLD_PASSWORDS:
        if not isinstance(values.get(name, ""), str):  # the usual message would show the value
            raise RulekitError(f"Key {name!r} must be text, in quotes.")
    return split_options(keys, values)


def _export(values: dict[str, Any], folder: Path, installed: Registry) -> Export:
    keys, options = _own_keys(ExportKeys, values)
    name = keys.to or target_for(keys.file, installed).name
    target = find_target(folder / name if Path(name).suffix else name, installed)
    options = target.options_for(keys.file) | options
    check_names(values, [ExportKeys, target.options], installed.options("target"))
    chosen = checked_options(target.options, options, installed)
    if keys.connection and not (isinstance(chosen, DialectOptions) and "dialect" in options):
        raise RulekitError("A connection is for SQL with a `dialect`. Set that, or leave the connection out.")
    if keys.on_table and not (keys.connection and "table" in options):
        raise RulekitError("`on_table` needs a `connection` and a `table`. Set both, or leave it out.")
    verify = target.run is not None if keys.verify is None else keys.verify
    return Export(folder / keys.file, target, options, verify, keys.connection, keys.on_table)
