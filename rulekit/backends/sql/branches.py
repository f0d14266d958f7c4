"""The node that each row has reached, as a CASE: the tree so far, exported as any model is."""

from collections.abc import Sequence

import attrs
import numpy as np

from rulekit.backends.counting.placement import Move
from rulekit.backends.sql.relation import Relation
from rulekit.engine.model_builder import ModelBuilder
from rulekit.engine.totals import Ints
from rulekit.model.columns import Column
from rulekit.model.rule import Outcome
from rulekit.model.splits import Split
from rulekit.model.tree import Node, Tree


@attrs.frozen(eq=False)
class PartialForest:
    """A forest in one list. The first places are the roots."""

    splits: dict[int, tuple[Split, range]]  # by place: the split, and the places of its children
    numbers: Ints  # by place: the number of the node, or -1 for a split node or a leaf that was dropped

    @classmethod
    def roots(cls, count: int) -> "PartialForest":
        return cls({}, np.arange(count))

    def moved(self, move: Move, builder: ModelBuilder) -> "PartialForest":
        live = np.flatnonzero(self.numbers >= 0)
        place_of = np.empty(len(move.others), np.int64)
        place_of[self.numbers[live]] = live
        places = place_of[move.nodes]
        numbers = np.append(np.append(move.others, -1)[self.numbers], move.children)
        numbers[places] = -1
        # A gap that holds only `low` makes that the threshold.
        cuts = attrs.evolve(move.cuts, high=np.nextafter(move.cuts.low, np.inf))
        splits, first = dict(self.splits), len(self.numbers)
        for place, split in zip(places.tolist(), builder.splits(list(cuts)), strict=True):
            splits[place] = split, range(first, first + split.n_branches)
            first += split.n_branches
        return PartialForest(splits, numbers)

    def case(self, root: int, labels: Ints, features: Sequence[Column], relation: Relation) -> str:
        """The label of each row's node, given by the node's number; -1 for a dropped row."""
        order, pending = [], [root]
        while pending:
            order.append(pending.pop())
            pending += reversed(self.splits[order[-1]][1]) if order[-1] in self.splits else ()
        position = {place: index for index, place in enumerate(order)}
        answers = np.append(labels, -1)[self.numbers[order]].tolist()
        nodes = []
        for place, answer in zip(order, answers, strict=True):
            split, children = self.splits.get(place, (None, ()))
            nodes.append(Node(Outcome(answer), split, tuple(position[child] for child in children)))
        classes = tuple(sorted(set(answers)))
        tree = Tree(
            target=Column("node", "Int64"), classes=classes, features=tuple(features), nodes=tuple(nodes)
        )
        return relation.decision(tree, "label")
