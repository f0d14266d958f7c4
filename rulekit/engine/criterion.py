"""What a criterion's author writes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Self, get_args

import attrs
import polars as pl
from numpy.typing import NDArray

from rulekit.base.errors import RulekitError, listed
from rulekit.base.options import NoOptions
from rulekit.base.registry import summary_of
from rulekit.engine.totals import Floats, Setup, Splits, Totals
from rulekit.model.base import Task

Score = Callable[[Splits], NDArray[Any]]
Statistics = Mapping[str, pl.Expr | Sequence[pl.Expr]]  # to total for each branch; a sequence is a vector
Shape = Literal["binary", "multiway"]  # of splits on categories; numbers always split in two


TASKS: tuple[Task, ...] = get_args(Task)
SHAPES: tuple[Shape, ...] = get_args(Shape)


def as_tasks(tasks: Task | Iterable[Task]) -> tuple[Task, ...]:
    return _some_of(TASKS, tasks, "tasks")


def as_shapes(shapes: Shape | Iterable[Shape]) -> tuple[Shape, ...]:
    return _some_of(SHAPES, shapes, "shapes")


def _some_of(known: tuple[str, ...], given: str | Iterable[str], field: str) -> tuple[Any, ...]:
    chosen = (given,) if isinstance(given, str) else tuple(given)
    if not chosen or not set(chosen) <= set(known):
        raise RulekitError(f"`{field}` must be among {listed(known)}, not {given!r}.")
    return chosen


@attrs.frozen
class Criterion:
    """How splits are scored. Only `name` and `score` are needed; docs/criteria.md explains each part."""

    name: str
    score: Score  # one score a candidate: higher is better, -inf forbids
    summary: str = attrs.field(default=attrs.Factory(lambda self: summary_of(self.score), True), kw_only=True)
    tasks: tuple[Task, ...] = attrs.field(default=TASKS, converter=as_tasks, kw_only=True)
    shapes: tuple[Shape, ...] = attrs.field(default=SHAPES, converter=as_shapes, kw_only=True)
    options: type = attrs.field(default=NoOptions, kw_only=True)
    # Raises RulekitError if the options do not suit the table.
    validate: Callable[[Setup], None] | None = attrs.field(default=None, kw_only=True)
    statistics: Statistics | Callable[[Setup], Statistics] = attrs.field(factory=dict, kw_only=True)
    # The columns that hold an outcome or an arm, and so are no features; or a function of the options.
    reserves: str | Iterable[str] | Callable[[Any], str | Iterable[str]] = attrs.field(
        default=(), kw_only=True
    )
    # Picks the best candidate within a column, leaving `score` to compare the columns.
    cut: Score | None = attrs.field(default=None, kw_only=True)
    # The named parts of the score, for `explain` and `screen`.
    terms: Callable[[Splits], Mapping[str, NDArray[Any]]] | None = attrs.field(default=None, kw_only=True)
    # Revises the scores of all columns at once, given their terms; shapes are (node, column).
    screen: Callable[[Floats, Mapping[str, Floats]], Floats] | None = attrs.field(default=None, kw_only=True)
    # What a leaf predicts: the position of a class or, if `output` names it, a number.
    predict: Callable[[Totals], NDArray[Any]] | None = attrs.field(default=None, kw_only=True)
    output: str | None = attrs.field(default=None, kw_only=True)
    # What pruning minimises: the total cost when leaves fitted on the first totals meet the second.
    loss: Callable[[Totals, Totals], NDArray[Any]] | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.name, str) or not callable(self.score):
            raise RulekitError("A Criterion takes a name and then a function: Criterion('mine', score).")
        if self.predict and not self.loss:
            raise RulekitError(
                f"Criterion {self.name!r} has `predict` but no `loss`, so pruning would score its leaves "
                "on plain accuracy. Add `loss(fitted, rows)`."
            )
        if self.output and not self.predict:
            raise RulekitError(f"Criterion {self.name!r} names an `output` but has no `predict`. Add one.")
        if not attrs.has(self.options):
            raise RulekitError(f"The `options` of criterion {self.name!r} must be an attrs class.")

    @classmethod
    def of(cls, criterion: Self | Score) -> Self:
        """A plain function becomes a criterion with its name."""
        if isinstance(criterion, cls):
            return criterion
        assert callable(criterion)
        return cls(getattr(criterion, "__name__", type(criterion).__name__), criterion)
