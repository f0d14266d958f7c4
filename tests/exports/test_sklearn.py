"""An imported tree gives scikit-learn's own answers, and so does its SQL."""

import numpy as np
import polars as pl
import pytest

import rulekit
from support.models import beside_thresholds
from support.needs import need_module

NAMES = ["a", "b", "c"]


@pytest.fixture(scope="module")
def trees():
    return need_module("sklearn.tree")


def training(missing):
    random = np.random.default_rng(0)
    x = random.standard_normal((1500, 3)) * [1, 1e-3, 1e6]
    y = x[:, 0] + 1e3 * x[:, 1] + random.standard_normal(len(x))
    x[random.random(x.shape) < missing] = np.nan
    return x, y + 3 * np.isnan(x[:, 2])


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("limits", [{"max_depth": 8}, {"max_leaf_nodes": 100}])
@pytest.mark.parametrize("kind", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_predictions_agree_on_and_beside_every_threshold(trees, kind, limits, missing):
    x, y = training(missing)
    classifies = kind == "DecisionTreeClassifier"
    estimator = getattr(trees, kind)(random_state=0, **limits)
    estimator.fit(x, np.array(["low", "mid", "high"])[np.digitize(y, [-1, 1])] if classifies else y)
    assert np.isinf(estimator.tree_.threshold).any() == bool(missing)
    rows = np.concatenate([x, beside_thresholds(estimator, x)])
    model, frame = rulekit.from_sklearn(estimator, NAMES), pl.DataFrame(rows, NAMES)
    assert model.predict(frame).to_list() == estimator.predict(rows).tolist()
    if classifies:
        assert (model.predict_proba(frame).to_numpy() == estimator.predict_proba(rows)).all()
    assert model.verify(dialect="sqlite", data=frame).ok


def test_a_table_gives_names_and_plain_tests_for_integers_and_booleans(trees):
    frame = pl.DataFrame({"age": list(range(20, 40)) * 2, "member": [True] * 20 + [False] * 20})
    estimator = trees.DecisionTreeClassifier().fit(frame, frame["member"] & (frame["age"] > 30))
    model = rulekit.from_sklearn(estimator, target="offer", like=frame)
    assert model.predict(frame).to_list() == estimator.predict(frame).tolist()
    assert '"age" <= 30' in model.export("sql") or '"age" > 30' in model.export("sql")
    assert model.inputs["member"].kind == "boolean"


def test_anything_else_is_refused_by_name(trees):
    x, y = training(0)
    fitted = trees.DecisionTreeRegressor(max_depth=1).fit(x, y)
    for estimator, names, message in [
        (need_module("sklearn.ensemble").RandomForestClassifier(), None, "RandomForestClassifier"),
        (trees.DecisionTreeClassifier(), None, "not fitted"),
        (trees.DecisionTreeRegressor(max_depth=1).fit(x, x), None, "several outputs"),
        (fitted, ["a", "a", "b"], "3 features"),
    ]:
        with pytest.raises(rulekit.RulekitError, match=message):
            rulekit.from_sklearn(estimator, names)
