"""Many trees whose leaves are added up, as in boosting and forests."""

import functools
import math
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.base.errors import counted
from rulekit.model.columns import Column
from rulekit.model.leaves import LeafValues
from rulekit.model.routing import TreeRouter
from rulekit.model.rule import Outcome
from rulekit.model.splits import Split, children_of
from rulekit.model.sums import SumModel, Term
from rulekit.model.tree import Node, Tree


@attrs.frozen
class EnsembleTree:
    """A tree with numbers in its leaves, and no statistics.

    `splits` has the nodes in depth-first order, with None for a leaf. `values` has a tuple for each sum that
    the tree adds to, from the sum at `position` on. Each tuple has a number for each leaf, in order.
    """

    splits: tuple[Split | None, ...]
    values: tuple[tuple[float, ...], ...]
    position: int = 0

    def __attrs_post_init__(self) -> None:
        n_leaves = children_of(self.splits).count(())
        if {len(values) for values in self.values} != {n_leaves}:
            raise ValueError("a tree does not have one value for each leaf")
        if not all(type(value) is float and math.isfinite(value) for value in chain(*self.values)):
            raise ValueError("a leaf's value is not a finite float")


@attrs.frozen(kw_only=True, repr=False)
class Ensemble(SumModel):
    """Each tree adds the value of the leaf that a row reaches."""

    base: tuple[float, ...] = attrs.field()  # one number for each sum
    trees: tuple[EnsembleTree, ...]
    cutoff: float = attrs.field()  # by default, where the event becomes likelier than not

    @cutoff.default
    def _even_odds(self) -> float:
        return self.link.even_odds

    def __attrs_post_init__(self) -> None:
        self._check_schema()
        self._check_link()
        if any(type(number) is not float for number in self.base):
            raise ValueError("the base is not made of floats")
        if any(not 0 <= tree.position <= len(self.base) - len(tree.values) for tree in self.trees):
            raise ValueError("a tree adds to a sum that the model does not have")

    @functools.cached_property
    def terms(self) -> tuple[Term, ...]:
        """A regression `Tree` for each tree and each sum that it adds to. They are built on first use."""
        columns = {column.name: column for column in self.features}
        return tuple(
            Term(_as_tree(tree.splits, values, columns), position)
            for tree in self.trees
            for position, values in enumerate(tree.values, tree.position)
        )

    @property
    def n_rules(self) -> int:
        return sum(len(tree.values[0]) for tree in self.trees)

    @functools.cached_property
    def n_conditions(self) -> int:
        return sum(_as_tree(tree.splits, tree.values[0], self.inputs).n_conditions for tree in self.trees)

    def __str__(self) -> str:
        """A summary, since so many rules are not for reading."""
        trees, leaves = counted(len(self.trees), "tree"), f"{self.n_rules:,} leaves"
        return (
            f"An ensemble for {self.target.name!r}: {trees} with {leaves}, and the link {self.link.name}.\n"
        )

    def _sums(self, frame: pl.DataFrame) -> NDArray[Any]:
        # Other libraries read booleans as numbers, and their models do not say which columns held them.
        if flags := [
            frame[name].cast(pl.Int8)
            for name, dtype in frame.schema.items()
            if dtype == pl.Boolean and name in self.inputs and self.inputs[name].kind == "float"
        ]:
            frame = frame.with_columns(flags)
        sums = np.repeat(np.array(self.base)[:, None], frame.height, axis=1)
        return self._router.add_leaves(frame, self._leaves, sums)

    @functools.cached_property
    def _router(self) -> TreeRouter:
        return TreeRouter([tree.splits for tree in self.trees], self._reader)

    @functools.cached_property
    def _leaves(self) -> LeafValues:
        terms = [term for tree in self.trees for term in enumerate(tree.values, tree.position)]
        return LeafValues(
            first_terms=np.cumsum([0, *(len(tree.values) for tree in self.trees)]),
            sums=np.array([position for position, _ in terms], np.int64),
            first_values=np.cumsum([0, *(len(values) for _, values in terms)]),
            values=np.array([value for _, values in terms for value in values], np.float64),
        )

    def _explained(self) -> dict[str, float]:
        """The number of splits on each column, since the trees hold no statistics."""
        return dict(Counter(split.column for split in self._tests()))

    def _tests(self) -> Iterable[Split]:
        return (split for tree in self.trees for split in tree.splits if split)


def _as_tree(splits: tuple[Split | None, ...], values: tuple[float, ...], columns: dict[str, Column]) -> Tree:
    leaves, inner = map(Outcome, values), Outcome(0.0)
    nodes = (
        Node(inner if split else next(leaves), split, children)
        for split, children in zip(splits, children_of(splits), strict=True)
    )
    tested = {split.column: columns[split.column] for split in splits if split}
    return Tree(target=Column("sum", "Float64"), classes=(), features=(*tested.values(),), nodes=tuple(nodes))
