"""Large batches take a compiled path, which must agree with the plain one."""

import attrs
import polars as pl
import pytest
from hypothesis import assume, given, settings

import rulekit
from benchmarks import tables
from rulekit import CategorySplit, Column, Node, Outcome, ThresholdSplit
from rulekit.model import routing
from rulekit.model.walking import Walker
from support.models import models_and_rows, tree_of


def both_ways(model, rows, monkeypatch):
    found = []
    for many in (0, rows.height + 1):
        monkeypatch.setattr(routing, "_MANY_ROWS", many)
        found.append(attrs.evolve(model).rule_ids(rows).to_list())
    return found


def test_any_tree_on_any_rows(monkeypatch):
    walked, route = [], Walker.find_leaves
    monkeypatch.setattr(Walker, "find_leaves", lambda *arguments: walked.append(route(*arguments)))

    @settings(max_examples=150)
    @given(models_and_rows())
    def check(case):
        assume(isinstance(case[0], rulekit.Tree))
        compiled, plain = both_ways(*case, monkeypatch)
        assert compiled == plain

    check()
    assert len(walked) > 30


def test_many_blocks_of_mixed_columns_with_gaps(monkeypatch):
    frame = tables.mixed(300_000, 3, 3).with_columns(x=tables.half_missing(300_000)["x0"])
    frame = frame.with_columns(
        pl.when(pl.col("x").is_not_null()).then(pl.col("n1", "t1")), flag=pl.col("x") > 0
    )
    tree = rulekit.fit(frame.head(2000), "y", prune=None)
    compiled, plain = both_ways(tree, frame, monkeypatch)
    assert compiled == plain


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float32, pl.Int128, pl.Decimal(20, 1)])
def test_sets_of_numbers_beside_thresholds_on_one_column(dtype, monkeypatch):
    nodes = (
        Node(Outcome(0.0), CategorySplit("n", ((3, -1), (7, 2**40), ()), missing=1, unseen=2), (1, 2, 3)),
        *[Node(Outcome(0.0))] * 2,
        Node(Outcome(0.0), ThresholdSplit("n", 4, 0), (4, 5)),
        *[Node(Outcome(0.0))] * 2,
    )
    tree = tree_of([Column("n", "Int64")], nodes)
    rows = pl.DataFrame({"n": [3, -1, 7, 2**40, None, 4, -9, 5, 2**41]}).cast(dtype)
    assert both_ways(tree, rows, monkeypatch) == [[1, 1, 2, 2, 2, 3, 3, 4, 4]] * 2
