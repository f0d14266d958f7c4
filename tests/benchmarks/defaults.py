"""Each learner with its default settings, beside 100 LightGBM trees with theirs."""

import functools

import lightgbm

import rulekit
from benchmarks import tables
from benchmarks.measure import duration, print_table, race, sized
from benchmarks.peers import Problem
from rulekit.base.errors import quietly

LEARNERS = ["tree", "rules", "scorecard"]
TABLES = {
    "5,000 x 14 integers and strings": lambda: tables.mixed(5000),
    "300k x 14 integers and strings": lambda: tables.mixed(sized(300_000)),
    "1M x 20 floats": lambda: tables.floats(sized(1_000_000)),
    "the same, regression": lambda: tables.floats(sized(1_000_000), classes=0),
}


def row(title, frame):
    (x, _), y = Problem(frame, frame.head()).matrices("C"), frame["y"].to_numpy()
    settings = {"objective": "regression" if frame["y"].dtype.is_float() else "binary", "verbose": -1}
    runners = {name: functools.partial(rulekit.fit, frame, "y", learner=name) for name in LEARNERS}
    runners["peer"] = lambda: lightgbm.train(settings, lightgbm.Dataset(x, y))
    seconds, _ = race(runners, rounds=3, seconds=3)
    leads = (f"{seconds['peer'] / seconds[name]:.2f}x" for name in LEARNERS)
    return title, duration(seconds["peer"]), *leads


def main():
    with quietly():
        rows = (row(title, make()) for title, make in TABLES.items())
        print_table(["Speed against LightGBM", "Its time", *LEARNERS], rows)


if __name__ == "__main__":
    main()
