"""Rules with OR, a name and a reason."""

import itertools

import polars as pl
import pytest

import rulekit
from rulekit.model.storage import from_json, to_json

POLICY = """
7: IF age < 21 OR (debt > 5 AND home = "rent") THEN decision = "decline" NAME "ko-1" REASON "<21 & 'new'"
3: IF home != "own" AND (age > 70 OR debt IS MISSING) THEN decision = "review" NAME "second look"
4: IF debt > 9 THEN decision = "review"
9: ELSE decision = "approve"
"""
ROWS = pl.DataFrame(
    list(itertools.product([18.0, 40.0, 80.0, None], [1.0, 6.0, 10.0, None], ["own", "rent", "other", None])),
    ["age", "debt", "home"],
    orient="row",
)


def expected_ids():
    age, debt, home = pl.col("age"), pl.col("debt"), pl.col("home")
    first = pl.when((age < 21) | ((debt > 5) & (home == "rent"))).then(7)
    second = first.when((home != "own") & ((age > 70) | debt.is_null())).then(3)
    return ROWS.select(second.when(debt > 9).then(4).otherwise(9)).to_series().to_list()


def test_a_rule_with_or_has_one_id():
    policy = rulekit.parse_rules(POLICY)
    assert policy.n_rules == 4
    assert policy.rule_ids(ROWS).to_list() == expected_ids()


def test_a_reason_falls_back_on_the_name_and_then_the_conditions():
    reasons = {7: "<21 & 'new'", 3: "second look", 4: "debt > 9", 9: "no other rule applies"}
    assert rulekit.parse_rules(POLICY).rule_reasons(ROWS).to_list() == [reasons[i] for i in expected_ids()]


def test_text_and_json_keep_everything():
    policy = rulekit.parse_rules(POLICY)
    assert POLICY.strip() in str(policy)
    assert from_json(to_json(policy)) == policy


@pytest.mark.parametrize(
    ("tests", "printed"),
    [
        ("a = 1 OR b = 2 AND c = 3", "a = 1 OR (b = 2 AND c = 3)"),
        ("((a = 1) OR (b = 2)) AND c = 3", "(a = 1 AND c = 3) OR (b = 2 AND c = 3)"),
        ("a > 1 OR a IS MISSING OR b = 2", "a > 1 (or missing) OR b = 2"),
        ("a > 1 OR MISSING AND b = 2", "a > 1 (or missing) AND b = 2"),
        ("a > 1 OR unseen = 2", "a > 1 OR unseen = 2"),
    ],
)
def test_and_binds_first(tests, printed):
    assert f"IF {printed} THEN" in str(rulekit.parse_rules(f'IF {tests} THEN "x" ELSE "y"'))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("IF " + " AND ".join(f"(a{i} = 1 OR b{i} = 1)" for i in range(40)) + " THEN 1 ELSE 0", "over 1,000"),
        ("IF " + "(" * 5000 + "a = 1" + ")" * 5000 + " THEN 1 ELSE 0", "nest over 50"),
        ("10 BASE +5 IF a = 1 OR b = 1", "with points has no OR"),
        ('IF a = 1 THEN 1 NAME "x" NAME "y" ELSE 0', "name is declared twice"),
    ],
    ids=["wide", "deep", "points", "name"],
)
def test_refusals(text, message):
    with pytest.raises(rulekit.RulekitError, match=message):
        rulekit.parse_rules(text)


def test_a_rule_is_dead_only_if_all_its_clauses_are(caplog):
    rulekit.parse_rules("IF a > 1 THEN 1\nIF a > 2 OR b > 1 THEN 2\nIF a > 3 OR b > 2 THEN 3\nELSE 0")
    assert caplog.messages == ["Rule 3 (line 3) can never fire: the rules above take all its rows."]


@pytest.mark.parametrize("target", ["markdown", "dot", "mermaid"])
def test_documents_show_every_clause_and_the_name(target):
    text = rulekit.parse_rules(POLICY).export(target)
    assert all(word in text for word in ("OR", "rent", "MISSING"))
    assert text.count("ko-1") == 1
