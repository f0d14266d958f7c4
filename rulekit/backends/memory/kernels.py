"""The loops over rows. They fill arrays that the caller made, which keeps compiling quick.

Node i owns positions `starts[i]` to `starts[i + 1]` of `rows`, and of the arrays in step with it.
Indices are unsigned where it counts, which spares Numba its test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from rulekit.base.jit import kernel
from rulekit.engine.totals import Array, Ints

UNDECIDED = 0xFFFF  # in place of a branch: the row's bin does not settle it
NONE = -1  # in place of a branch or an entry of the pool


class NodeTests(NamedTuple):
    """Without an `unseen` branch, codes below `first` take branch 0, those above `last` branch 1, and the
    rest are undecided. With one, `first` and `last` bound the test's part of the listed codes."""

    node: Ints
    column: Ints
    first: Ints
    last: Ints
    missing: Ints
    unseen: Ints


class PoolUpdates(NamedTuple):
    """The histograms of the rows from `begin` to `end` are stored in `entry` and subtracted from `parent`."""

    begin: Ints
    end: Ints
    entry: Ints
    parent: Ints


@kernel
def add_rows(column: Array, members: Array, classes: Array, amounts: Array, bare: bool, table: Array) -> None:
    """Add rows to a table of totals by code.

    A row adds its weight, `amounts[0]` or else 1, to its class's slot, and its other amounts to the last
    statistics. A `bare` amount is an unweighted target, which adds 1, itself and its square; a slot
    other than 0 is then a further statistic that it adds 1 to.
    """
    n_stats, n_amounts = table.shape[1], amounts.shape[1]
    if n_amounts == 0:
        for i in range(len(members)):
            table[column[members[i]], classes[i]] += 1.0
    elif bare and n_stats > 3:
        for i in range(len(members)):
            code, target = column[members[i]], amounts[i, 0]
            table[code, 0] += 1.0
            table[code, 1] += target
            table[code, 2] += target * target
            table[code, classes[i]] += classes[i] != 0
    elif bare:
        for i in range(len(members)):
            code, target = column[members[i]], amounts[i, 0]
            table[code, 0] += 1.0
            table[code, 1] += target
            table[code, 2] += target * target
    else:
        for i in range(len(members)):
            code = column[members[i]]
            table[code, classes[i]] += amounts[i, 0]
            for extra in range(np.uint64(1), np.uint64(n_amounts)):
                table[code, np.uint64(n_stats - n_amounts) + extra] += amounts[i, extra]


@kernel
def update_pool(
    column: Array,
    rows: Array,
    slots: Array,
    amounts: Array,
    bare: bool,
    updates: PoolUpdates,
    tables: Array,
    first: int,
    scratch: Array,
) -> None:
    """Update one column of the pool. Its codes start at `first`, and `scratch` has a row for each."""
    fresh = scratch.reshape(-1)
    for node in range(len(updates.begin)):
        begin, end = updates.begin[node], updates.end[node]
        entry, parent = updates.entry[node], updates.parent[node]
        add_rows(column, rows[begin:end], slots[begin:end], amounts[begin:end], bare, scratch)
        own, above = tables[entry, first:].reshape(-1), tables[parent, first:].reshape(-1)
        for i in range(len(fresh)):
            if entry != NONE:
                own[i] = fresh[i]
            if parent != NONE:
                above[i] -= fresh[i]
            fresh[i] = 0.0


