"""Whole numbers as categories, and categories that have an order."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rulekit
from rulekit.estimators import TreeClassifier
from rulekit.model.splits import CategorySplit
from support.backends import QUICK_PLACES

SIZES = ["tiny", "small", "unmet", "medium", "large", "huge"]
PLACES = ["memory", *QUICK_PLACES]
LEARNERS = [rulekit.fit, rulekit.fit_rules]
WAYS = [*((rulekit.fit, where) for where in PLACES), (rulekit.fit_rules, "memory")]


def orders(rows=900):
    random = np.random.default_rng(0)
    size = pl.Series([*SIZES[:2], *SIZES[3:], None]).gather(random.integers(6, size=rows))
    depot = pl.Series([*range(10, 90, 10), None]).gather(random.integers(9, size=rows))
    return pl.DataFrame({"size": size, "depot": depot}).with_columns(
        late=pl.col("depot").is_in([20, 50, 70]).fill_null(False),
        bulky=pl.col("size").is_in(["large", "huge"]).fill_null(True),
        odd=pl.col("size").is_in(["small", "large"]).fill_null(False),
    )


@pytest.fixture
def placed(put):
    return lambda where, frame: {"data": frame} if where == "memory" else put(where, frame)


def assert_exact(model, frame, target):
    assert model.predict(frame).to_list() == frame[target].to_list()
    assert rulekit.parse_rules(str(model)).predict(frame).to_list() == frame[target].to_list()
    for language in ("sql", "python"):
        assert model.verify(language, data=frame).ok


@pytest.mark.parametrize("dtype", [pl.Int32, pl.Float64])
@pytest.mark.parametrize(("learn", "where"), WAYS)
def test_whole_numbers_are_split_by_sets_and_stay_numbers(learn, where, dtype, placed, tmp_path):
    frame = orders().select(pl.col("depot").cast(dtype), "late")
    frame = frame.fill_null(np.nan) if dtype == pl.Float64 else frame
    model = learn(**placed(where, frame), target="late", categorical=["depot"])
    assert (model.n_rules, model.inputs["depot"].dtype.is_integer()) == (2, dtype.is_integer())
    assert_exact(model, frame, "late")
    model.save(tmp_path / "m.json")
    assert rulekit.load(tmp_path / "m.json") == model


@pytest.mark.parametrize(("learn", "where"), WAYS)
def test_an_order_allows_cuts_between_neighbours_only(learn, where, placed):
    frame = orders()
    options = {**placed(where, frame), "order": {"size": SIZES}}
    bulky, odd = (learn(target=target, features=["size"], **options) for target in ("bulky", "odd"))
    assert (bulky.n_rules, odd.n_rules > 2) == (2, True)
    assert bulky.predict(pl.DataFrame({"size": ["unmet"]})).to_list() == [False]
    assert_exact(bulky, frame, "bulky")
    assert_exact(odd, frame, "odd")


@pytest.mark.parametrize("where", PLACES)
def test_numbers_may_be_given_another_order(where, placed):
    frame, order = orders().select("depot", "late"), {"depot": [20, 70, 50, 10, 30, 40, 60, 80]}
    tree = rulekit.fit(**placed(where, frame), target="late", order=order)
    assert tree.nodes[0].split.groups == ((20, 50, 70), (10, 30, 40, 60, 80))


def test_an_enum_has_its_order_unless_it_is_called_categorical():
    frame = orders().select(pl.col("size").cast(pl.Enum(SIZES)), "odd")
    assert rulekit.fit(frame, "odd").n_rules == 5
    assert rulekit.fit(frame, "odd", categorical="size").n_rules == 2
    tree = rulekit.fit(frame, "odd", monotone={"size": "increasing"}, prune=False)
    shares = tree.predict_proba(pl.DataFrame({"size": SIZES}))["true"]
    assert shares.is_sorted()
    assert shares[0] < shares[-1]


@pytest.mark.parametrize("learn", [*LEARNERS, None])
def test_pandas_categoricals_mean_what_they_declare(learn):
    rows = orders().drop_nulls()
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(rows["size"].to_list(), SIZES, ordered=True),
            "depot": pd.Categorical(rows["depot"].to_list()),
            "customer": pd.Categorical(np.arange(len(rows)) % 70),
        }
    )

    def model(target):
        y = rows[target].to_numpy()
        return learn(frame.assign(y=y), "y") if learn else TreeClassifier().fit(frame, y).model_

    late = model("late")
    assert (late.n_rules, late.inputs["depot"].kind, model("odd").n_rules > 2) == (2, "integer", True)
    assert [column.name for column in late.features] == ["size", "depot"]


def test_a_file_is_ordered_from_a_spec(tmp_path):
    orders().select("size", "odd").write_csv(tmp_path / "t.csv", null_value="N/A")
    spec = f'data = "t.csv"\ntarget = "odd"\nmodel = "m.json"\norder.size = {SIZES}\n'
    (tmp_path / "rulekit.toml").write_text(spec)
    rulekit.build(tmp_path)
    tree = rulekit.load(tmp_path / "m.json")
    assert isinstance(tree.nodes[0].split, CategorySplit)
    assert (tree.n_rules, tree.evaluate(tmp_path / "t.csv").metrics["accuracy"]) == (5, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": {"size": SIZES[:-1]}}, "no place for 'huge'"),
        ({"order": {"size": [*SIZES, "tiny"]}}, "twice"),
        ({"order": {"depot": SIZES}}, "must list numbers"),
        ({"order": {"sise": SIZES}}, "'size'"),
        ({"categorical": ["part"]}, "text or whole numbers"),
        ({"monotone": {"size": 1}}, "with `order`"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, message):
    with pytest.raises(rulekit.RulekitError, match=message):
        rulekit.fit(orders().with_columns(part=pl.col("depot") / 7), "late", **options)
