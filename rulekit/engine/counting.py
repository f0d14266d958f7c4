"""The one stage that touches rows, as a protocol: memory, a file scan or a database can each supply it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import attrs
import numpy as np
from numpy.typing import NDArray

from rulekit.engine.draft import Cuts, Draft, starts_of
from rulekit.engine.totals import Floats, Ints, Mask

JOB_TOTALS = 200_000  # numbers in one batch of histograms: more leave the cache, fewer make threads queue


@attrs.frozen
class Sample:
    """Some of the `n_parts` equal parts that rows are assigned to, as folds.py says. By default, all rows."""

    n_parts: int = 1
    parts: tuple[int, ...] = (0,)

    @property
    def rest(self) -> "Sample":
        return Sample(self.n_parts, tuple(part for part in range(self.n_parts) if part not in self.parts))

    @property
    def is_everything(self) -> bool:
        return len(self.parts) == self.n_parts

    def holds(self, parts: NDArray[Any]) -> Mask:
        """Whether each of these parts is in the sample."""
        return np.isin(np.arange(self.n_parts), self.parts).take(parts)


@attrs.frozen(eq=False)
class Histograms:
    """Segment i is the histogram of one column at one node, and owns bins `starts[i]` to `starts[i + 1]`.

    Only occupied bins are listed, by code, so that of missing values comes first. No segment is empty.
    """

    nodes: Ints
    columns: Ints
    starts: Ints
    codes: NDArray[Any]
    stats: Floats  # (bin, statistic)

    @functools.cached_property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    @functools.cached_property
    def segments(self) -> Ints:
        """The segment of each bin."""
        return np.arange(len(self.nodes)).repeat(self.sizes)

    @functools.cached_property
    def has_missing(self) -> Mask:
        found: Mask = self.codes[self.starts[:-1]] == 0
        return found

    def sums(self, values: NDArray[Any]) -> NDArray[Any]:
        """The sum of each segment's values, given one for each bin."""
        return np.add.reduceat(values, self.starts[:-1], dtype=np.int64 if values.dtype == bool else None)

    @classmethod
    def join(cls, parts: Sequence["Histograms"]) -> "Histograms":
        if len(parts) == 1:
            return parts[0]
        fields = zip(*((p.nodes, p.columns, p.sizes, p.codes, p.stats) for p in parts), strict=True)
        nodes, columns, sizes, codes, stats = map(np.concatenate, fields)
        return cls(nodes, columns, starts_of(sizes), codes, stats)


class Frontier(Protocol):
    """The rows of the nodes that are still growing, numbered from 0."""

    def build_histograms(self) -> Sequence[Callable[[], Histograms]]:
        """Every column of every node, in batches that any thread may fetch. No batch mixes ordered columns
        with categories."""

    def count(self, nodes: Ints, columns: Ints) -> Histograms:
        """One segment for each pair."""

    def refine(self, nodes: Ints, columns: Ints, first: Ints, last: Ints) -> Histograms:
        """For each pair, the rows with codes `first` to `last`, with their raw numbers in place of codes."""

    def split(self, nodes: Ints, cuts: Cuts, growing: Mask) -> "Frontier":
        """The children of `nodes`, in order, that are `growing`. A cut's threshold is its `low`."""


class RowAccess(Protocol):
    """Single rows, for pruners that cannot work from totals. Rows are numbered from 0."""

    def values(self, column: int, rows: Ints) -> Floats:
        """Numbers of an ordered column, or codes of categories; NaN for missing."""

    def totals(self, rows: Ints, groups: Ints, n_groups: int) -> Floats:
        """The statistics of each group of rows."""


class Backend(Protocol):
    @property
    def n_rows(self) -> int: ...

    @property
    def row_access(self) -> RowAccess | None: ...

    def start(self, samples: Sequence[Sample]) -> tuple[Frontier, Floats]:
        """One root for each sample, and the statistics of each."""

    def tally(self, draft: Draft, sample: Sample) -> Floats:
        """Statistics of the sample's rows that end in each leaf, of shape (part, node, statistic).

        A cut's threshold is its `low`.
        """
