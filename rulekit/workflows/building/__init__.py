"""Fit, verify and write everything that a rulekit.toml names."""

from pathlib import Path

import polars as pl

from rulekit.base.atomic import StrPath
from rulekit.base.errors import RulekitError, log
from rulekit.compiler import CannotRun
from rulekit.model.base import Model
from rulekit.ruletext import model_text
from rulekit.tables import Table
from rulekit.workflows.building.outputs import check_outputs, stale, write_all
from rulekit.workflows.building.spec import Export, Spec, about, expanded, read_spec

__all__ = ["build"]

_ROWS_VERIFIED = 50_000  # probes find the faults; real rows only confirm


def build(path: StrPath = "rulekit.toml", *, check: bool = False) -> list[Path]:
    """Bring the spec's files up to date, and return those that were not.

    With `check`, nothing is verified or written. If anything fails, no file is changed.
    """
    spec = read_spec(Path(path))
    with about(spec.path):
        check_outputs(spec.outputs, _inputs(spec))
        verified = [] if check else [export for export in spec.exports if export.verify]
        connections = {export: export.connection and expanded(export.connection) for export in verified}
    model, rows = _fit(spec, with_rows=bool(verified))
    contents: dict[Path, str | bytes] = {spec.model: model_text(model, spec.model)} if spec.model else {}
    for export in spec.exports:
        with about(export.file):
            contents[export.file] = model.export(
                export.target, plugins=spec.job.options.plugins, **export.options
            )
            if export in connections:
                _verify(model, export, contents[export.file], rows, connections[export], spec)
    for report in spec.reports:
        with about(report.file):
            contents[report.file] = model.report(report.data and spec.locate(report.data), **report.options)
    changed = stale(contents)
    if not check:
        write_all({file: contents[file] for file in changed})
    return changed


def _inputs(spec: Spec) -> list[StrPath]:
    places = [spec.locate(data) for data in (spec.data, *(report.data for report in spec.reports)) if data]
    templates = [export.target.name for export in spec.exports if Path(export.target.name).suffix]
    return [spec.path, *places, *templates, *spec.job.files]


def _fit(spec: Spec, with_rows: bool) -> tuple[Model, pl.DataFrame | None]:
    """The model, and rows of its data to verify code on."""
    with spec.job.opened(spec.locate(spec.data)) as table:
        model, _ = spec.job.fit(table)
        if not (with_rows and model.inputs):
            return model, None
        if isinstance(table, Table):
            return model, table.frame.gather_every(-(-table.frame.height // _ROWS_VERIFIED))
        return model, table.sample(_ROWS_VERIFIED, 0, model.inputs.__contains__).frame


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
            plugins=spec.job.options.plugins,
            **export.options,
        )
    except CannotRun as error:
        raise RulekitError(f"{error} To write the file unverified, set `verify = false`.") from None
    if not verification.ok:
        raise RulekitError(
            f"The code does not give the model's answers, so nothing was written. {verification}"
        )
    log.info("Verified %s, %s", export.file, verification)
