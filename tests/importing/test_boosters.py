"""LightGBM and XGBoost: every tree reaches the original's leaf, whatever the parameters."""

import os
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import rulekit
from rulekit import RulekitError, import_model
from support.cli import run
from support.needs import need_module
from support.originals import NUMBERS, assert_same, table, target

# For a longer search: SEARCH=20 pytest tests/importing
searching = settings(max_examples=12 * int(os.environ.get("SEARCH", 1)), phases=[Phase.generate])
TASKS = st.sampled_from(["two", "three", "regression"])
LIBRARIES = ["lightgbm", "xgboost"]


def wrapper(library, task="two", **parameters):
    module, kind = need_module(library), "Regressor" if task == "regression" else "Classifier"
    parameters = {"n_estimators": 4, "n_jobs": 1, **parameters}
    if library == "lightgbm":
        return getattr(module, f"LGBM{kind}")(verbose=-1, min_data_per_group=5, **parameters)
    return getattr(module, f"XGB{kind}")(
        enable_categorical=parameters.get("tree_method") != "exact", **parameters
    )


def booster_of(original):
    return original.booster_ if hasattr(original, "booster_") else original.get_booster()


def some(**choices):
    return st.fixed_dictionaries({name: st.sampled_from(values) for name, values in choices.items()})


@pytest.mark.parametrize("mixed", [False, True])
@searching
@given(
    TASKS,
    st.sampled_from(["regression", "regression_l1", "huber", "quantile", "poisson", "gamma", "tweedie"]),
    some(
        boosting_type=["gbdt", "dart", "rf"],
        num_leaves=[12, 2, 31],
        min_child_samples=[3, 20, 500],
        zero_as_missing=[False, True],
        use_missing=[True, False],
        max_bin=[255, 7],
        max_cat_to_onehot=[4, 64],
        sigmoid=[1.0, 0.7],
        extra_trees=[False, True],
    ),
)
def test_lightgbm(mixed, task, objective, parameters):
    x, signal = table(mixed)
    parameters = parameters | {"objective": objective if task == "regression" else None}
    original = wrapper("lightgbm", task, subsample=0.8, subsample_freq=1, **parameters)
    assert_same(import_model(original.fit(x, target(signal, task)), data=x), original, x)


