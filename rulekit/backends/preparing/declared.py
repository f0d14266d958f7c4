"""What a pandas frame's types say of its categories, which Polars' types cannot carry."""

import sys
from collections.abc import Mapping
from typing import Any

import polars as pl

from rulekit.backends.preparing.options import DataOptions
from rulekit.base.options import pick_options
from rulekit.tables.frames import series_of


class Declared(str):
    """The name of a column whose options come from its pandas type, and not from the user."""

    __slots__ = ()


def with_declared_categories(data: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a fit, plus the `categorical` and `order` that a pandas frame's types stand for."""
    pandas = sys.modules.get("pandas")
    if not (pandas and isinstance(data, pandas.DataFrame)):
        return dict(options)
    given = pick_options(DataOptions, options)
    categorical, order = list(given.categorical), dict(given.order or {})
    for name, dtype in data.dtypes.items():
        if dtype.name != "category" or str(name) in (*given.categorical, *order):
            continue
        labels = series_of(pandas.Series(dtype.categories, dtype=dtype))
        whole = labels.dtype.is_integer() or (labels.dtype.is_float() and (labels % 1 == 0).all())
        if whole and not dtype.ordered:
            categorical.append(Declared(name))
        elif dtype.ordered and (labels.dtype == pl.String or (whole and not labels.is_sorted())):
            order[Declared(name)] = tuple(labels)
    return {**options, "categorical": categorical, "order": order}
