"""Hand rows to an engine inside a query, where no table can be made."""

import json
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def as_json(rows: Iterable[Iterable[Any]]) -> str:
    """A list of lists, with each value as the text that a CAST reads."""
    return json.dumps([[_text(value) for value in row] for row in rows], separators=(",", ":"))


def _text(value: Any) -> str | None:
    if isinstance(value, float):
        return _NOT_FINITE.get(repr(value), repr(value))
    if isinstance(value, Decimal):
        return f"{value:f}"
    return None if value is None else str(value)
