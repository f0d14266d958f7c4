"""Whether newer rows still look like those that a model was made for, and still have the same outcomes."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import polars as pl

from rulekit.backends import SourceOptions
from rulekit.base.errors import RulekitError, listed
from rulekit.base.options import option, share_options
from rulekit.evaluation.drift.comparison import Comparison
from rulekit.evaluation.drift.counting import Counter, Measure
from rulekit.evaluation.drift.periods import Period, Tally, training_period, training_support
from rulekit.evaluation.drift.result import Drift
from rulekit.evaluation.drift.segments import Segments
from rulekit.evaluation.groups import USE_OUTCOME, CountOptions
from rulekit.model.base import Model
from rulekit.tables import Data, ReadOptions

__all__ = ["Drift", "DriftOptions", "MonitorOptions", "find_drift", "monitor"]

# A fit is drawn to its heaviest rows, so weighted training figures are less sure than their number says.
_HEAVY_ROWS = 2
_ADVICE = "Give a reference table, of rows from when all was well, with --reference."


@attrs.frozen
class DriftOptions:
    reference: str | Any = option(None, help="A table of earlier rows to compare with, in place of training.")
    reference_table: str | None = option(None, help="If the reference is a database URL: its table.")
    outcome: str | None = option(
        None, help="COLUMN=VALUE: the event whose rate is watched, such as status=bad. By default, precision."
    )
    max_psi: float = option(
        0.1, help="A PSI above this is drift, if it is beyond chance.", validator=attrs.validators.ge(0)
    )


@attrs.frozen
class MonitorOptions(SourceOptions):
    target: str | None = option(None, help=attrs.fields(CountOptions).target.metadata["help"])
    weights: str | None = option(None, help=attrs.fields(CountOptions).weights.metadata["help"])


def monitor(model: Model, data: Data, **options: Any) -> Drift:
    """Compare `data`, which need not have outcomes yet, with training or with a reference table."""
    own, source, reading = share_options([DriftOptions, MonitorOptions, ReadOptions], options)
    counter = Counter(Measure(model, source.target, own.outcome), source.weights)
    if own.reference is None and training_support(model) is None:
        raise RulekitError(f"This model has no training counts to compare with. {_ADVICE}")
    return find_drift(counter, counter.batches(data, source, reading), own, source.stream, reading)


def find_drift(
    counter: Counter,
    batches: Iterable[pl.DataFrame],
    options: DriftOptions,
    stream: bool | None,
    reading: ReadOptions,
) -> Drift:
    """Rules with nothing to compare with get only their newer figures."""
    measure, model = counter.measure, counter.measure.model
    support = training_support(model)
    if options.reference is not None:
        segments, then = _reference(counter, options, stream, reading)
        now = counter.period(batches, segments, "the data")
        # The reference may be the very table of training.
        is_training = support is not None and np.allclose(then.segments.weights, support)
    elif support is None:
        segments, is_training = Segments(model), False
        now = counter.period(batches, segments, "the data")
        then = Period(Tally.even(np.full(segments.size, np.nan), 1), {}, None)
    else:
        segments, is_training = Segments.of(model, None), True
        now = counter.period(batches, segments, "the data")
        # Rule text does not say how training was weighted, so that is taken to be at least as these rows are.
        row_weight = max(model.profile.row_weight, now.segments.row_weight)
        if row_weight > 1:
            row_weight *= _HEAVY_ROWS
        then = training_period(model, measure.event, measure.centre, row_weight)
        then = then if measure.is_of_target else attrs.evolve(then, outcomes=None)
    comparison = Comparison(segments, measure, then, now, is_training, options.max_psi)
    psi, psi_drifted = comparison.stability()
    return Drift(
        reference=_name(options.reference) if then.n_rows or support else "",
        rows=now.n_rows,
        known_rows=now.n_known,
        measure=measure.name,
        psi=psi,
        psi_drifted=psi_drifted,
        rules=comparison.of_segments(),
        decisions=comparison.of_decisions(),
        columns=comparison.of_columns(),
        bins=comparison.of_bins(),
        notes=tuple(_notes(measure, then, now)),
    )


def _reference(
    counter: Counter, options: DriftOptions, stream: bool | None, reading: ReadOptions
) -> tuple[Segments, Period]:
    source = SourceOptions(table=options.reference_table, stream=stream)
    batches = filter(len, counter.batches(options.reference, source, reading))
    first = next(batches, None)
    if first is None:
        raise RulekitError("There are no rows in the reference. Give a table that has some.")
    segments = Segments.of(counter.measure.model, first)
    return segments, counter.period(itertools.chain([first], batches), segments, "the reference")


def _name(reference: Any) -> str:
    """Never a URL, which may hold a password."""
    if isinstance(reference, str | os.PathLike) and "://" not in str(reference):
        return Path(reference).name
    return "training" if reference is None else "the reference table"


def _notes(measure: Measure, then: Period, now: Period) -> Iterable[str]:
    if now.outcomes is None:
        yield f"No row has an outcome ({measure.outcome or measure.column.name}) yet, so none are compared."
    elif then.outcomes is None:
        advice = "" if then.n_rows else f" {_ADVICE}"
        yield f"There is no earlier {measure.name} to compare with.{advice}"
    if now.outcomes and measure.name == "precision" and not now.outcomes.sums.weights.any():
        yield f"No prediction is right. {USE_OUTCOME}"
    if unknown := [name for name in now.columns if name not in then.columns]:
        yield f"The model keeps no training counts of {listed(unknown)}, so there is no PSI. {_ADVICE}"
