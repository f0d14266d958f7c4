"""What `rulekit monitor` counts, prints and refuses."""

import json
import math

import attrs
import numpy as np
import polars as pl
import pytest

import rulekit
from support.cli import run
from support.loans import ensemble, loans, scorecard
from support.needs import EXAMPLES

CHURN, NEXT = (pl.read_csv(EXAMPLES / name).drop("customer_id") for name in ("churn.csv", "churn_next.csv"))
POLICY = rulekit.parse_rules('IF support_calls >= 3 OR region = "south" THEN act = "call" ELSE act = "leave"')


@pytest.fixture(scope="module")
def tree():
    return rulekit.fit(CHURN, "churn")


def psi_of(drift):
    return dict(drift.columns.select("column", "psi").iter_rows())


def test_psi_is_the_textbooks_on_the_rules_own_threshold():
    newer = NEXT.with_columns(pl.col("support_calls") + 1)
    then, now = ((rows["support_calls"] >= 3).mean() for rows in (CHURN, newer))
    drift = rulekit.monitor(POLICY, newer, reference=CHURN)
    expected = (now - then) * (math.log(now / then) - math.log((1 - now) / (1 - then)))
    assert psi_of(drift)["support_calls"] == pytest.approx(expected)
    assert drift.columns.filter("drifted")["column"].to_list() == ["support_calls"]
    assert not rulekit.monitor(POLICY, newer, reference=CHURN, max_psi=5).columns["drifted"].any()


def test_a_saved_model_holds_what_its_training_table_would_tell(tree, tmp_path):
    tree.save(tmp_path / "model.json")
    saved = rulekit.monitor(rulekit.load(tmp_path / "model.json"), NEXT)
    assert saved.to_dict() == rulekit.monitor(tree, NEXT, reference=CHURN).to_dict() | {
        "reference": "training"
    }
    assert set(psi_of(saved)) == set(tree.inputs)


def test_counts_for_other_thresholds_are_not_used(tree):
    edited = rulekit.parse_rules(str(tree)).recount(CHURN)
    moved = rulekit.parse_rules(str(tree).replace("<= 18", "<= 30").replace("> 18", "> 30")).recount(CHURN)
    kept, stale = (rulekit.monitor(attrs.evolve(one, profile=tree.profile), NEXT) for one in (edited, moved))
    assert (psi_of(kept)["tenure_months"] is None, psi_of(stale)["tenure_months"] is None) == (False, True)
    assert "--reference" in stale.notes[0]


def test_other_spellings_and_words_for_missing_are_no_drift(tmp_path):
    plans = np.random.default_rng(0).choice(["gold", "Gold", "basic", "N/A"], 4000)
    file = tmp_path / "plans.csv"
    pl.DataFrame({"plan": plans, "y": np.where(plans == "basic", "a", "b")}).write_csv(file)
    assert psi_of(rulekit.monitor(rulekit.fit(file, "y"), file)) == {"plan": 0}


@pytest.mark.parametrize("outcome", [None, "churn=yes"])
def test_a_stream_gives_what_memory_does(outcome, tree, tmp_path, monkeypatch):
    monkeypatch.setattr("rulekit.backends.streaming._BATCH_ROWS", 300)
    monkeypatch.setattr("rulekit.evaluation.rows._BATCH_ROWS", 300)
    rows = NEXT.with_columns(
        w=pl.col("support_calls") + 1, churn=pl.when(pl.col("tenure_months") > 9).then("churn")
    )
    rows.write_csv(tmp_path / "rows.csv")
    streamed = rulekit.monitor(tree, tmp_path / "rows.csv", stream=True, weights="w", outcome=outcome)
    assert streamed.to_dict() == rulekit.monitor(tree, rows, weights="w", outcome=outcome).to_dict()
    assert f"known for {rows['churn'].count()} of them" in str(streamed)
    known = rows.drop_nulls("churn")
    is_counted = known["churn"] == ("yes" if outcome else tree.predict(known))
    assert streamed.decisions["outcome_now"][-1] == pytest.approx(np.average(is_counted, weights=known["w"]))


def test_sums_are_watched_in_bands():
    earlier, newer = loans(6000), loans(6000, seed=1)
    poorer = newer.with_columns(pl.col("income") / 3)
    for model, options in ((scorecard(earlier), {}), (ensemble("logistic"), {"reference": earlier})):
        assert not rulekit.monitor(model, newer, **options).drifted
        assert rulekit.monitor(model, poorer, **options).psi_drifted


def test_a_mean_that_moves_is_marked_far_from_zero():
    rows = (
        CHURN.drop("churn").with_columns(y=1e9 + pl.col("tenure_months").fill_null(0)).drop("tenure_months")
    )
    model = rulekit.fit(rows, "y", prune=None, max_depth=1)
    assert not rulekit.monitor(model, rows).drifted
    assert "mean of all rows went from 1,000,000,0" in str(
        rulekit.monitor(model, rows.with_columns(pl.col("y") + 9))
    )


def test_the_command(tree, tmp_path):
    model, broken, text = tmp_path / "model.json", tmp_path / "broken.csv", tmp_path / "policy.rules"
    tree.save(model)
    text.write_text(str(POLICY))
    NEXT.drop("churn").with_columns(support_calls=None).write_csv(broken)
    assert run("monitor", model, EXAMPLES / "churn_next.csv").status == 0
    done = run("monitor", model, broken, "--json")
    found = json.loads(done.out)
    assert (done.status, found["known_rows"], found["columns"][0]["column"]) == (3, 0, "support_calls")
    NEXT.clear().write_csv(broken)
    for arguments, message in [
        ((text, EXAMPLES / "churn.csv"), "--reference"),
        ((model, broken), "no rows"),
        ((model, EXAMPLES / "churn.csv", "--outcome", "churn=yess"), "Did you mean 'yes'"),
        ((model, EXAMPLES / "churn.csv", "--target", "left"), "'left'"),
    ]:
        done = run("monitor", *arguments)
        assert (done.status, message in done.err) == (1, True), done.err
