"""Decisions against what happened: `evaluate` with an outcome, and the swap set of `diff`."""

import json

import attrs
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rulekit
from rulekit import RulekitError, diff, parse_rules
from rulekit.evaluation import rows as reading
from support import loans
from support.cli import run

TEXT = """
IF late_payments >= 2 OR income < 20000 THEN decision = "decline" NAME "risky"
IF age < 25 THEN decision = "review"
IF purpose = "debt" AND amount > 9000 THEN decision = "review"
ELSE decision = "approve"
"""
POLICY, STRICTER = parse_rules(TEXT), parse_rules(TEXT.replace("25", "30"))
TESTS = [
    (pl.col("late_payments") >= 2) | (pl.col("income") < 20000),
    pl.col("age") < 25,
    (pl.col("purpose") == "debt") & (pl.col("amount") > 9000),
]
ROWS = loans.loans(900).with_columns(status=np.random.default_rng(1).choice(["bad", "good", "good", ""], 900))
ROWS = ROWS.with_columns(pl.col("status").replace("", None))
OPTIONS = {"outcome": "status=bad", "weights": "w", "value": "amount"}


def by_hand(where):
    rows = ROWS.filter(where)
    known, bad = rows.drop_nulls("status"), rows.filter(status="bad")
    rate = bad["w"].sum() / known["w"].sum()
    return pytest.approx((rows["w"].sum(), bad["w"].sum(), rate, (bad["w"] * bad["amount"]).sum()))


def measures(table, scope=""):
    return table.select(scope + name for name in ("rows", "events", "event_rate", "value")).rows()


def test_each_rule_and_decision_in_order_alone_and_only():
    found = POLICY.evaluate(ROWS, **OPTIONS)
    first, second, third = TESTS
    rest = ~(first | second | third)
    taken = [first, ~first & second, ~first & ~second & third, rest]
    only = [first & ~second & ~third, ~first & second & ~third, ~first & ~second & third, rest]
    for scope, tests in (("", taken), ("alone_", [*TESTS, rest]), ("only_", only)):
        assert measures(found.rules, scope) == [by_hand(test) for test in tests]
    assert found.decisions["decision"].to_list() == ["approve", "decline", "review"]
    assert measures(found.decisions, "alone_")[2] == by_hand(second | third)
    assert (
        measures(found.decisions, "only_")[2]
        == measures(found.decisions)[2]
        == by_hand(~first & (second | third))
    )
    assert found.rules["share"].sum() == pytest.approx(1)
    assert f"known for {ROWS['status'].count()} of 900 rows" in str(found)


def test_a_file_in_batches_and_a_database_give_the_same(tmp_path, monkeypatch, duckdb):
    monkeypatch.setattr(reading, "_BATCH_ROWS", 100)
    ROWS.write_csv(tmp_path / "rows.csv")
    duckdb.execute(f"CREATE TEMP TABLE swapped AS FROM '{tmp_path / 'rows.csv'}'")
    rules, swaps = POLICY.evaluate(ROWS, **OPTIONS).rules, diff(POLICY, STRICTER, ROWS, **OPTIONS).swaps
    for data in (tmp_path / "rows.csv", ROWS.lazy(), rulekit.SqlTable(duckdb, "swapped")):
        assert_frame_equal(POLICY.evaluate(data, **OPTIONS).rules, rules)
        assert_frame_equal(diff(POLICY, STRICTER, data, **OPTIONS).swaps, swaps)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("1 0 NA", "1"),
        ("1.0 0.0 NA", "1"),
        ("true false NA", "True"),
        ("Bad good NA", "bad"),
        ("<=5 >5 NA", "<=5"),
    ],
)
def test_the_event_is_named_as_it_is_written(written, value, tmp_path):
    (tmp_path / "rows.csv").write_text("x,a=b\n" + "".join(f"1,{word}\n" for word in written.split()))
    model = parse_rules("IF x > 0 THEN d = 1.5 ELSE d = 0")
    found = model.evaluate(tmp_path / "rows.csv", outcome=f"a=b={value}")
    assert found.metrics == {"rows": 3, "known": 2, "events": 1, "event_rate": 0.5}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs column 'decision'.*--outcome COLUMN=VALUE"),
        ({"target": "status"}, "accuracy would mean nothing.*--outcome COLUMN=VALUE"),
        ({"outcome": "status"}, "COLUMN=VALUE"),
        ({"outcome": "staus=bad"}, "Did you mean 'status'"),
        ({"outcome": "status=baad"}, "Did you mean 'bad'"),
        ({"outcome": "status=bad", "weights": "purpose"}, "must be numbers"),
        ({"outcome": "status=bad", "positive": "bad"}, "Leave out"),
    ],
)
def test_advice(options, message):
    with pytest.raises(RulekitError, match=message):
        POLICY.evaluate(ROWS, **options)


