"""What streaming and SQL each supply: passes over the rows."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import attrs
import polars as pl

from rulekit.base.errors import RulekitError
from rulekit.engine.bin_mappers import BinMappers
from rulekit.engine.counting import Sample
from rulekit.engine.draft import Cuts, starts_of
from rulekit.engine.totals import Floats, Ints


@attrs.frozen(eq=False)
class Move:
    """Some nodes are split, and all are numbered afresh. The rows of a node numbered -1 are dropped."""

    nodes: Ints
    cuts: Cuts  # a cut's threshold is its `low`
    children: Ints  # the number of each child in turn
    others: Ints  # by old number: the new number of each node that is not split

    @property
    def n_nodes(self) -> int:
        return int(max(self.children.max(initial=-1), self.others.max(initial=-1))) + 1


@attrs.frozen(eq=False)
class Windows:
    """Bins to open, two for each node. Their numbers are grouped into buckets, in order.

    With a `scale` of 0 a number is its own bucket. Otherwise it is clipped to [`least`, `greatest`] and
    scaled, and the bucket is the floor plus the ceiling, so that round numbers have buckets of their own.
    """

    nodes: Ints
    columns: Ints
    codes: Ints
    least: Floats
    greatest: Floats
    scale: Floats


class Placement(Protocol):
    """Which node each row is in."""

    def sums(self, n_parts: int) -> Floats:
        """The statistics of each node's rows in each part, of shape (part, node, statistic)."""

    def histograms(self, nodes: Ints, sizes: Floats) -> tuple[Ints, Floats]:
        """The sorted `Keys` and the statistics of these nodes' occupied bins. `sizes` guess their rows."""

    def buckets(self, windows: Windows) -> Iterable[pl.DataFrame]:
        """Each `window`, `bucket` and `slot`, with its `low` and `high` numbers and then its amounts.

        The same one may come several times.
        """

    def moved(self, move: Move) -> "Placement": ...


class RowCounter(Protocol):
    @property
    def refined_values(self) -> int:
        """The most values that refining one level should bring back."""

    def start(self, samples: Sequence[Sample]) -> Placement:
        """One node for each sample."""


class Keys:
    """One number for each bin of each node, in the order of node, column and code."""

    def __init__(self, mappers: BinMappers) -> None:
        self.firsts = starts_of(mappers.widths)
        self.per_node = int(self.firsts[-1])

    def of(self, nodes: Any, columns: Any, codes: Any = 0) -> Ints:
        keys: Ints = nodes * self.per_node + self.firsts[columns] + codes
        return keys


def table_changed() -> RulekitError:
    return RulekitError(
        "The table's rows changed between two scans. Fit on a copy that nobody writes to, or on a query that "
        "always gives the same rows."
    )
