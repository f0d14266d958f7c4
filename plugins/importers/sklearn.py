"""scikit-learn's trees, forests and boosting, alone or at the end of a pipeline or a search."""

import functools
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from rulekit import Link, Model, Outcome, RulekitError
from rulekit.importing import (
    Feature,
    ImportOptions,
    Question,
    SourceModel,
    SourceTree,
    cannot_import,
    to_float32,
)

from . import lightgbm, sources, xgboost
from .pipelines import transformed
from .sources import Reader, Table

_NAME = "scikit-learn"
_SEARCHES = ("GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV")
_WHOLE = 1e-12  # a share times a weight is this close to the whole count that it came from
_BELOW_ZERO = -1e-100  # a cutoff that 0 is above, and that no sum of leaves lies between
_BY_BITS, _BY_HASH = 1, 2  # the kinds of categorical split, from scikit-learn 1.10
_LINKS = {
    "IdentityLink": Link("identity"),
    "LogLink": Link("exp"),
    "LogitLink": Link("logistic"),
    "HalfLogitLink": Link("logistic", 2.0),
    "MultinomialLogit": Link("softmax"),
}


def accepts(source: Any) -> bool:
    return sources.comes_from(source, "sklearn") and not (lightgbm.accepts(source) or xgboost.accepts(source))


def read(source: Any, options: ImportOptions) -> Model:
    """A fitted scikit-learn tree, forest, boosting model, pipeline or search."""
    return _reader(source).imported(options)


def _reader(estimator: Any) -> Reader:
    for library in (lightgbm, xgboost):
        if library.accepts(estimator):
            found: Reader = library.reader(estimator)
            return found
    name = type(estimator).__name__
    sources.check_class(estimator, "sklearn")
    if name == "Pipeline":
        return _pipeline_reader(estimator)
    if name in _SEARCHES:
        if not hasattr(estimator, "best_estimator_"):
            raise RulekitError(f"This {name} has no best estimator. Fit it, with `refit` on.")
        return _reader(estimator.best_estimator_)
    build = _MODELS.get(name.removesuffix("Classifier").removesuffix("Regressor"))
    if build is None:
        raise cannot_import(name)
    if not hasattr(estimator, "n_features_in_"):
        raise sources.not_fitted(estimator)
    if getattr(estimator, "n_outputs_", 1) > 1:
        raise RulekitError(f"This {name} has several outputs. Fit one model for each.")
    return _reading(estimator, functools.partial(build, estimator), estimator)


def _reading(first: Any, build: Callable[[Table], SourceModel], whole: Any) -> Reader:
    names = first.feature_names_in_.tolist() if hasattr(first, "feature_names_in_") else None
    return Reader(names, first.n_features_in_, "x{}", build, sources.answers_of(whole))


def _pipeline_reader(pipeline: Any) -> Reader:
    steps = [step for _, step in pipeline.steps[:-1] if step is not None and step != "passthrough"]
    last = _reader(pipeline.steps[-1][1])
    if not steps:
        return last

    def build(table: Table) -> SourceModel:
        for step in steps:
            table = transformed(step, table)
        if len(table.features) != last.count:
            raise RulekitError("The steps of this pipeline were not fitted together. Call its `fit`.")
        return last.read(table)

    if not hasattr(steps[0], "n_features_in_"):
        sources.check_class(steps[0], "sklearn")
        raise sources.not_fitted(steps[0])
    return _reading(steps[0], build, pipeline)


def _classes(estimator: Any) -> list[Any]:
    return list(estimator.classes_.tolist()) if hasattr(estimator, "classes_") else []


def _structure(estimator: Any, values: Any, position: int = 0) -> SourceTree:
    tree = estimator.tree_
    left, right = tree.children_left.tolist(), tree.children_right.tolist()
    tests = zip(
        left, tree.feature.tolist(), tree.threshold.tolist(), tree.missing_go_to_left.tolist(), strict=True
    )
    questions: list[Question | None] = [
        (feature, threshold, bool(missing)) if child >= 0 else None
        for child, feature, threshold, missing in tests
    ]
    for node in np.flatnonzero(np.isin(getattr(tree, "split_kind", ()), (_BY_BITS, _BY_HASH))):
        if question := questions[node]:
            questions[node] = (question[0], _left_categories(tree, node), question[2])
    return SourceTree(questions, left, right, values.T.tolist(), position)


def _left_categories(tree: Any, node: Any) -> frozenset[int]:
    words = tree._left_cat_bitset[node]
    if tree.split_kind[node] == _BY_BITS:
        return sources.set_bits(words)
    # A random split keeps only a seed, and sends a category by the last bit of its lowbias32 hash.
    hashes = np.arange(tree._n_categories[tree.feature[node]], dtype=np.uint32) ^ np.uint32(words[0])
    hashes = (hashes ^ hashes >> 16) * np.uint32(0x7FEB352D)
    hashes = (hashes ^ hashes >> 15) * np.uint32(0x846CA68B)
    return frozenset(np.flatnonzero((hashes ^ hashes >> 16) & 1).tolist())