def test_a_category_that_no_row_has_gets_one_notice(caplog):
    parse_rules(TEXT.replace('"debt"', '"dept"')).evaluate(ROWS, outcome="status=bad")
    assert caplog.text.count("'dept', which no row has. Did you mean 'debt'?") == 1


def test_no_outcome_is_known_yet(caplog):
    found = POLICY.evaluate(ROWS.with_columns(status=None), outcome="status=bad")
    assert (found.n_known, found.rules["event_rate"].count(), found.rules["rows"].sum()) == (0, 0, 900)
    assert "holds no value" in caplog.text and "known for 0 of 900" in str(found)


def test_the_swap_set_of_any_two_models(tmp_path):
    card = attrs.evolve(loans.scorecard(), cutoff=610)
    change = diff(POLICY, card, ROWS, output=tmp_path / "moved.parquet", **OPTIONS)
    old, new = POLICY.predict(ROWS), card.predict(ROWS)
    cells = change.swaps.select("old", "new").rows()
    assert cells == sorted(set(zip(old, new, strict=True)))
    assert measures(change.swaps) == [by_hand((old == before) & (new == after)) for before, after in cells]
    moved = ROWS.with_columns(old_decision=old, old_rule=POLICY.rule_ids(ROWS), new_decision=new)
    assert_frame_equal(pl.read_parquet(tmp_path / "moved.parquet"), moved)
    assert card.evaluate(ROWS, **OPTIONS).decisions["rows"][0] == ROWS.filter(new == "bad")["w"].sum()


def test_amounts_are_grouped_by_the_way_they_move():
    old, new = (loans.ensemble("identity", "loss", (), n_trees) for n_trees in (5, 6))
    change, rise = diff(old, new, ROWS, tolerance=0.1), new.predict(ROWS) - old.predict(ROWS)
    counts = {"higher": (rise > 0.1).sum(), "lower": (rise < -0.1).sum(), "same": (rise.abs() <= 0.1).sum()}
    assert dict(change.swaps["direction", "rows"].rows()) == {way: n for way, n in counts.items() if n}
    assert (change.swaps["new_mean"] * change.swaps["share"]).sum() == pytest.approx(new.predict(ROWS).mean())


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    POLICY.save("old.json")
    (tmp_path / "same.rules").write_text(TEXT)
    STRICTER.save("new.json")
    ROWS.with_columns(id=pl.lit("007")).write_csv("rows.csv")
    assert run("diff", "old.json", "same.rules").status == 0
    assert run("diff", "old.json", "absent.json").status == 2
    assert run("diff", "old.json", "same.rules", "--max-steps=0").status == 3
    assert run("diff", "old.json", "new.json", "rows.csv", "-o", "rows.csv").status == 2
    done = run(
        "diff", "old.json", "new.json", "rows.csv", "--outcome=status=bad", "-o", "moved.csv", "--json"
    )
    found, moved = json.loads(done.out), pl.read_csv("moved.csv", infer_schema=False)
    assert (done.status, found["same"], set(moved["id"])) == (1, False, {"007"})
    assert found["n_changed"] == moved.height == (POLICY.predict(ROWS) != STRICTER.predict(ROWS)).sum()
    for share, status in ((found["changed_share"], 0), (found["changed_share"] - 0.001, 1)):
        assert run("diff", "old.json", "new.json", "rows.csv", "--max-changed", share).status == status
    measured = json.loads(run("evaluate", "old.json", "rows.csv", "--outcome=status=bad", "--json").out)
    assert measured["metrics"]["known"] == ROWS["status"].count()
    assert (len(measured["decisions"]), measured["rules"][0]["name"]) == (3, "risky")


@pytest.mark.parametrize(("small", "shown"), [(27, ["4,745", "27"]), (27.5, ["4,745.00", "27.50"])])
def test_the_values_of_a_column_are_printed_alike(small, shown):
    policy = rulekit.parse_rules('IF x > 1 THEN d = "a" ELSE d = "b"')
    rows = pl.DataFrame({"x": [2, 0], "bad": [1, 1], "loss": [4745.0, float(small)]})
    assert set(shown) <= set(str(policy.evaluate(rows, outcome="bad=1", value="loss")).split())


def test_a_file_may_name_the_outcome_and_the_value_in_another_case(tmp_path):
    (tmp_path / "rows.csv").write_text("X,STATUS,LOSS\n2,bad,5\n0,good,7\n")
    policy = rulekit.parse_rules('IF x > 1 THEN d = "a" ELSE d = "b"')
    metrics = policy.evaluate(tmp_path / "rows.csv", outcome="status=bad", value="loss").metrics
    assert (metrics["events"], metrics["value"]) == (1, 5)
