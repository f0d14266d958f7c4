"""A typed door to the importer for one scikit-learn tree."""

from collections.abc import Sequence
from typing import Any

from rulekit.base.errors import RulekitError
from rulekit.importing.importer import import_model
from rulekit.model.tree import Tree
from rulekit.tables import Data

_TAKEN = ("DecisionTreeClassifier", "DecisionTreeRegressor", "ExtraTreeClassifier", "ExtraTreeRegressor")


def from_sklearn(
    estimator: Any,
    feature_names: Sequence[str] | None = None,
    *,
    target: str = "target",
    like: Data | None = None,
) -> Tree:
    """A fitted decision tree as a `Tree`. The table `like` gives the features' types."""
    if (name := type(estimator).__name__) not in _TAKEN:
        raise RulekitError(f"{name} cannot be imported as one tree. Use `rulekit.import_model`.")
    options = {"feature_names": feature_names, "target": target, "data": like, "check": False}
    tree = import_model(estimator, importer="sklearn", plugins=(), **options)
    assert isinstance(tree, Tree)
    return tree
