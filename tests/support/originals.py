"""Synthetic tables for other libraries to fit, and the comparison of their models with the imports."""

import json

import numpy as np
import pandas as pd

import rulekit

NUMBERS = ["small", "huge", "count", "sparse"]
PLANS = ["basic", "it's", "Pro", "pro", "team", "trial"]


def table(mixed, rows=400, seed=0):
    """Features and a signal. If `mixed`, with categories too, and a tenth of the cells missing."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "small": random.normal(size=rows) * 1e-3,
            "huge": random.normal(size=rows) * 1e8,
            "count": random.integers(-3, 9, rows),
            "sparse": random.normal(size=rows) * (random.random(rows) < 0.6),
        }
    )
    signal = (
        x.small * 1e3 + np.sin(x.huge / 1e8) + x["count"] % 3 + (x["sparse"] == 0) + random.normal(size=rows)
    )
    if mixed:
        x.insert(1, "plan", pd.Categorical(random.choice(PLANS, rows), PLANS))
        x["shop"] = pd.Categorical(random.integers(40, size=rows) * 10)
        x["member"] = random.random(rows) < 0.5
        signal += 2 * x.plan.isin(PLANS[1::2]) + 2 * (x.shop.astype(int) % 30 == 0) + x.member
        for name in ["small", "huge", "sparse", "plan", "shop"]:
            x[name] = x[name].mask(random.random(rows) < 0.1)
        signal += 2 * x.huge.isna() - 2 * x.plan.isna()
    return x, ((signal - signal.mean()) / signal.std()).to_numpy()


def target(signal, task):
    if task == "regression":
        return np.exp(signal / 2)
    return np.digitize(signal, [0] if task == "two" else [-0.5, 0.5])


def with_boundaries(x, model, most=600):
    """The table, then rows on and beside thresholds at both widths, at zero, and with a cell missing."""
    random, parts = np.random.default_rng(0), [x]
    for name, constants in model.constants.items():
        if x[name].dtype.kind == "f":
            on = np.array([*(c for c in constants if abs(c) < 1e30), 0.0, 1e-36, -1e-36])
            values = [
                np.nextafter(at, at + step * (1 + abs(at))).astype(float)
                for at in (on, on.astype(np.float32))
                for step in (-1, 0, 1)
            ]
            values = np.concatenate([*values, [np.nan] * 10 * int(x.isna().any().any())])
        elif x[name].dtype.kind == "i":
            values = np.add.outer(np.floor(constants), [0, 1]).ravel().astype(int)
        else:
            continue
        values = random.permutation(np.tile(values, 3))[:most]
        parts.append(x.iloc[random.integers(len(x), size=len(values))].assign(**{name: values}))
    return pd.concat(parts, ignore_index=True)


def leaf_values(original, rows):
    """For each tree and sum, the value of the leaf that the library itself takes each row to."""
    library = type(original).__module__.partition(".")[0]
    if hasattr(original, "steps"):
        return leaf_values(original[-1], original[:-1].transform(rows))
    if library == "lightgbm":
        leaves = original.predict(rows, pred_leaf=True).T
        value = original.booster_.get_leaf_output
        return [np.array([value(at, i) for i in range(own.max() + 1)])[own] for at, own in enumerate(leaves)]
    if library == "xgboost":
        booster = json.loads(original.get_booster().save_raw("json"))["learner"]["gradient_booster"]
        trees = booster.get("gbtree", booster)["model"]["trees"]
        leaves = original.apply(rows).astype(int).reshape(rows.shape[0], -1).T
        weights = np.float32(booster.get("weight_drop", [1] * len(trees)))
        return [np.float32(trees[at]["split_conditions"])[own] * weights[at] for at, own in enumerate(leaves)]
    if hasattr(original, "_predictors"):
        coded = original._preprocess_X(rows, reset=False)
        known = original._bin_mapper.make_known_categories_bitsets()
        return [tree.predict(coded, *known, 1) for stage in original._predictors for tree in stage]
    leaves = original.apply(rows).astype(int).reshape(rows.shape[0], -1).T
    rate, trees = getattr(original, "learning_rate", 1), np.array(original.estimators_, object).ravel()
    return [v for tree, own in zip(trees, leaves, strict=True) for v in rate * tree.tree_.value[own, 0].T]


def assert_same(model, original, x):
    """On the table and at the boundaries. Returns those rows."""
    rows = with_boundaries(x, model)
    if isinstance(model, rulekit.Ensemble):
        for term, expected in zip(model.terms, leaf_values(original, rows), strict=True):
            np.testing.assert_array_equal(term.model.predict(rows), expected)
    if model.classes:
        expected = original.predict_proba(rows)
        np.testing.assert_allclose(model.predict_proba(rows).to_numpy(), expected, rtol=0, atol=1e-6)
        if "xgboost" not in str(type(original[-1] if hasattr(original, "steps") else original)):
            assert model.predict(rows).to_list() == original.predict(rows).tolist()  # ties too
    else:
        np.testing.assert_allclose(model.predict(rows), original.predict(rows), rtol=1e-6, atol=1e-6)
    return rows
