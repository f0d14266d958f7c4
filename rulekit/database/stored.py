"""A column as a database stores it."""

import re
from collections.abc import Mapping

import attrs
import polars as pl

from rulekit.compiler.literals import kind_of_column
from rulekit.model.columns import Column, kind_of

Schema = Mapping[str, pl.DataType | type[pl.DataType]]

_TYPES: Schema = {
    "boolean": pl.Boolean,
    "tinyint": pl.Int8,
    "smallint": pl.Int16,
    "int": pl.Int32,
    "integer": pl.Int32,
    "bigint": pl.Int64,
    "float": pl.Float32,
    "real": pl.Float32,
    "double": pl.Float64,
    **dict.fromkeys(["char", "varchar", "text", "string", "enum", "uuid"], pl.String),
    "date": pl.Date,
    "timestamp": pl.Datetime("us"),
    "timestamp with time zone": pl.Datetime("us", "UTC"),
}
_DECIMAL = re.compile(r"(?:decimal|numeric)(?:\((\d+), ?(-?\d+)\))?")


@attrs.frozen
class StoredColumn:
    name: str
    type: str  # as the engine spells it
    dtype: pl.DataType  # Object for a type that rulekit cannot read, and Null where nothing tells
    padded: bool = False  # whether it is a CHAR(n) whose values come with their spaces
    cast: str = "{}"  # a pattern that gives a text this type and its collation, where the driver needs one

    @property
    def kind(self) -> str | None:
        return kind_of_column(Column.of(self.name, self.dtype)) if kind_of(self.dtype) else None


def dtype_of(type_name: str, further: Schema) -> pl.DataType:
    """Object, for a type that rulekit cannot read. `further` has an engine's own types, by name."""
    type_name = type_name.lower()
    if decimal := _DECIMAL.fullmatch(type_name):
        fits = decimal[1] and 0 <= int(decimal[2]) <= int(decimal[1]) <= 38
        return pl.Decimal(int(decimal[1]), int(decimal[2])) if fits else pl.Float64()
    found = {**_TYPES, **further}.get(re.sub(r"(?s)\(.*\)| collate .*", "", type_name), pl.Object)
    return found() if isinstance(found, type) else found
