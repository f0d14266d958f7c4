"""Columns that pass from the input to the output unchanged."""

from collections.abc import Sequence

import polars as pl

from rulekit.tables.formats import Source
from rulekit.tables.frames import column
from rulekit.tables.json_lines import JSON_TEXT


def changes_values(source: Source) -> bool:
    """Whether the source's own rows may differ from what its files hold."""
    if source.parts:
        first, *others = (dict(part.rows.collect_schema()) for part in source.parts)
        return any(map(changes_values, source.parts)) or any(schema != first for schema in others)
    return source.copies is not None


def copied(source: Source, names: Sequence[str]) -> pl.LazyFrame:
    """Where files differ in a column's type, it is text: as a float, a long id would be rounded."""
    parts = [part.copies(names) if part.copies else part.rows for part in source.parts or [source]]
    types = [part.collect_schema() for part in parts]
    mixed = {name for name in names if len({schema[name] for schema in types} - {pl.Null}) > 1}
    return pl.concat(
        [
            part.select(as_text(name, schema[name]) if name in mixed else column(name) for name in names)
            for part, schema in zip(parts, types, strict=True)
        ],
        how="vertical_relaxed",
    )


def as_text(name: str, dtype: pl.DataType) -> pl.Expr:
    if dtype != JSON_TEXT:
        return column(name).cast(pl.String)
    text = column(name).struct.field("json")
    return pl.when(text.str.starts_with('"')).then(text.str.json_path_match("$")).otherwise(text).alias(name)
