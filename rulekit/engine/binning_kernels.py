"""The loops that give rows their codes. They fill arrays that the caller made, so they compile quickly."""

import numpy as np

from rulekit.base.jit import kernel
from rulekit.engine.totals import Array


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
