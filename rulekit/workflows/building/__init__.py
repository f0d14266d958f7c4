"""Make, verify and write everything that a rulekit.toml names."""

from pathlib import Path

import polars as pl

from rulekit.base.atomic import StrPath
from rulekit.base.errors import RulekitError, log
from rulekit.compiler import CannotRun, CodeOptions
from rulekit.model.base import Model
from rulekit.ruletext import model_text
from rulekit.workflows.building.outputs import check_outputs, stale, write_all
from rulekit.workflows.building.spec import Export, Spec, about, expanded, read_spec

__all__ = ["build"]


def build(path: StrPath = "rulekit.toml", *, check: bool = False) -> list[Path]:
    """Bring the spec's files up to date, and return those that were not.

    With `check`, nothing is verified or written. If anything fails, no file is changed.
    """
    return build_spec(read_spec(Path(path)), check)[1]


def build_spec(spec: Spec, check: bool) -> tuple[Model, list[Path]]:
    with about(spec.path):
        check_outputs(spec.outputs, _inputs(spec))
        verified = [] if check else [export for export in spec.exports if export.verify]
        connections = {
            export: export.connection and expanded(export.connection)
            for export in spec.exports
            if export in verified or export.on_table
        }
    model, rows = spec.origin.make(spec.data and spec.locate(spec.data), with_rows=bool(verified))
    contents: dict[Path, str | bytes] = {spec.model: model_text(model, spec.model)} if spec.model else {}
    for export in spec.exports:
        with about(export.file):
            options = {**export.options, **({"connection": connections[export]} if export.on_table else {})}
            code = contents[export.file] = model.export(export.target, plugins=spec.plugins, **options)
            if export in verified:
                _verify(model, export, code, None if export.on_table else rows, connections[export], spec)
    for report in spec.reports:
        with about(report.file):
            contents[report.file] = model.report(report.data and spec.locate(report.data), **report.options)
    changed = stale(contents)
    if not check:
        write_all({file: contents[file] for file in changed})
        _warn_unchecked([export for export in spec.exports if export.file in changed])
    return model, changed


def _warn_unchecked(written: list[Export]) -> None:
    for export in written:
        if not export.verify and issubclass(export.target.options, CodeOptions):
            cause = "`verify` is false" if export.target.run else "try `rulekit verify --run`"
            log.warning("Wrote %s unchecked: %s.", export.file, cause)


def _inputs(spec: Spec) -> list[StrPath]:
    places = [spec.locate(data) for data in (spec.data, *(report.data for report in spec.reports)) if data]
    templates = [export.target.name for export in spec.exports if Path(export.target.name).suffix]
    return [spec.path, *places, *templates, *spec.origin.files]


def _verify(
    model: Model,
    export: Export,
    code: str | bytes,
    rows: pl.DataFrame | None,
    connection: str | None,
    spec: Spec,
) -> None:
    try:
        verification = model.verify(
            export.target,
            code=code,
            data=rows,
            connection=connection,
            plugins=spec.plugins,
            **export.options,
        )
    except CannotRun as error:
        raise RulekitError(f"{error} To write the file unverified, set `verify = false`.") from None
    if not verification.ok:
        raise RulekitError(
            f"The code does not give the model's answers, so nothing was written. {verification}"
        )
    log.info("Verified %s, %s", export.file, verification)
