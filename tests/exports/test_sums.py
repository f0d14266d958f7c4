"""Scorecards and ensembles give the model's answer on every executable target."""

import os
import re
from xml.etree import ElementTree

import attrs
import polars as pl
import pytest
from hypothesis import Phase, given, reject, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import rulekit
from rulekit import (
    Band,
    Bound,
    Column,
    Interval,
    Link,
    OneOf,
    PointRule,
    RulekitError,
    Scorecard,
)
from rulekit.database import open_database
from support.engines import ENGINES
from support.needs import need_module
from support.sums import large_ensemble, sums_and_rows

# For a longer search: SEARCH=20 pytest tests/exports/test_sums.py
_SEARCH = int(os.environ.get("SEARCH", 1))
_EXAMPLES = {"clickhouse": 4, "javascript": 3, "jsonlogic": 3}
_QUICK = ["sqlite", "duckdb", "postgres", "mysql", "python", "polars", *_EXAMPLES]  # those without Java

CARD = Scorecard(
    target=Column("status", "String"),
    classes=("bad", "good"),
    positive="bad",
    features=(
        Column("age", "Int64", missing_codes=(-999,)),
        Column("score", "Float64"),
        Column("plan", "String"),
    ),
    link=Link("logistic", -0.05, 30.0),
    base_points=610,
    members=(
        PointRule(1, (Interval("age", high=Bound(30, True), missing=True),), -10, 40.0),
        PointRule(2, (Interval("score", low=Bound(0.1, False)), OneOf("plan", ("pro", "it's"))), 25, 30.0),
        PointRule(3, (OneOf("plan", ("basic",)),), -15, 20.0),
    ),
    bands=(Band(585, 599, 30.0, 0.7), Band(600, 635, 70.0, 0.2)),
)


def three_classes(n_trees, n_leaves, scale=1.0):
    model = large_ensemble(n_trees, n_leaves, n_features=3)
    trees = tuple(attrs.evolve(tree, position=at % 3) for at, tree in enumerate(model.trees))
    schema = {"target": Column("y", "String"), "classes": ("a", "b", "c")}
    return attrs.evolve(model, trees=trees, base=(0.0, 0.1, 0.0), link=Link("softmax", scale), **schema)


@pytest.mark.parametrize("runner", _QUICK, indirect=True)
def test_any_sum_on_any_rows(runner):
    @settings(max_examples=_EXAMPLES.get(runner.name, 10) * _SEARCH, phases=[Phase.generate])
    @given(sums_and_rows(), st.sampled_from(["score", "label", "probability", "reasons"]), st.integers(0, 2))
    def check(case, output, position):
        model, rows = case
        options = {"output": output}
        if (output == "probability" and model.classes) or (output == "score" and len(model.base) > 1):
            options["of_class"] = model.classes[position % len(model.classes)]
        try:
            code = runner.export(model, **options)
        except RulekitError:
            reject()  # refusals do not count as examples
        verification = runner.verify(model, data=rows, code=code, **options)
        assert verification.ok, f"{verification}\n{code}"

    check()


def test_every_output_of_a_card_and_of_three_classes(runner):
    card = attrs.evolve(CARD, link=Link("logistic", -50.0, 30_000.0), cutoff=600)  # exp would overflow
    trees, named = three_classes(6, 3, scale=5000.0), {"columns": {"score": "points"}}
    cases = [(card, {"output": "score", **named}), (card, named), (trees, {})]
    if runner.name != "jsonlogic":
        cases += [
            (card, {"output": "probability", **named}),
            (trees, {"output": "probability", "of_class": "b"}),
        ]
    if runner.name not in ("jsonlogic", "pmml", "jpmml"):
        cases.append((card, {"output": "reasons", "top": 4}))
    for model, options in cases:
        verification = runner.verify(model, **options)
        assert verification.ok, f"{options}: {verification}"


@pytest.mark.parametrize("runner", ["sqlite", "duckdb", "postgres", "polars"], indirect=True)
def test_more_terms_than_an_expression_may_be_deep(runner, monkeypatch):
    monkeypatch.setattr("rulekit.verification.packing._MOST_ROWS", 20)
    verification = runner.verify(large_ensemble(1100, 2, n_features=2), output="score")
    assert verification.ok, verification


def test_a_hundred_trees_run_inside_a_cte_and_a_subquery_on_sqlite(sqlite):
    model = three_classes(100, 63)
    columns = ", ".join(f"0.5 AS {name}" for name in model.inputs)
    rows = pl.DataFrame(dict.fromkeys(model.inputs, 0.5))
    code = model.export("sql", dialect="sqlite")
    query = f"WITH s AS (SELECT * FROM (SELECT {code} FROM (SELECT {columns}))) SELECT * FROM s"
    assert sqlite.execute(query).fetchone()[0] == model.predict(rows).item()


@pytest.mark.parametrize("dialect", [name for name in ENGINES if name != "mariadb"])
def test_sql_spells_each_sum_once(dialect):
    model = attrs.evolve(three_classes(6, 3), base=(0.125, 0.375, 0.625))
    for options in ({}, {"output": "probability", "of_class": "a"}):
        code = model.export("sql", dialect=dialect, **options)
        assert [len(re.findall(rf"{base}(?!\d).*\n\s*\+", code)) for base in model.base] == [1, 1, 1]


