"""How well each learner ranks, against its size, on the noisy public tables and by their fixed five folds."""

import time

import numpy as np
import polars as pl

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
    "tree": {},
    "tree, 8 leaves": {"max_leaves": 8},
    "tree for accuracy": {"goal": "accuracy"},
}


def cross_validated(name, options, metric):
    """The mean held-out score, conditions, and CPU seconds of a fit."""
    frame, folds = pl.read_parquet(SHARED / f"{name}.parquet"), []
    for fold in range(5):
        train, test = (frame.filter((pl.col("fold") == fold) == held).drop("fold") for held in (False, True))
        start = time.process_time()
        model = rulekit.fit(train, train.columns[-1], **options)
        seconds = time.process_time() - start
        folds.append((model.evaluate(test).metrics[metric], model.n_conditions, seconds))
    return np.mean(folds, axis=0)


def summary(results):
    """The mean score, the geometric mean of the conditions, and the total time."""
    scores, conditions, seconds = np.transpose(results)
    return scores.mean(), np.exp(np.log(conditions.clip(1)).mean()), seconds.sum()


def report(names, metric, learners=LEARNERS):
    found = {
        learner: [cross_validated(name, options, metric) for name in names]
        for learner, options in learners.items()
    }
    rows = [*zip(names, *found.values(), strict=True), ("all", *map(summary, found.values()))]
    print_table(
        [f"{metric} (conditions, CPU time)", *learners],
        (
            [name, *(f"{score:.4f} ({size:,.0f}, {duration(seconds)})" for score, size, seconds in results)]
            for name, *results in rows
        ),
    )


def main():
    with quietly():
        report(RANKING_TABLES[1:3] if QUICK else RANKING_TABLES, "auc")
        report(REGRESSION_TABLES[:1] if QUICK else REGRESSION_TABLES, "r2")


if __name__ == "__main__":
    main()
