"""SQL on the user's own table: what `verify` finds there, and how `export` allows for it."""

import re
from datetime import datetime, timedelta

import attrs
import polars as pl
import pytest

import rulekit
from rulekit import RulekitError
from rulekit.database import open_database
from support.cli import run


def model_of(test, column):
    return rulekit.parse_rules(f"IF {test} THEN y = 1\nELSE y = 0\nCOLUMNS x {column}")


def learned_from(*values):
    model = model_of(f'x = "{values[0]}"', "String")
    return attrs.evolve(model, features=(attrs.evolve(model.features[0], categories=values),))


FLAG, DAY = model_of("x = true", "Boolean"), model_of("x > 2024-03-10", "Date")
NOON = rulekit.parse_rules("IF x > 2024-01-10T12:00:00 THEN y = 1\nELSE y = 0")
ZONED = rulekit.parse_rules("IF x > 2024-01-10T12:00:00+00:00 THEN y = 1\nELSE y = 0")
COUNT, PADDED = model_of("x > 5", "Int64"), learned_from("a    ", "bb   ", "ccccc")
# The model, the column, its values, the right answers, and the cause that must be named.
MISMATCHES = {
    "smallint flag": (FLAG, "x smallint", ["1", "0"], [1, 0], "is smallint, and the model learned boolean"),
    "text flag": (FLAG, "x char(1)", ["Y", "n"], [1, 0], "yes and no"),
    "text date": (DAY, "x text", ["2024-03-11", "2024-03-10 23:00", ""], [1, 0, 0], "ISO 8601"),
    "text time": (NOON, "x text", ["2024-01-10T12:00:01", "2024-01-10 12:00"], [1, 0], "ISO 8601"),
    "timestamptz": (NOON, "x timestamptz", ["2024-01-10 13:00Z", "2024-01-10 11:00Z"], [1, 0], "in UTC"),
    "infinity": (NOON, "x timestamptz", ["infinity", "-infinity"], [1, 0], "in UTC"),
    "timestamp": (ZONED, "x timestamp", ["2024-01-10 13:00", "2024-01-10 11:00"], [1, 0], "in UTC"),
    "NaN": (COUNT, "x float8", ["NaN", "5.5", "5"], [0, 1, 0], "cause: 'x' is double precision"),
    "numeric NaN": (COUNT, "x numeric(4, 1)", ["NaN", "5.5"], [0, 1], "can hold NaN"),
    "wider char": (PADDED, "x char(8)", ["a", "bb"], [1, 0], r"CHAR\(5\)"),
    "no longer char": (PADDED, "x varchar(5)", ["a", "bb"], [1, 0], r"CHAR\(5\)"),
    "char": (learned_from("a", "bb", "c "), "x char(4)", ["a", "bb"], [1, 0], "padded with spaces"),
    "upper case": (COUNT, '"X" int', ["6", "5"], [1, 0], "'x' is spelt 'X'"),
    "boolean": (learned_from("yes", "no"), "x boolean", ["t", "f"], [1, 0], "true is 'yes'"),
}


def fill(connection, column, values):
    rows = ", ".join(f"({at}, '{value}')" for at, value in enumerate(values))
    connection.execute(f"CREATE TABLE t (id int, {column}); INSERT INTO t VALUES {rows}")


@pytest.mark.parametrize("case", MISMATCHES)
def test_each_mismatch_is_caught_and_is_gone_after_exporting_for_the_table(postgres, case):
    model, column, values, answers, cause = MISMATCHES[case]
    fill(postgres, column, values)
    postgres.execute("SET TimeZone = 'America/New_York'")
    there = {"connection": postgres, "table": "t"}
    before = model.verify("sql", **there)
    assert not before.ok
    assert re.search(cause, str(before)), before
    view = model.export("sql", form="view", **there)
    after = model.verify("sql", code=view, **there)
    assert (after.ok, after.n_data_rows, after.n_rules_reached) == (True, len(values), 2), after
    postgres.execute(view)
    assert [y for (y,) in postgres.execute("SELECT prediction FROM t_scored ORDER BY id")] == answers
    assert model.predict(rulekit.SqlTable(postgres, "t")).to_list() == answers


@pytest.mark.parametrize("column", ["x char(4)", "x int"])
def test_a_difference_that_does_no_harm_is_only_noted(postgres, column):
    fill(postgres, column, ["7", "12"])
    found = learned_from("7", "12").verify(connection=postgres, table="t")
    assert (found.ok, "the model learned text" in str(found)) == (True, True)


def test_probes_find_what_the_rows_and_the_session_do_not_show(postgres):
    postgres.execute("SET TimeZone = 'UTC'; CREATE TABLE a (x float4); CREATE TABLE b (x timestamptz)")
    assert not COUNT.verify(connection=postgres, table="a")
    assert "another time zone" in str(NOON.verify(connection=postgres, table="b"))
    assert postgres.execute("SHOW TimeZone").fetchone() == ("UTC",)


