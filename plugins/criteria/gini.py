"""Gini impurity: CART's criterion for classes."""

import numpy as np

from rulekit import Criterion, Floats, Splits, Totals, divide


def purity(splits: Splits) -> Floats:
    """All that differs between the cuts of one node."""
    counts = splits.counts
    summed: Floats = divide(np.einsum("bkc,bkc->bc", counts, counts), splits.weights).sum(axis=0)
    return summed


def gini(splits: Splits) -> Floats:
    """The fall in Gini impurity."""
    parent = splits.counts.sum(axis=0)
    total = parent.sum(axis=0)
    fall: Floats = (purity(splits) - (parent * parent).sum(axis=0) / total) / total
    return fall


def brier(fitted: Totals, rows: Totals) -> Floats:
    """The Brier score of `rows`. On a leaf's own rows, it is their weight times their Gini impurity."""
    shares = divide(fitted.counts, fitted.weights)
    loss: Floats = rows.weights * (1 + (shares**2).sum(axis=0)) - 2 * (rows.counts * shares).sum(axis=0)
    return loss


CRITERION = Criterion("gini", gini, tasks="classification", cut=purity)
