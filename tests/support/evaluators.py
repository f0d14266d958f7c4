"""Evaluators that only the tests use: JPMML, the reference for PMML, and ZetaSQL, for BigQuery's language."""

import functools
import json
import os
from contextlib import nullcontext
from typing import ClassVar

import attrs

from rulekit import Database
from rulekit.base.registry import registry
from rulekit_plugins.dialects.inline import as_json
from rulekit_plugins.targets.pmml import answer_field
from support.engines import program
from support.needs import need_module


def jpmml_target():
    """The PMML target, with JPMML in place of pypmml."""
    need_module("jpmml_evaluator"), program("java")
    return attrs.evolve(registry().get("target", "pmml"), run=_run_on_jpmml)


@functools.cache
def _jpmml_backend():
    """Py4J keeps Java in a process of its own, away from the tests that fork. It ends when this one does."""
    classpath = os.pathsep.join(need_module("jpmml_evaluator")._classpath(user_classpath=[]))
    gateway = need_module("py4j.java_gateway").JavaGateway.launch_gateway(
        classpath=classpath, die_on_exit=True
    )
    return need_module("jpmml_evaluator.py4j").Py4JBackend(gateway)


def _run_on_jpmml(trial):
    jpmml = need_module("jpmml_evaluator")
    evaluator = jpmml.make_evaluator(trial.code.encode(), backend=_jpmml_backend()).verify()
    rows = trial.rows if trial.rows.width else trial.rows.with_row_index()
    columns = [[float(v) if v is not None and s.dtype.is_decimal() else v for v in s] for s in rows]
    given = {"columns": rows.columns, "data": columns}
    found = jpmml.PythonEvaluatorUtil.evaluateAll(evaluator.backend, evaluator.javaEvaluator, given, None, 1)
    assert not found["errors"], {*found["errors"]}
    field = answer_field(trial)
    answers = found["data"][found["columns"].index(field)]
    return [int(answer) for answer in answers] if field == "rule_id" else answers


@functools.cache
def _zetasql():
    api, types = need_module("zetasql.api"), need_module("zetasql.types")
    language = types.LanguageOptions.maximum_features()
    language.enabled_language_features += [
        feature
        for feature in types.LanguageFeature
        if feature.name.endswith(("COLLATION_SUPPORT", "ANNOTATION_FRAMEWORK"))
    ]
    functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
    catalog = api.CatalogBuilder("tests").with_builtin_functions(functions).build()
    return (
        api.PreparedQuery,
        types.AnalyzerOptions(language_options=language, default_timezone="UTC"),
        catalog,
    )


def rows_from_zetasql(query):
    queries, options, catalog = _zetasql()
    with (
        queries.builder().set_sql(query).set_analyzer_options(options).set_catalog(catalog).prepare() as ready
    ):
        return [tuple(map(_cell, row.cell)) for row in ready.execute().content.table_data.row]


def _cell(cell):
    """None for NULL, and for the types that no test asks for."""
    values = [cell.int64_value, cell.double_value, cell.string_value, cell.bool_value]
    return next((value for value in values if value is not None), None)


class ZetaSql(Database):
    """Test rows are part of the query, as text that is cast to BigQuery's types."""

    types: ClassVar = {
        "float": "FLOAT64",
        "integer": "INT64",
        "decimal": "BIGNUMERIC",
        "text": "STRING",
        "boolean": "BOOL",
        "date": "DATE",
        "datetime": "DATETIME",
        "zoned": "TIMESTAMP",
    }
    connect = load = None

    def fetch(self, sql):
        return rows_from_zetasql(sql)

    def temporary(self, frame):
        items = ", ".join(
            f"CAST(r.c[OFFSET({at})] AS {column.type}) AS {self.dialect.identifier(column.name)}"
            for at, column in enumerate(self.columns_for(frame))
        )
        rows = ", ".join(
            f"STRUCT(ARRAY<STRING>{json.dumps(row, ensure_ascii=False)} AS c)"
            for row in json.loads(as_json(frame.rows()))
        )
        return nullcontext(f"(SELECT {items} FROM UNNEST([{rows}]) AS r)")


def zetasql():
    """A connection for `verify`."""
    _zetasql()
    return ZetaSql(None, registry().get("dialect", "bigquery"))
