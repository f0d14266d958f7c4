"""The closing line of a fit: how good the model is on rows that it has not seen."""

from collections.abc import Mapping, Sequence

import numpy as np

from rulekit.backends import LargeTable
from rulekit.base.errors import RulekitError, counted
from rulekit.evaluation.measures import DECILE, flag_metrics
from rulekit.evaluation.ranking import Ranking
from rulekit.learners.fitting import FitJob
from rulekit.model.base import Model, class_name
from rulekit.tables import Data, Table
from rulekit.workflows.scoring import FOLDS, Score, ScoredModel, Validation, counting_for

_MOST_ROWS_CROSSED = 5000  # beyond this, one fold is score enough


def held_out_summary(validation: Validation, job: FitJob, model: Model, rows: str = "rows") -> str | None:
    """How well models fitted as `model` was do on other rows."""
    if model.target.name != job.options.target:
        return None
    try:
        validation = validation.suiting(model)
        trials = validation.trials(job, FOLDS if validation.training.n_rows <= _MOST_ROWS_CROSSED else 1)
    except RulekitError as error:
        return f"No held-out score: {error}"
    return f"On held-out {rows}: {_in_words(trials, job, model)} ({validation.method(len(trials))})."


def holdout_summary(model: Model, holdout: Data, training: Table | LargeTable, job: FitJob) -> str:
    """How well the model does on a table that the user held out."""
    trial = ScoredModel.of(model, training, holdout, counting_for(job))
    if trial.score is None:
        return (
            f"No held-out score: the model predicts {model.target.name!r}, of which there is no true value."
        )
    rows = counted(trial.score.metrics["rows"], "row")
    return f"On the {rows} of {holdout}: {_in_words([trial], job, model)}."


def _in_words(trials: Sequence[ScoredModel], job: FitJob, model: Model) -> str:
    scores, counting = [trial.score for trial in trials if trial.score], counting_for(job)
    found, baseline = _means(scores), _means([trial.baseline for trial in trials if trial.baseline])
    if model.event is None:
        return (
            f"R² {found['r2']:.3f}, against {baseline['r2']:z.3f} for the training mean; "
            f"mean absolute error {found['mae']:.4g}"
        )
    if counting.positive is not None:  # rules for one class are alerts, whose accuracy says nothing
        return _alerts(scores, repr(class_name(counting.positive)), counting.value)
    clauses = [
        f"accuracy {found['accuracy']:.3f}, against {baseline['accuracy']:.3f} for the commonest class",
        f"balanced accuracy {found['balanced_accuracy']:.3f}",
    ]
    if "auc" in found:
        clauses.append(
            f"AUC {found['auc']:.3f} and KS {found['ks']:.3f} for {class_name(model.event)!r}, "
            f"with {found['top_decile_lift'] * DECILE:.0%} of them in the likeliest tenth"
        )
    if "log_loss" in found:
        clauses.append(f"log loss {found['log_loss']:.3f}, against {baseline['log_loss']:.3f}")
    if rankings := [score.ranking for score in scores if score.ranking]:
        # Pooled, since in one small fold chance alone would open gaps.
        clauses.append(f"calibration error {Ranking.pooled(rankings).calibration_error:.3f}")
    return "; ".join(clauses)


def _alerts(scores: Sequence[Score], event: str, value: str | None) -> str:
    flags = [score.flags for score in scores if score.flags]
    found = flag_metrics(Ranking.pooled(flags)) if flags else {}
    if not found.get("flagged"):
        return f"no row is flagged as {event}"
    words = (
        f"{found['flagged']:.1%} are flagged as {event}, with precision {found['precision']:.1%} against a "
        f"base rate of {found['event_rate']:.1%}"
    )
    if "recall" in found:
        words += f"; that catches {found['recall']:.1%} of {event}"
    if "value_caught" in found:
        words += f" and {found['value_caught']:.1%} of their {value!r}"
    return words


def _means(scores: Sequence[Score]) -> Mapping[str, float]:
    """Each metric over the folds that have it, by their rows."""
    means = {}
    for name in {name for score in scores for name in score.metrics}:
        folds = [score.metrics for score in scores if name in score.metrics]
        means[name] = float(np.average([one[name] for one in folds], weights=[one["rows"] for one in folds]))
    return means
