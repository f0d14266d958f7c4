"""XGBoost's JSON format, which its boosters and wrappers can all write."""

import functools
import itertools
import json
import math
import re
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from rulekit import Link, Model, RulekitError, option
from rulekit.importing import (
    Feature,
    ImportOptions,
    Inputs,
    Question,
    SourceModel,
    SourceTree,
    cannot_import,
    to_float32,
)

from . import sources
from .sources import Reader, Table

_LINKS: dict[str, Any] = {
    **dict.fromkeys(
        ["reg:squarederror", "reg:linear", "reg:squaredlogerror", "reg:pseudohubererror"], "identity"
    ),
    **dict.fromkeys(["reg:absoluteerror", "reg:quantileerror", "binary:logitraw"], "identity"),
    **dict.fromkeys(["rank:pairwise", "rank:ndcg", "rank:map"], "identity"),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"], "exp"),
    **dict.fromkeys(["binary:logistic", "reg:logistic"], "logistic"),
    **dict.fromkeys(["multi:softprob", "multi:softmax"], "softmax"),
}


@attrs.frozen
class Options(ImportOptions):
    missing_code: float | None = option(
        None, help="The number that was XGBoost's `missing`. Boosters and files do not record it."
    )


def accepts(source: Any) -> bool:
    if isinstance(source, Path):
        return bool(re.match(rb'\s*\{(\s*"|L\x00{7}\x07)learner', sources.head(source)))
    return sources.comes_from(source, "xgboost")


def read(source: Any, options: Options) -> Model:
    """An XGBoost booster, its scikit-learn wrapper, or its JSON file."""
    with sources.parsing(source, "XGBoost"):
        return reader(source, options.missing_code).imported(options)


def reader(source: Any, missing: float | None = None) -> Reader:
    wrapper = None
    if isinstance(source, Path):
        content = source.read_bytes()
        if content.startswith(b"{L"):
            raise RulekitError(
                f"{source} is in XGBoost's binary format. Save it under a name that ends in .json."
            )
    else:
        sources.check_class(source, "xgboost")
        if hasattr(source, "fit"):
            if not source.__sklearn_is_fitted__():
                raise sources.not_fitted(source)
            if callable(source.objective):
                raise cannot_import("XGBoost with a custom objective")
            wrapper, missing = source, source.missing if missing is None else missing
        elif type(source).__name__ != "Booster":
            raise RulekitError(f"A {type(source).__name__} is not a model. Give an XGBoost Booster.")
        content = (source if wrapper is None else source.get_booster()).save_raw("json")
    learner, missing = json.loads(content)["learner"], math.nan if missing is None else missing
    # A wrapper stops at the best iteration, and so does one that is loaded from its file. A booster does not.
    is_wrapper = wrapper is not None or (isinstance(source, Path) and "scikit_learn" in learner["attributes"])
    rounds = int(learner["attributes"].get("best_iteration", -1)) + 1 if is_wrapper else 0
    return Reader(
        learner.get("feature_names") or None,
        int(learner["learner_model_param"]["num_feature"]),
        "f{}",
        functools.partial(_model, learner, rounds, missing, wrapper),
        functools.partial(_predict, content, learner, rounds, missing)
        if wrapper is None
        else sources.answers_of(wrapper),
    )


def _predict(content: bytes, learner: Any, rounds: int, missing: float, rows: Any) -> Any:
    import xgboost

    booster = xgboost.Booster(model_file=bytearray(content))
    if learner["objective"]["name"] == "multi:softmax":  # which would give only labels
        booster.set_param("objective", "multi:softprob")
    matrix = xgboost.DMatrix(rows, missing=missing, enable_categorical=True)
    return booster.predict(matrix, iteration_range=(0, rounds))


