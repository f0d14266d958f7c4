"""Trino's SQL on Trino, and BigQuery's on ZetaSQL, which has its language but is not BigQuery."""

import os

import attrs
import pytest
from hypothesis import Phase, given, reject, settings

import rulekit
from rulekit import RulekitError
from rulekit.database import open_database
from support.engines import running_trino
from support.evaluators import rows_from_zetasql, zetasql
from support.models import AWKWARD, models_and_rows, wide_tree
from support.sums import large_ensemble, scorecards_and_rows

# For a longer search: SEARCH=20 pytest tests/exports/test_warehouses.py
_SEARCH = int(os.environ.get("SEARCH", 1))


@pytest.fixture(scope="module")
def trino():
    with running_trino() as url:
        yield url


@pytest.fixture(params=["trino", "bigquery"])
def warehouse(request):
    return request.param, request.getfixturevalue("trino") if request.param == "trino" else zetasql()


@pytest.mark.parametrize(
    ("cases", "outputs", "count"),
    [(models_and_rows(), ["rule_id"], 6), (scorecards_and_rows(), ["score", "reasons"], 3)],
    ids=["rules", "scorecards"],
)
def test_any_model_on_any_rows(warehouse, cases, outputs, count):
    dialect, connection = warehouse

    @settings(max_examples=count * _SEARCH, phases=[Phase.generate])
    @given(cases)
    def check(case):
        model, rows = case
        options = {"outputs": outputs}
        if dialect == "trino" or model.target.kind not in ("date", "datetime", "decimal"):
            options["outputs"] = ["label", *outputs]
        if model.classes:
            options = {"outputs": ["probability", *options["outputs"]], "of_class": model.classes[0]}
        try:
            code = model.export("sql", dialect=dialect, **options)
        except RulekitError:
            reject()
        found = model.verify(connection=connection, data=rows, code=code, **options)
        assert found.ok, f"{found}\n{code}"

    check()


def test_odd_categories_stay_data(warehouse):
    model = rulekit.parse_rules('IF x = "a" THEN y = 1\nELSE y = 0')
    first = attrs.evolve(model.members[0], conditions=(rulekit.OneOf("x", tuple(AWKWARD)),))
    found = attrs.evolve(model, members=(first, model.members[1])).verify(connection=warehouse[1])
    assert (found.ok, found.n_rules_reached) == (True, 2), found


def test_a_fault_is_caught(warehouse):
    dialect, connection = warehouse
    model = rulekit.parse_rules("IF x > 0.5 THEN y = 1\nELSE y = 0")
    assert not model.verify(
        connection=connection, code=model.export("sql", dialect=dialect).replace(">", ">=")
    )


@pytest.mark.parametrize("model", [wide_tree(128), large_ensemble(20, 12, 3)], ids=["tree", "ensemble"])
def test_trino_runs_large_models_that_are_not_refused(trino, model):
    assert model.verify(connection=trino)


def test_trino_on_its_own_table(trino):
    model = rulekit.parse_rules("""
        IF flag = true AND n > 5 THEN y = 1
        IF seen > 2024-03-10T12:00:00 AND plan = "a" AND day > 2024-03-10 THEN y = 2
        ELSE y = 3
        COLUMNS flag Boolean, n Int64, seen Datetime, plan String, day Date
    """)
    there = {"connection": trino, "table": "default.t"}
    with open_database(trino) as database:
        database.rows(
            "CREATE TABLE t AS SELECT SMALLINT '1' AS flag, nan() AS n, CAST('a' AS CHAR(3)) AS plan, "
            "TIMESTAMP '2024-03-10 09:00:00 America/New_York' AS seen, '2024-03-11' AS day"
        )
        assert not model.verify(**there)
        view = model.export("sql", form="view", replace=True, **there)
        found = model.verify(code=view, **there)
        assert (found.ok, found.n_data_rows, found.n_rules_reached) == (True, 1, 3), found
        database.rows(view), database.rows(view)
        assert database.rows("SELECT prediction FROM t_scored") == [(2,)]


@pytest.mark.parametrize("stored", ["DATETIME", "TIMESTAMP"])
@pytest.mark.parametrize("zone", ["", "+00:00"])
def test_bigquery_takes_either_type_of_time_in_a_column_named_as_its_table(stored, zone):
    model = rulekit.parse_rules(f"IF seen > 2024-03-10T12:00:00{zone} THEN y = 1\nELSE y = 2")
    rows = f"SELECT {stored} '2024-03-10 12:00:00' AS seen UNION ALL SELECT {stored} '2024-03-10 12:00:01'"
    select = model.export("sql", dialect="bigquery", form="select", table="seen")
    assert [row[-1] for row in rows_from_zetasql(f"WITH seen AS ({rows})\n{select} ORDER BY 1")] == [2, 1]
