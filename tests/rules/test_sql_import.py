"""Reading CASE expressions."""

import itertools
from contextlib import suppress
from datetime import datetime

import polars as pl
import pytest
from hypothesis import HealthCheck, Phase, assume, given, reject, settings
from hypothesis import strategies as st

import rulekit
from rulekit import RulekitError, parse_sql
from support.models import models_and_rows
from support.needs import need_module

DIALECTS = [
    *("bigquery", "clickhouse", "duckdb", "mariadb", "mysql", "oracle"),
    *("postgres", "snowflake", "spark", "sqlite", "sqlserver", "trino"),
    *("athena", "databricks", "hive", "redshift"),
]
NO_BOOLEANS = ("oracle", "sqlserver")
GRID = {
    "n": ("INTEGER", [None, 0, 1, 2, 3]),
    "x": ("DOUBLE PRECISION", [None, -1.0, 0.1, 0.3, 2.0]),
    "s": ("TEXT", [None, "a", "it's", "other"]),
    "b": ("BOOLEAN", [None, True, False]),
    "t": ("TIMESTAMP", [None, datetime(2024, 1, 31), datetime(2024, 1, 31, 12), datetime(2024, 2, 1)]),
}
ROWS = pl.DataFrame(
    list(itertools.product(*(values for _, values in GRID.values()))),
    list(GRID),
    orient="row",
    infer_schema_length=None,
)
CONSTANTS = {
    "n": ["0", "1", "2", "1.5"],
    "x": ["-1", "0.1", "0.2", "2e0"],
    "s": ["'a'", "'it''s'", "'A'"],
    "b": ["TRUE", "FALSE"],
    "t": ["DATE '2024-01-31'", "TIMESTAMP '2024-01-31 12:00:00'", "DATE '2024-02-01'"],
}


def constants(name):
    return st.sampled_from([*CONSTANTS[name] * 3, "NULL"])


@st.composite
def comparisons(draw):
    name = draw(st.sampled_from("nxsbtnxs"))
    one, two = draw(constants(name)), draw(constants(name))
    subject = draw(st.sampled_from([name] * 5 + [f"COALESCE({name}, {CONSTANTS[name][1]})"]))
    ordered, negation = name in "nxt", draw(st.sampled_from(["", "NOT "]))
    sign = draw(st.sampled_from(["=", "<>", *["<", "<=", ">", ">="] * ordered]))
    shapes = [
        f"{subject} {sign} {one}",
        f"{one} {sign} {subject}",
        f"{subject} {negation}IN ({one}, {two})",
        f"{subject} IS {negation}NULL",
        f"{subject} IS {negation}DISTINCT FROM {one}",
        *[f"{subject} {negation}BETWEEN {one} AND {two}"] * ordered,
        *[subject] * (name == "b"),
    ]
    return draw(st.sampled_from(shapes))


def compounds(parts):
    endings = st.sampled_from(["TRUE", "NOT TRUE", "FALSE", "NOT FALSE", "NULL", "NOT NULL"])
    return st.one_of(
        st.builds("({} AND {})".format, parts, parts),
        st.builds("({} OR {})".format, parts, parts),
        st.builds("(NOT ({}))".format, parts),
        st.builds("(({}) IS {})".format, parts, endings),
    )


PREDICATES = st.recursive(comparisons(), compounds, max_leaves=5)


