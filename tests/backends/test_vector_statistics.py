"""Vectors of statistics and the target's quantiles, by way of the documented log-rank criterion."""

import numpy as np
import polars as pl
import pytest

import rulekit
from rulekit.testing import check_criterion
from support.backends import QUICK_PLACES
from support.documented import documented_log_rank
from support.needs import need_module


@pytest.fixture(scope="module")
def patients():
    """Synthetic. Six equally common times, so that grouping them into periods loses nothing."""
    random = np.random.default_rng(0)
    age, stage = random.integers(40, 80, 600), random.choice(list("abc"), 600)
    life = random.exponential(1 / (1 + (age > 60) + (stage == "b")))
    years = life.argsort().argsort() // 100 + 0.5
    return pl.DataFrame({"age": age, "stage": stage, "years": years, "died": random.random(600) < 0.7})


@pytest.mark.parametrize("options", [{}, {"weights": np.ones(600)}, {"stream": True}])
def test_the_log_rank_is_that_of_scipy(patients, options):
    stats = need_module("scipy.stats")

    def chi_square(test):
        sides = (patients.filter(side) for side in (test, ~test))
        times = (stats.CensoredData.right_censored(side["years"], ~side["died"]) for side in sides)
        return stats.logrank(*times).statistic ** 2

    expected = {
        "age": max(chi_square(pl.col("age") <= age) for age in range(40, 79)),
        "stage": max(chi_square(pl.col("stage") == stage) for stage in "abc"),
    }
    found = rulekit.explain(patients, "years", criterion=documented_log_rank(), prune=None, **options)
    assert dict(found.columns.select("column", "score").rows()) == pytest.approx(expected)


@pytest.mark.parametrize("place", QUICK_PLACES)
def test_every_backend_grows_the_same_survival_tree(patients, place, put):
    options = {"target": "years", "criterion": documented_log_rank(), "prune": None, "max_depth": 3}
    assert rulekit.fit(**put(place, patients), **options).nodes == rulekit.fit(patients, **options).nodes


def test_counting_by_slot_agrees_with_counting_amounts_through_bins_and_pruning(patients):
    frame = patients.with_columns(age=pl.col("age") + pl.int_range(600) / 600)
    options = {"target": "years", "criterion": documented_log_rank(), "max_bins": 8}
    tree = rulekit.fit(frame, **options)
    assert tree.n_rules > 1
    assert tree.nodes == rulekit.fit(frame, weights=np.ones(600), **options).nodes


def test_tests_that_overlap_are_each_counted(patients):
    seen = []

    def score(splits):
        seen.append(splits.parent.extra["within"][:, 0].tolist())
        return splits.weights[0]

    def within(setup):
        return {"within": [pl.col("years") <= end for end in setup.quantiles(3)]}

    criterion = rulekit.Criterion("within", score, statistics=within)
    rulekit.fit(patients, "years", criterion=criterion, prune=None, max_depth=1)
    assert seen[0] == [200, 400]


def test_the_documented_criterion_passes_its_checks(patients):
    check_criterion(documented_log_rank(), patients, "years")
    check_criterion(documented_log_rank())
