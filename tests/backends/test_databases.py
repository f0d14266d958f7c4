"""What a fit may and may not do to a database."""

import logging
import os
import signal
import traceback
from contextlib import contextmanager
from threading import Timer

import polars as pl
import pytest

import rulekit
from benchmarks import tables
from rulekit.backends.sql.counter import DatabaseCounter
from rulekit.database.pushdown import Pushdown
from support import cli
from support.needs import need_module

ROWS = "SELECT i % 7 AS x, i % 5 AS z, i % 7 > 2 AND i % 5 > 0 AS y FROM {} AS t (i)"
QUERIES = {
    "duckdb": ROWS.format("range(700)"),
    "postgres": ROWS.format("generate_series(0, 699)"),
    "spark": ROWS.format("range(700)"),
}
RULES = {"x": (2,), "z": (0,)}
PAID = """
import polars as pl
import rulekit

def score(splits):
    return rulekit.divide(splits.extra["paid"] ** 2, splits.support).sum(axis=0)

@rulekit.hookimpl
def rulekit_criteria():
    return [rulekit.Criterion("paid", score, statistics={"paid": pl.col("paid")})]
"""


def temporary_tables(place, connection):
    if place == "spark":
        cached = connection._jsparkSession.sharedState().cacheManager()
        return [*connection.catalog.listTables(), *([] if cached.isEmpty() else ["cache"])]
    listing = {
        "duckdb": "SELECT table_name FROM duckdb_tables() WHERE temporary",
        "postgres": "SELECT relname FROM pg_class WHERE relpersistence = 't'",
    }
    return connection.execute(listing[place]).fetchall()


@contextmanager
def at_second_level(action, caplog):
    """Run `action` in the middle of a fit."""

    def watch(record):
        if record.getMessage().startswith("Growing depth 2"):
            action()
        return True

    caplog.set_level(logging.INFO, "rulekit")
    logging.getLogger("rulekit.progress").addFilter(watch)
    try:
        yield
    finally:
        logging.getLogger("rulekit.progress").removeFilter(watch)


@pytest.mark.parametrize("place", QUERIES)
def test_the_copy_of_a_query_is_removed_on_ctrl_c(place, request, caplog):
    connection, held = request.getfixturevalue(place), []

    def interrupt():
        held.extend(temporary_tables(place, connection))
        raise KeyboardInterrupt

    with at_second_level(interrupt, caplog), pytest.raises(KeyboardInterrupt):
        rulekit.fit(rulekit.SqlTable(connection, query=QUERIES[place]), "y", prune=None)
    assert held
    assert not temporary_tables(place, connection)


@pytest.mark.parametrize("place", ["duckdb", "postgres"])
def test_ctrl_c_stops_a_running_query(place, request):
    """If it did not, the query would end in an error of its own."""
    slow = {"duckdb": "sum(hash(i)) FROM range(5e9::BIGINT) t(i)", "postgres": "1 FROM pg_sleep(20)"}[place]
    connection = request.getfixturevalue(place)
    table = rulekit.SqlTable(connection, f"SELECT 1 AS x, ('y' || (SELECT {slow}))::INT AS y")
    rulekit.fit(rulekit.SqlTable(connection, "SELECT 1 AS x, 1 AS y"), "y")  # so that imports are done
    timer = Timer(0.7, os.kill, [os.getpid(), signal.SIGINT])
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with none
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            rulekit.fit(table, "y")
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    assert not temporary_tables(place, connection)


@pytest.mark.parametrize("place", ["duckdb", "postgres"])
def test_the_callers_transaction_is_neither_committed_nor_rolled_back(place, request):
    connection = request.getfixturevalue(place)
    connection.execute("BEGIN" if place == "duckdb" else "SET LOCAL jit = on")
    connection.execute(f"CREATE TABLE uncommitted AS {QUERIES[place]}")
    for source in ("uncommitted", "SELECT * FROM uncommitted; "):
        assert rulekit.fit(rulekit.SqlTable(connection, source), "y").constants == RULES
    with pytest.raises(rulekit.RulekitError, match="uncomitted"):
        rulekit.fit(rulekit.SqlTable(connection, "uncomitted"), "y")
    assert connection.execute("SELECT count(*) FROM uncommitted").fetchone() == (700,)
    assert not temporary_tables(place, connection)
    assert place == "duckdb" or connection.execute("SHOW jit").fetchone() == ("on",)
    connection.rollback()
    assert not connection.execute(
        "SELECT 1 FROM information_schema.tables WHERE table_name = 'uncommitted'"
    ).fetchall()