def test_probes_take_the_columns_collation(postgres):
    postgres.execute("CREATE EXTENSION citext; CREATE TABLE t (x citext)")
    model = model_of('x = "a"', "String")
    assert model.verify(connection=postgres, table="t")
    assert not model.verify(connection=postgres, table="t", collate=False)


def test_times_may_be_in_another_zone_than_utc(postgres):
    hours = [datetime(2024, 1, 9) + timedelta(hours=hour) for hour in range(96)]
    fill(postgres, "x timestamptz", [f"{hour} Asia/Tokyo" for hour in hours])
    there = {"connection": postgres, "table": "t", "time_zone": "Asia/Tokyo"}
    code = NOON.export("sql", **there)
    found = [y for (y,) in postgres.execute(f"SELECT {code} FROM t ORDER BY id")]
    assert found == NOON.predict(pl.DataFrame({"x": hours})).to_list()
    assert NOON.verify(code=code, **there)


@pytest.mark.parametrize(
    ("model", "column", "value", "message"),
    [
        (FLAG, "x smallint", "2", "value 2 is not a flag"),
        (DAY, "x text", "03/10/2024", "'03/10/2024' is not in ISO"),
        (COUNT, "x text", "5", "No conversion"),
        (COUNT, "x jsonb", "5", "No conversion"),
        (learned_from("007", "12", "3"), "x int", "7", "No conversion"),
    ],
)
def test_what_cannot_be_converted_is_refused(postgres, model, column, value, message):
    fill(postgres, column, [value])
    with pytest.raises(RulekitError, match=message):
        model.export("sql", connection=postgres, table="t")
    with pytest.raises(RulekitError, match=message):
        model.predict(rulekit.SqlTable(postgres, "t"))
    assert not model.verify(connection=postgres, table="t")


def test_a_view_may_not_repeat_a_name_of_its_table(postgres):
    postgres.execute("CREATE TABLE t (x int, prediction int)")
    with pytest.raises(RulekitError, match="are one column"):
        COUNT.export("sql", connection=postgres, table="t", form="view")


def test_a_sample_is_stated_and_nothing_is_written(postgres):
    postgres.execute("CREATE TABLE t AS SELECT n % 9 AS x FROM generate_series(1, 2000) n; CREATE SEQUENCE s")
    there = {"connection": postgres, "table": "t"}
    assert "read-only" in str(COUNT.verify(code="nextval('s')", **there))
    postgres.commit()
    postgres.read_only = True
    found = COUNT.verify(sample=200, **there)
    assert (found.ok, 100 < found.n_data_rows < 300) == (True, True)
    assert "random sample of the table's 2,000" in str(found)
    assert COUNT.verify(sample=0, **there).n_data_rows == 2000
    assert postgres.info.transaction_status.name == "IDLE"


def test_edited_sql_is_not_blamed_on_the_types(postgres):
    fill(postgres, "x int", [5])
    code = COUNT.export("sql", dialect="postgres").replace(">", ">=")
    first = COUNT.verify(connection=postgres, table="t", code=code).disagreements[0]
    assert (first.row, first.index, "edited" in first.cause) == ({"x": 5}, 0, True)


def test_every_engine_converts_what_it_stores(engine):
    model = rulekit.parse_rules("""
        IF flag = true AND n > 5 THEN y = 1
        IF day > 2024-03-10 AND plan = "a  " THEN y = 2
        IF share <= 0.1 THEN y = 3
        ELSE y = 4
        COLUMNS flag Boolean, n Int64, day Date, plan String, share Float64
    """)
    features = [attrs.evolve(one, categories=("a  ", "bb ") * (one.name == "plan")) for one in model.features]
    model = attrs.evolve(model, features=tuple(features))
    rows = pl.DataFrame(
        {
            "FLAG": [1, 0, None, 1],
            "n": [5.5, 9.0, None, 5.0],
            "day": ["2024-03-11", "2024-03-11", "", None],
            "plan": ["a", "a", "bb", None],
            "share": [0.5, 0.5, 0.1, None],
        }
    )
    with open_database(engine) as database, database.temporary(rows) as quoted:
        there = {"connection": database, "table": quoted[1:-1]}
        assert not model.verify(**there)
        found = model.verify(code=model.export("sql", **there), **there)
        assert (found.ok, found.n_data_rows, found.n_rules_reached) == (True, 4, 4), found
        assert sorted(model.predict(rulekit.SqlTable(database, quoted[1:-1]))) == [1, 2, 3, 4]


def test_the_commands_take_a_url(postgres, postgres_url, tmp_path):
    fill(postgres, "x smallint", [1, 0])
    postgres.commit()
    FLAG.save(model := tmp_path / "m.json")
    there, code, scored = (
        ["--connection", postgres_url, "--table", "t"],
        tmp_path / "m.sql",
        tmp_path / "y.csv",
    )
    assert run("verify", model, *there).status == 1
    assert run("export", model, *there, "-o", code).status == 0
    assert run("verify", model, *there, "--file", code).status == 0
    assert run("predict", model, postgres_url, "--table", "t", "--keep-all", "-o", scored).status == 0
    assert pl.read_csv(scored).rows() == [(0, 1, 1), (1, 0, 0)]
