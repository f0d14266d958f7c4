"""How closely a model follows its teacher, and where the two part."""

from typing import Any

import attrs
import numpy as np
import polars as pl

from rulekit.base.errors import RulekitError, counted, listed
from rulekit.engine.totals import Floats, Ints
from rulekit.evaluation.ranking import Ranking
from rulekit.model.base import Model, class_name
from rulekit.model.columns import Value
from rulekit.model.rulemodel import RuleModel
from rulekit.model.scorecard import Scorecard
from rulekit.model.spelling import describe_rule
from rulekit.ruletext.layout import aligned, cell, percent, table_text
from rulekit.workflows.distilling.answers import Answers, class_positions
from rulekit.workflows.distilling.counting import band_positions, rule_positions

_PARTS_PRINTED = 5


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Fidelity:
    """A model against its teacher, on real rows. docs/distil.md defines each measure."""

    metrics: dict[str, float]
    classes: pl.DataFrame | None  # a row for each of the teacher's classes
    rules: pl.DataFrame  # a row for each rule, or band of scores, the most disagreement first
    disagreements: pl.DataFrame  # the rows on which the two differ, the widest gap first
    quality: pl.DataFrame | None  # both models against the true target, if the data has it

    @property
    def headline(self) -> str:
        rows = counted(self.metrics["rows"], "held-out row")
        if self.classes is None:
            return f"The rules explain {self.metrics['fidelity']:.1%} of the teacher's variance on {rows}."
        shares = self.classes.select("class", "fidelity").drop_nulls().rows()
        each = ", ".join(f"{percent(share)} of its {label!r}" for label, share in shares)
        return f"The rules agree with the teacher on {percent(self.metrics['fidelity'])} of {rows}: {each}."

    def __repr__(self) -> str:
        parts = [aligned([(name, cell(value)) for name, value in self.metrics.items()], [False, True])]
        if self.classes is not None:
            parts.append(table_text(self.classes))
        worst = self.rules.filter(pl.col("share_of_error") > 0).head(_PARTS_PRINTED)
        if worst.height:
            table = table_text(worst, {"rule_id": "rule", "text": "conditions"})
            parts.append(f"Where the rules and the teacher part\n{table}")
        if self.quality is not None:
            parts.append(f"Against the true target\n{table_text(self.quality)}")
        return "\n\n".join(parts)


def measured(
    model: Model, frame: pl.DataFrame, teacher: Answers, weights: Floats, truth: Floats | None, rows: Ints
) -> Fidelity:
    """`rows` are the positions of the frame's rows in the user's table."""
    own = _in_the_teachers_terms(Answers.of(model, frame), teacher)
    metrics: dict[str, float] = {"rows": frame.height}
    if model.classes:
        errors = (own.values != teacher.values).astype(float)
        gaps = abs(own.shares - teacher.shares).sum(axis=1) / 2
        metrics["fidelity"] = 1 - _mean(errors, weights)
        if teacher.probabilities is not None and own.probabilities is not None:
            metrics["probability_gap"] = _mean(gaps, weights)
    else:
        gaps = abs(own.values - teacher.values)
        errors, fit = gaps**2, _regression_quality(own.values, teacher.values, weights)
        metrics |= {"fidelity": fit.pop("r2"), **fit}
    differing = np.flatnonzero(errors)
    both = {"row": rows, "teacher": teacher.predictions, "rules": own.predictions, "gap": gaps}
    shown = [series for series in frame if series.name in model.inputs and series.name not in both]
    listing = pl.DataFrame(both).hstack(shown)
    return Fidelity(
        metrics=metrics,
        classes=_by_class(own, teacher, weights) if model.classes else None,
        rules=_by_rule(model, frame, errors, weights),
        disagreements=listing[differing[np.argsort(-gaps[differing], kind="stable")]],
        quality=None if truth is None else _quality(own, teacher, truth, weights, model.event),
    )


def _in_the_teachers_terms(own: Answers, teacher: Answers) -> Answers:
    if (own.labels is None) != (teacher.labels is None):
        raise RulekitError(
            "One of the model and the teacher predicts classes, and the other numbers. Set the task."
        )
    if own.labels is None or teacher.labels is None:
        return own
    places = class_positions(own.labels, teacher.classes)
    if (places < 0).any():
        raise RulekitError(
            f"The model has the classes {listed(own.classes)}, but the teacher {listed(teacher.classes)}. "
            "Give the teacher and the target that the model was distilled with."
        )
    shares = own.shares @ np.eye(len(teacher.classes))[places]
    return Answers(places[own.values], teacher.labels, None if own.probabilities is None else shares)


