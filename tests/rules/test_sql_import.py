"""Reading CASE expressions."""

N = 100

import itertools
from contextlib import suppress
from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import HealthCheck, Phase, given, reject, settings
from hypothesis import strategies as st

import rulekit
from rulekit import RulekitError, parse_sql
from support.models import models_and_rows
from support.needs import need_module

DIALECTS = [
    *("bigquery", "clickhouse", "duckdb", "mariadb", "mysql", "oracle"),
    *("postgres", "snowflake", "spark", "sqlite", "sqlserver", "trino"),
]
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

    @settings(max_examples=N, suppress_health_check=list(HealthCheck))
    @given(cases())
    def check(case):
        query = f"SELECT {case} FROM grid ORDER BY {', '.join(f'at_{name}' for name in GRID)}"
        answers = [row[0] for row in connection.execute(query).fetchall()]
        # A column that is only tested for NULL does not show its type.
        kinds = {"s": "text", "b": "boolean", "t": "datetime"}
        model = parse_sql(query, engine, otherwise="none")
        assert model.predict(ROWS).to_list() == [answer or "none" for answer in answers]
        with suppress(RulekitError):  # without `otherwise`, it is right or it is refused
            assert parse_sql(case, engine).predict(ROWS).to_list() == answers

    check()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_exported_sql_reads_back_as_the_same_model(dialect):
    @settings(max_examples=N, phases=[Phase.generate])
    @given(models_and_rows(), st.sampled_from(["expression", "view", "dbt"]))
    def check(case, form):
        model, rows = case
        try:
            code = model.export("sql", dialect=dialect, form=form, table="s.t" if form == "view" else None)
        except RulekitError:
            reject()
        print(code)
        back = parse_sql(code, dialect)
        if all(
            c.kind == back.inputs[n].kind or {c.kind, back.inputs[n].kind} <= {"float", "integer", "decimal"}
            for n, c in model.inputs.items()
            if n in back.inputs
        ) and model.target.kind in ("text", "integer", "float"):
            assert back.predict(rows).to_list() == model.predict(rows).to_list()
        else:
            open("/tmp/policy/kinds", "a").write(
                f"{dialect} {[(c.kind, back.inputs[n].kind, bool(back.constants[n])) for n, c in model.inputs.items() if n in back.inputs and c.kind != back.inputs[n].kind and c.kind not in ('integer', 'decimal')]} {model.target.kind}>{back.target.kind}\n"
            )

    check()


N = 100
