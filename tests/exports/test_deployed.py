"""Exports on tables as they are deployed: with codes for missing, padded text and a warehouse's types."""

import json
from datetime import date
from decimal import Decimal

import attrs
import polars as pl
import pytest

import rulekit
from rulekit import RulekitError
from rulekit_plugins.dialects.spark import Spark
from support.models import wide_tree

CODED = """
IF a <= 5 AND b > 0.5 (or missing) THEN y = 1
IF a IS MISSING AND c > 1.25 THEN y = 2
IF b IS NOT MISSING AND c != 7 AND a > 9 (or missing) THEN y = 3
IF c IN (1, 2) (or missing) THEN y = 4
ELSE y = 5
COLUMNS a Int64, b Float64, c Decimal(9, 2)
"""


def with_codes(text, **codes):
    model = rulekit.parse_rules(text)
    features = tuple(attrs.evolve(column, missing_codes=codes[column.name]) for column in model.features)
    return attrs.evolve(model, features=features)


def test_a_missing_code_is_missing_in_every_export(runner):
    model = with_codes(CODED, a=(-999, 0, 999), b=(-999.0, 99.9), c=(Decimal("-1"),))
    verification = runner.verify(model)
    assert (verification.ok, verification.n_rules_reached) == (True, 5), verification
    assert not runner.verify(model, code=runner.export(rulekit.parse_rules(CODED)))


@pytest.mark.parametrize(
    "runner", ["sqlite", "duckdb", "python", "polars", "javascript", "jsonlogic"], indirect=True
)
def test_a_date_can_be_a_missing_code(runner):
    text = "IF x IS MISSING THEN y = 1\nIF x > 2024-03-10 THEN y = 2\nELSE y = 3"
    verification = runner.verify(with_codes(text, x=(date(9999, 12, 31), date(1900, 1, 1))))
    assert verification.ok, verification


def test_sql_names_only_the_codes_that_would_go_the_wrong_way():
    model = with_codes("IF x <= 5 THEN y = 1\nELSE y = 0\nCOLUMNS x Int64", x=(-999, 999))
    assert '"x" <= 5 AND "x" <> -999 THEN' in model.export("sql")
    assert pl.DataFrame({"x": [-999, 3]}).select(model.to_polars()).to_series().to_list() == [0, 1]


@pytest.mark.parametrize("source", ["table", "driver", "copy", "trimmed"])
def test_a_model_of_padded_text_is_right_on_its_table(postgres, tmp_path, source):
    postgres.execute(
        "CREATE TABLE t AS SELECT (ARRAY['a', 'bb', 'ccccc', NULL])[n % 4 + 1]::char(5) AS x, "
        "(ARRAY['no', 'yes'])[n % 2 + 1]::text AS y FROM generate_series(1, 200) AS n"
    )
    table = rulekit.SqlTable(postgres, "t")
    query = f"SELECT {'x::text' if source == 'trimmed' else 'x'}, y FROM t"
    rows = pl.DataFrame(postgres.execute(query).fetchall(), ["x", "y"], orient="row")
    rows.write_csv(tmp_path / "t.csv")
    model = rulekit.fit({"table": table, "copy": tmp_path / "t.csv"}.get(source, rows), target="y")
    code = model.export("sql", dialect="postgres")
    assert postgres.execute(f"SELECT bool_and({code} = y) FROM t").fetchone() == (True,)
    assert model.predict(rows).to_list() == rows["y"].to_list()
    assert model.evaluate(table).metrics["accuracy"] == 1
    assert model.verify(connection=postgres).ok


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (wide_tree(1000), {"dialect": "trino"}, "comparisons, and trino takes"),
        (wide_tree(4), {"dialect": "bigquery", "form": "view", "table": "t"}, "DATASET.NAME"),
        (wide_tree(4000), {"dialect": "bigquery", "form": "view", "table": "d.t"}, "takes 256,000"),
    ],
    ids=["trino", "dataset", "view"],
)
def test_what_a_warehouse_would_refuse_is_refused(model, options, message):
    with pytest.raises(RulekitError, match=message):
        model.export("sql", **options)


@pytest.mark.parametrize("dialect", ["snowflake", "oracle"])
def test_a_table_is_named_as_it_would_be_in_typed_sql(dialect):
    def view(table):
        return wide_tree(2).export("sql", dialect=dialect, form="view", table=table)

    assert 'VIEW "SHOP"."CUSTOMERS_SCORED"' in view("shop.customers")
    assert view("shop.customers").endswith('FROM "SHOP"."CUSTOMERS"\n')
    assert view('shop."people"').endswith('FROM "SHOP"."people"\n')
    assert view(("shop", "people")).endswith('FROM "shop"."people"\n')


def test_jsonlogic_orders_no_text_and_lists_nothing_that_php_would_confuse():
    text = 'IF d > 2024-03-10 AND a IN ("007", "x") AND b IN ("", "x") THEN y = 1\nELSE y = 0'
    code = rulekit.parse_rules(text).export("jsonlogic")
    assert '"in"' not in code
    assert json.loads(code)["if"][0]["and"][0]["and"][1][">"][1] == 20240310


def test_spark_fits_a_query_where_caching_is_refused(spark, monkeypatch):
    fetch = Spark.fetch

    def refusing(self, sql):
        if sql.startswith("CACHE"):
            raise RuntimeError("CACHE TABLE is not supported")
        return fetch(self, sql)

    monkeypatch.setattr(Spark, "fetch", refusing)
    table = rulekit.SqlTable(spark, "SELECT id % 10 AS x, id % 10 > 3 AS y FROM range(200)")
    assert rulekit.fit(table, target="y", max_depth=1).constants == {"x": (3,)}


def test_a_probability_is_the_positive_class_and_says_so():
    rows = pl.DataFrame({"x": [1, 1, 1, 1], "y": ["bad", "good", "good", "good"]})
    model = attrs.evolve(rulekit.fit(rows, target="y"), positive="bad")
    code = model.export("sql", dialect="sqlite", output="probability")
    assert code == "/* Gives the probability that y is bad. */\n0.25\n"
    assert model.verify(dialect="sqlite", output="probability").ok
