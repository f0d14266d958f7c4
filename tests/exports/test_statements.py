"""Statements that give several outputs, replace a view, or are run in batches of terms."""

import polars as pl
import pytest

import rulekit
from rulekit import RulekitError
from rulekit_plugins.dialects import long_sums
from support.needs import EXAMPLES
from support.sums import large_ensemble


@pytest.fixture(scope="module")
def rows():
    return pl.read_csv(EXAMPLES / "churn.csv").drop("customer_id").head(600)


@pytest.mark.parametrize("name", ["sqlite", "duckdb", "postgres"])
def test_a_view_of_several_outputs_replaces_the_one_before(request, rows, name):
    connection = request.getfixturevalue(name)
    connection.execute("CREATE TABLE t AS SELECT 3 AS support_calls")
    options = {"form": "view", "table": "t", "replace": True, "outputs": ["label", "probability", "rule_id"]}
    for depth in (1, 2):
        model = rulekit.fit(rows, target="churn", features=["support_calls"], max_depth=depth, prune=None)
        code = model.export("sql", dialect=name, **options)
        for statement in code.split(";\n"):
            connection.execute(statement)
        row = pl.DataFrame({"support_calls": [3]})
        answers = (
            model.predict(row).item(),
            model.predict_proba(row)["yes"].item(),
            model.rule_ids(row).item(),
        )
        assert connection.execute("SELECT prediction, probability, rule_id FROM t_scored").fetchall() == [
            answers
        ]
        assert model.verify(connection=connection, code=code, **options)


def test_a_card_gives_its_score_and_reasons_together_and_each_is_checked(rows):
    card = rulekit.fit_scorecard(rows, target="churn")
    options = {"dialect": "sqlite", "outputs": ["reasons", "score", "probability"], "top": 2, "alias": "risk"}
    code = card.export("sql", **options)
    assert all(f"AS `risk_{name}`" in code for name in ("reason_1", "reason_2", "score", "probability"))
    assert card.verify(code=code, **options)
    assert not card.verify(code=code.replace(" AS `risk_score`", " + 1"), **options)


@pytest.mark.parametrize(
    "options",
    [{"replace": True}, {"outputs": ["label", "label"]}, {"outputs": ["rule_id"]}, {"time_zone": "Mars"}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(RulekitError):
        large_ensemble(2, 2).export("sql", **options)


def test_duckdb_checks_every_batch_of_a_long_sum(monkeypatch, duckdb):
    monkeypatch.setattr(long_sums, "_BATCH_LENGTH", 1000)
    model = large_ensemble(60, 3, n_features=2)
    options = {"connection": duckdb, "output": "score", "columns": {"x0": "], 'list_reduce(["}}
    code = model.export("sql", output="score", columns=options["columns"])
    assert model.verify(code=code, **options)
    assert not model.verify(code="<".join(code.rsplit("<=", 1)), **options)
