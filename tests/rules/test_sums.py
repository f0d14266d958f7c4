"""Scorecards and ensembles: their sums, links and files."""

import json
import math
import subprocess
import sys

import attrs
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings

from rulekit import CategorySplit, Column, Ensemble, EnsembleTree, Link, MissingSplit, RulekitError
from rulekit.model import routing, walking
from rulekit.model.storage import from_json, to_json
from rulekit.ruletext import rule_text
from support.sums import ensembles_and_rows, large_ensemble, sums_and_rows

STUMP = (MissingSplit("x"), None, None)
ROWS = pl.DataFrame({"x": [1.0, None]})


def stumps(link, classes, *values, **fields):
    """One stump, with a pair of values for each sum."""
    return Ensemble(
        target=Column("y", "String" if classes else "Float64"),
        classes=tuple(classes),
        features=(Column("x", "Float64"),),
        link=link,
        base=(0.0,) * len(values),
        trees=(EnsembleTree(STUMP, values),),
        **fields,
    )


@settings(max_examples=60)
@given(sums_and_rows())
def test_a_sum_is_its_base_plus_its_terms_in_order_and_survives_saving(case):
    model, rows = case
    expected = [np.full(rows.height, base) for base in model.base]
    for term in model.terms:
        expected[term.position] += term.model.predict(rows).to_numpy()
    loaded = from_json(to_json(model))
    assert loaded == model
    assert [column.to_list() for column in loaded.sums(rows)] == [sums.tolist() for sums in expected]
    assert len(model.predict(rows)) == rows.height
    if model.classes:
        assert model.predict_proba(rows).shape == (rows.height, len(model.classes))


@pytest.mark.parametrize(
    ("model", "predictions", "shares"),
    [
        (stumps(Link("identity", 2, 1), "", (1.0, -3.0)), [3, -5], None),
        (stumps(Link("exp"), "", (0.0, 1.0)), [1, pytest.approx(math.e)], None),
        (stumps(Link("logistic"), "ab", (0.0, math.log(3))), ["a", "b"], [0.5, 0.25]),
        (stumps(Link("logistic", -1), "ab", (0.0, -1e4), positive="a"), ["b", "a"], [0.5, 1]),
        (stumps(Link("logistic"), "ab", (1.0, 3.0), cutoff=2.0), ["a", "b"], [1 / (1 + math.e), 0.0474259]),
        (stumps(Link("softmax"), "abc", (0.0, 0.0), (0.0, 1e4), (0.0, 1e4)), ["a", "b"], [1 / 3, 0]),
        (stumps(Link("share", 0.5), "ab", (1.0, 1.5)), ["a", "b"], [0.5, 0.25]),
    ],
)
def test_each_link(model, predictions, shares):
    assert model.predict(ROWS).to_list() == predictions
    if shares:
        assert model.predict_proba(ROWS)["a"].to_list() == pytest.approx(shares)


def compiled_sums(model, rows, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(routing, "_MANY_ROWS", 5)
        return attrs.evolve(model).sums(rows)


def test_compiled_sums_equal_plain_ones_to_the_last_bit(monkeypatch):
    calls, add = [], walking.Walker.add_leaves
    monkeypatch.setattr(walking.Walker, "add_leaves", lambda *arguments: calls.append(add(*arguments)))

    @settings(max_examples=80)
    @given(ensembles_and_rows())
    def check(case):
        assert compiled_sums(*case, monkeypatch).equals(case[0].sums(case[1]))

    check()
    assert len(calls) > 30


@pytest.mark.parametrize("n_leaves", [20, 200])
def test_small_and_large_trees_on_many_rows(n_leaves):
    model, random = large_ensemble(5, n_leaves, 30), np.random.default_rng(0)
    values = random.integers(0, 280, (45_000, 30)) / 256
    rows = pl.DataFrame(np.where(values > 1, np.nan, values), [column.name for column in model.features])
    plain = pl.concat(model.sums(part) for part in rows.iter_slices(15_000))
    assert model.sums(rows).equals(plain)
    assert all(model.sums(rows.head(n)).equals(plain.head(n)) for n in (0, 1, 300))


@pytest.mark.parametrize("n_categories", [61, 62, 300])
def test_a_split_on_many_categories(n_categories, monkeypatch):
    names = [f"c{number:03}" for number in range(n_categories)]
    split = CategorySplit("x", (tuple(names[::2]), tuple(names[1::2])), missing=0, unseen=1)
    model = attrs.evolve(
        stumps(Link("identity"), "", (0.0, 1.0)),
        features=(Column("x", "String"),),
        trees=(EnsembleTree((split, None, None), ((0.0, 1.0),)),),
    )
    sums = compiled_sums(model, pl.DataFrame({"x": [None, "new", *names]}), monkeypatch)
    assert sums["sum"].to_list() == [number % 2 for number in range(n_categories + 2)]


def test_a_small_batch_does_not_load_numba(tmp_path):
    large_ensemble(50, 8, 1).save(tmp_path / "model.json")
    code = (
        "import sys, rulekit; rulekit.load('model.json').predict({'x0': [0.5] * 5000}); print(*sys.modules)"
    )
    assert "numba" not in subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)


def test_a_forest_saves_each_tree_once_for_all_its_classes():
    text = to_json(stumps(Link("share"), "abc", (1.0, 0.0), (0.0, 0.5), (0.0, 0.5)))
    assert text.count('"missing"') == 1


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("splits", [None, None]),
        ("splits", [{"kind": "missing", "column": "x"}, None]),
        ("splits", [{"kind": "missing", "column": "z"}, None, None]),
        ("values", [[1.0]]),
        ("values", [[1.0, math.nan]]),
        ("values", [[1.0, 2.0]] * 2),
        ("position", -1),
    ],
)
def test_a_damaged_tree_is_refused(key, value):
    document = json.loads(to_json(stumps(Link("identity"), "", (0.0, 1.0))))
    document["trees"][0][key] = value
    with pytest.raises(RulekitError, match="damaged"):
        from_json(json.dumps(document))


def test_an_ensemble_prints_a_summary_and_has_no_rule_text():
    model = large_ensemble(3, 4)
    assert "3 trees with 12 leaves" in str(model)
    assert model.n_conditions == sum(term.model.n_conditions for term in model.terms)
    with pytest.raises(RulekitError, match="ensemble"):
        rule_text(model)
