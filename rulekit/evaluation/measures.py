"""Metrics, worked out from totals alone."""

from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from rulekit.evaluation.result import Evaluation
from rulekit.evaluation.totals import ClassTotals, ErrorTotals, Floats, share
from rulekit.model.base import class_name
from rulekit.model.columns import EXACT_IN_A_FLOAT
from rulekit.model.rulemodel import RuleModel
from rulekit.ruletext import describe_all


def measure(model: RuleModel, totals: ClassTotals | ErrorTotals, level: float) -> Evaluation:
    """`level` is how often an interval should hold the true value, such as 0.95."""
    z = NormalDist().inv_cdf((1 + level) / 2)
    if isinstance(totals, ClassTotals):
        return _classification(model, totals, z)
    return _regression(model, totals, z)


def _classification(model: RuleModel, totals: ClassTotals, z: float) -> Evaluation:
    counts, support = totals.counts, totals.support
    predicted = np.array([totals.labels.index(outcome.prediction) for outcome in model.outcomes.values()])
    confusion = np.zeros((len(totals.labels),) * 2)
    np.add.at(confusion.T, predicted, counts)
    right, actual, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    rows, recall, f1 = actual.sum(), share(right, actual), share(2 * right, actual + claimed)
    metrics = {
        "rows": rows,
        "accuracy": right.sum() / rows,
        "baseline_accuracy": actual.max() / rows,
        "balanced_accuracy": np.nanmean(recall),
        "macro_f1": np.nanmean(f1),
    }
    if len(actual) == 2 and actual.all() and all(o.support is not None for o in model.outcomes.values()):
        scores = np.array([model.probabilities(outcome)[-1] for outcome in model.outcomes.values()])
        metrics["auc"] = _auc(scores, counts) if len(model.classes) == 2 else 0.5
    hits = counts[np.arange(len(counts)), predicted]
    precision = share(hits, support)
    low, high = _wilson(hits, support, z)
    rules = _rule_frame(
        model,
        support,
        precision=precision,
        precision_low=low,
        precision_high=high,
        recall=share(hits, actual[predicted]),
        lift=share(precision, actual[predicted] / rows),
    )
    names = [class_name(label) for label in totals.labels]
    by_class = {"support": _amounts(actual), "precision": share(right, claimed), "recall": recall, "f1": f1}
    corner = "actual"
    while corner in names:
        corner += "_"
    positive = max(model.classes) if model.positive is None else model.positive
    return Evaluation(
        metrics={name: float(value) for name, value in metrics.items()},
        positive=class_name(positive) if "auc" in metrics else None,
        rules=rules,
        classes=pl.DataFrame({"class": names, **by_class}, nan_to_null=True),
        confusion=pl.DataFrame({corner: names, **dict(zip(names, _amounts(confusion.T), strict=True))}),
    )


def _regression(model: RuleModel, totals: ErrorTotals, z: float) -> Evaluation:
    support, rows = totals.support, totals.support.sum()
    means = np.array([outcome.prediction for outcome in model.outcomes.values()]) + totals.bias
    overall = np.nansum(means * support) / rows
    variation = np.nansum(support * (totals.variance + (means - overall) ** 2))
    squared = totals.squared_error.sum()
    metrics = {
        "rows": rows,
        "r2": 1 - squared / variation if variation else float(not squared),
        "rmse": np.sqrt(squared / rows),
        "mae": totals.absolute_error.sum() / rows,
    }
    margin = z * np.sqrt(share(totals.variance, support - 1))
    rules = _rule_frame(
        model,
        support,
        mean=means,
        mean_low=means - margin,
        mean_high=means + margin,
        rmse=np.sqrt(share(totals.squared_error, support)),
        mae=share(totals.absolute_error, support),
    )
    return Evaluation(metrics={name: float(value) for name, value in metrics.items()}, rules=rules)


def _rule_frame(model: RuleModel, support: Floats, **measures: Floats) -> pl.DataFrame:
    predictions = [outcome.prediction for outcome in model.outcomes.values()]
    columns = {
        "rule_id": pl.Series(list(model.outcomes), dtype=pl.Int64),
        "text": [describe_all(rule.conditions, model.inputs) or "ELSE" for rule in model.rule_list],
        "prediction": pl.Series(predictions, dtype=model.target.dtype if model.classes else pl.Float64),
        "support": _amounts(support),
        "coverage": support / support.sum(),
    }
    return pl.DataFrame({**columns, **measures}, nan_to_null=True)


def _amounts(weights: Floats) -> Any:
    """Counts of rows as whole numbers, where they are."""
    return (
        weights.astype(np.int64) if (weights % 1 == 0).all() and weights.max() < EXACT_IN_A_FLOAT else weights
    )


def _wilson(hits: Floats, trials: Floats, z: float) -> tuple[Floats, Floats]:
    """Wilson's interval, which stays sensible for small rules and for precisions near 0 or 1."""
    middle = (hits + z**2 / 2) / (trials + z**2)
    margin = z * np.sqrt(share(hits * (trials - hits), trials) + z**2 / 4) / (trials + z**2)
    low, high = np.where(hits > 0, middle - margin, 0), np.where(hits < trials, middle + margin, 1)
    return np.where(trials > 0, low, np.nan), np.where(trials > 0, high, np.nan)


def _auc(scores: Floats, counts: Floats) -> Any:
    ranks = np.unique(scores, return_inverse=True)[1]
    negatives, positives = (np.bincount(ranks, column) for column in counts.T)
    return (positives * (negatives.cumsum() - negatives / 2)).sum() / (positives.sum() * negatives.sum())
