"""A typed door to the importer for one scikit-learn tree."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from rulekit.base.errors import RulekitError
from rulekit.importing.importer import import_model
from rulekit.model.tree import Tree
from rulekit.tables import Data, read_table

_TAKEN = ("DecisionTreeClassifier", "DecisionTreeRegressor", "ExtraTreeClassifier", "ExtraTreeRegressor")


def from_sklearn(
    estimator: Any,
    feature_names: Sequence[str] | None = None,
    *,
    target: str = "target",
    like: Data | None = None,
) -> Tree:
    """A fitted decision tree as a `Tree`. Numbers are floats, unless integers or booleans in `like`."""
    if (name := type(estimator).__name__) not in _TAKEN:
        raise RulekitError(f"{name} cannot be imported as one tree. Use `rulekit.import_model`.")
    if like is not None:
        schema = read_table(like).frame.schema
        whole = {name for name, dtype in schema.items() if dtype.is_integer() or dtype == pl.Boolean}
        like = pl.DataFrame(schema={name: schema[name] if name in whole else pl.Float64 for name in schema})
    options = {"feature_names": feature_names, "target": target, "data": like, "check": False}
    tree = import_model(estimator, importer="sklearn", plugins=(), **options)
    assert isinstance(tree, Tree)
    return tree
