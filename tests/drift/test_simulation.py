"""Unchanged batches are seldom marked, and real changes are. All the data is synthetic."""

import numpy as np
import polars as pl
import pytest

import rulekit

POLICY = rulekit.parse_rules(
    'IF score < -1.3 THEN decision = "decline"\n'
    'IF debt > 4 THEN decision = "review"\nELSE decision = "approve"'
)


def applicants(rng, n_rows):
    """Bad rows weigh less than good ones, as where the good ones were sampled."""
    score, debt = rng.normal(size=n_rows), rng.lognormal(size=n_rows)
    region = rng.choice(5, n_rows, p=[0.5, 0.3, 0.15, 0.045, 0.005])
    is_bad = rng.random(n_rows) < 1 / (1 + np.exp(2 + 1.5 * score - np.log1p(debt) / 2 - (region == 2)))
    return pl.DataFrame(
        {
            "score": score,
            "debt": np.where(rng.random(n_rows) < 0.05, np.nan, debt),
            "region": pl.Series(list("abcde")).gather(region),
            "noise": rng.random(n_rows),
            "status": pl.Series(["good", "bad"]).gather(is_bad.astype(int)),
            "loss": rng.lognormal(-score / 2),
            "weight": rng.lognormal(2, 0.8, n_rows) * np.where(is_bad, 1, 5),
        }
    )


FEATURES = {"features": ["score", "debt", "region", "noise"]}
FITS = {
    "tree": lambda rows, **more: rulekit.fit(rows, "status", **FEATURES, **more),
    "unpruned": lambda rows, **more: rulekit.fit(rows, "status", prune=None, **FEATURES, **more),
    "list": lambda rows, **more: rulekit.fit_rules(rows, "status", **FEATURES, **more),
    "card": lambda rows, **more: rulekit.fit_scorecard(rows, "status", positive="bad", **FEATURES, **more),
    "means": lambda rows, **more: rulekit.fit(rows, "loss", prune=None, max_leaves=20, **FEATURES, **more),
}


@pytest.fixture(scope="module")
def population():
    return applicants(np.random.default_rng(0), 1_000_000)


@pytest.mark.parametrize("weights", [{}, {"weights": "weight"}], ids=["plain", "weighted"])
def test_at_most_one_unchanged_batch_in_twenty_is_marked(weights, population):
    rng, marks = np.random.default_rng(1), {}
    for number, fit in enumerate([*FITS.values(), None]):
        earlier = applicants(rng, 2000)
        model = fit(earlier, **weights) if fit else POLICY
        options = weights if fit else {**weights, "reference": earlier, "outcome": "status=bad"}
        for n_rows, n_batches in ((100, 10), (300, 10), (10_000, 4), (1_000_000, number % 2)):
            for batch in range(n_batches):
                rows = population.slice((number * n_batches + batch) * n_rows % len(population), n_rows)
                marks.setdefault(n_rows, []).append(rulekit.monitor(model, rows, **options).drifted)
    assert {n_rows: np.mean(found) for n_rows, found in marks.items() if np.mean(found) > 0.05} == {}


def book(rng, n_rows, approved_bad_rate):
    score = rng.normal(size=n_rows)
    is_bad = rng.random(n_rows) < np.where(score < -1.3, 0.7, approved_bad_rate)
    status = pl.Series(["good", "bad"]).gather(is_bad.astype(int))
    return pl.DataFrame({"score": score, "debt": rng.lognormal(size=n_rows), "status": status})


@pytest.mark.parametrize("n_earlier", [20_000, 200_000])
def test_a_rare_rate_that_doubles_is_caught(n_earlier):
    rng = np.random.default_rng(2)
    earlier, same, worse = (
        book(rng, n_earlier, 0.0033),
        book(rng, 200_000, 0.0033),
        book(rng, 200_000, 0.0082),
    )
    for model, options in ((rulekit.fit(earlier, "status"), {}), (POLICY, {"reference": earlier})):
        assert not rulekit.monitor(model, same, outcome="status=bad", **options).drifted
        drift = rulekit.monitor(model, worse, outcome="status=bad", **options)
        approved = drift.decisions.filter(pl.col("prediction").is_in(["good", "approve"])).row(0, named=True)
        assert (approved["outcome_drifted"], approved["share_drifted"]) == (True, False)
        assert approved["outcome_now"] == pytest.approx(0.0082, rel=0.1)
    assert rulekit.monitor(rulekit.fit(earlier, "status"), worse).drifted


def test_outcomes_for_approved_rows_alone_are_no_drift():
    rng = np.random.default_rng(4)
    model, newer = rulekit.fit(book(rng, 20_000, 0.0033), "status"), book(rng, 50_000, 0.0033)
    newer = newer.with_columns(status=pl.when(model.predict(newer) == "good").then("status"))
    assert rulekit.monitor(model, newer, outcome="status=bad").findings == []


def test_one_wrong_row_of_two_is_not_drift():
    earlier = book(np.random.default_rng(3), 200_000, 0)
    two = pl.DataFrame({"score": [1.0, 2.0], "debt": 1.0, "status": ["good", "bad"]})
    assert not rulekit.monitor(rulekit.fit(earlier, "status"), two).drifted
    assert not rulekit.monitor(POLICY, two, reference=earlier, outcome="status=bad").drifted
