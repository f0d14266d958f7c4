"""Evaluators that only the tests use: JPMML, the reference for PMML, and ZetaSQL, for BigQuery's language."""

import functools

import attrs

from rulekit.base.registry import registry
from rulekit_plugins.targets.pmml import answer_field
from support.engines import program
from support.needs import need_module


def jpmml_target():
    """The PMML target, with JPMML in place of pypmml."""
    need_module("jpmml_evaluator"), program("java")
    return attrs.evolve(registry().get("target", "pmml"), run=_run_on_jpmml)


def _run_on_jpmml(trial):
    jpmml = need_module("jpmml_evaluator")
    # Py4J keeps Java in a process of its own, away from the tests that fork.
    evaluator = jpmml.make_evaluator(trial.code.encode(), backend="py4j").verify()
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


def integers_from_zetasql(query):
    """The last column of a query."""
    queries, options, catalog = _zetasql()
    with (
        queries.builder().set_sql(query).set_analyzer_options(options).set_catalog(catalog).prepare() as ready
    ):
        return [row.cell[-1].int64_value for row in ready.execute().content.table_data.row]
