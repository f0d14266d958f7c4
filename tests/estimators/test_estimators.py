"""The scikit-learn estimators."""

import pickle

import attrs
import numpy as np
import polars as pl
import pytest

import rulekit
from rulekit.base.options import option_fields
from rulekit.learners.trees.options import TreeOptions
from support.needs import EXAMPLES, need_module

need_module("sklearn")
from sklearn.model_selection import GridSearchCV  # noqa: E402
from sklearn.pipeline import Pipeline, make_pipeline  # noqa: E402
from sklearn.preprocessing import StandardScaler  # noqa: E402
from sklearn.utils.estimator_checks import check_estimator  # noqa: E402

from rulekit.estimators import (  # noqa: E402
    Classifier,
    Regressor,
    RuleListClassifier,
    RuleListRegressor,
    ScorecardClassifier,
    ScorecardRegressor,
    TreeClassifier,
    TreeRegressor,
)

CHURN = pl.read_csv(EXAMPLES / "churn.csv").drop("customer_id")
X, Y = CHURN.drop("churn"), CHURN["churn"]
WEIGHTS_CHECK = "check_sample_weight_equivalence_on_dense_data"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    ("estimator", "failures"),
    [
        (TreeClassifier(prune=None), []),
        (Regressor(options={"prune": None}), []),
        # Folds and resamples draw rows, so a row of weight 3 moves whole where three copies would part.
        (TreeClassifier(), [WEIGHTS_CHECK]),
        (TreeRegressor(), [WEIGHTS_CHECK]),
        (RuleListClassifier(effort=0.2), [WEIGHTS_CHECK]),
        (RuleListRegressor(effort=0.2), [WEIGHTS_CHECK]),
        # Weights count as less evidence than copies of a row.
        (ScorecardClassifier(), [WEIGHTS_CHECK]),
        (ScorecardRegressor(), [WEIGHTS_CHECK]),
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


def test_random_state_is_the_seed():
    def model(**parameters):
        return TreeClassifier(prune="reduced_error", **parameters).fit(X, Y).model_

    seeded = [model(seed=seed) for seed in range(5)]
    assert any(other != seeded[0] for other in seeded)
    assert [model(random_state=seed) for seed in range(5)] == seeded
    assert model() == seeded[0]
    assert model(random_state=np.random.RandomState(1)) == model(random_state=np.random.RandomState(1))


@attrs.frozen
class Favourite:
    column: str = rulekit.option("region", help="The only column to split on.")


def only_the_favourite(splits):
    gini = rulekit.divide((splits.counts**2).sum(axis=1), splits.weights).sum(axis=0)
    return np.where(splits.columns == splits.options.column, gini, -np.inf)


@pytest.mark.parametrize("owner", ["options", "criterion"])
def test_a_search_sets_a_criterions_options(owner):
    criterion, given = rulekit.Criterion("favourite", only_the_favourite, options=Favourite), {"max_depth": 2}
    tree = TreeClassifier(criterion=criterion, prune=None, options=given)
    grid = {f"tree__{owner}__column": ["region", "contract"]}
    search = GridSearchCV(Pipeline([("tree", tree)]), grid, cv=2, scoring="roc_auc").fit(X, Y)
    best = search.best_estimator_["tree"]
    assert list(best.model_.inputs) == ["contract"]
    assert best.get_params()["options__column"] == "contract"
    assert tree.set_params(options__column="region").options == {"max_depth": 2, "column": "region"}
    assert given == {"max_depth": 2}
    with pytest.raises(rulekit.RulekitError, match="Did you mean 'column'"):
        tree.set_params(options__colum="region").fit(X, Y)


def test_a_learner_of_sums_needs_no_estimator_of_its_own():
    def card(table, _options):
        test = table.condition([column.name for column in table.features].index("support_calls"), [1, 2])
        members = (rulekit.PointRule(1, (test,), -3),)
        link = rulekit.Link("logistic" if table.classes else "identity")
        return rulekit.Scorecard(**table.schema([test]), base_points=1, members=members, link=link)

    learner = rulekit.Learner("card", card)
    points = np.where(X["support_calls"] <= 1, -2, 1)
    classifier = Classifier(learner=learner).fit(X, Y)
    assert classifier.predict(X).tolist() == np.where(points > 0, "yes", "no").tolist()
    assert classifier.predict_proba(X)[:, 1] == pytest.approx(1 / (1 + np.exp(-points)))
    assert classifier.feature_importances_[X.columns.index("support_calls")] == 1
    assert not hasattr(classifier, "apply")
    assert np.array_equal(Regressor(learner=learner).fit(X, np.arange(len(X))).predict(X), points)


def test_a_scorecard_is_the_one_that_the_library_learns():
    estimator = ScorecardClassifier(positive="yes", base_score=600).fit(X, Y)
    card = rulekit.fit_scorecard(CHURN, "churn", positive="yes", base_score=600)
    assert estimator.model_ == card
    assert card.n_rules > 1
    assert estimator.predict(X).tolist() == card.predict(X).to_list()
    assert np.array_equal(estimator.predict_proba(X), card.predict_proba(X).to_numpy())