def _model(learner: Any, rounds: int, missing: float, wrapper: Any, table: Table) -> SourceModel:
    booster, parameters = learner["gradient_booster"], learner["learner_model_param"]
    objective = learner["objective"]["name"]
    if booster["name"] not in ("gbtree", "dart"):
        raise cannot_import(f"XGBoost's booster {booster['name']}")
    if objective not in _LINKS:
        raise cannot_import(f"XGBoost's objective {objective}")
    if int(parameters.get("num_target", 1)) > 1:
        raise cannot_import("XGBoost with several targets")
    link, n_sums = Link(_LINKS[objective]), max(int(parameters["num_class"]), 1)
    forest = booster.get("gbtree", booster)["model"]
    weights = booster.get("weight_drop") or forest.get("weight_drop") or [1.0] * len(forest["trees"])
    members = list(zip(forest["trees"], forest["tree_info"], weights, strict=True))
    if rounds:
        members = members[: rounds * n_sums * int(forest["gbtree_model_param"].get("num_parallel_tree", 1))]
    trees = [_tree(*member, len(table.features)) for member in members]

    by_sets = {q[0] for tree in trees for q in tree.questions if q and isinstance(q[1], frozenset)}
    features = []
    for at, feature in enumerate(_coded(table, forest.get("cats", {}).get("enc", []))):
        if table.sparse:  # what a sparse matrix leaves out is missing, not 0
            feature = feature.replaced(0.0, math.nan)
        if not math.isnan(missing):
            feature = feature.replaced(missing, math.nan)
        features.append(feature if at in by_sets else feature.through(to_float32))
    return SourceModel(
        library="XGBoost",
        features=features,
        trees=trees,
        classes=sources.classes_of(wrapper, link, n_sums, objective),
        base=_base(parameters["base_score"], link, n_sums),
        link=link,
        precision=np.float32,
    )


def _base(written: str, link: Link, n_sums: int) -> list[float]:
    """It is saved as a prediction, except under softmax."""
    scores = np.array(written.strip("[]").split(","), np.float32)
    if link.name == "logistic":
        scores = -np.log(1 / scores - 1)
    elif link.name == "exp":
        scores = np.log(scores)
    return list(np.broadcast_to(scores, n_sums).tolist())


def _coded(table: Table, encodings: list[Any]) -> list[Feature]:
    features = list(table.features)
    for at, stored in enumerate(encodings):
        if not stored["values"]:
            continue
        name = features[at].column
        labels = _texts(stored, name, table.inputs) if "offsets" in stored else stored["values"]
        table.inputs.categories[name] = labels
        features[at] = features[at].encoded(
            {label: code for code, label in enumerate(labels)}, math.nan, math.nan
        )
    return features


def _texts(stored: Any, name: str, inputs: Inputs) -> list[str]:
    """From pandas, XGBoost counts characters but keeps bytes. So beyond ASCII, only the data can tell."""
    content, offsets = bytes(byte % 256 for byte in stored["values"]), stored["offsets"]
    pieces = [content[start:end] for start, end in itertools.pairwise(offsets)]
    if content.isascii():
        return [piece.decode() for piece in pieces]
    if inputs.frame is not None and inputs.is_text(name):
        present = sorted(inputs.frame[name].drop_nulls().unique())
        for labels in (inputs.declared.get(name, []), present):
            if list(map(len, labels)) == list(map(len, pieces)) and "".join(labels).encode().startswith(
                content
            ):
                return labels
        if {label.encode() for label in present} >= set(pieces):
            return [piece.decode() for piece in pieces]
    raise RulekitError(
        f"XGBoost does not keep the categories of {name!r} whole, as some are not ASCII. "
        "Give the table that it was fitted on as `data`."
    )


def _tree(tree: Any, position: int, weight: float, n_features: int) -> SourceTree:
    if int(tree["tree_param"].get("size_leaf_vector", 1)) > 1:
        raise cannot_import("XGBoost's vector leaves (multi_output_tree)")
    left, right = list(tree["left_children"]), list(tree["right_children"])
    numbers = np.array(tree["split_conditions"], np.float32)
    limits = np.nextafter(numbers, np.float32(-np.inf)).tolist()  # its test is <
    tests = zip(left, tree["split_indices"], limits, tree["default_left"], strict=True)
    # A node that pruning has deleted stays in the lists, with a feature that does not exist.
    questions: list[Question | None] = [
        (feature, limit, bool(default)) if child >= 0 and 0 <= feature < n_features else None
        for child, feature, limit, default in tests
    ]
    inner = [node for node, question in enumerate(questions) if question]
    sources.check_tree([left[node] for node in inner], [right[node] for node in inner])
    if any(left[at] >= 0 and not questions[at] for at in [0, *(c[n] for n in inner for c in (left, right))]):
        raise ValueError("a tree tests a feature that the model does not have")
    sets = zip(*(tree.get(f"categories_{key}", []) for key in ("nodes", "segments", "sizes")), strict=True)
    for node, start, size in sets:
        if question := questions[node]:  # the listed categories go right
            questions[node] = (
                question[0],
                frozenset(tree["categories"][start : start + size]),
                not question[2],
            )
            left[node], right[node] = right[node], left[node]
    values = np.where([question is None for question in questions], numbers * np.float32(weight), 0)
    return SourceTree(questions, left, right, [values.tolist()], position)