@pytest.mark.parametrize("form", ["select", "view", "dbt"])
@pytest.mark.parametrize(
    ("model", "output"), [(CARD, "reasons"), (CARD, "score"), (three_classes(3, 2), "label")]
)
def test_every_form_of_sql(model, output, form):
    table = None if form == "dbt" else "t"
    alias = table and "answer"
    assert model.verify(dialect="sqlite", form=form, table=table, alias=alias, output=output).ok


def test_a_view_has_a_column_for_each_reason(sqlite):
    rows = pl.DataFrame({"age": [20, 50, -999], "score": [0.0, 0.5, 0.5], "plan": ["basic", "pro", "pro"]})
    with open_database(sqlite) as database:
        database.load("people", rows)
    view = CARD.export("sql", dialect="sqlite", output="reasons", form="view", table="people")
    sqlite.execute(view.replace("CREATE", "CREATE TEMPORARY"))
    found = sqlite.execute("SELECT reason_1, reason_2, reason_3 FROM people_scored").fetchall()
    assert found == CARD.reasons(rows).rows()
    assert [sum(text is not None for text in row) for row in found] == [3, 0, 1]


@pytest.mark.parametrize(
    ("dialect", "reader"),
    [("sqlserver", "tsql"), ("bigquery", "bigquery"), ("snowflake", "snowflake"), ("trino", "trino")],
)
def test_dialects_that_are_not_run_parse(dialect, reader):
    trees = three_classes(6, 3, scale=5000.0)
    for model, options in [
        (CARD, {"output": "reasons"}),
        (trees, {"output": "probability", "of_class": "a"}),
    ]:
        code = model.export("sql", dialect=dialect, form="select", table="t", **options)
        assert need_module("sqlglot").parse_one(code, reader).named_selects[-1] in ("reason_3", "probability")


def test_verify_catches_a_fault_in_any_term():
    model = large_ensemble(8, 4, n_features=6)
    code = model.export("python", output="score")
    faults = list(re.finditer(r"(?<= <)=|(?<= >)(?= )|\w+ is None or ", code))
    assert len(faults) >= 24
    for fault in faults:
        wrong = code[: fault.start()] + ("" if fault[0] else "=") + code[fault.end() :]
        try:
            assert not model.verify("python", code=wrong, output="score").ok, wrong
        except RulekitError as error:
            assert "TypeError" in str(error)


def test_verify_catches_a_moved_cutoff_and_an_imprecise_link():
    label, probability = (CARD.export("python", output=output) for output in ("label", "probability"))
    found = CARD.verify("python", code=label.replace("< 600", "<= 600"))
    assert "the model gives 'good', the code gave 'bad'" in str(found)
    assert not CARD.verify("python", code=probability.replace("30.0", "30.00000001"), output="probability").ok


def test_markdown_shows_a_card_as_tables():
    page = MarkdownIt("commonmark").enable("table").render(CARD.export("markdown"))
    tables = ElementTree.fromstring(f"<page>{page}</page>").findall("table")
    rules, scale, bands = ([[cell.text for cell in row] for row in table.iter("tr")] for table in tables)
    assert [row[2] for row in rules] == ["Points", "610", "-10", "+25", "-15"]
    assert ["600", "50.0%"] in scale
    assert bands[1] == ["585 to 599", "30", "70.0%"]
    assert "a value of -999 counts as missing" in page


_STUMP = large_ensemble(1, 2).trees[0]


@pytest.mark.parametrize(
    ("model", "target", "options", "message"),
    [
        (CARD, "dot", {}, "A diagram cannot show this Scorecard"),
        (large_ensemble(2, 2), "markdown", {}, "A table cannot show this Ensemble"),
        (CARD, "sql", {"output": "rule_id"}, "no output 'rule_id'"),
        (large_ensemble(2, 2), "python", {"output": "reasons"}, "no output 'reasons'"),
        (rulekit.parse_rules("IF x > 1 THEN y = 1\nELSE y = 0"), "sql", {"output": "score"}, "no output"),
        (CARD, "sql", {"output": "score", "of_class": "bad"}, "one score"),
        (three_classes(3, 2), "sql", {"output": "score"}, "Say whose score"),
        (CARD, "jsonlogic", {"output": "probability"}, "has no exp"),
        (CARD, "pmml", {}, "cannot read a column 'score'"),
        (CARD, "sql", {"columns": {"age": "rulekit_sum1"}}, "needs the name"),
        (large_ensemble(100, 31), "sql", {"dialect": "trino"}, "comparisons.*`distil`"),
        (large_ensemble(500, 2), "sql", {"dialect": "oracle"}, "terms in one sum.*`distil`"),
        (attrs.evolve(large_ensemble(1, 2), trees=(_STUMP,) * 50_001), "sql", {}, "leaves.*`distil`"),
        (CARD, rulekit.Target("old", "{{ rules | length }}"), {}, "a sum has no `rules`"),
        (CARD, rulekit.Target("old", "{{ program.decision }}"), {}, "not a sum"),
    ],
)
def test_what_cannot_be_written_is_refused(model, target, options, message):
    with pytest.raises(RulekitError, match=message):
        model.export(target, **options)
