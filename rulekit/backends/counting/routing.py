"""Send coded rows on from their nodes."""

from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from rulekit.backends.counting.kernels import route_entries
from rulekit.backends.counting.placement import Move, Windows
from rulekit.backends.counting.shared import encode_cuts
from rulekit.engine.bin_mappers import BinMappers
from rulekit.engine.draft import starts_of
from rulekit.engine.totals import Ints

# The fields of a test, as `route_entries` takes them.
_COLUMN, _FIRST, _LAST, _BELOW, _ABOVE, _MISSING, _BY_LIST = _FIELDS = range(7)


@attrs.frozen(eq=False)
class CodeRouter:
    """A test for each node."""

    tests: Ints  # (node, field)
    listed: Ints = attrs.Factory(lambda: np.empty((0, 2), np.int64))

    @classmethod
    def of_move(cls, move: Move, mappers: BinMappers) -> Self:
        """Only rows in the bin that holds a threshold are undecided."""
        cuts, nodes, tests = move.cuts, move.nodes, _staying(move.others)
        first_child = starts_of(cuts.n_branches)[:-1]
        by_list, tests[nodes, _FIRST], tests[nodes, _LAST] = encode_cuts(cuts, mappers)
        tests[nodes, _COLUMN], tests[nodes, _BY_LIST] = cuts.column, by_list
        tests[nodes, _BELOW] = move.children[first_child]
        tests[nodes, _ABOVE] = move.children[first_child + np.where(by_list, cuts.unseen, 1)]
        tests[nodes, _MISSING] = move.children[first_child + cuts.missing]
        owners = first_child.repeat(cuts.n_listed)
        listed = np.column_stack([cuts.codes, move.children[owners + cuts.branches]])
        return cls(tests, listed[np.lexsort((cuts.codes, owners))])

    @classmethod
    def of_windows(cls, windows: Windows, n_nodes: int) -> Self:
        """Only rows in the windows are undecided."""
        tests = _staying(np.full(n_nodes, -1))
        tests[windows.nodes, _COLUMN] = windows.columns
        tests[windows.nodes[::2], _FIRST : _LAST + 1] = windows.codes.reshape(-1, 2)
        return cls(tests)

    def sides(self, nodes: NDArray[Any], above: Any) -> Ints:
        """Where undecided rows go, once it is known which are above their thresholds."""
        sides: Ints = np.where(above, self.tests[nodes, _ABOVE], self.tests[nodes, _BELOW])
        return sides

    def route_codes(self, codes: NDArray[np.uint16], nodes: Ints) -> NDArray[np.int32]:
        """Where each code goes, if it is of the column that its node tests."""
        tests = self.tests.copy()
        tests[:, _COLUMN] = 0
        rows = np.arange(len(codes), dtype=np.uint32)
        return attrs.evolve(self, tests=tests).route(codes[None], rows, nodes.astype(np.int32))

    def route(
        self, codes: NDArray[np.uint16], rows: NDArray[np.uint32], nodes: NDArray[np.int32]
    ) -> NDArray[np.int32]:
        out = np.empty(len(rows), np.int32)
        route_entries(codes, rows, nodes, self.tests, self.listed, out)
        return out


def _staying(destinations: Ints) -> Ints:
    """Tests that send all of a node's rows to one place."""
    tests = np.zeros((len(destinations), len(_FIELDS)), np.int64)
    tests[:, _FIRST], tests[:, _BELOW : _MISSING + 1] = 1, destinations[:, None]
    return tests
