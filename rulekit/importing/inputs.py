"""The raw columns of an imported model: their names and types, and their rows as the original takes them."""

import importlib.util
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import polars as pl

from rulekit.base.errors import RulekitError, absent_column, counted, listed
from rulekit.base.options import option
from rulekit.importing.features import Categorical, Feature, Numeric, cannot_import
from rulekit.model.columns import NUMBER_KINDS, Column, kind_of
from rulekit.tables import read_table

_TYPES = {str: "String", bool: "Boolean", int: "Int64", float: "Float64"}


@attrs.frozen
class ImportOptions:
    data: Any = option(None, help="A table of raw rows. It gives the columns' types, and checks the import.")
    target: str = option("target", help="The name of what the model predicts.")
    classes: Sequence[str | bool | int | float] | None = option(
        None, help="Labels for the classes, in the model's order."
    )
    feature_names: Sequence[str] | None = option(None, help="Names for the columns, in the model's order.")
    check: bool = option(True, help="Compare the import with the original on the data.")


class Inputs:
    """`own_names` are the library's. If it has none, they are `default` with each position filled in."""

    def __init__(self, own_names: Sequence[str] | None, count: int, default: str, options: ImportOptions):
        self._own_names, data = own_names, options.data
        given = [default.format(at) for at in range(count)] if own_names is None else list(own_names)
        self.names = [
            str(name) for name in (given if options.feature_names is None else options.feature_names)
        ]
        if len(self.names) != count or len(set(self.names)) < count:
            raise RulekitError(
                f"The model has {counted(count, 'feature')}. Give that many distinct feature_names."
            )
        if isinstance(data, np.ndarray) and data.shape[1:] == (count,):
            data = dict(zip(self.names, data.T.tolist() if data.dtype == object else data.T, strict=True))
        self.frame = None if data is None else read_table(data).frame
        self._schema = {} if self.frame is None else dict(self.frame.schema)
        if self.frame is not None and options.feature_names is None:
            self.names = self._names_in(self.frame.columns, options.target)
        # The categories of the columns that have that type in the data, if it is a pandas frame.
        self.declared: dict[str, list[Any]] = {
            str(name): dtype.categories.tolist()
            for name, dtype in getattr(getattr(data, "dtypes", None), "items", tuple)()
            if dtype.name == "category"
        }
        # For the importer to fill in: the columns that the library wants as pandas categories, and those
        # whose missing value it knows as None.
        self.categories: dict[str, list[Any]] = {}
        self.missing_as_none: set[str] = set()

    def _names_in(self, present: list[str], target: str) -> list[str]:
        if self._own_names is not None:
            unspaced = {name.replace(" ", "_"): name for name in present}  # as LightGBM writes them
            return [name if name in present else unspaced.get(name, name) for name in self.names]
        if set(self.names) <= set(present):
            return self.names
        others = [name for name in present if name != target]
        if len(others) != len(self.names):
            raise RulekitError(
                f"The model has {counted(len(self.names), 'feature')} without names, and the data has "
                f"{counted(len(others), 'column')}. Give feature_names, in the model's order."
            )
        return others

    def is_text(self, name: str) -> bool:
        return name in self._schema and kind_of(self._schema[name]) == "text"

    def features(self) -> list[Feature]:
        """Each column as it is."""
        features: list[Feature] = []
        for name in self.names:
            dtype = self._schema.get(name, pl.Float64())
            held = pl.Series(dtype=dtype).to_numpy().dtype if dtype.is_numeric() else np.dtype(np.float64)
            features.append(Numeric(name, whole=dtype.is_integer(), dtype=held))
        return features

    def columns(self, features: Sequence[Feature]) -> dict[str, Column]:
        """Those that the features read. Their types are the data's, or else follow from their use."""
        uses: dict[str, list[Feature]] = defaultdict(list)
        for feature in features:
            uses[feature.column].append(feature)
        return {name: self._column(name, uses[name]) for name in self.names if name in uses}

    def _column(self, name: str, uses: list[Feature]) -> Column:
        labels = {label for use in uses if isinstance(use, Categorical) for label in use.outputs}
        kinds, is_number = set(map(type, labels)), any(isinstance(use, Numeric) for use in uses)
        if not kinds <= _TYPES.keys() or (str in kinds and len(kinds) > 1):
            raise cannot_import(f"the categories of {name!r} ({listed(sorted(k.__name__ for k in kinds))})")
        if self.frame is not None and name not in self._schema:
            raise absent_column(name, self._schema)
        if str in kinds and not is_number:
            return Column(name, "String", categories=tuple(sorted(labels)))
        if self.frame is None:
            return Column(name, _TYPES[kinds.pop()] if len(kinds) == 1 and not is_number else "Float64")
        dtype = self._schema[name]
        if dtype == pl.Null or dtype.is_decimal():
            return Column(name, "Float64")
        if kind_of(dtype) not in (*NUMBER_KINDS, "boolean") and (kinds or is_number):
            raise RulekitError(
                f"Column {name!r} is {dtype} in the data, but the model reads numbers from it. "
                "Give the data as the model takes it, or import the pipeline that encodes it."
            )
        return Column.of(name, dtype)

    def rows(self, columns: Sequence[Column]) -> pl.DataFrame:
        """The data in the model's types. A file may have made numbers of categories that are text."""
        assert self.frame is not None
        types = {column.name: column.dtype for column in columns}
        present = (self.frame[name] for name in self.names if name in self._schema)
        return pl.DataFrame([series.cast(types.get(series.name, series.dtype)) for series in present])

    def for_library(self, rows: pl.DataFrame) -> Any:
        """The rows under the library's names, in pandas if it is installed."""
        own = dict(zip(self.names, self._own_names or range(len(self.names)), strict=True))
        if not self.categories and importlib.util.find_spec("pandas") is None:
            return rows.rename({n: str(own[n]) for n in rows.columns}) if self._own_names else rows.to_numpy()
        import pandas

        columns = {}
        for series in rows:
            is_boolean_with_gaps = series.dtype == pl.Boolean and series.has_nulls()
            values = (series.cast(pl.Float64) if is_boolean_with_gaps else series).to_numpy(writable=True)
            if series.name in self.categories:
                labels = pandas.Index(self.categories[series.name])
                codes = labels.get_indexer(pandas.Index(series.to_list(), dtype=object))
                columns[own[series.name]] = pandas.Series(pandas.Categorical.from_codes(codes, labels))
                continue
            if values.dtype == object and series.name not in self.missing_as_none:
                values[series.is_null().to_numpy()] = np.nan
            columns[own[series.name]] = pandas.Series(values, dtype=values.dtype)
        return pandas.DataFrame(columns)
