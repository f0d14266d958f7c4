"""The loops over a chunk's rows. An entry is a row in a node; a row has one in each of its trees."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulekit.base.jit import kernel

Array = NDArray[Any]

UNDECIDED = -2  # in place of a node: the row's code does not settle it


@kernel
def add_entries(table: Array, codes: Array, rows: Array, nodes: Array, slots: Array, amounts: Array) -> None:
    """Add to `table`, of shape (node, code, statistic). `slots` and `amounts` are in step with `rows`."""
    flat, n_amounts = table.reshape(-1), amounts.shape[1]
    width, stride = np.uint64(table.shape[1]), np.uint64(table.shape[2])
    if n_amounts == 0:
        for i in range(len(rows)):
            flat[(np.uint64(nodes[i]) * width + codes[rows[i]]) * stride + slots[i]] += 1.0
        return
    for i in range(len(rows)):
        cell = (np.uint64(nodes[i]) * width + codes[rows[i]]) * stride
        flat[cell + slots[i]] += amounts[i, 0]
        for back in range(1, n_amounts):
            flat[cell + stride - np.uint64(back)] += amounts[i, n_amounts - back]


@kernel
def route_entries(codes: Array, rows: Array, nodes: Array, tests: Array, listed: Array, out: Array) -> None:
    """Find where each entry goes. Its node's test is (column, first, last, below, above, missing, by_list).

    Codes under `first` go below, those over `last` above, and the rest are undecided. In a test by list,
    `first` and `last` bound its sorted pairs of (code, destination) in `listed`; other codes go above.
    """
    for i in range(len(rows)):
        node = np.uint64(nodes[i])
        code = np.int64(codes[np.uint64(tests[node, 0]), rows[i]])
        first, last = tests[node, 1], tests[node, 2]
        if code == 0:
            out[i] = tests[node, 5]
        elif tests[node, 6]:
            end = last
            while first < last:
                middle = (first + last) // 2
                first, last = (middle + 1, last) if listed[middle, 0] < code else (first, middle)
            out[i] = listed[first, 1] if first < end and listed[first, 0] == code else tests[node, 4]
        else:
            out[i] = (
                UNDECIDED
                if np.uint64(code - first) < np.uint64(last + 1 - first)
                else tests[node, 3 + (code > last)]
            )