@st.composite
def cases(draw, depth=2):
    def result():
        if depth and not draw(st.integers(0, 3)):
            return draw(cases(depth - 1))
        return draw(st.sampled_from(["'p'", "'q'", "'r'", "'p'", "'q'", "NULL"]))

    subject = draw(st.sampled_from(["", "", "", "n", "s"]))
    tests = draw(st.lists(constants(subject) if subject else PREDICATES, min_size=1, max_size=3))
    arms = " ".join(f"WHEN {test} THEN {result()}" for test in tests)
    return f"CASE {subject} {arms} {f'ELSE {result()}' if draw(st.integers(0, 3)) else ''} END"


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_random_cases_give_the_engines_answers(engine, request):
    connection = (
        request.getfixturevalue("postgres") if engine == "postgres" else need_module("duckdb").connect()
    )
    sources = []
    for name, (kind, values) in GRID.items():
        spelt = ("NULL" if value is None else "'" + str(value).replace("'", "''") + "'" for value in values)
        rows = ", ".join(f"({place}, CAST({text} AS {kind}))" for place, text in enumerate(spelt))
        sources.append(f"(VALUES {rows}) AS of_{name}(at_{name}, {name})")
    connection.execute(f"CREATE TEMPORARY TABLE grid AS SELECT * FROM {', '.join(sources)}")

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(cases())
    def check(case):
        query = f"SELECT {case} FROM grid ORDER BY {', '.join(f'at_{name}' for name in GRID)}"
        answers = [row[0] for row in connection.execute(query).fetchall()]
        model = parse_sql(query, engine, otherwise="none")
        assert model.predict(ROWS).to_list() == [answer or "none" for answer in answers]
        with suppress(RulekitError):  # without `otherwise`, it is right or it is refused
            assert parse_sql(case, engine).predict(ROWS).to_list() == answers

    check()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_exported_sql_reads_back_as_the_same_model(dialect):
    def is_hidden(column):
        """SQL does not show that 0.1 stands for 20 places or, in some engines, that 1 is a boolean."""
        return (column.scale or 0) > 15 or (column.kind == "boolean" and dialect in NO_BOOLEANS)

    @settings(max_examples=8, phases=[Phase.generate])
    @given(models_and_rows(), st.sampled_from(["expression", "view", "dbt"]))
    def check(case, form):
        model = case[0]
        assume(
            model.target.kind != "datetime"
        )  # as a result, a time shows neither its unit nor always its zone
        try:
            code = model.export("sql", dialect=dialect, form=form, table="s.t" if form == "view" else None)
        except RulekitError:
            reject()
        back = parse_sql(code, dialect)
        types = {name: model.inputs[name].kind for name in back.inputs if is_hidden(model.inputs[name])}
        if model.classes and model.target.kind != "text":
            types[back.target.name] = model.target.kind
        back = parse_sql(code, dialect, types=types)
        assert rulekit.diff(model, back).same, code

    check()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialects_guards_on_text_and_floats_read_back(dialect):
    model = rulekit.parse_rules('IF s = "a" AND x > 1.5 THEN y = "p" ELSE y = "q"')
    assert rulekit.diff(model, parse_sql(model.export("sql", dialect=dialect), dialect)).same


def test_a_view_as_postgresql_prints_it(postgres):
    case = """CASE WHEN s IN ('a', 'b') AND n > 0.5 THEN 'p'
        WHEN s NOT IN ('c', 'd') AND x BETWEEN -1 AND 2.5 THEN 'q'
        WHEN n IN (1, 2) OR b IS NOT TRUE OR d >= '2024-01-31' THEN 'r' END"""
    postgres.execute("CREATE TABLE t (s varchar(9), n int, x float8, b bool, d date)")
    postgres.execute(f"CREATE VIEW v AS SELECT {case} AS decision FROM t")
    (printed,) = postgres.execute("SELECT pg_get_viewdef('v')").fetchone()
    assert rulekit.diff(*(parse_sql(text, "postgres", otherwise="z") for text in (case, printed))).same


def lines(model):
    return [line for line in str(model).splitlines() if line[:1].isdigit()]


def test_a_view_with_nested_and_simple_cases():
    model = parse_sql(
        """
        CREATE OR REPLACE VIEW decided AS
        SELECT a.id, CASE
          WHEN a.Age < 21 OR age IS NULL THEN 'decline' -- too young
          WHEN NOT (home = 'own' OR home = 'mortgage') THEN
            CASE grade WHEN 'D' THEN 'decline' ELSE 'review' END
          ELSE 'approve' END AS verdict
        FROM applications a;
        """,
        "postgres",
    )
    assert lines(model) == [
        '1: IF age < 21 (or missing) THEN verdict = "decline" NAME "too young"',
        '2: IF home NOT IN ("mortgage", "own") AND grade = "D" THEN verdict = "decline"',
        '3: IF home NOT IN ("mortgage", "own") THEN verdict = "review"',
        '4: ELSE verdict = "approve"',
    ]
    assert rulekit.diff(model, rulekit.parse_rules(str(model))).same


