"""The options that settle a file which could be read in more than one way."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from typing import Any, Literal

import attrs
from attrs.validators import ge, lt, matches_re, optional

from rulekit.base.errors import unknown
from rulekit.base.options import option
from rulekit.model.base import Model
from rulekit.model.reading import SEPARATOR, FileReading

TypeName = Literal["text", "number", "date", "boolean"]
Words = tuple[str | int | float | date, ...]

_FOR_ONE_COLUMN = re.compile(r"([^=]*\w[^=]*)=.+")  # unlike the word <=5


@attrs.frozen(eq=False)
class ReadOptions:
    """These are for CSV, Excel and JSON. Of them, frames, Parquet and databases take only `missing`."""

    types: Mapping[str, TypeName] | None = option(
        None, help="How to read a column (COLUMN=text, number, date or boolean). Text is taken as written."
    )
    missing: Words | Mapping[str, Words] = option(
        (), help="More words or numbers that stand for a missing value. For one column: COLUMN=WORD."
    )
    decimal: Literal["point", "comma"] | None = option(None, help="The decimal mark: 1.5 or 1,5.")
    date_order: Literal["dmy", "mdy"] | None = option(None, help="Whether 01/02/2024 is day or month first.")
    first_year: int | None = option(
        None,
        help="The earliest year that two digits stand for, such as 1930.",
        validator=optional([ge(1000), lt(9900)]),
    )
    encoding: str | None = option(None, help="Such as cp1252 or gbk. By default, detected.")
    separator: str | None = option(
        None,
        help="One character, 'tab' or 'space'. By default, detected.",
        validator=optional(matches_re(SEPARATOR)),
    )
    sheet: str | None = option(None, help="The sheet of a workbook. By default, the first with a table.")
    header_row: int | None = option(
        None, help="The row of column names, from 1, or 0 if there is none.", validator=optional(ge(0))
    )
    skip_footer: int | None = option(
        None, help="How many rows to leave out at the end, such as totals.", validator=optional(ge(0))
    )
    ragged: Literal["pad", "skip"] | None = option(
        None, help="Fill short rows with missing values, or leave out rows of the wrong length."
    )
    rename_duplicates: bool = option(False, help="Number columns that share a name: x, x_2, x_3.")

    @property
    def words(self) -> tuple[str, ...]:
        """`missing` in one form: each a word, or COLUMN=WORD."""
        if isinstance(self.missing, Mapping):
            return tuple(f"{name}={word}" for name, words in self.missing.items() for word in words)
        return tuple(map(str, self.missing))

    @property
    def model(self) -> Model | None:
        """The model that the rows are for."""
        return None

    @property
    def learned(self) -> FileReading:
        return self.model.reading if self.model else FileReading()

    def missing_in(self, name: str) -> tuple[str, ...]:
        return missing_in(self.words, name)

    def check_columns(self, names: Collection[str]) -> None:
        """Refuse a word for missing that is meant for a column which the table lacks."""
        for word in self.words:
            match = _FOR_ONE_COLUMN.fullmatch(word)
            if match and not any(word.startswith(f"{name}=") for name in names):
                raise unknown("column", match[1], names)

    def over(self, found: FileReading) -> FileReading:
        """What was found in a file, with these options in its place where they are set."""
        given: dict[str, Any] = {
            name: value
            for name in attrs.fields_dict(FileReading)
            if (value := getattr(self, name, None)) is not None and value is not False
        }
        given["missing"] = tuple(dict.fromkeys((*found.missing, *self.words)))
        as_written = (name for name, kind in (self.types or {}).items() if kind == "text")
        given["as_written"] = tuple(dict.fromkeys((*found.as_written, *as_written)))
        return attrs.evolve(found, **given)

    def for_model(self, model: Model) -> "ReadOptions":
        """For new data. What no file can contradict is taken over; the rest waits in `learned`."""
        given = tuple(word for word in self.words if word not in model.reading.missing)
        ReadOptions(missing=given).check_columns([column.name for column in (model.target, *model.features)])
        reading = self.over(model.reading)
        values: dict[str, Any] = {name: getattr(self, name) for name in attrs.fields_dict(ReadOptions)} | {
            "missing": reading.missing,
            "types": {**dict.fromkeys(reading.as_written, "text"), **(self.types or {})},
            "first_year": reading.first_year,
            "ragged": reading.ragged,
            "rename_duplicates": reading.rename_duplicates,
            "model": model,
        }
        return _ForModel(**values)


@attrs.frozen(eq=False, kw_only=True)
class _ForModel(ReadOptions):
    _model: Model = attrs.field(alias="model")

    @property
    def model(self) -> Model:
        return self._model


def missing_in(words: Sequence[str], name: str) -> tuple[str, ...]:
    """Those of the words that hold for every column, or for this one."""
    own = (word.removeprefix(f"{name}=") for word in words if word.startswith(f"{name}="))
    return (*(word for word in words if not _FOR_ONE_COLUMN.fullmatch(word)), *own)
