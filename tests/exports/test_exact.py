"""Every executable target gives the model's answer, on an evaluator that is not ours."""

import functools
import os
from datetime import datetime

import polars as pl
import pytest
from hypothesis import Phase, given, reject, settings
from hypothesis import strategies as st

import rulekit
from rulekit import Column, OneOf, Outcome, Rule, RuleSet
from support.engines import ENGINES
from support.models import AWKWARD, deep_tree, models_and_rows, wide_tree
from support.needs import CLASSIFICATION_TABLES, REGRESSION_TABLES, TINY_TABLES, shared_table

# For a longer search: SEARCH=20 pytest tests/exports/test_exact.py
_SEARCH = int(os.environ.get("SEARCH", 1))
_EXAMPLES = {"spark": 6, "clickhouse": 10, "javascript": 10, "jsonlogic": 10, "pmml": 10, "jpmml": 10}


def test_any_model_on_any_rows(runner):
    @settings(max_examples=_EXAMPLES.get(runner.name, 25) * _SEARCH, phases=[Phase.generate])
    @given(models_and_rows(), st.sampled_from(["label", "rule_id", "probability"]))
    def check(case, output):
        model, rows = case
        options = {"output": output}
        if output == "probability":
            options = {"output": output, "of_class": model.classes[0]} if model.classes else {}
        try:
            code = runner.export(model, **options)
        except rulekit.RulekitError:
            reject()  # refusals do not count as examples
        verification = runner.verify(model, data=rows, code=code, **options)
        assert verification.ok, f"{verification}\n{code}"

    check()


def test_odd_names_and_categories_stay_data(runner):
    """Each is a column's name, a category and a label at once. Only a name may be refused."""
    names = [name for name in AWKWARD if _takes_name(runner, name)]
    assert len(names) >= len(AWKWARD) - 2
    rules = [
        Rule(number, (OneOf(name, (name,)), OneOf("all", tuple(AWKWARD))), Outcome(name))
        for number, name in enumerate(names, 1)
    ]
    model = RuleSet(
        target=Column(" ".join(AWKWARD), "String"),
        classes=(*names, "none"),
        features=tuple(Column(name, "String") for name in [*names, "all"]),
        method=" ".join(AWKWARD),
        members=(*rules, Rule(0, (), Outcome("none"))),
    )
    verification = runner.verify(model)
    assert verification.ok, verification
    assert verification.n_rules_reached == model.n_rules


def _takes_name(runner, name):
    try:
        runner.export(rulekit.parse_rules("IF x > 1 THEN y = 1\nELSE y = 2"), columns={"x": name})
    except rulekit.RulekitError as error:
        assert "columns" in str(error)
        return False
    return True


def test_a_constant_target_gives_code_that_runs(runner):
    frame = pl.DataFrame({"x": [1.0, 2.0], "y": ["same", "same"]})
    verification = runner.verify(rulekit.fit(frame, target="y"), data=frame)
    assert verification.ok
    assert verification.n_data_rows == 2


@pytest.mark.parametrize("runner", [*ENGINES, "python", "polars"], indirect=True)
def test_a_date_is_compared_with_the_day_of_a_timestamp(runner):
    model = rulekit.parse_rules("IF x > 2024-03-10 THEN y = 1\nIF x = 2024-03-10 THEN y = 2\nELSE y = 3")
    rows = pl.DataFrame({"x": [datetime(2024, 3, day, hour) for day in (9, 10, 11) for hour in (0, 23)]})
    assert model.predict(rows).to_list() == [3, 3, 2, 2, 1, 1]
    verification = runner.verify(model, data=rows)
    assert verification.ok, verification


@pytest.mark.parametrize("runner", ["python", "polars", "javascript"], indirect=True)
@pytest.mark.parametrize("learned", ["Int64", "Decimal(10, 2)"])
def test_whole_numbers_may_come_as_floats_with_nan(runner, learned):
    model = rulekit.parse_rules(f"IF x > 18 THEN y = 1\nELSE y = 0\nCOLUMNS x {learned}")
    verification = runner.verify(model, data=pl.DataFrame({"x": [18.0, 18.5, float("nan"), None]}))
    assert verification.ok, verification


@pytest.mark.parametrize(
    "labels",
    [
        pl.Series([0.1, -2.5, 1.0], dtype=pl.Float32),
        pl.Series([2**64 - 1, 2**63 - 1, 0], dtype=pl.UInt64),
        pl.Series(["lo", "Lo", ""], dtype=pl.Enum(["lo", "Lo", "", "unused"])),
    ],
    ids=["float", "huge", "enum"],
)
def test_classes_of_odd_types(runner, labels):
    frame = pl.DataFrame({"x": [1, 2, 3], "y": labels})
    model = rulekit.fit(frame, target="y", task="classification", min_leaf=1, prune=None)
    assert model.n_rules == 3
    if labels.dtype == pl.UInt64 and runner.name in ("sqlite", "jsonlogic", "pmml", "jpmml"):
        with pytest.raises(rulekit.RulekitError, match="choose another"):
            runner.export(model)
    else:
        verification = runner.verify(model)
        assert verification.ok, verification


@functools.cache
def _fitted(name):
    frame, target = shared_table(name)
    algorithm = "cart" if name in REGRESSION_TABLES or len(name) % 2 else "c45"
    model = rulekit.fit(frame, target=target, algorithm=algorithm, max_leaves=40 * _SEARCH, prune=None)
    return model, frame.head(500 * _SEARCH**2)


def test_models_of_public_tables(runner):
    for name in CLASSIFICATION_TABLES + REGRESSION_TABLES + TINY_TABLES:
        model, frame = _fitted(name)
        columns = {column: column.replace(".", "_") for column in model.inputs}
        verification = runner.verify(model, data=frame, columns=columns)
        assert verification.ok, f"{name}: {verification}"
        assert verification.n_data_rows == frame.height


@pytest.mark.parametrize("runner", ["sqlite", "duckdb", "postgres", "python"], indirect=True)
@pytest.mark.parametrize(("build", "size"), [(deep_tree, 200), (wide_tree, 5000)])
def test_deep_and_wide_trees(runner, build, size):
    verification = runner.verify(build(size))
    assert verification.ok, verification
    assert verification.n_rules_reached == verification.n_rules >= size


@pytest.mark.parametrize("runner", ["python", "polars", "javascript"], indirect=True)
def test_a_tree_deeper_than_any_interpreter_nests(runner):
    model = deep_tree(3100)
    rows = pl.DataFrame({"x": [None, 0.0, 0.05, -400.0, 77.7]})
    assert model.depth == 3100
    assert runner.verify(model, data=rows).ok
