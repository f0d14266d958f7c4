"""Send coded rows on from their nodes."""

from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from rulekit.backends.counting.kernels import route_entries
from rulekit.backends.counting.placement import Move, Windows
from rulekit.engine.bin_mappers import BinMappers
from rulekit.engine.draft import starts_of
from rulekit.engine.totals import Ints

_COLUMN, _FIRST, _BELOW, _ABOVE = 0, 1, 3, 4


@attrs.frozen(eq=False)
class CodeRouter:
    """A test for each node, in the form that `route_entries` takes."""

    tests: Ints
    listed: Ints = attrs.Factory(lambda: np.empty((0, 2), np.int64))

    @classmethod
    def of_move(cls, move: Move, mappers: BinMappers) -> Self:
        """Only rows in the bin that holds a threshold are undecided."""
        cuts, tests = move.cuts, _staying(move.others)
        firsts, bounds, by_list = (
            starts_of(cuts.n_branches)[:-1],
            starts_of(cuts.n_listed),
            np.isnan(cuts.low),
        )
        below = mappers.codes_up_to(cuts.column, cuts.low)
        first, last = np.where(
            by_list, [bounds[:-1], bounds[1:]], [below + 1, below + ~mappers.whole[cuts.column]]
        )
        ends = move.children[firsts + np.array([0 * firsts, np.where(by_list, cuts.unseen, 1), cuts.missing])]
        tests[move.nodes] = np.column_stack([cuts.column, first, last, *ends, by_list])
        owners = firsts.repeat(cuts.n_listed)
        listed = np.column_stack([cuts.codes, move.children[owners + cuts.branches]])
        return cls(tests, listed[np.lexsort((cuts.codes, owners))])

    @classmethod
    def of_windows(cls, windows: Windows, n_nodes: int) -> Self:
        """Only rows in the windows are undecided."""
        tests = _staying(np.full(n_nodes, -1))
        tests[windows.nodes[::2], :3] = np.column_stack([windows.columns[::2], windows.codes.reshape(-1, 2)])
        return cls(tests)

    def columns(self, nodes: NDArray[Any]) -> Ints:
        return self.tests[:, _COLUMN].take(nodes)

    def first_codes(self, nodes: NDArray[Any]) -> Ints:
        return self.tests[:, _FIRST].take(nodes)

    def sides(self, nodes: NDArray[Any], above: Any) -> Ints:
        """Where undecided rows go, once it is known which are above their thresholds."""
        sides: Ints = np.where(above, self.tests[nodes, _ABOVE], self.tests[nodes, _BELOW])
        return sides

    def on_one_column(self) -> Self:
        """For codes that are given as one column, each already that of its node's test."""
        tests = self.tests.copy()
        tests[:, _COLUMN] = 0
        return attrs.evolve(self, tests=tests)

    def route(
        self, codes: NDArray[np.uint16], rows: NDArray[np.uint32], nodes: NDArray[np.int32]
    ) -> NDArray[np.int32]:
        out = np.empty(len(rows), np.int32)
        route_entries(codes, rows, nodes, self.tests, self.listed, out)
        return out


def _staying(destinations: Ints) -> Ints:
    """Tests that send all of a node's rows to one place."""
    tests = np.zeros((len(destinations), 7), np.int64)
    tests[:, _FIRST], tests[:, _BELOW : _BELOW + 3] = 1, destinations[:, None]
    return tests
