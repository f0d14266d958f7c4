"""A statistic is written in SQL as Polars means it, or refused."""

from decimal import Decimal

import polars as pl
import pytest

import rulekit

A, B, WORD, MONEY = map(pl.col, ("a", "b", "word", "money"))
FRAME = pl.DataFrame(
    {
        "a": [1, 2, 300, None],
        "b": [7, 5, 2, 1],
        "word": ["a", "B", "c", None],
        "money": [Decimal("1.25")] * 4,
        "y": [True, True, False, False],
    }
)


def total(statistic, **source):
    seen = []

    def score(splits):
        seen.append(splits.parent.extra["s"][0])
        return splits.weights[0]

    criterion = rulekit.Criterion("total", score, statistics={"s": statistic})
    rulekit.fit(**source, target="y", features=["b"], criterion=criterion, prune=None, max_depth=1)
    return seen[0]


@pytest.mark.parametrize(
    "statistic",
    [
        A.cast(pl.Int8, strict=False),
        A.eq_missing(2),
        A // 2,
        A.is_in([1, None], nulls_equal=True),
        A.fill_null(strategy="max"),
        A & B,
        WORD < "b",
        MONEY.cast(pl.Decimal(9, 1)),
    ],
    ids=str,
)
def test_an_operation_that_only_resembles_a_known_one_is_refused(put, statistic):
    with pytest.raises(rulekit.RulekitError, match="cannot be written in SQL"):
        total(statistic, **put("duckdb", FRAME))


@pytest.mark.parametrize("step", [1, -1])
def test_the_order_in_which_polars_lists_inputs_does_not_matter(put, monkeypatch, step):
    pop = type(A.meta).pop
    monkeypatch.setattr(type(A.meta), "pop", lambda self: pop(self)[::step])
    statistic = pl.when(A < B).then((A - B).alias("gap") / 2).otherwise(A.fill_null(B))
    assert total(statistic, **put("duckdb", FRAME)) == -3 - 1.5 + 300 + 1
