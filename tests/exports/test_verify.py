"""`verify` finds seeded faults, and leaves a user's database as it was."""

import re
import sqlite3
import sys
import traceback

import polars as pl
import pytest

import rulekit
from rulekit import CannotRun, RulekitError
from rulekit.database import DatabaseError, open_database
from support.cli import run
from support.needs import EXAMPLES, need_module

CHURN = EXAMPLES / "churn.csv"


@pytest.fixture(scope="module")
def tree():
    return rulekit.fit(CHURN, target="churn", max_leaves=12, prune=None)


def full_grid(tree):
    grid = pl.DataFrame({"": [0]})
    for name, column in tree.inputs.items():
        values = tree.constants[name]
        beside = (
            [v + 1 for v in values] if column.ordered else [w for v in values for w in (v.upper(), v + " ")]
        )
        grid = grid.join(pl.DataFrame({name: [None, *values, *beside]}), how="cross")
    return grid


def mutants(code, old, new):
    return [code[: found.start()] + new + code[found.end() :] for found in re.finditer(old, code)]


@pytest.mark.parametrize("output", ["label", "rule_id"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (" <= ", " < "),
        (" > ", " >= "),
        (r"\sOR `\w+` IS NULL", ""),
        ("BINARY", "NOCASE"),
        ("BINARY", "RTRIM"),
    ],
)
def test_each_seeded_fault_is_caught(tree, output, old, new):
    options = {"dialect": "sqlite", "output": output}
    faulty = mutants(tree.export("sql", **options), old, new)
    assert faulty
    for code in faulty:
        # A change may leave every label as it was. The full grid of the columns' edges tells.
        grid = None if (caught := not tree.verify(code=code, **options)) else full_grid(tree)
        assert caught or (output == "label" and tree.verify(code=code, data=grid, **options)), code


def test_a_servers_case_folding_collation_is_caught(tree, mariadb):
    code = re.sub(
        r"CAST\(CONVERT\((\S+) USING utf8mb4\) AS BINARY\)", r"\1", tree.export("sql", dialect="mariadb")
    )
    assert not tree.verify(code=code, connection=mariadb)


def test_a_dropped_nan_test_and_a_narrowed_literal_are_caught(duckdb):
    model = rulekit.parse_rules("IF x > 0.1 THEN y = 1\nELSE y = 0")
    no_nan_test = model.verify(code="CASE WHEN x > 0.1e0 THEN 1 ELSE 0 END", connection=duckdb)
    assert {str(found.row["x"]) for found in no_nan_test.disagreements} == {"nan"}
    narrowed = model.verify(code="CASE WHEN x > 0.1 AND NOT isnan(x) THEN 1 ELSE 0 END", connection=duckdb)
    assert [found.row["x"] for found in narrowed.disagreements] == [pl.Series([0.1], dtype=pl.Float32).item()]


def test_probes_get_past_the_earlier_rules_of_a_list():
    text = "".join(f"IF x{n} > 0 (or missing) THEN y = {n}\n" for n in range(30))
    model = rulekit.parse_rules(text + "IF x0 > 5 THEN y = 98\nELSE y = 99")
    verification = model.verify("python")
    assert (verification.n_rules_reached, verification.n_rules) == (31, 32)


def test_a_disagreement_names_its_row():
    model = rulekit.parse_rules('IF x <= 30 THEN y = "young"\nELSE y = "old"\nCOLUMNS x Int64')
    code = "CASE WHEN x <= 30 AND x <> 17 THEN 'young' ELSE 'old' END"
    verification = model.verify(dialect="sqlite", code=code, data=pl.DataFrame({"x": [50, 17]}))
    assert str(verification).splitlines()[1:] == [
        "  rule 1 gives 'young', the code gave 'old' (data row 2: x=17)"
    ]


def test_rows_that_the_engine_cannot_store_are_counted(mariadb):
    model = rulekit.parse_rules("IF x > 0.5 THEN y = 1\nELSE y = 0")
    verification = model.verify(
        connection=mariadb, data=pl.DataFrame({"x": [1.0, float("inf"), float("nan")]})
    )
    assert (verification.ok, verification.n_data_rows, verification.n_skipped) == (True, 2, 1)