@kernel
def build_histograms(
    codes: Array,
    offsets: Array,
    rows: Array,
    starts: Array,
    slots: Array,
    amounts: Array,
    bare: bool,
    entries: Array,
    tables: Array,
    nodes: Array,
    columns: Array,
    bin_starts: Array,
    bin_codes: Array,
    bin_totals: Array,
    table: Array,
) -> None:
    """Total the rows of each (node, column) by code, and list the occupied codes in order.

    A node with an entry in the pool has its totals in `tables` already. `table` is zeroed scratch space.
    """
    n_stats = bin_totals.shape[1]
    first_extra = 1 if bare else n_stats - max(amounts.shape[1] - 1, 0)
    one, six, low_bits = np.uint64(1), np.uint64(6), np.uint64(63)
    # A two-level bitmap of the occupied codes, so that a small node never walks a wide table.
    words, pages = np.zeros(1024, np.uint64), np.zeros(16, np.uint64)
    n_bins = 0
    for segment in range(len(nodes)):
        begin, end, entry = starts[nodes[segment]], starts[nodes[segment] + 1], entries[nodes[segment]]
        column, first = codes[columns[segment]], offsets[columns[segment]]
        members, width = rows[begin:end], offsets[columns[segment] + 1] - first
        if entry == NONE:
            add_rows(column, members, slots[begin:end], amounts[begin:end], bare, table)
        else:
            for code in range(width):
                weight = 0.0
                for stat in range(first_extra):
                    weight += tables[entry, first + code, stat]
                if weight > 0:  # an emptied code may keep rounding noise in its other statistics
                    for stat in range(n_stats):
                        table[code, stat] = tables[entry, first + code, stat]
        first_bin = bin_starts[segment] = n_bins
        if len(members) >= width or entry != NONE:
            for code in range(width):
                weight = 0.0
                for stat in range(first_extra):
                    weight += table[code, stat]
                if weight > 0:
                    bin_codes[n_bins] = code
                    n_bins += 1
        else:
            for i in range(len(members)):
                bit = np.uint64(column[members[i]])
                words[bit >> six] |= one << (bit & low_bits)
                pages[bit >> six >> six] |= one << (bit >> six & low_bits)
            for page in range((width >> 12) + 1):
                while pages[page]:
                    word = page * 64 + np.int64(trailing_zeros(pages[page]))
                    pages[page] &= pages[page] - one
                    bits, words[word] = words[word], 0
                    while bits:
                        bin_codes[n_bins] = word * 64 + np.int64(trailing_zeros(bits))
                        n_bins += 1
                        bits &= bits - one
        for place in range(np.uint64(first_bin), np.uint64(n_bins)):
            code = bin_codes[place]
            for stat in range(n_stats):
                bin_totals[place, stat] = table[code, stat]
                table[code, stat] = 0.0
    bin_starts[len(nodes)] = n_bins


@kernel
def assign_branches(
    codes: Array,
    rows: Array,
    starts: Array,
    tests: NodeTests,
    listed_codes: Array,
    listed_branches: Array,
    branches: Array,
) -> None:
    """Give each row of the tested nodes its branch."""
    branch_of = np.zeros(65536, np.uint16)  # the branch + 1, or 0 for a code that is not listed
    for test in range(len(tests.node)):
        node, first, last = tests.node[test], tests.first[test], tests.last[test]
        column, missing, unseen = codes[tests.column[test]], tests.missing[test], tests.unseen[test]
        members, out = rows[starts[node] : starts[node + 1]], branches[starts[node] : starts[node + 1]]
        if unseen == NONE:
            for i in range(len(members)):
                code = np.int64(column[members[i]])
                out[i] = (
                    missing if code == 0 else (code > last) + UNDECIDED * ((first <= code) & (code <= last))
                )
        else:
            branch_of[0] = missing + 1
            for listed in range(first, last):
                branch_of[listed_codes[listed]] = listed_branches[listed] + 1
            for i in range(len(members)):
                found = np.int64(branch_of[column[members[i]]])
                out[i] = found - 1 if found else unseen
            for listed in range(first, last):
                branch_of[listed_codes[listed]] = 0


@kernel
def size_children(starts: Array, nodes: Array, first_child: Array, branches: Array, sizes: Array) -> None:
    for index in range(len(nodes)):
        taken = branches[starts[nodes[index]] : starts[nodes[index] + 1]]
        own = sizes[first_child[index] : first_child[index + 1]]
        if len(own) == 2:
            second = 0
            for i in range(len(taken)):
                second += taken[i]
            own[0], own[1] = len(taken) - second, second
        else:
            for i in range(len(taken)):
                own[taken[i]] += 1


@kernel
def move_rows(
    rows: Array,
    slots: Array,
    starts: Array,
    nodes: Array,
    first_child: Array,
    branches: Array,
    cursors: Array,
    new_rows: Array,
    new_slots: Array,
) -> None:
    """Copy each row to where its child's cursor points. Order is kept, so that sums never vary."""
    for index in range(len(nodes)):
        begin, end = starts[nodes[index]], starts[nodes[index] + 1]
        members, classes, taken = rows[begin:end], slots[begin:end], branches[begin:end]
        own = cursors[first_child[index] : first_child[index + 1]]
        if len(own) == 2:
            left, right = own[0], own[1]
            for i in range(len(members)):
                second = np.uint64(taken[i])
                place = right if second else left
                new_rows[place], new_slots[place] = members[i], classes[i]
                left, right = left + (np.uint64(1) - second), right + second
        else:
            for i in range(len(members)):
                place = own[taken[i]]
                new_rows[place], new_slots[place] = members[i], classes[i]
                own[taken[i]] = place + np.uint64(1)
