"""The scikit-learn estimators."""

import pickle

import numpy as np
import polars as pl
import pytest

import rulekit
from rulekit.backends.preparing.options import TreeOptions
from rulekit.base.options import option_fields
from support.needs import EXAMPLES, need_module

need_module("sklearn")
from sklearn.model_selection import GridSearchCV  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402
from sklearn.preprocessing import StandardScaler  # noqa: E402
from sklearn.utils.estimator_checks import check_estimator  # noqa: E402

from rulekit.estimators import RuleListClassifier, RuleListRegressor, TreeClassifier, TreeRegressor  # noqa: E402

CHURN = pl.read_csv(EXAMPLES / "churn.csv").drop("customer_id")
X, Y = CHURN.drop("churn"), CHURN["churn"]
WEIGHTS_CHECK = "check_sample_weight_equivalence_on_dense_data"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    ("estimator", "failures"),
    [
        (TreeClassifier(prune=None), []),
        (TreeRegressor(prune=None), []),
        # Folds and resamples draw rows, so a row of weight 3 moves whole where three copies would part.
        (TreeClassifier(), [WEIGHTS_CHECK]),
        (TreeRegressor(), [WEIGHTS_CHECK]),
        (RuleListClassifier(effort=0.2), [WEIGHTS_CHECK]),
        (RuleListRegressor(effort=0.2), [WEIGHTS_CHECK]),
    ],
    ids=repr,
)
def test_check_estimator(estimator, failures):
    results = check_estimator(estimator, on_fail=None)
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert len(results) > 50
    assert set(failed) <= set(failures), failed


@pytest.mark.parametrize(
    "convert", [lambda data: data, lambda data: data.to_pandas()], ids=["polars", "pandas"]
)
def test_the_model_is_the_one_that_the_library_learns(convert):
    estimator = TreeClassifier(algorithm="c45", options={"confidence": 0.1}).fit(convert(X), convert(Y))
    model = rulekit.fit(CHURN, "churn", algorithm="c45", confidence=0.1)
    assert estimator.model_ == model
    assert estimator.predict(convert(X)).tolist() == model.predict(X).to_list()
    assert np.array_equal(estimator.predict_proba(convert(X)), model.predict_proba(X).to_numpy())
    assert list(estimator.feature_names_in_) == X.columns
    assert estimator.feature_importances_.sum() == pytest.approx(1)


def test_an_array_of_objects_keeps_text_and_numbers():
    from_array, from_frame = TreeClassifier().fit(X.to_numpy(), Y.to_list()), TreeClassifier().fit(X, Y)
    assert np.array_equal(from_array.apply(X.to_numpy()), from_frame.apply(X))


def test_grid_search_and_pickling():
    search = GridSearchCV(TreeClassifier(), {"max_depth": [0, 4]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"max_depth": 4}
    expected = search.predict(X)
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(X), expected)


def test_a_pipeline_of_rules():
    numbers = X.select("tenure_months", "support_calls")
    target = 10.0 * (X["support_calls"] > 2)
    pipeline = make_pipeline(StandardScaler(), RuleListRegressor(max_rules=2)).fit(numbers, target)
    assert pipeline.score(numbers, target) == pytest.approx(1)


def test_parameters_are_the_options_of_fit():
    assert set(option_fields(TreeOptions)) < set(TreeClassifier().get_params())
    with pytest.raises(rulekit.RulekitError, match="Did you mean 'gini'"):
        TreeClassifier(criterion="gin").fit(X, Y)
