"""Which columns to learn from."""

from collections.abc import Callable, Collection, Mapping, Sequence

import attrs
import polars as pl

from rulekit.backends.preparing.categories import has_categories, mapper_of
from rulekit.backends.preparing.declared import Declared
from rulekit.backends.preparing.dependence import check_fold_columns
from rulekit.backends.preparing.identifiers import Tally, is_numeric_identifier, is_prose, is_text_identifier
from rulekit.backends.preparing.options import ColumnRoles, DataOptions
from rulekit.base.errors import RulekitError, counted, listed, log, progress, unknown
from rulekit.engine.bin_mappers import BinMapper, BinMappers
from rulekit.engine.binning import MAX_CODES
from rulekit.model.columns import NUMBER_KINDS, Column
from rulekit.tables import Spellings


def candidate_columns(
    schema: Mapping[str, pl.DataType], options: DataOptions, reserved: Collection[str] = ()
) -> list[Column]:
    """The features that the options allow, in the table's order."""
    for name in (*(options.features or ()), *options.exclude, *options.categorical, *(options.order or ())):
        if name not in schema:
            raise unknown("column", name, schema)
    check_fold_columns(schema, options)
    _check_grid(schema, options)
    if options.target in (options.features or ()):
        raise RulekitError(f"The target {options.target!r} cannot also be a feature. Take it off the list.")
    wanted = set(schema) - options.auxiliary if options.features is None else set(options.features)
    wanted -= {options.target, *options.exclude, *reserved}
    if not wanted:
        raise RulekitError(
            f"There is no column to learn {options.target!r} from. Give the table one, or exclude fewer."
        )
    return [Column.of(name, dtype) for name, dtype in schema.items() if name in wanted and dtype != pl.Null]


def _check_grid(schema: Mapping[str, pl.DataType], options: DataOptions) -> None:
    for name in options.grid or ():
        if name not in schema:
            raise unknown("column", name, schema)
        if schema[name] == pl.Null:  # it is empty or was not read, so it has no thresholds
            continue
        column = Column.of(name, schema[name])
        if column.kind not in NUMBER_KINDS or has_categories(column, options):
            raise RulekitError(
                f"Column {name!r} is not split as a number, so it cannot have a grid. Leave that out."
            )


@attrs.define
class FeatureSelection:
    """The candidate columns. It keeps identifiers and free text out, and remembers which they were."""

    schema: Mapping[str, pl.DataType]
    options: DataOptions
    roles: ColumnRoles
    spellings: Spellings
    n_rows: int
    tally: Tally
    columns: list[Column] = attrs.field(init=False)
    _is_identifier: dict[str, bool] = attrs.field(factory=dict, init=False)  # of each column left out

    def __attrs_post_init__(self) -> None:
        self.columns = candidate_columns(self.schema, self.options, self.roles.reserved)
        progress.info("Binning %s", counted(len(self.columns), "column"))

    def applies_to(self, column: Column) -> bool:
        """A column that an option names is wanted, whatever it looks like."""
        typed = (*self.options.categorical, *(self.options.order or ()))
        named = (
            *self.roles.named,
            *(self.options.grid or ()),
            *(name for name in typed if not isinstance(name, Declared)),
        )
        return self.options.features is None and column.name not in named

    def admits_numbers(self, column: Column, seen: pl.Series) -> bool:
        """`seen` is the column, or a sample of it."""
        if column.kind not in NUMBER_KINDS or not self.applies_to(column):
            return True
        if is_numeric_identifier(column.name, seen, self.n_rows, self.tally, alone=len(self.columns) == 1):
            self._is_identifier[column.name] = True
        return column.name not in self._is_identifier

    def category_mapper(self, column: Column, labels: pl.Series, n_present: int) -> BinMapper | None:
        """The bin mapper of a column with these distinct values, or None if it is not to be learned from.

        Beyond the limit, `labels` need not be complete.
        """
        if column.kind == "text" and self.applies_to(column):
            if len(labels) > MAX_CODES or is_text_identifier(column.name, labels, n_present):
                self._is_identifier[column.name] = not is_prose(labels)
                return None
        elif len(labels) > MAX_CODES:
            raise RulekitError(
                f"Column {column.name!r} has more than {MAX_CODES:,} categories, which is the limit. "
                "Group them, or leave the column out."
            )
        return mapper_of(column, labels, self.options, self.spellings.get(column.name, {}))

    @property
    def identifiers(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if self._is_identifier.get(column.name))

    def finish(self, mappers: Sequence[BinMapper | None], filled: Callable[[int], float]) -> BinMappers:
        """Those that stay, of a mapper or None for each column. `filled` is a column's share of values."""
        if names := [column.name for column in self.columns if column.name in self._is_identifier]:
            log.warning(
                "Left out %s: %s like identifiers or free text. "
                "To use such a column, name it among the features.",
                listed(names),
                "its values look" if len(names) == 1 else "their values look",
            )
        return BinMappers([one.with_missing(1 - filled(index)) for index, one in enumerate(mappers) if one])
