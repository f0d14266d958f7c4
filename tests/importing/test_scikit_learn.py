"""scikit-learn's models and pipelines give the same answers on the raw table once imported."""

import os

import attrs
import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn import ensemble, preprocessing, tree
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

from rulekit import RulekitError, import_model
from rulekit_plugins.importers import sklearn as importer
from support.originals import NUMBERS, assert_same, table, target

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories", "ignore:.*feature names")
_SEARCH = int(os.environ.get("SEARCH", 1))
TASKS = st.sampled_from(["two", "three", "regression"])


def searching(examples):
    return settings(max_examples=examples * _SEARCH, phases=[Phase.generate])


def estimator(family, task="two", **parameters):
    name = family + ("Regressor" if task == "regression" else "Classifier")
    made = (getattr(ensemble, name, None) or getattr(tree, name))(random_state=0)
    parameters = {"n_estimators": 3, "max_iter": 3, "max_depth": 5, **parameters}
    return made.set_params(**{key: parameters[key] for key in parameters.keys() & made.get_params()})


@pytest.mark.parametrize(
    "family",
    ["DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees", "GradientBoosting", "HistGradientBoosting"],
)
@searching(3)
@given(TASKS, st.booleans(), st.sampled_from([4, 1, 9]), st.sampled_from([5, 1]), st.booleans())
def test_each_family(family, task, mixed, depth, least, other_loss):
    x, signal = table(mixed and family != "GradientBoosting")
    original = estimator(
        family, task, max_depth=depth, min_samples_leaf=least, categorical_features="from_dtype"
    )
    is_refused = task == "three" and family in ("DecisionTree", "RandomForest")
    if is_refused or "categorical_features" not in original.get_params():  # trees have it from 1.10
        x = x[NUMBERS]
    losses = {
        ("GradientBoosting", "two"): "exponential",
        ("GradientBoosting", "regression"): "huber",
        ("HistGradientBoosting", "regression"): "poisson",
    }
    if other_loss and (family, task) in losses:
        original.set_params(loss=losses[family, task])
    assert_same(import_model(original.fit(x, target(signal, task)), data=x), original, x)


SCALERS = [
    StandardScaler(),
    preprocessing.MinMaxScaler((-1, 3), clip=True),
    preprocessing.RobustScaler(),
    preprocessing.MaxAbsScaler(),
    "passthrough",
]
ENCODERS = [
    OneHotEncoder(handle_unknown="ignore"),
    OneHotEncoder(handle_unknown="ignore", drop="first", sparse_output=False),
    OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=4, drop="if_binary"),
    OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
    OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=np.nan, encoded_missing_value=-2, max_categories=5
    ),
    preprocessing.TargetEncoder(),
]


@searching(10)
@given(
    st.sampled_from(["RandomForest", "DecisionTree"]),
    TASKS,
    st.sampled_from([SimpleImputer(), SimpleImputer(strategy="median", add_indicator=True), "passthrough"]),
    st.sampled_from(SCALERS),
    st.sampled_from(
        [SimpleImputer(strategy="constant"), SimpleImputer(strategy="most_frequent"), "passthrough"]
    ),
    st.sampled_from(ENCODERS),
    st.booleans(),
)
def test_pipelines(family, task, imputer, scaler, filler, encoder, knows_types):
    x, signal = table(True)
    x = x.astype({"plan": object, "shop": float})
    columns = make_column_transformer(
        (make_pipeline(imputer, scaler), ["small", "huge", "count"]),
        (make_pipeline(filler, encoder), ["plan"]),
        (make_pipeline(filler, encoder), ["shop"]),
        (encoder, ["member"]),
        (SimpleImputer(missing_values=3, add_indicator=True), ["count"]),
        remainder="passthrough",
        sparse_threshold=0,
    )
    original = make_pipeline(columns, estimator(family, task)).fit(x, target(signal, task))
    model = import_model(original, data=x if knows_types else None)
    x.loc[:20, "plan"] = "never seen"
    assert_same(model, original, x)


@pytest.mark.parametrize(
    "scaler",
    [
        preprocessing.QuantileTransformer(n_quantiles=50, output_distribution="normal"),
        preprocessing.PowerTransformer(),
        preprocessing.KBinsDiscretizer(encode="ordinal", strategy="uniform"),
        preprocessing.Binarizer(threshold=0.5),
    ],
)
def test_scalers_that_are_not_linear(scaler):
    x, signal = table(False)
    x = x[["sparse", "count"]]
    original = make_pipeline(scaler, estimator("RandomForest")).fit(x, signal > 0)
    assert_same(import_model(original, data=x), original, x)


def test_a_search_over_a_pipeline_reads_the_raw_table():
    x, signal = table(True)
    frame = pl.from_pandas(x[["plan", "count"]].astype({"plan": object}))
    columns = make_column_transformer((OneHotEncoder(), ["plan"]), (StandardScaler(), ["count"]))
    pipeline = make_pipeline(columns, estimator("DecisionTree"))
    search = GridSearchCV(pipeline, {"decisiontreeclassifier__max_depth": [3, 4]}, cv=2)
    model = import_model(search.fit(frame, signal > 0), data=frame, target="left")
    assert model.predict(frame).to_list() == search.predict(frame).tolist()
    assert set(model.constants["plan"]) <= set(frame["plan"])
    assert set(model.constants["count"]) <= set(frame["count"])


def test_a_scaler_rounds_narrow_floats_as_it_did_in_the_fit():
    x, signal = table(False)
    x = x.astype(np.float32) + np.float32(0.3)
    original = make_pipeline(StandardScaler(), estimator("HistGradientBoosting")).fit(x, signal > 0)
    model = import_model(original, data=x)
    for name, constants in model.constants.items():
        for step in (-np.inf, np.inf):
            beside = np.float32(np.nextafter(np.resize(constants, len(x)), step))
            rows = x.assign(**{name: beside})
            np.testing.assert_allclose(model.predict_proba(rows), original.predict_proba(rows), atol=1e-12)


def test_a_wrong_import_fails_its_check(monkeypatch):
    x, signal = table(False)
    original = estimator("RandomForest").fit(x, signal > 0)
    swapped = lambda _estimator, given: [attrs.evolve(f, steps=(np.floor,)) for f in given.features]  # noqa: E731
    monkeypatch.setattr(importer, "_in_32_bits", swapped)
    with pytest.raises(RulekitError, match=r"differs from scikit-learn on \d+ of 400 rows"):
        import_model(original, data=x)


def test_refusals():
    class Mine(ensemble.RandomForestRegressor):
        pass

    x, y = table(False)
    small = estimator("DecisionTree", "regression")
    for original, named in [
        (make_pipeline(PCA(), small), "step PCA"),
        (make_pipeline(FunctionTransformer(np.sin), small), "of sin"),
        (make_pipeline(StandardScaler(), LinearRegression()), "LinearRegression"),
        (estimator("GradientBoosting", "regression", init=LinearRegression()), "starts from"),
        (Mine(n_estimators=1), "custom class Mine"),
    ]:
        with pytest.raises(RulekitError, match=f"{named}.*distil"):
            import_model(original.fit(x, y))
    small.fit(x, y)
    for options, message in [
        ({"data": x.drop(columns="huge")}, "needs column 'huge'"),
        ({"data": x.astype({"huge": str})}, "reads numbers"),
        ({"data": x.head(0)}, "no rows"),
        ({"classes": ["a", "b"]}, "0 classes"),
    ]:
        with pytest.raises(RulekitError, match=message):
            import_model(small, **options)
