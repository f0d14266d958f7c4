"""Read one table for one model or two, beside what happened to each row."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal, InvalidOperation
from typing import Any

import attrs
import polars as pl

from rulekit.backends import LargeTable, locate
from rulekit.base.errors import RulekitError, listed, log, unknown
from rulekit.base.options import option
from rulekit.evaluation.groups import RowOptions, as_numbers, bad_values, bad_weights, is_amount
from rulekit.model.absence import CategoryWatch
from rulekit.model.base import Model, class_name
from rulekit.model.columns import anonymous
from rulekit.model.reading import FileReading
from rulekit.tables import Data, ReadOptions, column, reading, scan_columns, scan_table, source_of
from rulekit.tables.batching import batches
from rulekit.tables.copying import changes_values, copied
from rulekit.tables.formats import Source
from rulekit.tables.labels import folded

__all__ = ["OutcomeOptions", "RowOptions", "Rows", "opened_rows"]

_BATCH_ROWS = 250_000
_VALUES_REMEMBERED = 100  # of the outcome, to suggest one
_BOOLEANS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0"], False),
}


@attrs.frozen
class OutcomeOptions:
    outcome: str | None = option(
        None, help="COLUMN=VALUE: the event to measure the decisions against, such as status=bad."
    )


@contextmanager
def opened_rows(
    data: Data,
    models: Sequence[Model],
    outcome: str | None,
    counting: RowOptions,
    options: ReadOptions,
) -> Iterator["Rows"]:
    """Files are streamed. From a database, the columns that are needed are loaded."""
    if counting.value and not outcome:
        raise RulekitError("`value` is the amount of an event. Say which that is: set outcome.")
    features = {feature.name for model in models for feature in model.features}
    named = {counting.weights, counting.value, *(name for model in models for name in model.inputs)}

    def needed(name: str) -> bool:
        return name in named or (outcome or "").startswith(f"{name}=")

    # The file's layout is taken from a model that remembers one.
    opening = _for_model(options, max(reversed(models), key=lambda one: one.reading != FileReading()))
    with locate(data, attrs.evolve(counting, stream=False), opening, needed) as found:
        source = source_of(found.load(needed) if isinstance(found, LargeTable) else found, opening, features)
    yield Rows(source, models, outcome, counting, options)


class Rows:
    """A batch has a struct of inputs for each model, since two may read one column in different ways.

    `measures` then gives each row's `weight` and, with an outcome, `known`, `events` and the values.
    """

    def __init__(
        self,
        source: Source,
        models: Sequence[Model],
        outcome: str | None,
        counting: RowOptions,
        options: ReadOptions,
    ) -> None:
        self.source, self._models, self._counting, self._options = source, models, counting, options
        self.names = source.rows.collect_schema().names()
        options.check_columns(self.names)
        self.outcome = _Outcome(outcome, self.names, source.written) if outcome is not None else None
        self._weight = 0.0

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """Every batch. Afterwards, what is amiss with the whole is refused."""
        watches = [CategoryWatch(model.unconfirmed_categories) for model in self._models]
        with reading(self.source.label):
            for batch in batches(
                pl.concat([*self._inputs, *self._measured()], how="horizontal"), _BATCH_ROWS
            ):
                if batch.height:
                    for side, watch in enumerate(watches):
                        watch.see(self.inputs(batch, side))
                    yield batch
        if not self._weight:
            raise bad_weights(self._counting.weights) if self._counting.weights else self._no_rows()
        if self.outcome:
            self.outcome.check()
        for watch in watches:
            watch.report()

    def with_copies(self) -> pl.LazyFrame:
        """The inputs, and the struct `copies` of every column as it was written."""
        copies = copied(self.source, self.names) if changes_values(self.source) else self.source.rows
        return pl.concat([*self._inputs, _packed(copies, "copies")], how="horizontal")

    def inputs(self, batch: pl.DataFrame, side: int) -> pl.DataFrame:
        if not self._models[side].inputs:
            return pl.DataFrame(height=batch.height)
        return batch[f"inputs_{side}"].struct.unnest()

    def measures(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Call it once for each batch."""
        weights, value = self._counting.weights, self._counting.value
        weight = (
            as_numbers(batch["weight"], weights, "weight") if weights else pl.ones(batch.height, eager=True)
        )
        if weights and not pl.select(is_amount(pl.lit(weight)).fill_null(False).all()).item():
            raise bad_weights(weights)
        self._weight += float(weight.sum())
        found = {"weight": weight}
        if self.outcome:
            is_event = self.outcome.is_event(batch["outcome"])
            found |= {"known": weight * is_event.is_not_null(), "events": weight * is_event.fill_null(False)}
            found["n_known"] = is_event.is_not_null().cast(pl.Int64)
        if value:
            amount = as_numbers(batch["value"], value, "value").fill_null(0)
            if not amount.is_finite().all() or (amount * found["events"] < 0).any():
                raise bad_values(value)
            found |= {"value": amount * found["events"], "total_value": amount * weight}
        return pl.DataFrame(found)

    @functools.cached_property
    def _inputs(self) -> list[pl.LazyFrame]:
        inputs = []
        for side, model in enumerate(self._models):
            if model.inputs:
                rows = scan_columns(self.source, model.inputs.values(), _for_model(self._options, model))
                inputs.append(_packed(rows, f"inputs_{side}"))
        return inputs or [self.source.rows.with_row_index("\0").select("\0")]

    def _measured(self) -> list[pl.LazyFrame]:
        counting, outcome = self._counting, self.outcome and self.outcome.column
        roles = {"weight": counting.weights, "value": counting.value, "outcome": outcome}
        written = self.source.written
        wanted = {role: _in_header(name, self.names, written) for role, name in roles.items() if name}
        if not wanted:
            return []
        source = attrs.evolve(self.source, skipped=frozenset(self.names) - set(wanted.values()))
        rows = scan_table(source, self._options, set(wanted.values()).__contains__).rows
        return [rows.select(column(name).alias(role) for role, name in wanted.items())]

    def _no_rows(self) -> RulekitError:
        return RulekitError(f"There are no rows in {self.source.label}. Give data that has some.")


