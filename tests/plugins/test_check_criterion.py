import numpy as np
import polars as pl
import pytest

from rulekit import Criterion, PluginError, RulekitError, divide
from rulekit.base.registry import registry
from rulekit.testing import check_criterion


def purity(splits):
    return divide((splits.counts**2).sum(axis=1), splits.weights).sum(axis=0)


def two_branches_only(splits):
    left, right = splits.counts
    return abs(left / left.sum(axis=0) - right / right.sum(axis=0)).sum(axis=0)


def one_number(splits):
    return purity(splits).sum()


def one_for_each_branch(splits):
    return splits.weights


def no_return(splits):
    purity(splits)


def log_of_an_absent_class(splits):
    return (splits.counts * np.log(splits.counts / splits.weights[:, None])).sum(axis=(0, 1))


def infinite(splits):
    return purity(splits) / splits.counts.min(axis=(0, 1))


def divides_by_an_empty_branch(splits):
    return ((splits.counts**2).sum(axis=1) / splits.weights).sum(axis=0)


def counts_empty_branches(splits):
    return purity(splits) / len(splits.counts)


def reads_two_branches_of_many(splits):
    return divide((splits.counts[:2] ** 2).sum(axis=1), splits.weights[:2]).sum(axis=0)


def scales_by_the_batch(splits):
    return purity(splits) / purity(splits).max()


def draws_lots(splits, random=np.random.default_rng(0)):  # noqa: B008
    return purity(splits) + random.random(splits.counts.shape[-1])


def smooths_in_place(splits):
    counts = splits.counts
    counts += 1
    return purity(splits)


def writes_behind_the_guard(splits):
    splits.stats.setflags(write=True)
    splits.stats[:] *= 2
    return purity(splits)


def raises(splits):
    return splits.count


@pytest.mark.parametrize("name", [entry.item.name for entry in registry().entries("criterion")])
def test_every_built_in_passes(name):
    assert check_criterion(name) is None


@pytest.mark.parametrize(
    ("broken", "advice"),
    [
        (one_number, r"returned shape \(\).*one for each candidate"),
        (one_for_each_branch, r"returned shape \(2, .*sum over the others"),
        (no_return, "returned a NoneType"),
        (log_of_an_absent_class, "returned NaN. Guard divisions and logarithms"),
        (infinite, r"returned \+inf"),
        (divides_by_an_empty_branch, "returned NaN.*a branch can be empty"),
        (counts_empty_branches, "empty branch. Take in every branch"),
        (reads_two_branches_of_many, "empty branch.*shapes='binary'"),
        (scales_by_the_batch, "differently alone than in a batch.*`axis`"),
        (draws_lots, "differently alone than in a batch.*randomness"),
        (smooths_in_place, "changes its input. Work on a copy"),
        (writes_behind_the_guard, "changes its input"),
        (raises, "raised AttributeError"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_each_fault_is_found_with_its_mend(broken, advice):
    with pytest.raises(PluginError, match=f"'{broken.__name__}'.*{advice}"):
        check_criterion(broken)


@pytest.mark.parametrize(
    ("parts", "advice"),
    [
        ({"cut": scales_by_the_batch}, "differently alone"),
        ({"terms": lambda splits: {"n": splits.weights}}, "in `terms`.*returned shape"),
        ({"screen": lambda scores, terms: scores * np.nan}, "in `screen`.*NaN"),
        ({"loss": lambda fitted, rows: rows.weights / 0}, "in `loss`.*infinity"),
        (
            {"predict": lambda leaf: leaf.weights, "loss": lambda _, rows: rows.weights},
            "positions of classes",
        ),
    ],
    ids=["cut", "terms", "screen", "loss", "predict"],
)
def test_the_other_parts_are_checked_too(parts, advice):
    with pytest.raises(PluginError, match=advice):
        check_criterion(Criterion("mine", purity, tasks="classification", **parts))


def test_a_criterion_is_held_to_what_it_declares():
    check_criterion(two_branches_only)
    check_criterion(Criterion("mine", two_branches_only, shapes="binary"))
    with pytest.raises(PluginError, match="more than two branches"):
        check_criterion(Criterion("mine", two_branches_only))


def test_the_authors_table_is_used(churn):
    by_region = Criterion("mine", purity, statistics={"north": pl.col("region") == "north"})
    check_criterion(by_region, churn, "churn")
    with pytest.raises(RulekitError, match="never called"):
        check_criterion(by_region, churn.head(1), "churn")
