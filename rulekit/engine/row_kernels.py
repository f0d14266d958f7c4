"""The loops over rows. They fill arrays that the caller made, which keeps compiling quick.

Node i owns positions `starts[i]` to `starts[i + 1]` of `rows`, and of the arrays in step with it.
Indices are unsigned where it counts, which spares Numba its test for negative ones.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from rulekit.base.jit import kernel

Array = NDArray[Any]

UNDECIDED = 0xFFFF  # in place of a branch: the row's bin does not settle it


@kernel
def find_bins(
    values: Array, edges: Array, low: float, scale: float, before: Array, reach: int, codes: Array
) -> None:
    """Code 0 for NaN, else 1 + the number of edges below.

    A value's cell in an even grid tells how many edges lie `before` it, which leaves fewer than `reach`, a
    power of two, to search. `edges` is padded with that many infinities.
    """
    found, last = np.empty(256, np.uint64), len(before) - 1.0
    for start in range(0, len(values), 256):
        block = values[start : start + 256]
        for i in range(len(block)):
            cell = (block[i] - low) * scale
            cell = cell if cell > 0 else 0.0
            found[i] = before[np.uint32(np.int32(cell if cell < last else last))]
        step = reach // 2
        while step:  # a block of searches in lockstep, so that none waits on its own last probe
            probes, stride = edges[step - 1 :], np.uint64(step)
            for i in range(len(block)):
                found[i] += stride * np.uint64(probes[found[i]] < block[i])
            step //= 2
        out = codes[start : start + 256]
        for i in range(len(block)):
            out[i] = (found[i] + np.uint64(1)) * np.uint64(block[i] == block[i])


@kernel
def number_hashes(hashes: Array, codes: Array, first_rows: Array, keys: Array, numbers: Array) -> int:
    """Number the distinct hashes in order of appearance. Returns how many, or -1 if `first_rows` fills up.

    `keys` and the zeroed `numbers` are the hash table: their length is a power of two, with room to spare.
    """
    mask, one, count = np.uint64(len(keys) - 1), np.uint64(1), 0
    for row in range(len(hashes)):
        key = hashes[row]
        place = key & mask
        while keys[place] != key and numbers[place]:
            place = (place + one) & mask
        if not numbers[place]:
            if count == len(first_rows):
                return -1
            keys[place], first_rows[count] = key, row
            numbers[place] = count = count + 1
        codes[row] = numbers[place] - 1
    return count


@kernel
def add_rows(column: Array, members: Array, classes: Array, amounts: Array, bare: bool, table: Array) -> None:
    """Add rows to a table of totals by code.

    A row adds its weight, `amounts[0]` or else 1, to its class's slot, and its other amounts to the last
    statistics. A `bare` amount is an unweighted target, which adds 1, itself and its square.
    """
    n_stats, n_amounts = table.shape[1], amounts.shape[1]
    if n_amounts == 0:
        for i in range(len(members)):
            table[column[members[i]], classes[i]] += 1.0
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
def fill_homes(
    column: Array,
    rows: Array,
    slots: Array,
    amounts: Array,
    bare: bool,
    work: Array,
    tables: Array,
    first: int,
    scratch: Array,
) -> None:
    """Bring one column of the shelf up to date. Its codes start at `first`, and `scratch` has their number.

    Each piece of work is (begin, end, home, parent): the totals of these rows are put in `home` and taken
    out of `parent`, either of which may be -1.
    """
    fresh = scratch.reshape(-1)
    for piece in range(len(work)):
        begin, end, home, parent = work[piece, 0], work[piece, 1], work[piece, 2], work[piece, 3]
        add_rows(column, rows[begin:end], slots[begin:end], amounts[begin:end], bare, scratch)
        own, above = tables[home, first:].reshape(-1), tables[parent, first:].reshape(-1)
        for i in range(len(fresh)):
            if home >= 0:
                own[i] = fresh[i]
            if parent >= 0:
                above[i] -= fresh[i]
            fresh[i] = 0.0


@kernel
def count_cells(
    codes: Array,
    offsets: Array,
    rows: Array,
    starts: Array,
    slots: Array,
    amounts: Array,
    bare: bool,
    homes: Array,
    tables: Array,
    nodes: Array,
    columns: Array,
    cell_starts: Array,
    cell_codes: Array,
    cell_totals: Array,
    table: Array,
) -> None:
    """Total the rows of each (node, column) by code, and list the occupied codes in order.

    A node with a home has its totals in `tables` already. `table` is zeroed scratch space.
    """
    n_stats = cell_totals.shape[1]
    first_extra = 1 if bare else n_stats - max(amounts.shape[1] - 1, 0)
    one, six, low_bits = np.uint64(1), np.uint64(6), np.uint64(63)
    # A two-level bitmap of the occupied codes, so that a small node never walks a wide table.
    words, pages = np.zeros(1024, np.uint64), np.zeros(16, np.uint64)
    n_cells = 0
    for segment in range(len(nodes)):
        begin, end, home = starts[nodes[segment]], starts[nodes[segment] + 1], homes[nodes[segment]]
        column, first = codes[columns[segment]], offsets[columns[segment]]
        members, width = rows[begin:end], offsets[columns[segment] + 1] - first
        if home < 0:
            add_rows(column, members, slots[begin:end], amounts[begin:end], bare, table)
        else:
            for code in range(width):
                weight = 0.0
                for stat in range(first_extra):
                    weight += tables[home, first + code, stat]
                if weight > 0:  # an emptied code may keep rounding noise in its other statistics
                    for stat in range(n_stats):
                        table[code, stat] = tables[home, first + code, stat]
        first_cell = cell_starts[segment] = n_cells
        if len(members) >= width or home >= 0:
            for code in range(width):
                weight = 0.0
                for stat in range(first_extra):
                    weight += table[code, stat]
                if weight > 0:
                    cell_codes[n_cells] = code
                    n_cells += 1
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
                        cell_codes[n_cells] = word * 64 + np.int64(trailing_zeros(bits))
                        n_cells += 1
                        bits &= bits - one
        for cell in range(np.uint64(first_cell), np.uint64(n_cells)):
            code = cell_codes[cell]
            for stat in range(n_stats):
                cell_totals[cell, stat] = table[code, stat]
                table[code, stat] = 0.0
    cell_starts[len(nodes)] = n_cells


@kernel
def assign_branches(
    codes: Array,
    rows: Array,
    starts: Array,
    tests: Array,
    listed_codes: Array,
    listed_branches: Array,
    branches: Array,
) -> None:
    """Give each row of the tested nodes its branch.

    A test is (node, column, first, last, missing, unseen). With `unseen` negative, codes below `first` take
    branch 0, those above `last` branch 1, and the rest are undecided. Otherwise `first` and `last` bound
    the test's part of the listed codes.
    """
    branch_of = np.zeros(65536, np.uint16)  # the branch + 1, or 0 for a code that is not listed
    for test in range(len(tests)):
        node, first, last = tests[test, 0], tests[test, 2], tests[test, 3]
        column, missing, unseen = codes[tests[test, 1]], tests[test, 4], tests[test, 5]
        members, out = rows[starts[node] : starts[node + 1]], branches[starts[node] : starts[node + 1]]
        if unseen < 0:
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
