"""Trees as the engine holds them, before they become models: in codes, not values."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from rulekit.base.errors import RulekitError
from rulekit.engine.totals import Floats, Ints, Mask

MAX_RULES = 1_000_000  # a model takes over a kilobyte of memory for each
_RADIX_KEYS = 2000  # fewer are sorted sooner than they are ranked


def starts_of(sizes: NDArray[Any]) -> Ints:
    """Where each of several runs starts when they are laid end to end, and then where the last ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=starts[1:], dtype=np.int64)
    return starts


def ranges(firsts: Ints, sizes: Ints) -> Ints:
    """`range(first, first + size)` for each pair, joined."""
    starts = starts_of(sizes)
    joined: Ints = np.arange(starts[-1]) + (firsts - starts[:-1]).repeat(sizes)
    return joined


def order_within(groups: Ints, keys: Floats) -> Ints:
    """`np.lexsort((keys, groups))`, in less time: NumPy sorts narrow integers by radix."""
    if len(keys) < _RADIX_KEYS:
        return np.lexsort((keys, groups))
    distinct, ranks = np.unique(keys, return_inverse=True)
    narrow = ranks.astype(np.min_scalar_type(len(distinct))), groups.astype(np.min_scalar_type(groups.max()))
    return np.lexsort(narrow)


@attrs.define(eq=False)
class Cut:
    """A split of one node.

    On an ordered column, rows up to `low` take branch 0 and those from `high` branch 1. On categories, `low`
    is NaN and each of `codes` has one of `branches`. With `low` infinite, all values take branch 0.
    """

    column: int
    low: float
    high: float
    missing: int  # the branch for missing values
    unseen: int  # the branch for other categories
    codes: Ints
    branches: Ints


@attrs.define(eq=False, repr=False)
class DraftNode:
    """A tree in the form that is easiest to edit."""

    stats: Floats
    cut: Cut | None = None
    children: "list[DraftNode]" = attrs.Factory(list)

    def walk(self) -> Iterator["DraftNode"]:
        """This node and all below it, depth first. Reverse the list to meet children before parents."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    def make_leaf(self) -> None:
        self.cut, self.children = None, []


@attrs.frozen(eq=False)
class Cuts:
    """The fields of many `Cut`s as arrays. A leaf has no branches."""

    n_branches: Ints
    column: Ints
    low: Floats
    high: Floats
    missing: Ints
    unseen: Ints
    n_listed: Ints  # how many of `codes` and `branches` belong to each cut
    codes: Ints
    branches: Ints

    @classmethod
    def leaves(cls, count: int) -> Self:
        zeros, blank = np.zeros(count, np.int64), np.full(count, np.nan)
        return cls(zeros, zeros, blank, blank, zeros, zeros, zeros, zeros[:0], zeros[:0])

    @classmethod
    def of(cls, node: DraftNode) -> Self:
        assert node.cut
        *fields, codes, branches = attrs.astuple(node.cut, recurse=False)
        singles = [np.array([value]) for value in (len(node.children), *fields, len(codes))]
        return cls(*singles, codes, branches)  # type: ignore[call-arg]

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(part._arrays() for part in parts), strict=True)))

    def take(self, which: Ints) -> Self:
        *each, codes, branches = self._arrays()
        if len(codes):
            listed = ranges(starts_of(self.n_listed)[which], self.n_listed[which])
            codes, branches = codes[listed], branches[listed]
        return type(self)(*(array[which] for array in each), codes, branches)  # type: ignore[call-arg]

    def __iter__(self) -> Iterator[Cut]:
        fields = (array.tolist() for array in (self.column, self.low, self.high, self.missing, self.unseen))
        for (first, end), *own in zip(pairwise(starts_of(self.n_listed).tolist()), *fields, strict=True):
            yield Cut(*own, self.codes[first:end], self.branches[first:end])  # type: ignore[call-arg]

    def _arrays(self) -> tuple[NDArray[Any], ...]:
        return tuple(getattr(self, field.name) for field in attrs.fields(Cuts))


@attrs.frozen(eq=False)
class Draft:
    """A grown tree as arrays, level by level: the root is node 0, and siblings are neighbours."""

    stats: Floats  # (node, statistic)
    cuts: Cuts

    @property
    def parents(self) -> Ints:
        """The parent of each node; -1 for the root."""
        return np.append(-1, np.arange(len(self.stats)).repeat(self.cuts.n_branches))

    @property
    def first_children(self) -> Ints:
        """The children of node i are nodes `first_children[i]` up to `first_children[i + 1]`."""
        return starts_of(self.cuts.n_branches) + 1

    def levels(self) -> list[slice]:
        """The nodes at each depth."""
        firsts, levels = self.first_children, [slice(0, 1)]
        while levels[-1].stop < len(self.stats):
            levels.append(slice(levels[-1].stop, int(firsts[levels[-1].stop])))
        return levels

    def cut_back(self, leaves: Mask) -> "Draft":
        """The tree with these nodes made leaves."""
        kept, parents = np.ones(len(leaves), bool), self.parents
        for level in self.levels()[1:]:
            kept[level] = kept[parents[level]] & ~leaves[parents[level]]
        cuts = attrs.evolve(self.cuts, n_branches=np.where(leaves, 0, self.cuts.n_branches))
        return Draft(self.stats[kept], cuts.take(np.flatnonzero(kept)))

    def root(self) -> DraftNode:
        """The tree as linked nodes."""
        if (leaves := np.count_nonzero(self.cuts.n_branches == 0)) > MAX_RULES:
            raise RulekitError(
                f"The tree has {leaves:,} leaves, and the limit is {MAX_RULES:,}. "
                "Set max_leaves, max_depth or a larger min_leaf."
            )
        nodes = [DraftNode(stats) for stats in self.stats]
        inner, firsts = np.flatnonzero(self.cuts.n_branches), self.first_children.tolist()
        for index, cut in zip(inner.tolist(), self.cuts.take(inner), strict=True):
            nodes[index].cut, nodes[index].children = cut, nodes[firsts[index] : firsts[index + 1]]
        return nodes[0]
