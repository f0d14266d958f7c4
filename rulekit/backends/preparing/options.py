"""The options of a fit. The library, the command line and specs all take them from here."""

import math
from collections.abc import Collection, Mapping
from typing import Any, Literal

import attrs
from attrs.validators import ge, le, optional

from rulekit.base.options import option
from rulekit.model.base import Task


def as_rows(least: float, weight: float) -> float:
    """A least size in rows. One below 1 is a share of the table, which has this weight."""
    return least * weight if least < 1 else least


def _check_steps(_options: object, _field: object, grid: Mapping[str, float]) -> None:
    for name, step in grid.items():
        if not 0 < step < math.inf:
            raise ValueError(f"the grid of {name!r} needs a finite step above 0, not {step}")


@attrs.frozen(eq=False)
class DataOptions:
    """What to learn from. All learners share these."""

    target: str = option(help="The column to predict.")
    task: Task | None = option(None, help="By default, inferred from the target.")
    features: tuple[str, ...] | None = option(
        None, help="The columns to learn from. By default, all but those that look like identifiers."
    )
    exclude: tuple[str, ...] = option((), help="Columns to leave out.")
    categorical: tuple[str, ...] = option(
        (), help="Columns of whole numbers, or Enums, to split as categories."
    )
    order: Mapping[str, tuple[Any, ...]] | None = option(
        None, help="The order of a column's categories, lowest first (COLUMN=A,B,C). Cuts then keep to it."
    )
    grid: Mapping[str, float] | None = option(
        None,
        help="Keep a column's thresholds to multiples of a step (COLUMN=5000).",
        validator=optional(_check_steps),
    )
    positive: str | Any = option(
        None, help="The class that is the event. Monotone constraints and exported probabilities refer to it."
    )
    weights: str | Any = option(None, help="A column of weights. A row of weight 3 counts as three rows.")
    exposure: str | None = option(
        None, help="A column such as policy years. The model then predicts the target for each unit of it."
    )
    class_weights: Mapping[Any, float] | Literal["balanced"] | None = option(
        None, help="How much each class matters (CLASS=WEIGHT), or 'balanced'."
    )
    costs: Mapping[Any, Mapping[Any, float]] | None = option(
        None, help="The cost of each kind of mistake (ACTUAL:PREDICTED=COST). The rest cost 1."
    )
    group: tuple[str, ...] = option(
        (),
        help="A column, such as a customer, whose rows are held out together. "
        "By default, an identifier that repeats, or columns that describe one entity.",
    )
    time: str | None = option(
        None, help="A column of dates, numbers or periods. Tests are then on later rows."
    )
    max_bins: int | None = option(
        None,
        help="Bin numeric columns with more distinct values than this. By default, only on large tables.",
        validator=optional([ge(2), le(65_000)]),
    )
    seed: int = option(0, help="Decides the folds and samples.", validator=ge(0))
    threads: int | None = option(None, help="By default, one for each core.", validator=optional(ge(1)))
    plugins: tuple[str, ...] = option((), help="Plugin files to load.")

    @property
    def fold_columns(self) -> tuple[str, ...]:
        return (*self.group, *([self.time] if self.time else []))

    @property
    def auxiliary(self) -> set[str]:
        """The columns that weigh or group the rows. They are features only if listed as such."""
        return {name for name in (self.weights, self.exposure, *self.group) if isinstance(name, str)}

    def reads(self, column: str) -> bool:
        """Whether a column is the target, auxiliary, the time or a possible feature."""
        if column in (self.target, self.time, *self.auxiliary):
            return True
        return column not in self.exclude and (self.features is None or column in self.features)


@attrs.frozen
class ColumnRoles:
    """What a learner's own options say of the columns."""

    named: Collection[str] = ()  # features, even if they look like identifiers
    reserved: Collection[str] = ()  # never features
    reads_any: bool = False  # a criterion's statistics may read a column that is no feature
