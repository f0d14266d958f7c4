import polars as pl
import pytest

import rulekit
from support.cli import run
from support.needs import EXAMPLES

CHURN = pl.read_csv(EXAMPLES / "churn.csv")


def test_refit_keeps_the_rules_and_the_event_and_learns_the_points():
    card = rulekit.fit_scorecard(CHURN, "churn", positive="no", max_rules=3)
    opposite = CHURN.with_columns(pl.col("churn").replace({"yes": "no", "no": "yes"}))
    refitted = card.refit(opposite)
    assert refitted.positive == "no"
    assert card.n_rules == 3
    for old, new in zip(card.members, refitted.members, strict=True):
        assert (old.id, old.conditions) == (new.id, new.conditions)
        assert old.points * new.points < 0


def test_a_function_for_one_learner_takes_no_other():
    with pytest.raises(rulekit.RulekitError, match="To choose another, use `fit`"):
        rulekit.fit_scorecard(CHURN, "churn", learner="tree")


def test_a_score_keeps_its_meaning_after_a_refit():
    card = rulekit.fit_scorecard(CHURN, "churn", base_score=600)
    refitted = card.refit(CHURN.head(1200))
    assert refitted.link == card.link
    assert abs(refitted.points(CHURN).mean() - card.points(CHURN).mean()) < 10
    assert card.refit(CHURN, double_odds=40).link.scale != card.link.scale


def test_the_command_refits_as_the_method_does(tmp_path):
    card = rulekit.fit_scorecard(CHURN, "churn", positive="no", base_score=600, max_rules=3, missing=["0"])
    old, new, data = tmp_path / "old.rules", tmp_path / "new.json", EXAMPLES / "churn.csv"
    card.save(old)
    run("fit", data, "--target", "churn", "--refit", old, "--no-score", "-o", new)
    refitted = rulekit.load(new)
    assert (refitted.positive, refitted.reading.missing) == ("no", card.reading.missing)
    assert refitted.points(data).equals(card.refit(data).points(data))