def _mean(values: Any, weights: Floats) -> float:
    return float(np.average(values, weights=weights))


def _by_class(own: Answers, teacher: Answers, weights: Floats) -> pl.DataFrame:
    n_classes = len(teacher.classes)
    agreed = np.bincount(own.values, weights * (own.values == teacher.values), n_classes)
    columns: dict[str, Any] = {"class": list(map(class_name, teacher.classes))}
    shares = {}
    for name, share, values in (("teacher", "fidelity", teacher.values), ("rules", "precision", own.values)):
        columns[name] = np.bincount(values, minlength=n_classes)
        shares[share] = (pl.Series(agreed) / pl.Series(np.bincount(values, weights, n_classes))).fill_nan(
            None
        )
    return pl.DataFrame(columns | shares)


def _by_rule(model: Model, frame: pl.DataFrame, errors: Floats, weights: Floats) -> pl.DataFrame:
    if isinstance(model, RuleModel):
        positions, ids = rule_positions(model, frame), list(model.outcomes)
        texts = [
            describe_rule(rule, model.inputs) or "(all other rows)" for rule in model.rules_by_id.values()
        ]
    elif isinstance(model, Scorecard) and model.bands:
        positions, ids = band_positions(model, frame), []
        texts = [f"{band.low} to {band.high} points" for band in model.bands]
    else:
        positions, ids, texts = np.zeros(frame.height, np.int64), [], ["(all rows)"]
    totals = np.bincount(positions, weights * errors, len(texts))
    means = (pl.Series(totals) / pl.Series(np.bincount(positions, weights, len(texts)))).fill_nan(None)
    columns = {
        **({"rule_id": ids} if ids else {}),
        "rows": np.bincount(positions, minlength=len(texts)),
        **({"fidelity": 1 - means} if model.classes else {"rmse": means.sqrt()}),
        "share_of_error": totals / (totals.sum() or 1),
        "text": texts,
    }
    return pl.DataFrame(columns).sort("share_of_error", descending=True, maintain_order=True)


def true_values(actual: pl.Series, teacher: Answers) -> Floats:
    """Each row's true number, or the position of its class: -1 if the teacher lacks it, NaN for none."""
    if not teacher.classes:
        if not (actual.dtype.is_numeric() or actual.dtype == pl.Boolean):
            raise RulekitError(
                f"The teacher predicts numbers, but the target {actual.name!r} has classes. "
                "Leave the target out, or give a teacher of classes or probabilities."
            )
        return actual.cast(pl.Float64).to_numpy()
    actual = actual.fill_nan(None) if actual.dtype.is_float() else actual
    positions, labels = class_positions(actual, teacher.classes), sorted(set(actual.drop_nulls()))
    if labels and positions.max() < 0:
        raise RulekitError(
            f"The teacher's classes are {listed(teacher.classes)}, but the target {actual.name!r} has "
            f"{listed(labels)}. Name the column that the teacher predicts, or drop this one."
        )
    return np.where(actual.is_null().to_numpy(), np.nan, positions)


def _quality(
    own: Answers, teacher: Answers, truth: Floats, weights: Floats, event: Value | None
) -> pl.DataFrame | None:
    if not len(known := np.flatnonzero(np.isfinite(truth))):
        return None
    truth, weights, found = truth[known], weights[known], []
    for answers in (teacher.at(known), own.at(known)):
        if event is None and set(np.unique(truth)) == {0, 1}:  # scores, of any scale, for two classes
            found.append({"auc": Ranking.of(answers.values, weights, weights * truth).auc})
            continue
        if event is None:
            found.append(_regression_quality(answers.values, truth, weights))
            continue
        found.append({"accuracy": _mean(answers.values == truth, weights)})
        place = int(class_positions(pl.Series([event]), teacher.classes)[0])
        ranking = Ranking.of(answers.shares[:, place], weights, weights * (truth == place))
        if len(teacher.classes) == 2 and ranking.has_both:
            found[-1]["auc"] = ranking.auc
    rows = [(name, found[0][name], found[1][name]) for name in found[0]]
    return pl.DataFrame(rows, ["metric", "teacher", "rules"], orient="row")


def _regression_quality(predicted: Floats, wanted: Floats, weights: Floats) -> dict[str, float]:
    squared = _mean((predicted - wanted) ** 2, weights)
    variance = _mean((wanted - _mean(wanted, weights)) ** 2, weights)
    return {
        "r2": 1 - squared / variance if np.ptp(wanted) else float(np.allclose(predicted, wanted)),
        "rmse": squared**0.5,
        "mae": _mean(abs(predicted - wanted), weights),
    }
