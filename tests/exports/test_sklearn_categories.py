"""Only a fitted tree knows whether its `categorical_features` selected a column."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import rulekit


def test_the_fitted_tree_is_asked():
    tree = DecisionTreeClassifier().fit([[0], [1]], ["a", "b"])
    tree.categorical_features, tree.is_categorical_ = "from_dtype", None
    assert rulekit.from_sklearn(tree).n_rules == 2
    tree.categorical_features, tree.is_categorical_ = None, np.array([True])
    with pytest.raises(rulekit.RulekitError, match="categorical"):
        rulekit.from_sklearn(tree)
