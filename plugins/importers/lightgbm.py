"""LightGBM's text format, which its boosters and wrappers can all write."""

import functools
import json
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from rulekit import Link, Model, RulekitError
from rulekit.importing import (
    Feature,
    ImportOptions,
    Question,
    SourceModel,
    SourceTree,
    cannot_import,
    to_float32,
)

from . import sources
from .sources import Reader, Table

_ZERO = float(np.float32(1e-35))  # LightGBM reads anything this small as 0
_IS_CATEGORICAL, _DEFAULT_IS_LEFT = 1, 2  # bits of a decision type; the next two say what is missing
_NOTHING_IS_MISSING, _ZERO_IS_MISSING = 0, 1
_LINKS: dict[str, Any] = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile", "mape"], "identity"),
    **dict.fromkeys(["lambdarank", "rank_xendcg"], "identity"),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], "exp"),
    **dict.fromkeys(["binary", "cross_entropy"], "logistic"),
    "multiclass": "softmax",
}


def accepts(source: Any) -> bool:
    if isinstance(source, Path):
        return bool(re.match(rb'tree\s+version=|\{\s*"name":\s*"tree"', sources.head(source)))
    return sources.comes_from(source, "lightgbm")


def read(source: Any, options: ImportOptions) -> Model:
    """A LightGBM booster, its scikit-learn wrapper, or its text file."""
    with sources.parsing(source, "LightGBM"):
        return reader(source).imported(options)


def reader(source: Any) -> Reader:
    wrapper = None
    if isinstance(source, Path):
        text = source.read_text("utf-8")
        if text.startswith("{"):
            raise RulekitError(f"{source} is a dump, which LightGBM cannot load either. Use `save_model`.")
        predict: Any = functools.partial(_predict_from, text)
    else:
        sources.check_class(source, "lightgbm")
        if hasattr(source, "fit"):
            if not source.__sklearn_is_fitted__():
                raise sources.not_fitted(source)
            wrapper = source
        elif type(source).__name__ != "Booster":
            raise RulekitError(f"A {type(source).__name__} is not one model. Give a LightGBM Booster.")
        # As `predict` does, this stops at the best iteration.
        text, predict = (
            (source if wrapper is None else source.booster_).model_to_string(),
            sources.answers_of(source),
        )
    body, footer = text.split("\nend of trees\n")
    header, *trees = map(_fields, body.split("\nTree="))
    names = header["feature_names"].split(" ")
    is_named = names != [f"Column_{at}" for at in range(len(names))]
    build = functools.partial(_model, header, trees, footer, wrapper)
    return Reader(names if is_named else None, len(names), "Column_{}", build, predict)


def _predict_from(text: str, rows: Any) -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=text).predict(rows)


def _fields(block: str) -> dict[str, str]:
    return {key: value for key, _, value in (line.partition("=") for line in block.split("\n"))}


