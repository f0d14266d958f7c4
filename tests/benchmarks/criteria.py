"""Every algorithm and criterion beside `cart`, and a user's own Gini beside the built-in."""

import logging
import time

import numpy as np
import polars as pl

import rulekit
from benchmarks import tables
from benchmarks.measure import duration, print_table, race, sized
from benchmarks.peers import Problem, scikit_learn
from support.documented import documented_log_rank


def my_gini(splits):
    counts = splits.counts
    sizes = counts.sum(axis=1)
    purity = (counts**2).sum(axis=1) / np.maximum(sizes, 1e-12)
    parent = counts.sum(axis=0)
    total = parent.sum(axis=0)
    return (purity.sum(axis=0) - (parent**2).sum(axis=0) / total) / total


def fitter(frame, **options):
    return lambda: rulekit.fit(frame, "y", **{"max_depth": 8, "prune": None, **options})


def own_criterion(frame):
    runners = {
        "built-in Gini": fitter(frame),
        "a user's Gini": fitter(frame, criterion=my_gini),
        "scikit-learn's Gini": scikit_learn(Problem(frame, frame.head())).fit,
    }
    seconds, models = race(runners, rounds=9, seconds=8)
    assert models["built-in Gini"].nodes == models["a user's Gini"].nodes
    for name, took in seconds.items():
        yield name, duration(took), f"{took / seconds['built-in Gini']:.2f}x"


def beside_cart(frame):
    """`cart` is given the depth limit of its rival, so both have about as many leaves; those are shown."""
    treated = frame.with_columns(treatment=pl.int_range(pl.len()) % 2)
    counts = frame.with_columns(y=(pl.col("x0") + pl.col("x1") * pl.col("x2")).abs().round())
    rivals = {name: (frame, {"algorithm": name}) for name in ("c45", "id3", "improved_id3")}
    rivals["c45, pruned"] = frame, {"algorithm": "c45", "prune": True}
    for name in ("entropy", "gain_ratio", "hellinger", "chi_square", "twoing"):
        rivals[name] = frame, {"criterion": name}
    rivals["uplift"] = treated, {"criterion": "uplift", "exclude": ["treatment"]}
    rivals["poisson"] = counts, {"criterion": "poisson"}
    for name, (table, options) in rivals.items():
        plain = fitter(counts if table is counts else frame, prune=options.get("prune"))
        seconds, trees = race({"cart": plain, name: fitter(table, **options)})
        leaves = (tree.n_rules for tree in trees.values())
        yield name, *map(duration, seconds.values()), f"{seconds[name] / seconds['cart']:.2f}x", *leaves


def vector_statistics(rows):
    frame = tables.floats(rows, classes=0)
    life, followed = np.exp(frame["y"].to_numpy() / 2), np.random.default_rng(1).exponential(3, rows)
    frame = frame.with_columns(y=np.minimum(life, followed), died=life <= followed)
    runners = {
        "variance": fitter(frame, exclude="died", threads=1),
        "log-rank": fitter(frame, criterion=documented_log_rank(), threads=1),
    }
    seconds, _ = race(runners, clock=time.process_time)
    for name, took in seconds.items():
        yield name, duration(took), f"{took / seconds['variance']:.2f}x"


def main():
    logging.disable()
    frame = tables.floats(sized(1_000_000))
    size = f"{frame.height:,} x 20, depth 8"
    print_table([size, "time", "relative"], own_criterion(frame))
    print_table([size, "CPU time", "relative"], vector_statistics(frame.height))
    print_table([size, "cart", "its time", "relative", "cart's leaves", "its leaves"], beside_cart(frame))


if __name__ == "__main__":
    main()