def test_a_case_with_no_else_is_read_if_it_answers_every_row():
    model = parse_sql("CASE WHEN x < 1 THEN 0.5 WHEN x >= 1 OR x IS NULL THEN 2 END")
    assert model.predict({"x": [0, 1, None]}).to_list() == [0.5, 2, 2]


@pytest.mark.parametrize("values", [["a", None], [1, None], [0.5, float("nan")], [True, None]])
def test_a_column_that_is_only_tested_for_null_may_have_any_type(values):
    assert parse_sql("CASE WHEN v IS NULL THEN 1 ELSE 0 END").predict({"v": values}).to_list() == [0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("CASE WHEN debt / income > 0.4 THEN 1 ELSE 0 END", r"`debt / income` \(line 1\). Make it a column"),
        ("CASE WHEN lower(s) = 'a' THEN 1 ELSE 0 END", r"`LOWER\(s\)`"),
        ("CASE WHEN CAST(x AS INT) = 1 THEN 1 ELSE 0 END", "not an expression"),
        ("CASE WHEN s COLLATE NOCASE = 'a' THEN 1 ELSE 0 END", "not an expression"),
        ("CASE WHEN a > b THEN 1 ELSE 0 END", "`a > b`"),
        ("CASE WHEN a > 1 / 2 THEN 1 ELSE 0 END", "with constants"),
        ("CASE WHEN s LIKE 'a%' THEN 1 ELSE 0 END", "cannot hold the test"),
        ("CASE WHEN s IN (SELECT s FROM t) THEN 1 ELSE 0 END", "cannot hold the test"),
        ("CASE WHEN s > 'C' THEN 1 ELSE 0 END", "List the values with IN"),
        ("CASE WHEN x > 1 THEN x ELSE 0 END", "gives a constant"),
        ("CASE WHEN x > 1 THEN 'a' ELSE 0 END", "one type"),
        ("CASE WHEN x > 1 THEN 1 WHEN x <= 1 THEN 0 END", "NULL to rows where x IS MISSING"),
        ("SELECT CASE WHEN x THEN 1 END AS a, CASE WHEN y THEN 1 END AS b", "'a', 'b'"),
        ("SELECT a FROM t", "no CASE"),
        ("", "no CASE"),
        ("SELECT CASE WHEN x THEN 1 ELSE 0 END FROM {{ ref('t') }}", "dbt compile"),
        ("CASE WHEN x > THEN", "line 1, near"),
        ("CASE WHEN " + " AND ".join(f"(a{i} OR b{i})" for i in range(50)) + " THEN 1 ELSE 0 END", "1,000"),
        ("CASE WHEN " + "(" * 3000 + "a" + ")" * 3000 + " THEN 1 ELSE 0 END", "nests too deeply|Cannot read"),
    ],
    ids=lambda text: text[:40],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(RulekitError, match=message):
        parse_sql(text)


@pytest.mark.parametrize(
    ("script", "dialect"),
    [
        ("UPDATE t SET seen = 1, action = {} WHERE x > 0", "postgres"),
        ("USE db\r\nGO\r\nCREATE VIEW v AS SELECT action = {} FROM t\r\ngo\r\n", "sqlserver"),
    ],
)
def test_a_case_is_found_in_a_script(script, dialect):
    model = parse_sql(script.format("CASE WHEN x > 1 THEN 'a\nGO\nb' ELSE 'c' END"), dialect)
    assert model.target.name == "action"
    assert model.predict({"x": [2, 1]}).to_list() == ["a\nGO\nb", "c"]


def test_a_category_that_the_data_never_has_gets_a_notice(caplog):
    model = parse_sql("CASE WHEN home IN ('rnet', 'own') THEN 1 ELSE 0 END")
    model.predict({"home": ["rent", "own"] * 10})
    assert not caplog.messages
    model.predict({"home": ["rent", "own"] * 50})
    assert caplog.messages == ["The rules test 'home' for 'rnet', which no row has. Did you mean 'rent'?"]
