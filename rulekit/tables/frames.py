"""Polars frames: their columns by name, and the frames of other libraries as such."""

import sys
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.base.errors import RulekitError

_UNITS = ("[D]", "[ms]", "[us]", "[ns]")  # those that Polars has
_NOT_ARROW = ("Sparse", "period", "interval")


def column(name: str) -> pl.Expr:
    """`pl.col` takes `*` and `^...$` for patterns."""
    is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    return pl.col(f"^{pl.escape_regex(name)}$" if is_pattern else name)


def as_polars(data: Any, wanted: Collection[str] | None = None) -> pl.DataFrame:
    """Columns that are not `wanted` may be left out."""
    if isinstance(data, pl.DataFrame):
        return data
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        return _from_pandas(data, wanted)
    try:
        if data is None or isinstance(data, bytes):
            raise TypeError
        return pl.DataFrame(data, infer_schema_length=None)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise RulekitError(
            f"Cannot take this {type(data).__name__} as a table. "
            "Give a Polars or pandas frame, an Arrow table, or the path of a file."
        ) from error


def _from_pandas(frame: Any, wanted: Collection[str] | None) -> pl.DataFrame:
    names = [str(name) for name in frame.columns]
    if wanted is not None and not set(wanted) <= set(names):
        wanted = None  # so that the error can suggest a name
    columns: dict[str, pl.Series] = {}
    for name, (_, values) in zip(names, frame.items(), strict=True):
        if name in columns:
            raise RulekitError(f"Two columns are named {name!r}. Rename one.")
        if wanted is None or name in wanted:
            columns[name] = series_of(values)
    return frame_of(columns, len(frame))


def frame_of(columns: dict[str, pl.Series], height: int) -> pl.DataFrame:
    """A model of one rule needs no column, but still answers each row."""
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=height)


def series_of(values: Any) -> pl.Series:
    """From a pandas column or a NumPy array. Values of mixed types stay objects, which a fit refuses."""
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biufU":
        return pl.Series(np.asarray(values, dtype.newbyteorder("=")))
    if isinstance(dtype, np.dtype) and dtype.kind == "M":
        return pl.Series(np.asarray(values, dtype if dtype.name.endswith(_UNITS) else "datetime64[us]"))
    if dtype.name == "category":
        labels, codes = values.cat.categories.to_series(), pl.Series(values.cat.codes.to_numpy())
        named = series_of(labels.astype(str) if labels.dtype.name.startswith("interval") else labels)
        return named.gather(codes.replace(-1, None))
    if (
        not isinstance(dtype, np.dtype)
        and sys.modules.get("pyarrow")
        and not dtype.name.startswith(_NOT_ARROW)
    ):
        return pl.from_pandas(values)  # type: ignore[return-value]
    return _from_objects(np.array(values.astype(object), object))


def _from_objects(objects: NDArray[Any]) -> pl.Series:
    """NaN, None, NA and NaT all mean missing."""
    pandas = sys.modules.get("pandas")
    objects[pandas.isna(objects) if pandas else objects != objects] = None
    items = objects.tolist()
    kinds = set(map(type, items))
    if any(issubclass(kind, np.generic) for kind in kinds):
        items = [item.item() if isinstance(item, np.generic) else item for item in items]
        kinds = set(map(type, items))
    kinds.discard(type(None))
    if kinds == {int, float}:
        return pl.Series(items, dtype=pl.Float64)
    return pl.Series(items, dtype=pl.Object if len(kinds) > 1 else None)
