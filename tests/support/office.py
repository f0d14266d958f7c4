"""Run many workbooks in one start of LibreOffice, and edit a workbook as a person would."""

import io
from unittest import mock

import attrs

from rulekit_plugins.targets import excel
from rulekit_plugins.targets.excel import libreoffice
from support.engines import program
from support.needs import need_module


class _Gathered(Exception):
    pass


def verify_together(name, cases):
    """A verification for each pair of a model and options. A first pass only gathers the workbooks."""
    program("soffice")
    need_module("lxml")  # of the extra `engines`, without which the quick tests leave LibreOffice alone
    (target,) = (target for target in excel.TARGETS if target.name == name)
    cases = [(model, {"code": _exported(model, name, options), **options}) for model, options in cases]
    jobs = []

    def gather(given):
        jobs.extend(given)
        raise _Gathered

    def run_nothing(trial):
        try:
            return target.run(trial)
        except _Gathered:
            return [None] * trial.rows.height

    with mock.patch.object(libreoffice, "calculate", gather):
        for model, options in cases:
            model.verify(attrs.evolve(target, run=run_nothing), **options)
    results = dict(zip(jobs, libreoffice.calculate(jobs), strict=True))
    with mock.patch.object(libreoffice, "calculate", lambda given: [results[job] for job in given]):
        return [model.verify(target, **options) for model, options in cases]


def _exported(model, name, options):
    return options.get("code") or model.export(name, **{k: v for k, v in options.items() if k != "data"})


def opened(workbook):
    return need_module("openpyxl").load_workbook(io.BytesIO(workbook))


def saved(book):
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
