"""A learner: Holte's 1R, which writes rules on the one column that predicts best."""

from itertools import groupby

import attrs
import numpy as np

import rulekit


@attrs.frozen
class Options:
    min_rows: float = rulekit.option(6, help="A value or bin with fewer rows gets the commonest class.")


def oner(table, options):
    """Rules on the one column that predicts best."""
    usual = np.bincount(table.y, table.weights).argmax()
    most_correct, rules = 0, []
    for feature, bins in enumerate(table.bins):
        counts = np.zeros((table.n_bins[feature], len(table.classes)))
        np.add.at(counts, (bins, table.y), table.weights)
        enough = counts.sum(axis=1) >= table.least_weight(options.min_rows)
        labels = np.where(enough, counts.argmax(axis=1), usual)
        correct = counts[np.arange(len(labels)), labels].sum()
        if correct > most_correct:
            # A rule takes neighbouring bins of one class. Categories have no order, so sort them by class.
            order = range(len(labels)) if table.ordered[feature] else labels.argsort()
            runs = groupby(order, labels.item)
            most_correct = correct
            rules = [[table.condition(feature, run)] for label, run in runs if label != usual]
    return table.rule_set(rules)


ONER = rulekit.Learner("oner", oner, tasks="classification", options=Options, max_bins=10)
