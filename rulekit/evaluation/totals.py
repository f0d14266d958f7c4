"""The totals of each rule, from which every measure follows."""

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.base.errors import RulekitError, counted, listed, log
from rulekit.evaluation.groups import ERRORS, MOST_NEW_CLASSES, CountOptions, Grouper
from rulekit.model.columns import Value
from rulekit.model.rulemodel import RuleModel
from rulekit.tables import Data, ReadOptions

__all__ = ["ClassTotals", "CountOptions", "ErrorTotals", "Floats", "count_rows", "share"]

Floats = NDArray[np.float64]


@attrs.frozen(eq=False)
class ClassTotals:
    labels: tuple[Value, ...]  # the model's classes, then any others in the data
    counts: Floats  # by rule and label

    @property
    def support(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1))


@attrs.frozen(eq=False)
class ErrorTotals:
    """By rule. An error is the true value less the rule's prediction."""

    support: Floats
    error: Floats
    absolute_error: Floats
    squared_error: Floats

    @property
    def bias(self) -> Floats:
        return share(self.error, self.support)

    @property
    def variance(self) -> Floats:
        return np.maximum(share(self.squared_error, self.support) - self.bias**2, 0)


def share(part: Floats, whole: Floats) -> Floats:
    """NaN where the whole is nothing."""
    return part / np.where(whole > 0, whole, np.nan)


def count_rows(
    model: RuleModel, data: Data, options: CountOptions, reading: ReadOptions
) -> ClassTotals | ErrorTotals:
    grouper = Grouper(model, options)
    name = grouper.target.name
    groups = _answered(grouper.of_data(data, reading), name)
    if not ((groups["least_weight"] >= 0).all() and 0 < groups["weight"].sum() < np.inf):
        raise RulekitError(
            f"The weights in {options.weights!r} must be finite numbers, none missing or negative, "
            "not all zero."
        )
    positions = groups["rule"].to_numpy()
    if model.classes:
        labels, codes = _class_codes(model, groups["truth"], name)
        counts = _sums(positions * len(labels) + codes, groups["weight"], model.n_rules * len(labels))
        return ClassTotals(labels, counts.reshape(model.n_rules, len(labels)))
    sums = [_sums(positions, groups[column], model.n_rules) for column in ("weight", *ERRORS)]
    if not np.isfinite(sums).all():
        raise RulekitError(f"Column {name!r} holds an infinite value. Remove those rows.")
    return ErrorTotals(*sums)


def _answered(groups: pl.DataFrame, name: str) -> pl.DataFrame:
    if groups["truth"].null_count() == groups.height:
        raise RulekitError(f"No row has a value of {name!r}. Give data that holds the true answers.")
    if not groups["truth"].has_nulls():
        return groups
    n_left_out = groups["rows"].filter(groups["truth"].is_null()).sum()
    log.warning(f"Left out {counted(int(n_left_out), 'row')} with no value of {name!r}.")
    return groups.drop_nulls("truth")


def _class_codes(
    model: RuleModel, truth: pl.Series, name: str
) -> tuple[tuple[Value, ...], NDArray[np.int64]]:
    """The model's classes, then any others; and the position of each truth among them."""
    found = truth.unique()
    if new := sorted(set(found) - set(model.classes)):
        if len(new) > MOST_NEW_CLASSES:
            raise RulekitError(f"Column {name!r} holds {len(new):,} unknown classes. Is it the target?")
        log.warning(f"The data holds {listed(new)} in {name!r}, which the model never predicts.")
    labels = (*model.classes, *new)
    code_of = {label: code for code, label in enumerate(labels)}
    codes = truth.replace_strict(found, [code_of[label] for label in found], return_dtype=pl.Int64)
    return labels, codes.to_numpy()


def _sums(positions: NDArray[np.int64], terms: pl.Series, size: int) -> Floats:
    return np.bincount(positions, terms.to_numpy(), size).astype(np.float64)
