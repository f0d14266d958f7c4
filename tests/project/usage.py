"""Sample usage, which mypy checks and nothing runs."""

from pathlib import Path
from typing import assert_type

import polars as pl

import rulekit


def evenness(splits: rulekit.Splits) -> rulekit.Floats:
    return rulekit.divide(splits.weights[0], splits.weights[1])


def use(frame: pl.DataFrame, data: rulekit.Data) -> None:
    tree = rulekit.fit(frame, "churn", max_depth=4, min_leaf=0.01, exclude=["id"], positive="yes")
    assert_type(tree, rulekit.Tree)
    rulekit.fit("churn.csv", target="churn", features="age", decimal="comma", plugins=[Path("mine.py")])
    rulekit.fit(frame.lazy(), "y", criterion=evenness, prune=None, monotone={"age": "increasing"})
    rulekit.fit({"x": [1, 2], "y": [0, 1]}, "y", algorithm="c45", confidence=0.1, a_plugins_own=[1])
    rulekit.fit(rulekit.SqlTable("duckdb:///shop.duckdb", "customers"), "y", class_weights="balanced")
    assert_type(rulekit.fit(data, "y", learner="oner", min_rows=5), rulekit.Model)
    rules = rulekit.fit_rules(Path("churn.parquet"), "churn", max_rules=5, for_class="yes")
    assert_type(rules, rulekit.RuleSet)
    card = rulekit.fit_scorecard(data, "status", positive="bad", base_score=600)
    assert_type(card.points(frame), pl.Series)
    assert_type(card.reasons(frame, top=2), pl.DataFrame)
    assert_type(rulekit.explain(data, "y", node=2, algorithm="id3"), rulekit.Explanation)
    assert_type(rulekit.compare(data, "y", criteria=["gini", evenness], cv=3), pl.DataFrame)
    assert_type(rulekit.import_model("bands.csv", plugins=["mine.py"]), rulekit.Model)

    assert_type(tree.predict("new.csv", missing=["?", -999]), pl.Series)
    assert_type(tree.predict_proba(frame), pl.DataFrame)
    assert_type(tree.rule_ids(frame), pl.Series)
    assert_type(tree.evaluate(data, weights="n", level=0.9), rulekit.Evaluation)
    assert_type(rules.recount(data), rulekit.RuleSet)
    assert_type(tree.to_polars(output="probability"), pl.Expr)
    assert_type(tree.verify("sql", dialect="sqlite", data=frame).ok, bool)
    Path("churn.sql").write_text(tree.export("sql", dialect="postgres", form="view", table="customers"))
    Path("churn.html").write_text(tree.report(data, title="Churn"))
