"""Which of many boxes touch a given box, and which hold it. A set of boxes is a bit mask."""

import functools
import itertools
import operator
from collections.abc import Iterator, Sequence

from rulekit.evaluation.diffing.axes import runs
from rulekit.evaluation.diffing.space import Box
from rulekit.model.regions import lowest_bit

_MASKS_REMEMBERED = 1024  # on each axis; a search comes back to the same few


def members(boxes: int) -> Iterator[int]:
    while boxes:
        yield lowest_bit(boxes)
        boxes &= boxes - 1


class BoxIndex:
    def __init__(self, boxes: Sequence[Box], whole: Box) -> None:
        self._lookups = [
            functools.lru_cache(_MASKS_REMEMBERED)(_AxisIndex(masks, everything.bit_length()).lookup)
            for masks, everything in zip(zip(*boxes, strict=True), whole, strict=True)
        ]

    def compare(self, box: Box, among: int) -> tuple[int, int, int]:
        """Those that touch the box. Of them, those that hold it, and those that do on all axes but one."""
        short = short_twice = 0
        for lookup, mask in zip(self._lookups, box, strict=True):
            touching, lacking = lookup(mask)
            among &= touching
            if not among:
                return 0, 0, 0
            short_twice |= short & lacking
            short |= lacking
        return among, among & ~short, among & short & ~short_twice

    def along(self, axis: int, mask: int) -> int:
        """Those that have some of these segments on one axis."""
        return self._lookups[axis](mask)[0]


class _AxisIndex:
    """Two segment trees: of the boxes that have some segment of a range, and of those that lack some."""

    def __init__(self, masks: Sequence[int], size: int) -> None:
        edges, everyone = [0] * (size + 1), (1 << len(masks)) - 1
        for position, mask in enumerate(masks):
            for first, last in runs(mask):
                edges[first] ^= 1 << position
                edges[last + 1] ^= 1 << position
        having = list(itertools.accumulate(edges[:-1], operator.xor))
        self._size = size
        self._having = [0] * size + having
        self._lacking = [0] * size + [everyone ^ boxes for boxes in having]
        for tree in (self._having, self._lacking):
            for node in reversed(range(1, size)):
                tree[node] = tree[2 * node] | tree[2 * node + 1]

    def lookup(self, mask: int) -> tuple[int, int]:
        """The boxes that have some of these segments, and those that lack some."""
        having = lacking = 0
        for first, last in runs(mask):
            start, end = first + self._size, last + 1 + self._size
            while start < end:
                if start & 1:
                    having, lacking = having | self._having[start], lacking | self._lacking[start]
                if end & 1:
                    having, lacking = having | self._having[end - 1], lacking | self._lacking[end - 1]
                start, end = (start + 1) // 2, end // 2
        return having, lacking
