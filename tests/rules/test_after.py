"""Adding rules to a policy."""

import numpy as np
import polars as pl
import pytest

import rulekit
from rulekit import RulekitError, fit_rules, parse_rules

POLICY = """
10: IF score < 20 OR home = "none" THEN decision = "decline" NAME "floor"
20: IF age > 75 THEN decision = "approve"
30: IF debt > 95 THEN decision = "review"
40: ELSE decision = "approve"
"""


def applications(rows=4000):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "score": random.integers(0, 100, rows),
            "debt": random.integers(0, 100, rows),
            "age": random.integers(18, 80, rows),
            "home": random.choice(["own", "rent", "none"], rows, p=[0.5, 0.45, 0.05]),
        }
    )
    risk = pl.when(pl.col("score") < 20).then(0.3).when((pl.col("debt") > 70) & (pl.col("score") < 45))
    is_bad = random.random(rows) < frame.select(risk.then(0.6).otherwise(0.03)).to_series().to_numpy()
    return frame.with_columns(status=np.where(is_bad, "bad", "good"))


ROWS = applications()


def extended(policy, rows=ROWS, **options):
    """The new model, and the rows that its new rules take. No other row may have changed its rule."""
    model = fit_rules(rows, "status", after=policy, effort=0.2, **options)
    before, after = policy.rule_ids(ROWS), model.rule_ids(ROWS)
    is_new = after > max(policy.outcomes)
    assert before.filter(~is_new).equals(after.filter(~is_new))
    assert policy.predict(ROWS).filter(is_new).n_unique() == 1
    assert rulekit.diff(model, parse_rules(str(model))).same
    return model, ROWS.filter(is_new)


def test_the_budget_is_a_share_of_all_rows_and_old_rules_stay_as_they_are():
    policy = parse_rules(POLICY)
    model, flagged = extended(policy, for_class="bad", budget=0.03)
    assert model.members[:3] == policy.members[:3]
    assert model.members[-1] == policy.members[-1]
    assert 0.025 < flagged.height / ROWS.height <= 0.03
    assert (flagged["status"] == "bad").mean() > 0.5
    assert set(policy.rule_ids(flagged)) == {40}
    assert set(model.predict(flagged)) == {"decline"}


def test_declined_rows_need_no_outcome_and_there_need_be_no_budget():
    policy = parse_rules(POLICY)
    booked = ROWS.with_columns(status=pl.when(policy.predict(ROWS) != "decline").then("status"))
    model, flagged = extended(policy, booked)
    assert set(model.predict(flagged)) == {"decline"}
    assert (flagged["status"] == "bad").mean() > 0.4


def test_the_decision_can_be_named_and_weights_count_in_the_budget():
    weights = np.where(ROWS["score"] < 20, 6.0, 1.0)
    model, flagged = extended(
        parse_rules(POLICY), for_class="bad", budget=0.02, decision="review", weights=weights
    )
    assert set(model.predict(flagged)) == {"review"}
    assert 0.016 < flagged.height / weights.sum() <= 0.02


def test_a_policy_in_the_datas_classes_is_counted_again():
    model, flagged = extended(
        parse_rules('IF score < 20 THEN y = "bad" ELSE y = "good"'),
        exclude=["score"],
        for_class="bad",
        budget=0.05,
    )
    assert flagged.height
    assert all(test.column != "score" for rule in model.members[1:] for test in rule.conditions)
    assert model.predict_proba(ROWS)["bad"].mean() == pytest.approx((ROWS["status"] == "bad").mean())


def test_every_leaf_that_approves_lets_rows_through():
    decided = ROWS.with_columns(
        decision=pl.when((pl.col("age") < 25) | (pl.col("score") < 20))
        .then(pl.lit("no"))
        .otherwise(pl.lit("yes"))
    )
    tree = rulekit.fit(decided, "decision", features=["age", "score"], prune=None)
    model, flagged = extended(tree, for_class="bad", budget=0.03)
    assert set(tree.predict(flagged)) == {"yes"}
    assert set(model.predict(flagged)) == {"no"}


@pytest.mark.parametrize("test", ['home = "rent"', 'home = "N/A"', 'home != "own"', 'code = "7"'])
def test_a_file_is_routed_as_the_policy_predicts_it(test, tmp_path, caplog):
    path = tmp_path / "rows.csv"
    homes, codes = ["rent", "Rent", "Rent", "N/A", "own"], ["7", "8"]
    ROWS.with_columns(home=pl.Series(homes * 800), code=pl.Series(codes * 2000)).write_csv(path)
    policy = parse_rules(f'IF {test} THEN decision = "decline" ELSE decision = "approve"')
    with caplog.at_level("INFO", "rulekit"):
        model = fit_rules(path, "status", after=policy, for_class="bad", effort=0.2)
    passed = policy.rule_ids(path) == 2
    assert f"lets through {passed.sum():,} rows" in caplog.text
    assert (model.rule_ids(path) != 1).equals(passed)


def test_a_spec_and_a_streamed_file_take_the_policy_from_its_file(tmp_path):
    ROWS.write_csv(tmp_path / "rows.csv")
    (tmp_path / "policy.rules").write_text(POLICY)
    settings = (
        'rules = true\nafter = "policy.rules"\nfor_class = "bad"\nbudget = 0.03\neffort = 0.2\nstream = true'
    )
    (tmp_path / "rulekit.toml").write_text(
        f'data = "rows.csv"\ntarget = "status"\nmodel = "new.json"\n{settings}'
    )
    rulekit.build(tmp_path / "rulekit.toml")
    model = rulekit.load(tmp_path / "new.json")
    assert 0.025 < (model.rule_ids(ROWS) > 40).mean() <= 0.03


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        ('IF score >= 45 THEN d = "approve" ELSE d = "decline"', {}, "Name what they should give"),
        (POLICY, {"decision": "approve"}, "already gives 'approve'"),
        (POLICY, {"missing": ["99"]}, "would change what the policy's rules do"),
        ('IF score >= 0 THEN d = "x" ELSE d = "y"', {}, "No row that the policy lets through"),
        ("IF score > 90 THEN d = 1.5 ELSE d = 0.5", {"effort": 0.01}, "policy is for regression"),
        ('IF income > 0 THEN d = "x" ELSE d = "y"', {}, "'income'"),
    ],
)
def test_refusals(policy, options, message):
    with pytest.raises(RulekitError, match=message):
        fit_rules(ROWS, "status", after=parse_rules(policy), **options)
