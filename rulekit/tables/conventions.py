"""The decimal mark and the date order: what a file shows of them, and which of two readings to take."""

from collections.abc import Iterable, Mapping
from typing import Any

from rulekit.tables.evidence import Evidence
from rulekit.tables.labels import folded
from rulekit.tables.readings import Number, Reading, parsed

_MARKS = {"decimal": "[.,]", "date_order": "[-/]"}  # without one of these, a value shows nothing


def option_for(reading: Reading) -> str:
    return "decimal" if isinstance(reading, Number) else "date_order"


def convention_of(evidence: Evidence, reading: Reading) -> str | None:
    """The reading's convention, if it matters to any of the column's values."""
    matters = reading.convention and evidence.values.str.contains(_MARKS[option_for(reading)]).any()
    return reading.convention if matters else None


def shown_by(columns: Iterable[Evidence], like: Reading) -> set[str]:
    """The conventions of those columns that only one reading of this kind fits."""
    return {
        convention
        for other in columns
        if len(other.best) == 1
        and type(other.best[0]) is type(like)
        and (convention := convention_of(other, other.best[0]))
        and not parsed(other.best[0], other.values).has_nulls()
    }


def agreed(readings: Mapping[Evidence, Reading], separator: str) -> dict[str, Any]:
    """The conventions of a table that has been read, by option, where its columns agree."""
    shown: dict[str, set[str]] = {name: set() for name in _MARKS}
    for evidence, reading in readings.items():
        if convention := convention_of(evidence, reading):
            shown[option_for(reading)].add(convention)
    grouped = any(isinstance(way, Number) and not way.bare for way in readings.values())
    if shown["decimal"] == {"point"} and (separator == "," or (separator != ";" and not grouped)):
        # Any such file is read so, which leaves nothing to remember.
        del shown["decimal"]
    return {name: found.pop() for name, found in shown.items() if len(found) == 1}


def favoured(evidence: Evidence, columns: Iterable[Evidence], separator: str) -> Reading | None:
    """Of two readings that fit, the one that the file's other columns show, or else the model's."""
    first, second = evidence.best
    options, columns = evidence.options, list(columns)
    shown = shown_by(columns, first)
    learned = getattr(options.learned, option_for(first))
    if options.model and learned and learned in (first.convention, second.convention):
        # A column that the fit left out may have differed then too, so it can only raise a doubt.
        known = {folded(column.name) for column in (options.model.target, *options.model.features)}
        own = shown_by((other for other in columns if folded(other.name) in known), first)
        shown = own or {*shown, learned}
        if not own and separator == "," and len(columns) > 1 and _has_fractions(evidence, first):
            shown = {"point"}  # commas part the cells, and only a point leaves the fractions that the fit had
    elif isinstance(first, Number):
        pointed = not shown and separator != ";" and not first.whole
        shown |= {"point"} if separator == "," or pointed else set()
    return None if len(shown) != 1 else first if first.convention in shown else second


def _has_fractions(evidence: Evidence, reading: Reading) -> bool:
    """Whether the reading gives fractions, and the model's column has them."""
    model, name = evidence.options.model, folded(evidence.name)
    assert model
    kinds = {column.kind for column in (model.target, *model.features) if folded(column.name) == name}
    return isinstance(reading, Number) and not reading.whole and "integer" not in kinds