def _model(
    header: dict[str, str], trees: list[dict[str, str]], footer: str, wrapper: Any, table: Table
) -> SourceModel:
    n_sums = int(header["num_tree_per_iteration"])
    if "tree_sizes" in header and len(header["tree_sizes"].split()) != len(trees):
        raise ValueError("a tree is missing")
    objective, *settings = header.get("objective", "custom").split()
    if objective not in _LINKS or "sqrt" in settings:
        raise cannot_import(f"LightGBM's objective {objective}{' with reg_sqrt' * ('sqrt' in settings)}")
    scale = next((float(each.partition(":")[2]) for each in settings if each.startswith("sigmoid:")), 1.0)
    link = Link(_LINKS[objective], scale / (len(trees) // n_sums if "average_output" in header else 1))

    features = _coded(table, header, footer)
    if table.is_array and table.dtype.kind != "f":
        features = [feature.through(to_float32) for feature in features]
    count, parsed = len(features), [_tree(tree, at % n_sums, len(features)) for at, tree in enumerate(trees)]
    asked = {question[0]: question[1] for tree in parsed for question in tree.questions if question}
    features *= 2  # the second of each takes zero for missing
    for at, test in asked.items():
        # It takes the values of a sparse matrix as they are.
        if not isinstance(test, frozenset) and (at >= count or not table.sparse):
            features[at] = features[at].through(_flush_to_zero)
        if at >= count:
            features[at] = features[at].replaced(0.0, math.nan)
    classes = sources.classes_of(wrapper, link, n_sums, objective)
    return SourceModel(
        library="LightGBM", features=features, trees=parsed, classes=classes, base=[0.0] * n_sums, link=link
    )


def _flush_to_zero(values: Any) -> Any:
    return np.where(abs(values) <= _ZERO, 0.0, values)


def _coded(table: Table, header: dict[str, str], footer: str) -> list[Feature]:
    """With each pandas category as its position in the list that the model keeps."""
    features, inputs = list(table.features), table.inputs
    stored = re.search(r"^pandas_categorical:(.*)$", footer, re.MULTILINE)
    if not stored and "\nparameters:" in footer and "\nend of parameters" not in footer:
        raise ValueError("its end is missing")
    if not stored or not (lists := json.loads(stored[1])):
        return features
    # The lists do not say whose they are. Ordered categories, for one, are split as numbers.
    infos = header["feature_infos"].split(" ")
    split_by_sets = {at for at, info in enumerate(infos) if info != "none" and not info.startswith("[")}
    if declared := re.search(r"^\[categorical_feature: ([\d,]+)\]", footer, re.MULTILINE):
        split_by_sets |= set(map(int, declared[1].split(",")))
    raw = {at: each.column for at, each in enumerate(features) if not hasattr(each, "outputs")}
    typed = {at for at, name in raw.items() if name in inputs.declared}
    text = {at for at, name in raw.items() if inputs.is_text(name)}
    for positions in (typed | text, split_by_sets | text, text):
        pairs = list(zip(sorted(positions), lists, strict=False))
        if len(positions) == len(lists) and all(_has_codes(infos[at], len(labels)) for at, labels in pairs):
            break
    else:
        raise RulekitError(
            "This LightGBM model does not say which of its columns were pandas categories. "
            "Give `data`, with the types that it was fitted on."
        )
    for at, labels in pairs:
        inputs.categories[features[at].column] = labels
        codes = {label: code for code, label in enumerate(labels)}
        features[at] = features[at].encoded(codes, math.nan, math.nan)
    return features


def _has_codes(info: str, count: int) -> bool:
    """Whether the values that a feature had in training could be positions among so many categories."""
    return info == "none" or all(float(value) in range(-1, count) for value in info.strip("[]").split(":"))


def _tree(fields: dict[str, str], position: int, n_features: int) -> SourceTree:
    def numbers(key: str, kind: Any = int) -> list[Any]:
        return list(map(kind, fields.get(key, "").split()))

    if fields.get("is_linear", "0") != "0":
        raise cannot_import("LightGBM's linear leaves (linear_tree)")
    bounds, words = numbers("cat_boundaries"), numbers("cat_threshold")
    questions: list[Question | None] = []
    tests = zip(numbers("split_feature"), numbers("threshold", float), numbers("decision_type"), strict=True)
    for feature, threshold, kind in tests:
        if not 0 <= feature < n_features:
            raise ValueError("a tree tests a feature that the model does not have")
        if kind & _IS_CATEGORICAL:
            codes = sources.set_bits(words[bounds[int(threshold)] : bounds[int(threshold) + 1]])
            questions.append((feature, codes, False))
        elif kind >> 2 == _NOTHING_IS_MISSING:  # NaN is read as 0
            questions.append((feature, threshold, threshold >= 0))
        else:
            feature += n_features * (kind >> 2 == _ZERO_IS_MISSING)
            questions.append((feature, threshold, bool(kind & _DEFAULT_IS_LEFT)))
    n_inner, leaves = len(questions), numbers("leaf_value", float)
    if len(leaves) != n_inner + 1:
        raise ValueError("a tree does not have one value for each leaf")
    left, right = (
        [child if child >= 0 else n_inner + ~child for child in numbers(side)]
        for side in ("left_child", "right_child")
    )
    sources.check_tree(left, right)
    return SourceTree(questions + [None] * len(leaves), left, right, [[0.0] * n_inner + leaves], position)
