"""Candidate rules, read off the paths of several trees."""

from collections.abc import Iterator

import attrs
import numpy as np

from rulekit.engine.bin_mappers import BinMappers
from rulekit.engine.counting import Sample
from rulekit.engine.draft import Cut, Draft, DraftNode
from rulekit.engine.growth import Growth
from rulekit.learners.binned import BinnedTable
from rulekit.learners.lists.cover_index import BinTest, BinTests

_TREES, _DEPTH, _LEAVES = 8, 10, 100
_PARTS = 12
_PART_ROWS = 1000  # beyond this a part gets no larger, since trees on less data are quicker and more varied


def candidate_rules(
    growth: Growth, table: BinnedTable, max_conditions: int, random: np.random.Generator
) -> list[BinTests]:
    """Every path, and its last few tests alone: in a list, earlier rules often do the work of the first."""
    growth = Growth(growth.backend, attrs.evolve(growth.params, max_depth=_DEPTH, max_leaves=_LEAVES))
    n_parts = max(_PARTS, growth.n_rows // _PART_ROWS)
    samples = [Sample()]
    if growth.n_rows >= _PARTS:
        sizes = random.integers(_PARTS // 4, _PARTS * 2 // 3, _TREES)
        samples += [Sample(n_parts, tuple(random.permutation(n_parts)[:size].tolist())) for size in sizes]
    has_missing = (table.bins == 0).any(axis=1)
    found: dict[BinTests, None] = {}
    for draft in growth.grow(samples):
        for path in _paths(draft, growth.params.mappers, has_missing.tolist()):
            for length in (1, 2, 3, len(path)):
                found[_merged(path[-min(length, max_conditions) :])] = None
    return list(found)


def _paths(draft: Draft, mappers: BinMappers, has_missing: list[bool]) -> Iterator[BinTests]:
    pending: list[tuple[BinTests, DraftNode]] = [((), draft.root())]
    while pending:
        path, node = pending.pop()
        for branch, child in enumerate(node.children):
            assert node.cut
            longer = (*path, _test(node.cut, branch, mappers, has_missing[node.cut.column]))
            yield longer
            pending.append((longer, child))


def _test(cut: Cut, branch: int, mappers: BinMappers, has_missing: bool) -> BinTest:
    missing = has_missing and cut.missing == branch
    if cut.low == np.inf:
        return BinTest(cut.column, not missing, missing)
    if mappers.ordered[cut.column]:
        code = int(mappers[cut.column].edges.searchsorted(cut.low / 2 + cut.high / 2, "right"))
        return BinTest(
            cut.column, branch == 1, missing, min(max(code, 1), int(mappers.widths[cut.column]) - 2)
        )
    taken = cut.branches == branch
    inside, outside = (tuple(sorted(cut.codes[side].tolist())) for side in (taken, ~taken))
    negated = len(outside) < len(inside)
    return BinTest(cut.column, negated, missing, members=outside if negated else inside)


def _merged(path: BinTests) -> BinTests:
    """Of several thresholds on one side of a column, a path's last is the tightest."""
    return tuple(sorted({(test.column, test.negated, test.members): test for test in path}.values()))
