"""Columns that are split otherwise than their type says: numbers as categories, and categories in order."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from rulekit.backends.preparing.options import DataOptions
from rulekit.base.errors import RulekitError, listed
from rulekit.engine.bin_mappers import BinMapper
from rulekit.engine.binning import MAX_CODES
from rulekit.model.columns import MISSING_KEY, Column, Value


def has_categories(column: Column, options: DataOptions) -> bool:
    """Whether the column's values are labels, with or without an order."""
    named = column.name in options.categorical or column.name in (options.order or ())
    if named and column.kind not in ("text", "boolean", "integer", "float"):
        raise _not_labels(column)
    return named or not column.ordered


def mapper_of(
    column: Column, labels: pl.Series, options: DataOptions, spellings: Mapping[str, tuple[str, ...]]
) -> BinMapper:
    """The bin mapper of a column of categories, given the sorted `labels` that its rows hold."""
    if column.kind == "float" and not (labels.is_finite() & (labels == labels.round())).all():
        raise _not_labels(column)
    order: Sequence[Any] | None = (options.order or {}).get(column.name)
    if order is None and column.type == "Enum" and column.name not in options.categorical:
        order = column.categories
    if order is None or column.kind == "boolean":
        return BinMapper(column, labels=labels)
    levels = _levels(column, order, spellings)
    if unplaced := sorted(set(labels.to_list()) - set(levels)):
        raise RulekitError(f"The order of {column.name!r} has no place for {listed(unplaced)}. Add to it.")
    if len(levels) > MAX_CODES:
        raise RulekitError(f"The order of {column.name!r} has over {MAX_CODES:,} values. Group them.")
    dtype = pl.Int128 if column.kind == "integer" else labels.dtype  # a level may not fit the column's type
    return BinMapper(column, np.arange(len(levels), dtype=float), levels=pl.Series(levels, dtype=dtype))


def _levels(column: Column, order: Sequence[Any], spellings: Mapping[str, tuple[str, ...]]) -> list[Value]:
    """The order in the column's own type, as the command line gives only text."""
    levels: list[Value]
    try:
        levels = [{"text": str, "integer": int, "float": float}[column.kind](level) for level in order]
    except (TypeError, ValueError, OverflowError):
        raise RulekitError(f"Column {column.name!r} holds numbers, so its order must list numbers.") from None
    if len(set(levels)) < len(levels):
        raise RulekitError(f"The order of {column.name!r} lists a value twice. List each once.")
    read_as: dict[Value, str] = {spelt: label for label, each in spellings.items() for spelt in each}
    known = (level for level in levels if read_as.get(level) != MISSING_KEY)
    return list(dict.fromkeys(read_as.get(level, level) for level in known))


def _not_labels(column: Column) -> RulekitError:
    return RulekitError(
        f"Column {column.name!r} cannot be taken as categories, which are text or whole numbers. "
        "Convert it, or take it out of `categorical` and `order`."
    )
