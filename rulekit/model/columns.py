"""What a model remembers of a column: its name, its type and its categories."""

import math
from collections.abc import Collection
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal, Self

import attrs
import polars as pl
from numpy.typing import NDArray

from rulekit.base.errors import RulekitError

Value = str | bool | int | float | Decimal | date | datetime
Kind = Literal["float", "integer", "decimal", "text", "boolean", "date", "datetime"]

NUMBER_KINDS = ("float", "integer", "decimal")
EXACT_IN_A_FLOAT = 2**53  # integers below this

# Among a column's spellings, the key of those that were read as missing. No category is spelt so.
MISSING_KEY = ""

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["Float16", "Float32", "Float64"], "float"),
    **dict.fromkeys([f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64, 128)], "integer"),
    **dict.fromkeys(["String", "Categorical", "Enum"], "text"),
    "Decimal": "decimal",
    "Boolean": "boolean",
    "Date": "date",
    "Datetime": "datetime",
}
_PYTHON_TYPES: dict[Kind, type] = {
    "float": float,
    "integer": int,
    "decimal": Decimal,
    "text": str,
    "boolean": bool,
    "date": date,
    "datetime": datetime,
}


def kind_of(dtype: pl.DataType) -> Kind | None:
    """None for the types that rulekit cannot learn from."""
    return _KINDS.get(dtype.base_type().__name__)


def beyond_calendar(name: str) -> RulekitError:
    return RulekitError(
        f"Column {name!r} has dates that are infinite, or outside the years 1 to 9999. "
        "Make them missing, or exclude the column."
    )


def anonymous(series: pl.Series) -> pl.Series:
    """Many Series methods take a name like ^a$ for a pattern, and then fail to find their own column."""
    return series.alias("") if series.name.startswith("^") else series


def gather(series: pl.Series, positions: NDArray[Any]) -> pl.Series:
    if len(positions) == 1:  # a gather starts a query, which takes longer than the rest of a prediction
        return series.slice(int(positions[0]), 1)
    return anonymous(series).gather(positions).alias(series.name)


@attrs.frozen
class Column:
    """`type` is the name of the Polars type. Values of a zoned datetime column are held in UTC."""

    name: str
    type: str = attrs.field(validator=attrs.validators.in_(tuple(_KINDS)))
    precision: int | None = None
    scale: int | None = None
    time_unit: Literal["ms", "us", "ns"] | None = None
    time_zone: str | None = None
    # The text values met in training, kept only where the model tests the column; an Enum target's labels.
    categories: tuple[str, ...] = ()
    # Numbers or dates that stand for a missing value, such as -999. Text codes are in the tests themselves.
    missing_codes: tuple[Value, ...] = ()
    # The share of the training rows that had no value, to tell a column that is now empty from a sparse one.
    missing_share: float = attrs.field(default=0.0, eq=False, repr=False)
    # The text values that the rules name. `Model.inputs` fills it in, for reading files; it is never saved.
    named: tuple[str, ...] = attrs.field(default=(), eq=False, repr=False)
    # Whether those come from written or imported rules alone, so that no data vouches for them. Likewise.
    only_written: bool = attrs.field(default=False, eq=False, repr=False)

    @classmethod
    def of(cls, name: str, dtype: pl.DataType) -> Self:
        if kind_of(dtype) is None:
            raise RulekitError(
                f"Column {name!r} has type {dtype}, which rulekit cannot use. "
                "Turn it into numbers, text, booleans or dates, or exclude it."
            )
        details: dict[str, Any] = {
            key: getattr(dtype, key, None) for key in ("precision", "scale", "time_unit", "time_zone")
        }
        labels = tuple(dtype.categories) if isinstance(dtype, pl.Enum) else ()
        return cls(name, dtype.base_type().__name__, categories=labels, **details)

    @property
    def kind(self) -> Kind:
        return _KINDS[self.type]

    @property
    def ordered(self) -> bool:
        """Whether the column is split by thresholds, rather than by sets of values."""
        return self.kind not in ("text", "boolean")

    @property
    def dtype(self) -> pl.DataType:
        if self.type == "Decimal":
            return pl.Decimal(self.precision, self.scale or 0)
        if self.type == "Datetime":
            return pl.Datetime(self.time_unit or "us", self.time_zone)
        if self.type == "Enum":
            return pl.Enum(self.categories)
        dtype: pl.DataType = getattr(pl, self.type)()
        return dtype

    def holds(self, value: Value) -> bool:
        """Whether `value` is a finite constant of this column's kind."""
        return self.holds_all((value,))

    def holds_all(self, values: Collection[Any]) -> bool:
        kind = self.kind
        if not {_PYTHON_TYPES[kind]}.issuperset(map(type, values)):
            return False
        if kind == "datetime":
            return all((value.tzinfo is None) == (self.time_zone is None) for value in values)
        return kind not in ("float", "decimal") or all(map(math.isfinite, values))