@pytest.mark.parametrize("source", ["Shop.Orders", 'SELECT * FROM "Shop"."Orders" -- all of them'])
def test_read_access_is_enough_and_an_idle_connection_stays_idle(postgres, source):
    postgres.execute(f'CREATE SCHEMA "Shop"; CREATE TABLE "Shop"."Orders" AS {QUERIES["postgres"]}')
    postgres.commit()
    postgres.read_only, postgres.row_factory = True, need_module("psycopg.rows").dict_row
    assert rulekit.fit(rulekit.SqlTable(postgres, source), "y").constants == RULES
    assert postgres.info.transaction_status.name == "IDLE"


def test_writers_do_not_disturb_a_fit_on_postgres(postgres, postgres_url, caplog):
    postgres.execute(f"CREATE TABLE live AS {QUERIES['postgres']}")
    postgres.commit()

    def delete():
        postgres.execute("DELETE FROM live WHERE z > 0")
        postgres.commit()

    with at_second_level(delete, caplog):
        assert rulekit.fit(postgres_url, "y", table="live").constants == RULES


def test_a_table_that_changes_under_a_fit_is_reported(duckdb, caplog):
    duckdb.execute(f"CREATE TABLE live AS {QUERIES['duckdb']}")
    changing = at_second_level(lambda: duckdb.execute("DELETE FROM live WHERE z = 1"), caplog)
    with changing, pytest.raises(rulekit.RulekitError, match="changed between two scans"):
        rulekit.fit(rulekit.SqlTable(duckdb, "live"), "y")


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_query_that_varies_and_cannot_be_copied_is_reported(postgres, task):
    postgres.execute("SELECT setseed(0)")
    postgres.commit()
    postgres.read_only = True
    rows = "SELECT i % 7 AS x, i AS w, i % 3 AS y FROM generate_series(1, 900) AS i"
    table = rulekit.SqlTable(postgres, f"{rows} ORDER BY random() LIMIT 500")
    with pytest.raises(rulekit.RulekitError, match="changed between two scans"):
        rulekit.fit(table, "y", task=task, weights="w", prune=None)


def test_a_lost_connection_is_explained_and_leaves_nothing(postgres, postgres_url, tmp_path, caplog):
    def cut():
        others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        postgres.execute(f"SELECT pg_terminate_backend(pid, 10000) {others}")

    url, output = postgres_url.replace("postgres@", "postgres:s3cr3t@"), tmp_path / "model.json"
    with at_second_level(cut, caplog):
        done = cli.run("fit", url, "--query", QUERIES["postgres"], "--target", "y", "-o", output)
    assert done.status == 1
    assert done.err.splitlines()[-1].startswith("error: The connection to postgres was lost")
    assert "s3cr3t" not in done.err
    assert not temporary_tables("postgres", postgres)
    assert not list(tmp_path.iterdir())


def test_a_closed_connection_is_explained(duckdb, caplog):
    with at_second_level(duckdb.close, caplog), pytest.raises(rulekit.RulekitError, match="closed"):
        rulekit.fit(rulekit.SqlTable(duckdb, query=QUERIES["duckdb"]), "y")


def test_a_password_goes_nowhere(postgres_url, tmp_path):
    url, output = postgres_url.replace("postgres@", "postgres:s3cr3t@"), tmp_path / "model.json"
    fitted = cli.run("fit", url, "--query", QUERIES["postgres"], "--target", "y", "-o", output)
    scored = cli.run("evaluate", output, url, "--query", QUERIES["postgres"])
    assert (fitted.status, scored.status) == (0, 0)
    with pytest.raises(rulekit.RulekitError) as caught:
        rulekit.fit(url.replace("/scratch_", "/absent_"), "y", table="t")
    texts = [
        fitted,
        scored,
        output.read_text(),
        rulekit.SqlTable(url, "t"),
        traceback.format_exception(caught.value),
    ]
    assert "s3cr3t" not in str(texts)


def test_what_comes_back_does_not_grow_with_the_table(put, monkeypatch):
    fetched, fetch = [], Pushdown.frame
    monkeypatch.setattr(Pushdown, "frame", lambda *given: fetched.append(fetch(*given)) or fetched[-1])
    monkeypatch.setattr(DatabaseCounter, "refined_values", 2000)
    source = put("duckdb", tables.floats(200_000, columns=6))
    rulekit.fit(**source, target="y", max_depth=3, max_bins=16, prune=None)
    assert sum(frame.height for frame in fetched) < 20_000 + 3 * 5000  # the sample, and each level
    assert len(fetched) <= 5 + 2 * 3


def test_postgres_types_and_collations(postgres):
    postgres.execute(
        "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TABLE odd AS SELECT (i % 3)::numeric / 2 AS plain, "
        "(ARRAY['sad', 'glad'])[i % 2 + 1]::mood AS mood, '{}'::json AS extra, i % 2 = 0 AND i % 3 = 0 AS y "
        "FROM generate_series(1, 60) AS i"
    )
    with pytest.raises(rulekit.RulekitError, match=r"'extra'.*exclude it"):
        rulekit.fit(rulekit.SqlTable(postgres, "odd"), "y")
    model = rulekit.fit(rulekit.SqlTable(postgres, "odd"), "y", exclude="extra", prune=None)
    assert model.constants == {"plain": (0,), "mood": ("glad", "sad")}


