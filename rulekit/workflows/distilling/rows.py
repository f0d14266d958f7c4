"""Real rows, and synthetic ones made of their cells, both in Polars and in the form that the user gave."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.engine.totals import Ints, Mask
from rulekit.model.columns import gather
from rulekit.tables.frames import frame_of

_SWAPPED = 0.5  # the share of a synthetic row's cells that come from its second parent
# That parent is the nearest of so many rows. With nearer ones, the teacher is asked too little that is new.
_CANDIDATES = 3


@attrs.frozen(eq=False)
class Rows:
    frame: pl.DataFrame
    given: Any = None  # the same rows and columns as the user gave them, if that was in memory

    def select(self, names: Sequence[str]) -> "Rows":
        return self.assembled(dict.fromkeys(names, np.arange(self.frame.height)), self.frame.height)

    def assembled(self, sources: Mapping[str, Ints], n_rows: int) -> "Rows":
        """New rows. For each of their columns, `sources` has the rows that its cells come from."""
        cells = {name: gather(self.frame.get_column(name), rows) for name, rows in sources.items()}
        places = {self.frame.get_column_index(name): rows for name, rows in sources.items()}
        return Rows(frame_of(cells, n_rows), _assembled_as(self.given, places))


def taken(frame: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    return frame_of({series.name: gather(series, rows) for series in frame}, len(rows))


def _assembled_as(given: Any, sources: Mapping[int, Ints]) -> Any:
    """Cells are only moved, so every type stays as it was, down to the order of a column's categories."""
    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if not sources:
        return None
    if pandas and isinstance(given, pandas.DataFrame):
        columns = [given.iloc[rows, place].reset_index(drop=True) for place, rows in sources.items()]
        return pandas.concat(columns, axis=1)
    if arrow and isinstance(given, arrow.Table):
        return arrow.table({given.column_names[at]: given[at].take(rows) for at, rows in sources.items()})
    if isinstance(given, np.ndarray) and given.ndim == 2:
        return np.column_stack([given[rows, place] for place, rows in sources.items()])
    if isinstance(given, pl.DataFrame):
        return pl.DataFrame([gather(given.to_series(place), rows) for place, rows in sources.items()])
    return None


def parents(
    bins: NDArray[Any], ordered: Mask, rows: Ints, count: int, random: np.random.Generator
) -> tuple[Ints, Ints]:
    """Two of `rows` for each synthetic row: each row in turn, and one near it. `bins` is (feature, row)."""
    first = np.resize(random.permutation(rows), count)
    candidates = random.choice(rows, (_CANDIDATES, count))
    distances = np.where(candidates == first, np.inf, 0).astype(np.float32)
    for column, has_order in zip(bins, ordered, strict=True):
        if has_order:
            sizes = np.bincount(column)
            ranks = ((sizes.cumsum() - sizes / 2) / len(column)).astype(np.float32)[column]
            distances += 2 * abs(ranks[candidates] - ranks[first])  # the two halves of a column are 1 apart
        else:
            distances += column[candidates] != column[first]
    return first, candidates[distances.argmin(axis=0), np.arange(count)]


def mixed(names: Sequence[str], first: Ints, second: Ints, random: np.random.Generator) -> dict[str, Ints]:
    """For each column, the parent that each synthetic row takes its cell from."""
    return {name: np.where(random.random(len(first)) < _SWAPPED, second, first) for name in names}
