"""Metrics and tables, worked out from totals alone."""

from statistics import NormalDist

import numpy as np
import polars as pl

from rulekit.evaluation.ranking import Ranking
from rulekit.evaluation.result import Evaluation
from rulekit.evaluation.shares import Floats, amounts, share, wilson
from rulekit.evaluation.totals import ClassTotals, ErrorTotals, Totals
from rulekit.model.base import Model, class_name
from rulekit.model.rulemodel import RuleModel
from rulekit.ruletext import describe_rule

DECILE = 0.1


def measure(model: Model, totals: Totals, level: float) -> Evaluation:
    """`level` is how often an interval should hold the true value, such as 0.95."""
    z = NormalDist().inv_cdf((1 + level) / 2)
    if isinstance(totals, ErrorTotals):
        rules = _rule_errors(model, totals, z) if isinstance(model, RuleModel) else pl.DataFrame()
        bands = totals.ranking.calibration(None).rename({"support": "exposure"} if model.exposure else {})
        return Evaluation(metrics=metrics_of(totals, None), rules=rules, calibration=bands)
    names, confusion = [class_name(label) for label in totals.labels], _confusion(totals)
    ranking, corner = totals.ranking, "actual"
    while corner in names:
        corner += "_"
    return Evaluation(
        metrics=metrics_of(totals, ranking),
        positive=None if totals.event is None else names[totals.event],
        rules=_rule_hits(model, totals, z) if isinstance(model, RuleModel) else pl.DataFrame(),
        classes=pl.DataFrame({"class": names, **_by_class(confusion)}, nan_to_null=True),
        confusion=pl.DataFrame({corner: names, **dict(zip(names, amounts(confusion.T), strict=True))}),
        gains=ranking.gains() if ranking else None,
        calibration=ranking.calibration(z) if ranking else None,
        impossible=totals.impossible,
    )


def metrics_of(totals: Totals, ranking: Ranking | None) -> dict[str, float]:
    """Those that are defined for these rows. `ranking` is that of the totals."""
    if isinstance(totals, ErrorTotals):
        return _defined(_error_metrics(totals))
    confusion = _confusion(totals)
    rows, by_class = confusion.sum(), _by_class(confusion)
    metrics = {
        "rows": rows,
        "accuracy": confusion.trace() / rows,
        "baseline_accuracy": by_class["support"].max() / rows,
        "balanced_accuracy": np.nanmean(by_class["recall"]),
        "macro_f1": np.nanmean(by_class["f1"]),
    }
    if ranking and ranking.has_both:
        metrics["auc"], metrics["ks"] = ranking.auc, ranking.ks
        metrics["average_precision"] = ranking.average_precision
        metrics["top_decile_lift"] = ranking.recall_at(DECILE) / DECILE
    if totals.log_loss is not None:
        metrics["log_loss"] = totals.log_loss / rows
    if ranking:
        metrics["brier"], metrics["calibration_error"] = ranking.brier, ranking.calibration_error
    flags = totals.flags
    return _defined(metrics) | (flag_metrics(flags) if flags else {})


def flag_metrics(flags: Ranking) -> dict[str, float]:
    """Of the rows that are predicted to be the event."""
    columns = {"flagged": flags.flagged, "precision": flags.precision, "recall": flags.recall}
    if flags.value_caught is not None:
        columns["value_caught"] = flags.value_caught
    first = _defined({name: column[0] for name, column in columns.items()})
    if not flags.scores[0]:  # no row is flagged
        first = {name: 0.0 for name in first if name != "precision"}
    return {"event_rate": flags.event_rate, **first}


def _defined(metrics: dict[str, float]) -> dict[str, float]:
    return {name: float(value) for name, value in metrics.items() if not np.isnan(value)}


def _confusion(totals: ClassTotals) -> Floats:
    """A row for each true class, and a column for each predicted one."""
    confusion = np.zeros((len(totals.labels),) * 2)
    np.add.at(confusion.T, totals.predicted, totals.counts)
    return confusion


def _by_class(confusion: Floats) -> dict[str, Floats]:
    right, actual, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return {
        "support": amounts(actual),
        "precision": share(right, claimed),
        "recall": share(right, actual),
        "f1": share(2 * right, actual + claimed),
    }


def _error_metrics(totals: ErrorTotals) -> dict[str, float]:
    means, exposure = totals.predictions + totals.bias, totals.exposure.sum()
    overall = np.nansum(means * totals.exposure) / exposure
    variation = np.nansum(totals.exposure * (totals.variance + (means - overall) ** 2))
    squared = totals.squared_error.sum()
    return {
        "rows": totals.support.sum(),
        "r2": 1 - squared / variation if variation else float(not squared),
        "rmse": np.sqrt(squared / exposure),
        "mae": totals.absolute_error.sum() / exposure,
    }


def _rule_hits(model: RuleModel, totals: ClassTotals, z: float) -> pl.DataFrame:
    counts, support = totals.counts, totals.support
    hits, of_class = counts[np.arange(len(counts)), totals.predicted], counts.sum(axis=0)[totals.predicted]
    precision, (low, high) = share(hits, support), wilson(hits, support, z)
    return _rule_frame(
        model,
        support,
        precision=precision,
        precision_low=low,
        precision_high=high,
        recall=share(hits, of_class),
        lift=share(precision, of_class / support.sum()),
        **({} if totals.values is None else {"value_share": share(totals.values, totals.values.sum())}),
    )


def _rule_errors(model: RuleModel, totals: ErrorTotals, z: float) -> pl.DataFrame:
    means = totals.predictions + totals.bias
    margin = z * np.sqrt(share(totals.variance, totals.support - 1))
    return _rule_frame(
        model,
        totals.support,
        mean=means,
        mean_low=means - margin,
        mean_high=means + margin,
        rmse=np.sqrt(share(totals.squared_error, totals.exposure)),
        mae=share(totals.absolute_error, totals.exposure),
    )


def _rule_frame(model: RuleModel, support: Floats, **measures: Floats) -> pl.DataFrame:
    columns = {"support": amounts(support), "coverage": support / support.sum(), **measures}
    return rule_columns(model).hstack(pl.DataFrame(columns, nan_to_null=True))


def rule_columns(model: RuleModel) -> pl.DataFrame:
    """What each rule is, before any measure of it."""
    rules = model.rules_by_id.values()
    predictions = [rule.outcome.prediction for rule in rules]
    return pl.DataFrame(
        {
            "rule_id": pl.Series(list(model.outcomes), dtype=pl.Int64),
            **({"name": [rule.name for rule in rules]} if any(rule.name for rule in rules) else {}),
            "text": [describe_rule(rule, model.inputs) or "ELSE" for rule in rules],
            "prediction": pl.Series(predictions, dtype=model.target.dtype if model.classes else pl.Float64),
        }
    )