@pytest.mark.parametrize("mixed", [False, True])
@searching
@given(
    TASKS,
    st.sampled_from(["reg:squarederror", "reg:absoluteerror", "count:poisson", "reg:gamma", "reg:tweedie"]),
    some(
        booster=["gbtree", "dart"],
        max_depth=[4, 1, 7],
        tree_method=["hist", "approx", "exact"],
        grow_policy=["depthwise", "lossguide"],
        gamma=[0, 3],
        num_parallel_tree=[1, 2],
        max_cat_to_onehot=[4, 64],
        base_score=[None, 0.3],
    ),
)
def test_xgboost(mixed, task, objective, parameters):
    x, signal = table(mixed)
    parameters = parameters | ({"objective": objective} if task == "regression" else {})
    if parameters["tree_method"] == "exact":
        parameters |= {"tree_method": "hist"} if mixed else {"grow_policy": "depthwise"}
    original = wrapper(
        "xgboost", task, **parameters, **{"rate_drop": 0.5} if parameters["booster"] == "dart" else {}
    )
    assert_same(import_model(original.fit(x, target(signal, task)), data=x), original, x)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_file_needs_no_library_and_no_data(library, tmp_path, monkeypatch, caplog):
    x, signal = table(True)
    original, path = wrapper(library, "three").fit(x, target(signal, "three")), tmp_path / "model.json"
    booster_of(original).save_model(path)
    assert_same(import_model(booster_of(original), data=x), original, x)
    assert_same(import_model(path, data=x), original, x)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, library, None)
        model = import_model(path)
        import_model(path, data=x)
    assert "not checked" in caplog.text
    assert model.predict(x).to_list() == original.predict(x).tolist()
    assert_same(model, original, x.astype({"count": float, "member": float}))
    model.save(tmp_path / "saved.json")
    assert rulekit.load(tmp_path / "saved.json") == model

    whole = path.read_bytes()
    for length in (len(whole) // 2, len(whole) - 5, len(whole) - 200):
        path.write_bytes(whole[:length])
        with pytest.raises(RulekitError, match="damaged"):
            import_model(path)
    path.write_bytes(pickle.dumps(original))
    with pytest.raises(RulekitError, match="pickle is never opened"):
        import_model(path)


@pytest.mark.parametrize("library", LIBRARIES)
def test_early_stopping(library, tmp_path):
    (x, signal), (later, noise) = table(True), table(True, seed=1)
    original = wrapper(library, n_estimators=60, learning_rate=0.9, early_stopping_rounds=3)
    original.fit(x, signal > 0, eval_set=[(later, noise > 0)])
    assert len(import_model(original, data=x).trees) < 30
    assert_same(import_model(original, data=x), original, x)
    if library == "xgboost":
        original.save_model(tmp_path / "model.json")
        assert len(import_model(tmp_path / "model.json", data=x).trees) == original.best_iteration + 1
        assert len(import_model(original.get_booster(), data=x).trees) == original.best_iteration + 4


def test_a_code_for_missing():
    x, signal = table(False)
    x.loc[signal > 1, ["small", "count"]] = -999
    original = wrapper("xgboost", missing=-999).fit(x, signal > 0)
    model = import_model(original, data=x)
    assert model.inputs["count"].missing_codes == (-999,)
    assert_same(model, original, x)
    assert import_model(original.get_booster(), data=x, missing_code=-999) == model


@pytest.mark.parametrize("library", LIBRARIES)
def test_awkward_names_and_categories(library):
    x, signal = table(True)
    x = x.rename(columns={"small": "very small"})
    x["plan"] = x.plan.cat.rename_categories(["éa", "b", "ü", "日本", "e", "f"])
    x["shop"] = x.shop.cat.as_ordered()
    original = wrapper(library).fit(x, signal > 0)
    assert_same(import_model(original, data=x), original, x)
    with pytest.raises(RulekitError, match="`data`"):
        import_model(original)


def test_lightgbm_with_codes_in_an_array_and_unseen_categories():
    x, signal = table(False)
    original = wrapper("lightgbm").fit(x.to_numpy(), x["count"] % 3 == 1, categorical_feature=[2])
    model = import_model(original, data=x.to_numpy())
    assert "Column_2" in model.inputs
    assert [column.name for column in model.features] == [f"Column_{at}" for at in range(4)]
    assert [column.name for column in import_model(original, data=x).features] == NUMBERS
    x, signal = table(True)
    original = wrapper("lightgbm").fit(x, signal > 0)
    assert_same(import_model(original, data=x), original, x.assign(plan=pd.Categorical(["new"] * len(x))))


@pytest.mark.parametrize("threshold", [0, 1])
@pytest.mark.parametrize("library", LIBRARIES)
def test_after_a_pipeline_whose_output_may_be_sparse(library, threshold):
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    x, signal = table(True)
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["small", "huge"]),
        (SimpleImputer(), ["sparse"]),
        (OneHotEncoder(handle_unknown="ignore"), ["plan", "shop"]),
        ("passthrough", ["count"]),
        sparse_threshold=threshold,
    )
    original = make_pipeline(columns, wrapper(library, n_estimators=8)).fit(x, signal > 0)
    model = import_model(original, data=x)
    assert model.verify(dialect="sqlite", data=assert_same(model, original, x), output="score").ok


@pytest.mark.parametrize(
    ("library", "task", "parameters", "named"),
    [
        ("lightgbm", "two", {"linear_tree": True}, "linear leaves"),
        ("lightgbm", "three", {"objective": "multiclassova"}, "multiclassova"),
        ("lightgbm", "regression", {"reg_sqrt": True}, "reg_sqrt"),
        ("lightgbm", "regression", {"objective": lambda y, p: (p - y, np.ones(len(y)))}, "custom"),
        ("xgboost", "regression", {"objective": lambda y, p: (p - y, np.ones(len(y)))}, "custom"),
        ("xgboost", "two", {"booster": "gblinear"}, "gblinear"),
        ("xgboost", "two", {"objective": "binary:hinge"}, "hinge"),
        ("xgboost", "three", {"multi_strategy": "multi_output_tree"}, "vector leaves"),
    ],
)
def test_what_cannot_be_exact_is_refused_by_name(library, task, parameters, named):
    x, signal = table(False)
    with pytest.raises(RulekitError, match=f"{named}.*distil"):
        import_model(wrapper(library, task, **parameters).fit(x, target(signal, task)))


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, signal = table(True)
    original = wrapper("lightgbm").fit(x, np.where(signal > 0, "yes", "no"))
    original.booster_.save_model("model.txt")
    x.to_csv("rows.csv", index=False)
    words = "import model.txt --data rows.csv --target churn --classes no,yes -o model.json"
    done = run(*words.split())
    assert not done.status and "agrees with LightGBM on 400 rows" in done.err
    assert rulekit.load("model.json").predict("rows.csv").to_list() == original.predict(x).tolist()
