"""How well each learner ranks, against its size, on the noisy public tables and by their fixed five folds.

The peers' figures are recorded results on the same folds. LightGBM also runs here, to give times a scale.
"""

import time

import lightgbm
import numpy as np
import polars as pl
from sklearn.metrics import r2_score, roc_auc_score

import rulekit
from benchmarks.measure import QUICK, duration, print_table
from rulekit.base.errors import quietly
from support.needs import SHARED

RANKING_TABLES = [
    "adult", "credit-g", "risk/benefits", "risk/car-crashes", "risk/caravan", "risk/employer-cover",
    "risk/flchain", "risk/pension-plan", "risk/private-cover", "risk/remote-work",
]  # fmt: skip
REGRESSION_TABLES = ["abalone", "risk/computers", "risk/diamonds"]

# By name, the options that each learner passes to `rulekit.fit`.
LEARNERS = {
    "scorecard": {"learner": "scorecard"},
    "list": {"learner": "rules"},
    "tree": {},
    "tree, 8 leaves": {"max_leaves": 8},
    "tree for accuracy": {"goal": "accuracy"},
}
BUDGETS, PRECISION = (0.03, 0.1), 0.4


def folds(name):
    frame = pl.read_parquet(SHARED / f"{name}.parquet")
    for fold in range(5):
        train, test = (frame.filter((pl.col("fold") == fold) == held).drop("fold") for held in (False, True))
        yield train, test, train.columns[-1]


def timed(fit, *arguments, **options):
    start = time.process_time()
    return fit(*arguments, **options), time.process_time() - start


def rarest(column):
    return column.value_counts(sort=True)[column.name][-1]


def cross_validated(name, options, metric):
    """The mean held-out score, conditions, and CPU seconds of a fit."""
    results = []
    for train, test, target in folds(name):
        model, seconds = timed(rulekit.fit, train, target, **options)
        results.append((model.evaluate(test).metrics[metric], model.n_conditions, seconds))
    return np.mean(results, axis=0)


def boosted(name, metric):
    """The same for LightGBM with its default settings."""
    results = []
    for train, test, target in folds(name):
        both = pl.concat([train, test]).drop(target).cast({pl.String: pl.Categorical}).to_pandas()
        known, new = both[: len(train)], both[len(train) :]
        peer = lightgbm.LGBMClassifier if metric == "auc" else lightgbm.LGBMRegressor
        model, seconds = timed(peer(verbose=-1).fit, known, train[target].to_numpy())
        if metric == "auc":
            score = roc_auc_score(test[target] == model.classes_[1], model.predict_proba(new)[:, 1])
        else:
            score = r2_score(test[target], model.predict(new))
        results.append((score, model.booster_.feature_importance().sum(), seconds))
    return np.mean(results, axis=0)


def summary(results):
    """The mean score, the geometric mean of the conditions, and the total time."""
    scores, conditions, seconds = np.transpose(results)
    return scores.mean(), np.exp(np.log(conditions.clip(1)).mean()), seconds.sum()


def recorded(file, names):
    tables = [name.removeprefix("risk/") for name in names]
    return pl.read_csv(SHARED / "risk" / file).filter(pl.col("table").is_in(tables))


def report(names, metric):
    found = {
        learner: [cross_validated(name, options, metric) for name in names]
        for learner, options in LEARNERS.items()
    }
    found["LightGBM, defaults"] = [boosted(name, metric) for name in names]
    rows = [*zip(names, *found.values(), strict=True), ("all", *map(summary, found.values()))]
    print_table(
        [f"{metric} (conditions, CPU time)", *found],
        (
            [name, *(f"{score:.4f} ({size:,.1f}, {duration(seconds)})" for score, size, seconds in results)]
            for name, *results in rows
        ),
    )
    peers = recorded("peer_results.csv", names).group_by("learner", maintain_order=True)
    peers = peers.agg(pl.mean("score").round(4), pl.col("conditions").clip(1).log().mean().exp().round())
    print_table(["recorded", metric, "conditions"], peers.rows())


def alerts(names, **options):
    """For each fold: the share of events caught, the share flagged, the precision, and the conditions."""
    for name in names:
        for train, test, target in folds(name):
            event = rarest(train[target])
            rules = rulekit.fit_rules(train, target, for_class=event, **options)
            flagged, events = rules.predict(test) == event, test[target] == event
            hits = (flagged & events).sum()
            precision = hits / flagged.sum() if flagged.any() else np.nan
            yield hits / events.sum(), flagged.mean(), precision, rules.n_conditions


def report_alerts(names):
    rows = []
    for budget in BUDGETS:
        caught, flagged, _, size = np.mean(list(alerts(names, budget=budget)), axis=0)
        peers = recorded("budget_results.csv", names).filter(budget=budget)
        peers = peers.group_by("learner", maintain_order=True).agg(pl.mean("caught", "flagged", "conditions"))
        for learner, *figures in [("rulekit", caught, flagged, size), *peers.rows()]:
            rows.append([learner, budget, *(f"{figure:.4g}" for figure in figures)])
    print_table(["learner", "budget", "caught", "flagged", "conditions"], rows)

    precisions = {name: np.array(list(alerts([name], min_precision=PRECISION)))[:, 2] for name in names}
    print_table(
        [f"min_precision={PRECISION}", "folds that flag rows", "of those, folds that meet it"],
        ([name, (found >= 0).sum(), (found >= PRECISION).sum()] for name, found in precisions.items()),
    )


def main():
    tables = RANKING_TABLES[1:2] if QUICK else RANKING_TABLES
    with quietly():
        report(tables, "auc")
        report(REGRESSION_TABLES[:1] if QUICK else REGRESSION_TABLES, "r2")
        report_alerts(tables)


if __name__ == "__main__":
    main()
