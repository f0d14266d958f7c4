"""SQL: its text, its forms, and the traps of particular engines."""

import os
import re
import subprocess
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import Phase, given, reject, settings

import rulekit
from rulekit import Column, OneOf, Outcome, Rule, RulekitError, RuleSet
from rulekit.database import open_database
from support.models import AWKWARD, models_and_rows, wide_tree
from support.needs import lacking, need_module

MODEL = rulekit.parse_rules("""
IF plan = "basic" THEN churn = "no"
IF age <= 30 (or missing) THEN churn = "yes"
IF age > 60 AND spend <= 0.1 THEN churn = "yes"
ELSE churn = "no"
COLUMNS plan String, age Int64, spend Float64
""")
NOT_RUN = {
    "sqlserver": "tsql",
    "bigquery": "bigquery",
    "snowflake": "snowflake",
    "athena": "athena",
    "redshift": "redshift",
    "hive": "hive",
    "databricks": "databricks",
    "oracle": "oracle",
}


def membership(values, name="x"):
    rules = Rule(1, (OneOf(name, tuple(values)),), Outcome(1.0)), Rule(2, (), Outcome(0.0))
    column = Column.of(name, pl.Series(values).dtype)
    return RuleSet(target=Column("y", "Float64"), classes=(), features=(column,), members=rules)


def test_the_expression_has_no_test_that_its_place_or_type_settles():
    assert MODEL.export("sql", dialect="postgres", collate=False) == (
        "CASE\n"
        """  WHEN "plan" = 'basic' THEN 'no'\n"""
        """  WHEN "age" <= 30 OR "age" IS NULL THEN 'yes'\n"""
        """  WHEN "age" > 60 AND "spend" <= 0.1 THEN 'yes'\n"""
        "  ELSE 'no'\n"
        "END\n"
    )


def test_only_labels_merge_branches():
    frame = pl.DataFrame({"x": range(40), "y": [0] * 9 + [1] + [0] * 10 + [1] * 20})
    tree = rulekit.fit(frame, target="y", max_depth=2, prune=None)
    arms = {output: tree.export("sql", output=output).count("WHEN") for output in ("label", "rule_id")}
    assert arms == {"label": 1, "rule_id": 2}


def test_a_view_adds_a_column_to_a_table_in_a_schema(postgres):
    postgres.execute("CREATE SCHEMA shop; CREATE TABLE shop.people (plan text, years int, spend real)")
    postgres.execute("INSERT INTO shop.people VALUES ('pro', 70, 0.1), ('pro', 70, 0.05)")
    options = {"form": "view", "table": "shop.people", "alias": "risk", "columns": {"age": "years"}}
    postgres.execute(MODEL.export("sql", dialect="postgres", **options))
    assert postgres.execute("SELECT risk FROM shop.people_scored").fetchall() == [("no",), ("yes",)]


def test_a_select_runs_on_every_engine(engine):
    rows = pl.DataFrame({"plan": ["pro"], "age": [70], "spend": [0.1]})
    with open_database(engine) as database:
        with database.guarded():
            database.load("people", rows)
        assert MODEL.verify(connection=database, form="select", table="people").ok
        database.drop("people")
        with pytest.raises(RulekitError, match="its own table"):
            MODEL.verify(connection=database, form="select", table="people")


def test_the_macro_runs_in_dbt(tmp_path):
    dbt, duckdb = os.environ.get("DBT") or lacking("$DBT"), need_module("duckdb")
    name = "{{ odd }}\r{% endraw %}"
    model, values = membership(AWKWARD, name), [*AWKWARD, "other", None]
    rows = pl.DataFrame({"id": range(len(values)), name: values})
    rows.write_parquet(tmp_path / "rows.parquet")
    files = {
        "dbt_project.yml": "{name: shop, profile: shop, models: {+materialized: table}}",
        "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}",
        "macros/predict.sql": model.export("sql", form="dbt"),
        "models/scored.sql": "select id, {{ predict_y() }} y from 'rows.parquet'",
    }
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(text.encode())
    quiet = {**os.environ, "DO_NOT_TRACK": "1"}
    done = subprocess.run([dbt, "run", "--no-version-check"], cwd=tmp_path, env=quiet, capture_output=True)
    assert done.returncode == 0, done.stdout
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        answers = connection.execute("SELECT y FROM scored ORDER BY id").fetchall()
    assert [answer for (answer,) in answers] == model.predict(rows).to_list()


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
@pytest.mark.parametrize("test", ["x <= 2", "x <= 0.1", "x > 0.1", "x > 2", "x > -1", "x != 7", "x = 0.1"])
@pytest.mark.parametrize("missing", ["", "(or missing)"])
def test_duckdb_on_parquet_whose_statistics_leave_nan_out(duckdb, tmp_path, dtype, test, missing):
    model = rulekit.parse_rules(f"IF {test} {missing} THEN y = 1\nELSE y = 0\nCOLUMNS x Float64")
    for values in ([0.1, float("nan"), 1.0, None], [0.1, float("nan"), 1.0], [0.1, float("nan")]):
        rows = pl.DataFrame({"x": values}, {"x": dtype})
        rows.write_parquet(path := tmp_path / f"{len(values)}.parquet")
        answers = duckdb.execute(f"SELECT {model.export('sql')} FROM '{path}'").fetchall()
        assert [answer for (answer,) in answers] == model.predict(rows).to_list()


