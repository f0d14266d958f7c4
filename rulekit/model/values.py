"""A column of new data in NumPy, compared exactly with a model's constants."""

import functools
import math
import operator
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from fractions import Fraction
from typing import Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.base.errors import RulekitError, absent_column
from rulekit.model.columns import NUMBER_KINDS, Column, Value, anonymous, kind_of
from rulekit.model.conditions import Condition, Interval, IsMissing
from rulekit.model.splits import CategorySplit

Rows = NDArray[np.intp] | slice
Mask = NDArray[np.bool_]

_FEW_VALUES = 200  # up to here, Python looks values up sooner than Polars starts a query
_TICKS_A_MICROSECOND = {"ms": Fraction(1, 1000), "us": 1, "ns": 1000}


@attrs.frozen
class Values:
    """Floats, with NaN for missing; or whole numbers of ticks, with a mask of the missing."""

    array: NDArray[Any]
    nulls: Mask | None = None
    ticks: Fraction | int = 1  # in one unit of the constants: a decimal's 1, or a microsecond
    codes: dict[Value, int] | None = None  # categories: the number that stands for each of the model's values

    def matches(self, condition: Condition, rows: Rows = slice(None)) -> Mask:
        """Whether each of `rows` meets the condition."""
        values = self.array[rows] if isinstance(rows, slice) else self.array.take(rows)
        found: Mask
        missing: Mask
        floats = values.dtype.kind == "f"
        if isinstance(condition, IsMissing):
            found = np.full(len(values), not condition.missing)
        elif isinstance(condition, Interval):
            low, high = condition.low, condition.high
            if floats and high and high.inclusive and not low:
                # A tree's usual test, in one pass: every comparison with NaN is false.
                limit = self.position(high.value)
                passed: Mask = ~(values > limit) if condition.missing else values <= limit
                return passed
            if high:
                found = self._below(values, high.value, high.inclusive)
            if low:
                above = ~self._below(values, low.value, not low.inclusive)
                found = found & above if high else above
        else:
            found = np.isin(values, self._members(condition.values), invert=condition.negated)
        if floats:
            missing = np.isnan(values)
        elif self.nulls is not None:
            missing = self.nulls[rows]
        else:
            return found
        return found | missing if condition.missing else found & ~missing

    def without(self, codes: tuple[Value, ...]) -> "Values":
        """With these constants as missing values."""
        found = np.isin(self.array, self._members(codes))
        if self.array.dtype.kind == "f":
            return attrs.evolve(self, array=np.where(found, np.nan, self.array))
        return attrs.evolve(self, nulls=found if self.nulls is None else found | self.nulls)

    def coded(self, constants: tuple[Value, ...]) -> "Values":
        """As categories. Any value but these constants has the last code, as unseen text does."""
        if self.codes is not None:
            return self
        codes = {value: code for code, value in enumerate(constants)}
        array = np.full(len(self.array), len(codes))
        members = np.unique(self._members(constants))
        code_at = {self.position(value): code for value, code in codes.items()}
        named = np.isin(self.array, members)
        array[named] = np.take(
            [code_at[at] for at in members.tolist()], members.searchsorted(self.array[named])
        )
        nulls = np.isnan(self.array) if self.array.dtype.kind == "f" else self.nulls
        return Values(array, nulls, codes=codes)

    def position(self, value: Value) -> Any:
        """Where a constant lies among the numbers of `array`."""
        if self.codes is not None:
            return self.codes[value]
        if isinstance(value, datetime):
            epoch = datetime(1970, 1, 1, tzinfo=value.tzinfo and UTC)
            return (value - epoch) // timedelta(microseconds=1) * self.ticks
        if isinstance(value, date):
            return (value - date(1970, 1, 1)).days
        if self.array.dtype.kind == "f":
            return float(value)
        return value * self.ticks if isinstance(value, int) else Fraction(value) * self.ticks

    def _members(self, constants: tuple[Value, ...]) -> NDArray[Any]:
        """Those that the array can hold, in its own type: NumPy would compare mixed integers as floats."""
        positions, dtype = [self.position(value) for value in constants], self.array.dtype
        if dtype.kind in "iu":
            limits = np.iinfo(dtype)
            positions = [int(at) for at in positions if at == int(at) and limits.min <= at <= limits.max]
        return np.array(positions, dtype)

    def _below(self, values: NDArray[Any], bound: Value, inclusive: bool) -> Mask:
        limit = self.position(bound)
        if values.dtype.kind != "f":
            limit, inclusive = math.floor(limit) if inclusive else math.ceil(limit) - 1, True
        below: Mask = values <= limit if inclusive else values < limit
        return below


