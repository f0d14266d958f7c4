"""The options of a fit. The library, the command line and specs all take them from here."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal

import attrs
from attrs.validators import ge, le, lt, optional

from rulekit.base.options import option
from rulekit.engine.algorithm import Algorithm, Pruner
from rulekit.engine.criterion import Criterion, Shape
from rulekit.model.base import Task


def as_rows(least: float, weight: float) -> float:
    """A least size in rows. One below 1 is a share of the table, which has this weight."""
    return least * weight if least < 1 else least


@attrs.frozen(eq=False)
class DataOptions:
    """What to learn from. Trees and rule lists share these."""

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
    positive: str | Any = option(
        None, help="The class that is the event. Monotone constraints and exported probabilities refer to it."
    )
    weights: str | Any = option(None, help="A column of weights. A row of weight 3 counts as three rows.")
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
    time: str | None = option(None, help="A column of dates or numbers. Tests are then on later rows.")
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

    def reads(self, column: str) -> bool:
        """Whether a column is the target, the weights, a key of the folds or a possible feature."""
        if column in self.fold_columns:
            return True
        if column == self.target or (isinstance(self.weights, str) and column == self.weights):
            return True
        return column not in self.exclude and (self.features is None or column in self.features)


@attrs.frozen(eq=False)
class TreeOptions:
    """How to grow and prune a tree. What is not given comes from the algorithm."""

    algorithm: str | Algorithm = option("cart", help="cart, c45, id3, improved_id3 or a plugin's.")
    criterion: str | Criterion | Callable[..., Any] | None = option(
        None, help="How splits are scored, such as gini or entropy. By default, the algorithm's."
    )
    splits: Shape | None = option(None, help="Split categories into two sets, or one branch each.")
    prune: str | Pruner | bool | None = option(True, help="A pruner, or none. By default, the algorithm's.")
    max_depth: int | None = option(None, help="The most splits on one path.", validator=optional(ge(0)))
    max_leaves: int | None = option(
        None, help="The most leaves; the best splits are made first.", validator=optional(ge(1))
    )
    min_leaf: float | None = option(
        None,
        help="The fewest rows, or least weight, in a leaf. Below 1, a share of all.",
        validator=optional([ge(0), lt(math.inf)]),
    )
    monotone: Mapping[str, Literal["increasing", "decreasing", 1, -1]] | None = option(
        None, help="Predictions may only go one way as a column rises (COLUMN=increasing or decreasing)."
    )
    root: str | None = option(None, help="The column that the first split must test.")