def test_duckdb_on_a_csv_whose_yes_and_no_it_reads_as_booleans(duckdb, tmp_path):
    rows = pl.DataFrame({"member": ["yes", "no"] * 10, "y": [1, 0] * 10})
    rows.write_csv(path := tmp_path / "rows.csv")
    code = rulekit.fit(rows, target="y").export("sql")
    assert duckdb.execute(f"SELECT bool_and({code} = y) FROM '{path}'").fetchall() == [(True,)]


@pytest.mark.parametrize(
    ("name", "setup", "kind"),
    [
        ("sqlite", "", "TEXT COLLATE NOCASE"),
        ("duckdb", "", "TEXT COLLATE NOCASE"),
        ("duckdb", "", "ENUM ('a', 'A')"),
        ("postgres", "CREATE EXTENSION citext", "citext"),
        ("postgres", "CREATE TYPE letter AS ENUM ('a', 'A')", "letter"),
    ],
)
def test_a_declared_collation_or_type_does_not_change_the_answer(request, name, setup, kind):
    connection = request.getfixturevalue(name)
    for statement in filter(None, [setup, f"CREATE TABLE t (x {kind})", "INSERT INTO t VALUES ('a'), ('A')"]):
        connection.execute(statement)
    code = membership(["a", "b"]).export("sql", dialect=name)
    assert connection.execute(f"SELECT {code} FROM t").fetchall() == [(1,), (0,)]


def test_postgres_takes_a_decimal_nan_for_missing(postgres):
    model = rulekit.parse_rules("IF x > 1.5 THEN y = 1\nELSE y = 0\nCOLUMNS x Decimal(9, 2)")
    rows = "(VALUES (2::numeric), ('NaN'), (1)) AS t (x)"
    code = model.export("sql", dialect="postgres")
    assert postgres.execute(f"SELECT {code} FROM {rows}").fetchall() == [(1,), (0,), (0,)]


def test_sqlite_reads_times_in_any_iso_form(sqlite):
    model = rulekit.parse_rules("IF x <= 2024-01-01T12:00:00+00:00 THEN y = 1\nELSE y = 0")
    forms = {
        "2024-01-01 12:00:00": 1,
        "2024-01-01T12:00:00.000Z": 1,
        "2024-01-01T13:00:00+01:00": 1,
        "2024-01-01 11:59:59.999999": 1,
        "2024-01-01": 1,
        "2024-01-01 12:00:00.000001": 0,
        "2024-01-01T11:30:00-01:00": 0,
    }
    query = f"SELECT {model.export('sql', dialect='sqlite')} FROM (SELECT ? AS x)"
    assert {form: sqlite.execute(query, [form]).fetchone()[0] for form in forms} == forms


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo", "America/New_York"])
def test_clickhouse_reads_a_time_without_a_zone_as_its_column_shows_it(clickhouse, zone):
    model = rulekit.parse_rules(
        "IF x <= 2024-03-10T02:30:00 THEN y = 1\nELSE y = 0"
    )  # not a time in New York
    times = f"SELECT toDateTime(arrayJoin(['2024-03-10 01:45:00', '2024-03-10 03:00:00']), '{zone}') AS x"
    query = f"SELECT {model.export('sql', dialect='clickhouse')} FROM ({times})"
    assert str(clickhouse.query(query, "CSV")).split() == ["1", "0"]


def test_a_large_tree_still_fits_inside_a_cte_and_a_subquery_on_sqlite(sqlite):
    model = wide_tree(4096)
    columns = ", ".join(f"0.5 AS {name}" for name in model.inputs)
    code = model.export("sql", dialect="sqlite")
    query = f"WITH s AS (SELECT * FROM (SELECT {code} FROM (SELECT {columns}))) SELECT * FROM s"
    rows = pl.DataFrame(dict.fromkeys(model.inputs, 0.5))
    assert sqlite.execute(query).fetchone()[0] == model.predict(rows).item()