@pytest.mark.parametrize(
    ("target", "options"), [("sql", {"dialect": "postgres"}), ("sql", {"dialect": "oracle"}), ("dot", {})]
)
def test_nothing_to_run_on_is_told_apart_from_failure(tree, target, options):
    with pytest.raises(CannotRun):
        tree.verify(target, **options)


@pytest.mark.parametrize("target", ["sql", "python", "rules"])
def test_code_that_does_not_run_is_a_failure(tree, target):
    with pytest.raises(RulekitError) as caught:
        tree.verify(target, code="CASE WHEN")
    assert not isinstance(caught.value, CannotRun)


def test_a_dialect_must_match_the_connection(tree, sqlite):
    with pytest.raises(RulekitError, match="is to sqlite, not postgres"):
        tree.verify(connection=sqlite, dialect="postgres")


@pytest.mark.parametrize(
    ("file", "flags"),
    [
        ("m.py", []),
        ("m.rules", []),
        ("m.sql", []),
        ("m.sql", ["--form", "view", "--table", "a.b"]),
        ("m.sql", ["--form", "dbt"]),
    ],
)
def test_the_command_checks_an_earlier_file(tree, tmp_path, file, flags):
    tree.save(saved := tmp_path / "model.json")
    path = tmp_path / file
    assert run("export", saved, "-o", path, *flags).status == 0
    assert run("verify", saved, CHURN, "--file", path).status == 0
    path.write_text(path.read_text().replace(" > ", " >= ").replace(" <= ", " < "))
    failed = run("verify", saved, "--file", path)
    assert failed.status == 1
    assert "the code gave" in failed.out


@pytest.mark.parametrize(
    "layout",
    [
        "{};\n",
        "/* Checked. */\nselect *, {} as p from t;",
        "SELECT {} FROM t",
        "create temp view v as\r\n  select\r\n    *, {} as p -- the answer\r\n  from t -- from the shop\r\n",
        "-- Checked.\n{{% macro p() %}}{}{{% endmacro %}}",
    ],
)
def test_sql_may_have_been_laid_out_again(tree, layout):
    code = layout.format(tree.export("sql", dialect="sqlite"))
    assert tree.verify(code=code, dialect="sqlite").ok
    assert not tree.verify(code=code.replace(" > ", " >= "), dialect="sqlite").ok


@pytest.mark.parametrize(("code", "message"), [("-- Empty.\n", "no SQL"), ("{# Empty. #}", "0 dbt macros")])
def test_a_file_without_the_code_is_refused(tree, code, message):
    with pytest.raises(RulekitError, match=message):
        tree.verify(code=code, dialect="sqlite")


def test_without_duckdb_the_command_points_to_sqlite(tree, tmp_path, monkeypatch):
    tree.save(saved := tmp_path / "model.json")
    monkeypatch.setitem(sys.modules, "duckdb", None)
    done = run("verify", saved)
    assert done.status == 1
    assert "--dialect sqlite" in done.err


@pytest.mark.parametrize("name", ["sqlite", "duckdb", "postgres", "mariadb"])
@pytest.mark.parametrize("end", ["COMMIT", "ROLLBACK"])
def test_the_callers_transaction_is_left_to_the_caller(tree, request, name, end):
    with open_database(request.getfixturevalue(name)) as database:
        connection = database.connection
        execute = (connection.cursor() if name == "mariadb" else connection).execute
        execute("CREATE TEMPORARY TABLE mine (x int)")
        connection.commit()
        execute("BEGIN")
        execute("INSERT INTO mine VALUES (1)")
        assert tree.verify(connection=connection).ok
        with pytest.raises(DatabaseError):
            tree.verify(connection=connection, code="absent_column")
        execute(end)
        assert database.rows("SELECT count(*) FROM mine") == [(end == "COMMIT",)]