def _in_header(name: str, names: Sequence[str], written: bool) -> str:
    """A typed header may have the name in another case, as it may a model's columns."""
    if name in names:
        return name
    alike = [other for other in names if folded(other) == folded(name)]
    if not written or len(alike) != 1:
        raise unknown("column", name, names)
    return alike[0]


class _Outcome:
    """COLUMN=VALUE, where either may hold an equals sign."""

    def __init__(self, text: str, names: Sequence[str], written: bool) -> None:
        self.text, self._written = text, written
        name, equals, value = text.partition("=")
        if not equals:
            raise RulekitError(
                f"An outcome is COLUMN=VALUE, such as status=bad, not {text!r}. Add the value."
            )
        fitting = [name for name in names if text.startswith(f"{name}=")]
        if fitting:
            self.column = max(fitting, key=len)
            self._value = text[len(self.column) + 1 :]
        else:
            self.column, self._value = _in_header(name, names, written), value
        self._seen: set[str] = set()
        self._found = False

    def is_event(self, values: pl.Series) -> pl.Series:
        """Null where the outcome is not known."""
        values = anonymous(values)
        if values.dtype.is_nested():
            raise RulekitError(f"Column {self.column!r} is {values.dtype}. An outcome needs plain values.")
        if values.dtype.is_float():
            values = values.fill_nan(None)
        distinct = values.drop_nulls().unique()
        events = distinct.filter(pl.Series([self._is_named(value) for value in distinct], dtype=pl.Boolean))
        self._found |= len(events) > 0
        if len(self._seen) < _VALUES_REMEMBERED:
            self._seen.update(map(class_name, distinct[:_VALUES_REMEMBERED]))
        return values.is_in(events.implode()) if len(distinct) else values.cast(pl.Boolean, strict=False)

    def check(self) -> None:
        """With one value or none, the event may just not have happened yet. With more, it is misspelt."""
        if self._found:
            return
        if len(self._seen) > 1:
            raise unknown(f"value of {self.column!r}:", self._value, sorted(self._seen))
        holding = f"only {listed(self._seen)}" if self._seen else "no value"
        log.warning("No row has %s: the column holds %s.", self.text, holding)

    def _is_named(self, value: Any) -> bool:
        if isinstance(value, bool):
            return _BOOLEANS.get(folded(self._value)) is value
        if isinstance(value, int | float | Decimal):
            try:
                return Decimal(self._value) == Decimal(str(value))
            except InvalidOperation:
                return False
        return folded(str(value)) == folded(self._value) if self._written else str(value) == self._value


def _for_model(options: ReadOptions, model: Model) -> ReadOptions:
    """Without the words for missing that are meant for columns which this model lacks."""
    if options.missing:
        words = {one.name: options.missing_in(one.name) for one in model.features}
        options = attrs.evolve(options, missing=words)
    return options.for_model(model)


def _packed(rows: pl.LazyFrame, name: str) -> pl.LazyFrame:
    return rows.select(pl.struct(pl.all()).alias(name))