@pytest.mark.parametrize("dialect", NOT_RUN)
def test_dialects_that_are_not_run_parse_and_keep_text_as_data(dialect):
    sqlglot = need_module("sqlglot")

    def parsed(model):
        code = model.export("sql", dialect=dialect, form="view", table="s.t")
        if dialect == "oracle":  # sqlglot knows neither BINARY_DOUBLE literals nor IS NAN
            code = re.sub(r"(?<=\d)d\b", "", re.sub(r"(IS (NOT )?)NAN", r"\1NULL", code))
        return sqlglot.parse_one(code, NOT_RUN[dialect])

    @settings(max_examples=15, phases=[Phase.generate])
    @given(models_and_rows())
    def check(case):
        try:
            tree = parsed(case[0])
        except RulekitError:
            reject()
        assert isinstance(tree, sqlglot.exp.Create)
        assert {column.name for column in tree.find_all(sqlglot.exp.Column)} <= {"*", *case[0].inputs}

    check()
    printable = [text for text in AWKWARD if text.isprintable()]
    if dialect in ("hive", "databricks"):  # sqlglot leaves their \u escapes as they are
        printable = [text for text in printable if not re.search(r"\$\{|;", text)]
    listed = parsed(membership(printable)).find(sqlglot.exp.In).expressions
    assert {item.name.removesuffix("." * (dialect in ("sqlserver", "redshift"))) for item in listed} == set(
        printable
    )


def test_sql_server_gets_no_case_deeper_than_it_takes():
    depth = deepest = 0
    for word in wide_tree(4096).export("sql", dialect="sqlserver").split():
        depth += (word == "CASE") - (word == "END")
        deepest = max(deepest, depth)
    assert deepest == 8


def test_a_dialect_without_booleans_gets_0_and_1():
    model = rulekit.parse_rules("IF x = true THEN y = false\nELSE y = true")
    code = model.export("sql", dialect=rulekit.Dialect("bits", has_booleans=False))
    assert " ".join(code.split()) == 'CASE WHEN "x" = 1 THEN 0 ELSE 1 END'


@pytest.mark.parametrize("runner", ["duckdb", "postgres", "clickhouse"], indirect=True)
def test_integers_of_128_bits(runner):
    model = rulekit.parse_rules(f"IF x > {10**30} THEN y = 1\nELSE y = 0\nCOLUMNS x Int128")
    verification = runner.verify(model)
    assert (verification.ok, verification.n_rules_reached) == (True, 2)


def test_oracle_gets_no_literal_with_a_larger_exponent_than_it_takes():
    code = membership([-1.5e300, 2.5e-200, 1e125]).export("sql", dialect="oracle")
    assert re.findall(r"= (\S+)", code) == [
        "TO_BINARY_DOUBLE('-15e299')",
        "TO_BINARY_DOUBLE('25e-201')",
        "1e+125d",
    ]


def test_oracle_gets_no_list_longer_than_it_takes():
    assert (
        membership([f"v{number}" for number in range(2500)]).export("sql", dialect="oracle").count(" IN (")
        == 3
    )


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (wide_tree(5000), {"dialect": "clickhouse"}, "bytes of SQL, and clickhouse takes"),
        (membership([""]), {"dialect": "oracle"}, "oracle cannot hold the value ''"),
        (membership(["\0"]), {"dialect": "postgres"}, "postgres cannot hold"),
        (membership([Decimal("0.10000000000000000001")]), {"dialect": "sqlite"}, "keeps 15 digits"),
        (membership(["a"], "n" * 64), {"dialect": "postgres"}, "cannot take the name"),
        (membership(["a"], "n" * 301), {"dialect": "bigquery"}, "cannot take the name"),
        (MODEL, {"columns": {"age": "PLAN"}}, "'plan' and 'PLAN' are one column"),
        (MODEL, {"form": "select", "table": "t", "alias": "age"}, "are one column"),
        (MODEL, {"form": "view"}, "needs the table"),
        (MODEL, {"table": "t"}, "needs form='select'"),
        (MODEL, {"form": "dbt", "name": "a b"}, "name of a macro"),
        (MODEL, {"dialect": "postgress"}, "Did you mean 'postgres'"),
        (MODEL, {"output": "probability"}, "no probabilities"),
    ],
)
def test_what_cannot_be_exact_is_refused(model, options, message):
    with pytest.raises(RulekitError, match=message):
        model.export("sql", **options)
