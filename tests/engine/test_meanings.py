"""The positive class, least sizes given as shares, and the columns that a criterion reserves."""

import numpy as np
import polars as pl
import pytest

import rulekit
from rulekit.learners import sampling


def loans(event="bad", other="good", rows=2000):
    random = np.random.default_rng(0)
    debt = random.random(rows)
    return pl.DataFrame({"debt": debt, "status": np.where(random.random(rows) < debt, event, other)})


@pytest.mark.parametrize(
    ("event", "other", "options"),
    [
        ("bad", "good", {"positive": "bad"}),
        ("late", "fine", {"positive": "late"}),
        ("Yes", "no", {}),
        (1, 0, {}),
        (0, 1, {"positive": "0"}),
        (False, True, {"positive": False}),
    ],
)
def test_monotone_and_probabilities_refer_to_the_positive_class(event, other, options):
    tree = rulekit.fit(loans(event, other), "status", monotone={"debt": "increasing"}, **options)
    grid = pl.DataFrame({"debt": np.linspace(0, 1, 50)})
    shares = tree.predict_proba(grid)[:, tree.classes.index(event)]
    assert shares.is_sorted()
    assert shares[-1] - shares[0] > 0.4
    assert grid.select(tree.to_polars(output="probability")).to_series().to_list() == shares.to_list()


def test_positive_is_required_where_the_labels_do_not_tell():
    with pytest.raises(rulekit.RulekitError, match=r"`positive` to one of 'bad'.*'good'"):
        rulekit.fit(loans(), "status", monotone={"debt": "increasing"})


@pytest.mark.parametrize("learn", [rulekit.fit, rulekit.fit_rules])
def test_positive_is_checked_and_kept(learn):
    assert learn(loans(), "status", positive="bad").positive == "bad"
    with pytest.raises(rulekit.RulekitError, match="'bad'"):
        learn(loans(), "status", positive="Bad")
    with pytest.raises(rulekit.RulekitError, match="for classification"):
        learn(loans(), "debt", positive="bad")


@pytest.mark.parametrize("stream", [False, True])
def test_a_least_size_below_one_is_a_share(stream):
    frame = loans().with_columns(n=3)
    for learn, name, more in (
        (rulekit.fit, "min_leaf", {"prune": False}),
        (rulekit.fit_rules, "min_support", {}),
    ):
        options = {"stream": stream, "weights": "n", **more}
        share, rows, free = (learn(frame, "status", **{name: size}, **options) for size in (0.25, 1500, 1))
        assert share == rows != free


def test_a_few_rows_do_not_become_a_share_of_a_sample(monkeypatch):
    monkeypatch.setattr(sampling, "_SEARCHED_ROWS", 500)
    frame = loans().select("debt", status=pl.col("debt") > 0.6)
    assert rulekit.fit_rules(frame, "status", min_support=3, stream=True).n_rules == 2


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("learn", [rulekit.fit, rulekit.fit_rules])
def test_a_reserved_column_is_totalled_but_is_no_feature(learn, stream):
    def spread(splits):
        return rulekit.divide(splits.extra["lost"] ** 2, splits.support).sum(axis=0)

    frame = loans().with_columns(lost=(pl.col("status") == "bad") * 100)
    criterion = rulekit.Criterion("loss", spread, statistics={"lost": pl.col("lost")}, reserves=["lost"])
    assert list(learn(frame, "status", criterion=criterion, stream=stream).inputs) == ["debt"]


def test_uplift_reserves_its_arm_and_says_whose_share_it_measures(caplog):
    frame = loans().with_columns(called=pl.col("status") == "good").select("status", "called", x=1.5)
    options = {"criterion": "uplift", "treatment": "called"}
    assumed = rulekit.fit(frame, "status", **options)
    assert "The uplift is about the class 'good'" in caplog.text
    named = rulekit.fit(frame, "status", positive="bad", **options)
    assert [column.name for column in named.features] == ["x"]
    assert (assumed.predict(frame)[0], named.predict(frame)[0]) == (1, -1)


@pytest.mark.parametrize("stream", [False, True])
def test_a_model_knows_how_much_of_a_column_was_missing(stream):
    frame = loans().with_columns(other=pl.when(pl.int_range(pl.len()) % 4 > 0).then("debt"))
    tree = rulekit.fit(frame, "status", stream=stream, max_depth=1)
    assert [column.missing_share for column in tree.features] == [0, 0.25]