def test_an_idle_connection_stays_idle_and_empty(tree, sqlite, postgres):
    assert tree.verify(connection=sqlite).ok
    assert not sqlite.in_transaction
    assert not sqlite.execute("SELECT * FROM sqlite_temp_master").fetchall()
    assert tree.verify(connection=postgres).ok
    assert postgres.info.transaction_status.name == "IDLE"
    assert not postgres.execute("SELECT * FROM pg_tables WHERE tablename LIKE 'rulekit%'").fetchall()


def test_a_database_file_is_neither_changed_nor_made(tree, tmp_path):
    sqlite3.connect(path := tmp_path / "shop.db").execute("CREATE TABLE t (x)").connection.close()
    before = path.read_bytes()
    assert tree.verify(connection=f"sqlite:///{path}").ok
    with pytest.raises(DatabaseError, match="Cannot connect"):
        tree.verify(connection=f"sqlite:///{tmp_path}/absent.db")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@/db?host={folder}",
        "postgresql://me:hunter2%zz@/db?host={folder}",
        "postgresql:///db?host={folder}&password=hunter2%zz",
        "mysql://me:hunter2@/db?unix_socket={folder}/socket",
        "mysql://me:hunter2/x@/db?unix_socket={folder}/socket",
        "nosuch://me:hunter2@/db",
    ],
)
def test_a_password_reaches_no_message_or_chain(tree, tmp_path, url):
    need_module("psycopg"), need_module("pymysql")
    with pytest.raises(RulekitError) as caught:
        tree.verify(connection=url.format(folder=tmp_path))
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__cause__ is caught.value.__context__ is None


def test_the_code_meets_a_files_numbers_as_they_are_written(tmp_path):
    """The model reads 0.2 as a 32-bit float, which is above 0.2. An engine that loads the file does not."""
    model = rulekit.parse_rules("IF x <= 0.2 THEN y = 0\nELSE y = 1\nCOLUMNS x Float32")
    (path := tmp_path / "rows.csv").write_text("x\n0.1\n0.2\n0.3\n")
    assert [found.index for found in model.verify(dialect="sqlite", data=path).disagreements] == [1]


def test_the_code_meets_a_files_text_as_it_is_written(tmp_path):
    model = rulekit.parse_rules('IF x = "gold" THEN y = 1\nELSE y = 0')
    (path := tmp_path / "rows.csv").write_text("x\ngold\ngold \ntin\n")
    assert model.predict(path).to_list() == [1, 1, 0]
    assert [found.index for found in model.verify(dialect="sqlite", data=path).disagreements] == [1]


def test_rows_that_would_change_at_32_bits_are_counted():
    rows = pl.DataFrame({"x": [4.8, 4.9, 4.9, 5.0]})
    on, between = (rulekit.parse_rules(f"IF x <= {cut} THEN y = 0\nELSE y = 1") for cut in (4.9, 4.95))
    assert "32-bit floats, 2 rows" in str(on.verify("python", data=rows))
    assert not between.verify("python", data=rows).notes


def test_times_finer_than_a_driver_takes_are_not_vouched_for():
    model = rulekit.parse_rules("IF x > 1970-01-01T00:00:01 THEN y = 1\nELSE y = 0")
    rows = pl.DataFrame({"x": pl.Series([10**9, 10**9 + 1]).cast(pl.Datetime("ns"))})
    verification = model.verify(dialect="sqlite", data=rows)
    assert (verification.n_data_rows, verification.n_skipped) == (1, 1)


@pytest.mark.parametrize("name", ["sqlite", "duckdb", "postgres"])
def test_a_view_is_checked_against_its_own_table(request, name):
    model, connection = rulekit.parse_rules("IF x > 1 THEN y = 1\nELSE y = 0"), request.getfixturevalue(name)
    connection.execute("CREATE TEMPORARY TABLE right_one (x int)")
    connection.execute("CREATE TEMPORARY TABLE other (z int)")
    for table in ("absent", "other"):
        with pytest.raises(DatabaseError, match="its own table"):
            model.verify(connection=connection, form="view", table=table)
    assert model.verify(connection=connection, form="view", table="right_one").ok


def test_without_a_connection_a_views_table_is_said_to_be_unchecked(tree):
    assert "Not checked: that the statement's table" in str(
        tree.verify(dialect="sqlite", form="view", table="t")
    )
