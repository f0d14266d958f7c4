"""`diff` with no data, on models of 1,000 rules fitted to synthetic tables."""

import attrs
import numpy as np
import polars as pl

import rulekit
from benchmarks.measure import QUICK, duration, print_table, race, sized

LEAVES = 100 if QUICK else 1000


def tree(seed, n_columns):
    random, n_rows = np.random.default_rng(seed), sized(100_000)
    numbers = random.normal(size=(n_rows, n_columns))
    score = np.sin(3 * numbers).sum(axis=1) + random.normal(size=n_rows)
    numbers[random.random(numbers.shape) < 0.02] = np.nan
    frame = pl.DataFrame(numbers).with_columns(y=score > 0, kind=random.choice(list("abcdefgh"), n_rows))
    return rulekit.fit(frame, "y", prune=False, max_leaves=LEAVES, min_leaf=1)


def pairs(n_columns):
    first, second = tree(0, n_columns), tree(1, n_columns)
    rules = list(first.rules().members)
    middle = rules[len(rules) // 2]
    flipped = attrs.evolve(middle, outcome=rulekit.Outcome(not middle.outcome.prediction))
    edited = attrs.evolve(first.rules(), members=tuple(flipped if rule is middle else rule for rule in rules))
    shuffled = attrs.evolve(first.rules(), members=tuple(np.random.default_rng(0).permutation(rules)))
    yield "a tree and its rules, shuffled", first, shuffled
    yield "a tree and its rules, one edited", first, edited
    yield (
        "a tree and its SQL, read back",
        first,
        rulekit.parse_sql(first.export("sql", dialect="duckdb"), dialect="duckdb"),
    )
    yield "two trees fitted apart", first, second


def rows():
    for n_columns in (3, 20):
        for name, old, new in pairs(n_columns):
            # Copies, so that no run profits from what an earlier one left cached on the models.
            def compare(old=old, new=new):
                return rulekit.diff(attrs.evolve(old), attrs.evolve(new))

            times, found = race({"diff": compare}, rounds=3)
            regions = f"{len(found['diff'].regions):,}" + ("" if found["diff"].complete else " (cut)")
            sizes = f"{old.n_rules:,} and {new.n_rules:,}"
            yield name, n_columns + 1, sizes, found["diff"].same, regions, duration(times["diff"])


if __name__ == "__main__":
    print_table(["models", "columns", "rules", "same", "regions", "time"], rows())