class Reader:
    """Turns new data for one of a model's columns into `Values`."""

    def __init__(self, column: Column, constants: tuple[Value, ...]) -> None:
        self._column, self._takes_floats = column, column.kind in NUMBER_KINDS
        self._takes_any = column.kind == "text" and not constants  # it is only asked whether it is missing
        if column.kind == "text":
            self._labels = pl.Enum([str(value) for value in constants])
            self._codes = {value: code for code, value in enumerate(constants)}

    def read(self, series: pl.Series) -> Values:
        values = self._values(series)
        return values.without(self._column.missing_codes) if self._column.missing_codes else values

    def _values(self, series: pl.Series) -> Values:
        column, dtype = self._column, series.dtype
        if isinstance(dtype, pl.Float64) and self._takes_floats:
            return Values(series.to_numpy())
        kind, series = kind_of(dtype), anonymous(series)
        if kind == "float" and self._takes_floats:
            return Values(series.cast(pl.Float64).to_numpy())
        if self._takes_any and kind != "text":
            absent = (
                np.isnan(series.cast(pl.Float64).to_numpy())
                if kind == "float"
                else series.is_null().to_numpy()
            )
            return Values(np.zeros(len(series), int), absent, codes=self._codes)
        if not _fits(column, dtype):
            series = self._absent(series)
            kind, dtype = column.kind, series.dtype
        nulls = series.is_null().to_numpy() if series.null_count() else None
        if kind == "text":
            if len(series) <= _FEW_VALUES:
                codes = np.array([self._codes.get(text, len(self._codes)) for text in series.to_list()], int)
            else:
                numbers = series.cast(pl.String).cast(self._labels, strict=False).to_physical()
                codes = _whole_numbers(numbers.cast(pl.Int32), len(self._codes))
            return Values(codes, nulls, codes=self._codes)
        if kind == "boolean":
            return Values(_whole_numbers(series), nulls, codes={False: 0, True: 1})
        if column.kind == "float" and kind != "integer":
            return Values(series.cast(pl.String).cast(pl.Float64).to_numpy())
        if column.kind != kind and column.kind in ("date", "datetime"):
            series = series.cast(pl.Date if column.kind == "date" else pl.Datetime("ms"))
            dtype = series.dtype
        ticks: Any = 10**dtype.scale if isinstance(dtype, pl.Decimal) else 1
        if isinstance(dtype, pl.Datetime):
            ticks = _TICKS_A_MICROSECOND[dtype.time_unit]
        return Values(_whole_numbers(series.to_physical()), nulls, ticks)

    def _absent(self, series: pl.Series) -> pl.Series:
        """A column with no value in it has whatever type its reader guessed. Any other misfit is an error."""
        column = self._column
        if (series.fill_nan(None) if series.dtype.is_float() else series).null_count() < len(series):
            raise RulekitError(
                f"Column {column.name!r} is {series.dtype} here, but the model learned it as "
                f"{pl.String if column.kind == 'text' else column.dtype}. Convert it to that type."
            )
        return pl.Series(dtype=column.dtype).extend_constant(None, len(series))


@attrs.frozen
class Batch:
    """Some rows of the columns that a model tests."""

    columns: dict[str, Values]
    _constants: Mapping[str, tuple[Value, ...]]
    _coded: dict[str, Values] = attrs.Factory(dict)

    def meet(self, conditions: Iterable[Condition]) -> Mask:
        """Whether each row meets all the conditions, of which there is at least one."""
        masks = (self.columns[condition.column].matches(condition) for condition in conditions)
        return functools.reduce(operator.and_, masks)

    def coded(self, name: str) -> Values:
        """A column as categories, whatever its type."""
        if name not in self._coded:
            self._coded[name] = self.columns[name].coded(self._constants[name])
        return self._coded[name]


class FrameReader:
    """Turns new data for all the columns that a model tests into a `Batch`."""

    def __init__(self, inputs: Mapping[str, Column], constants: Mapping[str, tuple[Value, ...]]) -> None:
        self._constants = constants
        self._readers = {name: Reader(column, constants[name]) for name, column in inputs.items()}

    def read(self, frame: pl.DataFrame) -> Batch:
        columns = {name: reader.read(_column(frame, name)) for name, reader in self._readers.items()}
        return Batch(columns, self._constants)

    def types(self, frame: pl.DataFrame) -> tuple[pl.DataType, ...]:
        return tuple(_column(frame, name).dtype for name in self._readers)


def branch_of_each_code(split: CategorySplit, values: Values) -> NDArray[Any]:
    assert values.codes is not None
    branches = np.full(len(values.codes) + 1, split.unseen, np.min_scalar_type(split.n_branches))
    for branch, group in enumerate(split.groups):
        branches[[values.codes[value] for value in group]] = branch
    return branches


def _fits(column: Column, dtype: pl.DataType) -> bool:
    kind = kind_of(dtype)
    if column.kind in ("date", "datetime") and kind in ("date", "datetime"):
        return (column.time_zone is None) == (getattr(dtype, "time_zone", None) is None)
    return kind == column.kind or (kind in NUMBER_KINDS and column.kind in NUMBER_KINDS)


def _whole_numbers(series: pl.Series, null: int = 0) -> NDArray[Any]:
    if series.null_count():  # not `fill_null`, which needs Polars' threads: they do not survive a fork
        present = _whole_numbers(series.drop_nulls())
        numbers = np.full(len(series), null, present.dtype)
        numbers[series.is_not_null().to_numpy()] = present
        return numbers
    if series.dtype == pl.Boolean:
        return series.to_numpy().view(np.int8)
    if series.dtype in (pl.Int128, pl.UInt128):
        narrow = series.cast(pl.Int64, strict=False)
        return np.array(series.to_list(), object) if narrow.null_count() else narrow.to_numpy()
    return series.to_numpy()


def _column(frame: pl.DataFrame, name: str) -> pl.Series:
    try:
        return frame.get_column(name)
    except pl.exceptions.ColumnNotFoundError:
        raise absent_column(name, frame.columns) from None
