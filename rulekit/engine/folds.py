"""The one way in which rows are held out: for pruning, for printed scores and for `compare`.

Rows are assigned to equal parts, and a fold is some of the parts. Rows that are not independent of each other
share a part, or a model would be tested on what it had learned by heart.
"""

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.base.errors import RulekitError
from rulekit.engine.bin_mappers import ticks
from rulekit.engine.counting import Sample
from rulekit.engine.totals import Floats, Ints, Mask
from rulekit.model.columns import Column, anonymous

Hashes = NDArray[np.uint64]

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_ORDER_FREE_ROWS = 100_000  # in a larger table the folds barely sway the model, and sorting would cost
_PARTS = 40  # held-out losses come in parts, whose scatter gives a standard error
_PERIODS = 200  # a timeline is cut into at most this many


@attrs.frozen
class Fold:
    train: Sample
    test: Sample


@attrs.frozen(eq=False)
class Timeline:
    """Periods of about equal size. Period i holds the times up to `ends[i]`, and the last all later ones."""

    column: str
    ends: Floats  # in ticks
    later: Floats  # for each period, the share of rows that come after it
    labels: pl.Series | None = None  # of periods in text, such as 2024-03, sorted: a tick is a place in them

    @classmethod
    def of(cls, column: str, sample: pl.Series) -> Self:
        is_text = not Column.of(column, sample.dtype).ordered
        labels = anonymous(sample).cast(pl.String).drop_nulls().unique().sort() if is_text else None
        times = np.sort(_times(sample, labels))
        ends = np.unique(times[np.linspace(0, len(times) - 1, _PERIODS + 1).astype(int)[1:]])[:-1]
        if not np.isfinite(ends).any():
            raise RulekitError(
                f"Column {column!r} has the same time in nearly all rows, so no later rows can be held out. "
                "Name another column as `time`, or none."
            )
        later = 1 - np.append(times.searchsorted(ends, "right"), len(times)) / len(times)
        return cls(column, ends, later, labels)

    def periods(self, times: pl.Series) -> Ints:
        return self.ends.searchsorted(_times(times, self.labels))

    def parts(self, n_parts: int) -> Ints:
        """The part of each period. Part 0 is the latest."""
        return (self.later * n_parts + 1e-9).astype(np.int64)

    def folds(self, count: int) -> list[Fold]:
        """Each tests on a stretch of the later half, and trains on all before it. One fold takes a fifth."""
        n_parts = max(_PARTS, 2 * count)
        occupied = np.unique(self.parts(n_parts))
        wanted = np.linspace(0, n_parts // (2 if count > 1 else 5), count + 1)
        bounds = np.unique(occupied[occupied.searchsorted(wanted).clip(max=len(occupied) - 1)]).tolist()
        return [
            Fold(Sample(n_parts, tuple(range(end, n_parts))), Sample(n_parts, tuple(range(first, end))))
            for first, end in zip(bounds, bounds[1:] or [1], strict=False)
        ]


@attrs.frozen(eq=False)
class FoldScheme:
    """What the folds of a table must respect."""

    groups: tuple[str, ...] = ()  # rows that agree in all these columns share a part
    unit: str = ""  # what such rows are, in words
    timeline: Timeline | None = None
    runs: Ints | None = None  # the group of each row in memory, where only the order of rows shows it

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.groups, *([self.timeline.column] if self.timeline else [])]))

    @property
    def by_time(self) -> Timeline | None:
        """The timeline, if parts follow it. A group spans periods, so parts cannot respect both."""
        return None if self.groups or self.runs is not None else self.timeline

    def row_groups(self, frame: pl.DataFrame) -> Ints | None:
        """The group of each row in memory, if there are groups."""
        return group_numbers(frame, self.groups) if self.groups else self.runs

    def folds(self, count: int, n_rows: int) -> list[Fold]:
        """Cross-validation in `count` folds; with 1, a fifth of the rows is held out."""
        if self.by_time:
            return self.by_time.folds(count)
        if count == 1:
            tests = [Sample(100, tuple(range(20)))]
        else:
            count = min(count, n_rows)
            n_parts = min(count * max(_PARTS // count, 1), n_rows)
            tests = [Sample(n_parts, tuple(range(fold, n_parts, count))) for fold in range(count)]
        return [Fold(test.rest, test) for test in tests]

    def trials(self, count: int, n_rows: int) -> list[tuple["Subset", "Subset"]]:
        """The rows to train on and to test on, for scoring a learner.

        With both groups and a timeline, each test is on the latest rows of groups that were held out.
        """
        folds = self.folds(count, n_rows)
        if self.by_time:
            return [(Subset(self, in_time=fold.train), Subset(self, in_time=fold.test)) for fold in folds]
        (period,) = self.timeline.folds(1) if self.timeline else [Fold(Sample(), Sample())]
        return [(Subset(self, f.train, period.train), Subset(self, f.test, period.test)) for f in folds]


@attrs.frozen(eq=False)
class Subset:
    """The rows that are both in some random parts, which keep groups whole, and in some parts of time."""

    scheme: FoldScheme
    at_random: Sample = Sample()
    in_time: Sample = Sample()

    def holds(self, random_parts: NDArray[Any], frame: pl.DataFrame) -> Mask:
        """Whether each row of the frame is in the subset, given its random part."""
        held = self.at_random.holds(random_parts)
        if timeline := self.scheme.timeline:
            periods = timeline.periods(frame.get_column(timeline.column))
            held &= self.in_time.holds(timeline.parts(self.in_time.n_parts))[periods]
        return held


class RowParts:
    """The parts of rows in memory, balanced in `strata`: the class, or the target."""

    def __init__(
        self, scheme: FoldScheme, frame: pl.DataFrame, strata: NDArray[Any], codes: NDArray[Any], seed: int
    ) -> None:
        self._timeline = scheme.by_time
        if self._timeline:
            self._turns = self._timeline.periods(frame.get_column(self._timeline.column))
        elif (groups := scheme.row_groups(frame)) is not None:
            contents = np.zeros(groups.max() + 1, np.uint64)
            np.add.at(contents, groups, combined(codes))
            means = np.bincount(groups, strata) / np.bincount(groups)
            self._turns = _stratified_turns(means, contents[None], seed)[groups]
        else:
            self._turns = _stratified_turns(strata, codes, seed)

    def __call__(self, n_parts: int) -> NDArray[Any]:
        """The part of each row."""
        return self._timeline.parts(n_parts)[self._turns] if self._timeline else self._turns % n_parts


def value_hashes(series: pl.Series) -> Hashes:
    """Equal values have equal hashes."""
    return anonymous(series).hash().to_numpy()


def combined(columns: Sequence[NDArray[Any]] | NDArray[Any]) -> Hashes:
    """One hash for each row, from its codes or hashes in each column."""
    hashes = np.zeros(columns.shape[1] if isinstance(columns, np.ndarray) else len(columns[0]), np.uint64)
    for column in columns:
        hashes += column
        hashes *= _MIXER
    return hashes


def group_hashes(columns: Sequence[pl.Series], row_numbers: NDArray[Any] | None = None) -> Hashes:
    """A row whose one key is missing is a group of its own, by its number."""
    hashes = combined([value_hashes(series) for series in columns])
    if len(columns) == 1 and columns[0].null_count():
        alone = np.flatnonzero(anonymous(columns[0]).is_null().to_numpy())
        hashes[alone] = (alone if row_numbers is None else row_numbers[alone]).astype(np.uint64) * _MIXER
    return hashes


def group_numbers(frame: pl.DataFrame, names: Sequence[str]) -> Ints:
    """The group of each row, numbered from 0 in order of appearance."""
    hashes = group_hashes([frame.get_column(name) for name in names])
    _, first_rows, groups = np.unique(hashes, return_index=True, return_inverse=True)
    numbers: Ints = first_rows.argsort().argsort()[groups]
    return numbers


def _times(series: pl.Series, labels: pl.Series | None) -> Floats:
    """A row with no time counts as the earliest, so it is never tested on."""
    if labels is not None:
        text = anonymous(series).cast(pl.String)
        return np.where(text.is_null().to_numpy(), -np.inf, labels.search_sorted(text, "left").to_numpy())
    numbers = ticks(series).cast(pl.Float64).to_numpy()
    return np.where(np.isnan(numbers), -np.inf, numbers)


def _stratified_turns(strata: NDArray[Any], codes: NDArray[Any], seed: int) -> NDArray[Any]:
    """A turn for each row, random within each stratum, so that taking turns gives balanced parts.

    Small tables are first sorted by content (`codes`, of shape (column, row)), so that the order of a file's
    rows changes nothing.
    """
    order = np.random.default_rng(seed).permutation(len(strata))
    if len(strata) <= _ORDER_FREE_ROWS:
        order = np.lexsort((strata, combined(codes)))[order]
    turns = np.empty(len(order), np.uint32)
    turns[order[strata[order].argsort(kind="stable")]] = np.arange(len(order), dtype=np.uint32)
    return turns