def _in_32_bits(estimator: Any, table: Table) -> list[Feature]:
    features = list(table.features)
    if (encoder := getattr(estimator, "_categorical_encoder", None)) is not None:
        positions = np.flatnonzero(estimator.is_categorical_).tolist()
        coded = transformed(encoder, attrs.evolve(table, features=[features[at] for at in positions]))
        for at, feature in zip(positions, coded.features, strict=True):
            features[at] = feature
    elif np.any(getattr(estimator, "is_categorical_", False)):
        raise cannot_import("one tree of a forest that has categorical features")
    return [feature.through(to_float32) for feature in features]


def _tree(estimator: Any, table: Table) -> SourceModel:
    return SourceModel(
        library=_NAME,
        features=_in_32_bits(estimator, table),
        trees=[_structure(estimator, estimator.tree_.value[:, 0])],
        classes=_classes(estimator),
        outcomes=functools.partial(_outcomes, estimator),
    )


def _outcomes(estimator: Any, classes: tuple[Any, ...]) -> list[Outcome]:
    fitted = estimator.tree_
    values, weights = fitted.value[:, 0], fitted.weighted_n_node_samples
    if not classes:
        has_variance = estimator.criterion in ("squared_error", "friedman_mse")
        spreads = np.sqrt(fitted.impurity.clip(0)).tolist() if has_variance else [None] * len(weights)
        rows = zip(values[:, 0].tolist(), weights.tolist(), spreads, strict=True)
        return [Outcome(mean, weight, spread=spread) for mean, weight, spread in rows]
    counts = values * weights[:, None]
    counts = np.where(np.isclose(counts, counts.round(), rtol=_WHOLE, atol=0), counts.round(), counts)
    leaves = zip(values.argmax(axis=1).tolist(), weights.tolist(), counts.tolist(), strict=True)
    return [Outcome(classes[best], weight, tuple(row)) for best, weight, row in leaves]


def _forest(estimator: Any, table: Table) -> SourceModel:
    """Even two classes have a sum each, so that a tie breaks as it does in scikit-learn."""
    classes, members = _classes(estimator), estimator.estimators_
    return SourceModel(
        library=_NAME,
        features=_in_32_bits(estimator, table),
        trees=[_structure(member, member.tree_.value[:, 0]) for member in members],
        classes=classes,
        base=[0.0] * max(len(classes), 1),
        link=Link("share" if classes else "identity", 1 / len(members)),
    )


def _boosted(estimator: Any, features: list[Feature], trees: list[SourceTree], base: Any) -> SourceModel:
    loss = estimator._loss
    if sources.library_of(loss) != "sklearn" or type(loss.link).__name__ not in _LINKS:
        raise cannot_import(f"the custom loss {type(loss).__name__}")
    link, classes = _LINKS[type(loss.link).__name__], _classes(estimator)
    return SourceModel(
        library=_NAME, features=features, trees=trees, classes=classes, base=base.ravel().tolist(), link=link
    )


def _gradient_boosting(estimator: Any, table: Table) -> SourceModel:
    if estimator.init not in (None, "zero"):
        raise cannot_import(f"boosting that starts from a {type(estimator.init).__name__}")
    trees = [
        _structure(member, estimator.learning_rate * member.tree_.value[:, 0], position)
        for stage in estimator.estimators_
        for position, member in enumerate(stage)
    ]
    base = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), np.float32))
    model = _boosted(estimator, _in_32_bits(estimator, table), trees, base)
    return attrs.evolve(model, cutoff=_BELOW_ZERO) if len(model.classes) == 2 else model  # a tie is the event


def _histogram_boosting(estimator: Any, table: Table) -> SourceModel:
    features = list(table.features)
    if estimator._preprocessor is not None:  # it encodes the categorical features, and moves them first
        kinds = list(zip(features, estimator.is_categorical_, strict=True))
        categorical = attrs.evolve(table, features=[feature for feature, is_coded in kinds if is_coded])
        coded = transformed(estimator._preprocessor.named_transformers_["encoder"], categorical)
        features = [*coded.features, *(feature for feature, is_coded in kinds if not is_coded)]
    trees = [
        _histogram_tree(member, position)
        for stage in estimator._predictors
        for position, member in enumerate(stage)
    ]
    return _boosted(estimator, features, trees, estimator._baseline_prediction)


def _histogram_tree(predictor: Any, position: int) -> SourceTree:
    nodes, sets = predictor.nodes, list(map(sources.set_bits, predictor.raw_left_cat_bitsets))
    fields = ["is_leaf", "feature_idx", "num_threshold", "is_categorical", "bitset_idx", "missing_go_to_left"]
    questions: list[Question | None] = [
        None if is_leaf else (feature, sets[bitset] if is_coded else threshold, bool(missing))
        for is_leaf, feature, threshold, is_coded, bitset, missing in nodes[fields].tolist()
    ]
    return SourceTree(
        questions, nodes["left"].tolist(), nodes["right"].tolist(), [nodes["value"].tolist()], position
    )


_MODELS = {
    "DecisionTree": _tree,
    "ExtraTree": _tree,
    "RandomForest": _forest,
    "ExtraTrees": _forest,
    "GradientBoosting": _gradient_boosting,
    "HistGradientBoosting": _histogram_boosting,
}
