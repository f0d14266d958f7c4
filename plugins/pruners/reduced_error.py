"""Reduced-error pruning."""

import attrs
import numpy as np

from rulekit import Draft, DraftNode, Growth, Pruner, Sample, option


@attrs.frozen
class Options:
    folds: int = option(3, help="One row in this many is held out.", validator=attrs.validators.ge(2))


def reduced_error(growth: Growth, options: Options) -> DraftNode:
    """Grow on most rows, and drop each subtree that does no better than a leaf on the rest."""
    if growth.n_rows < options.folds:
        return DraftNode(growth.grow()[0].stats[0])
    held_out = Sample(options.folds, (0,))
    (draft,) = growth.grow([held_out.rest])
    (met,) = growth.tally(draft, held_out)
    as_leaf = growth.loss(draft.stats, met)
    best, below, parents = as_leaf.copy(), np.zeros(len(as_leaf)), draft.parents
    leaves = draft.cuts.n_branches == 0
    for level in reversed(draft.levels()):
        leaves[level] |= as_leaf[level] <= below[level] + 1e-9 * abs(below[level])
        best[level] = np.where(leaves[level], as_leaf[level], below[level])
        np.add.at(below, parents[level].clip(0), best[level])
    # The leaves then learn from the held-out rows too, unless that could break a monotone constraint.
    stats = draft.stats if growth.monotone else draft.stats + met
    return Draft(stats, draft.cuts).cut_back(leaves).root()


PRUNER = Pruner("reduced_error", reduced_error, options=Options, follows_goal=True)