def test_duckdb_views_collations_and_nan_in_parquet(duckdb, tmp_path):
    frame = pl.DataFrame(
        {"x": [1.0, float("nan")] * 20, "c": ["a", "a", "A", "A"] * 10, "y": [0, 1, 2, 2] * 10}
    )
    frame.write_parquet(tmp_path / "rows.parquet")
    duckdb.execute(f"CREATE VIEW v AS SELECT x, c COLLATE NOCASE AS c, y FROM '{tmp_path}/rows.parquet'")
    assert rulekit.fit(rulekit.SqlTable(duckdb, "v"), "y", prune=None) == rulekit.fit(frame, "y", prune=None)


def test_a_small_table_can_be_loaded_for_what_a_database_cannot_do(duckdb):
    table = rulekit.SqlTable(duckdb, QUERIES["duckdb"])
    assert rulekit.fit(table, "y", algorithm="c45", stream=False).constants == RULES


def test_refusals_come_before_any_scan(duckdb):
    table = rulekit.SqlTable(duckdb, "SELECT error('scanned')::INT AS x, i % 2 AS y FROM range(9) t(i)")
    with pytest.raises(rulekit.RulekitError, match="Set subtree_raising to false"):
        rulekit.fit(table, "y", algorithm="c45")


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("duckdb://", {}, "either a table or a query"),
        ("duckdb://", {"table": "t", "query": "SELECT 1"}, "either a table or a query"),
        ("sqlite://", {"table": "t"}, "but not in sqlite"),
        ("rows.csv", {"table": "t"}, "go with a database URL"),
        (rulekit.SqlTable(object(), "t"), {}, "no connection that rulekit can use"),
    ],
)
def test_a_source_must_be_clear(data, options, message):
    with pytest.raises(rulekit.RulekitError, match=message):
        rulekit.fit(data, "y", **options)


@pytest.mark.parametrize("place", ["duckdb", "postgres"])
@pytest.mark.parametrize("value", ["'infinity'::DATE", "'-infinity'::TIMESTAMP", "ARRAY[1]"])
def test_a_column_that_no_rule_could_test_is_refused_unless_excluded(place, request, value):
    query = f"SELECT *, {value} AS odd FROM ({QUERIES[place]}) AS q"
    table = rulekit.SqlTable(request.getfixturevalue(place), query)
    for learn, stream in ((rulekit.fit, None), (rulekit.fit, False), (rulekit.fit_rules, None)):
        with pytest.raises(rulekit.RulekitError, match=r"Column 'odd' has .* exclude"):
            learn(table, "y", stream=stream)
        assert learn(table, "y", stream=stream, exclude="odd").constants == RULES


def test_the_command_line_scores_a_criterion_that_reads_an_excluded_column(postgres_url, tmp_path):
    plugin = tmp_path / "paid.py"
    plugin.write_text(PAID)
    query = f"SELECT *, y::int AS paid, 'infinity'::date AS until FROM ({QUERIES['postgres']}) AS q"
    flags = ["--plugin", plugin, "--criterion", "paid", "--exclude", "paid", "--exclude", "until"]
    done = cli.run("fit", postgres_url, "--query", query, "--target", "y", *flags)
    assert done.status == 0
    assert "On held-out rows: accuracy 1.000" in done.err


def test_nan_in_a_postgres_decimal_is_missing(postgres):
    query = "SELECT x::numeric(6, 2), x = 'NaN' AS y FROM unnest('{1, 2, NaN, NaN}'::numeric[]) AS x"
    model = rulekit.fit(rulekit.SqlTable(postgres, query), "y", prune=None)
    assert model.predict(pl.DataFrame({"x": [9, None]}, {"x": pl.Decimal(6, 2)})).to_list() == [False, True]


def test_spark_bins_each_value_once_a_level_and_sorts_nothing(spark, tmp_path, monkeypatch):
    """From a file, since Spark works out a frame's rows while it plans."""
    selects, frame = [], Pushdown.frame
    monkeypatch.setattr(Pushdown, "frame", lambda *given: selects.append(given[1]) or frame(*given))
    rows, path = tables.half_missing(300).select("x0", "x1", "y"), tmp_path / "rows.parquet"
    rows.write_parquet(path)
    table = rulekit.SqlTable(spark, ("parquet", str(path)))
    model = rulekit.fit(table, "y", max_depth=1, max_bins=8, prune=None)
    assert model.recount(rows).outcomes == model.outcomes
    plans = [spark.sql(f"EXPLAIN {select}").first()[0] for select in selects]
    assert sum(params.count("array(") for params in plans) == 1
    assert not any("rangepartitioning" in params for params in plans)
