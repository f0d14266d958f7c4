"""Assign rows to parts when they are not in memory, in arithmetic that NumPy and every SQL engine share.

A row's turn is a point on a circle, and a part is a range of turns. By default the turn is the row's number
times the golden ratio. Any range of turns is then spread evenly over the table, even a sorted one. Where a
`FoldScheme` has groups, a hash of the group stands in for the number; where it has a timeline, the turn is
the share of rows that come later.
"""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.engine.counting import Sample
from rulekit.engine.folds import FoldScheme, Subset, Timeline, group_hashes

TURNS = 2**31 - 1  # a prime, whose square fits a BIGINT
_STRIDE = 1_327_217_885  # TURNS over the golden ratio

Turns = NDArray[np.int64]


def _start(seed: int) -> int:
    return int(np.random.default_rng(seed).integers(TURNS))


def turns(numbers: NDArray[Any], seed: int) -> Turns:
    reduced: Turns = (numbers % TURNS).astype(np.int64)
    return (reduced * _STRIDE + _start(seed)) % TURNS


def turn_sql(number: str, seed: int) -> str:
    return f"(CAST(ABS({number} % {TURNS}) AS BIGINT) * {_STRIDE} + {_start(seed)}) % {TURNS}"


def scheme_turns(scheme: FoldScheme, frame: pl.DataFrame, numbers: NDArray[Any], seed: int) -> Turns:
    """`frame` holds the scheme's columns, for the rows with these numbers."""
    if timeline := scheme.by_time:
        return period_turns(timeline)[timeline.periods(frame.get_column(timeline.column))]
    keys = [frame.get_column(name) for name in scheme.groups]
    return turns(group_hashes(keys, numbers) if keys else numbers, seed)


def in_subset(subset: Subset, frame: pl.DataFrame, numbers: NDArray[Any], seed: int) -> NDArray[np.bool_]:
    """The random parts are independent of those that a fit on the subset will use."""
    random_turns = scheme_turns(FoldScheme(subset.scheme.groups), frame, numbers, seed)
    return subset.holds(parts(scattered(random_turns), subset.at_random.n_parts), frame)


def period_turns(timeline: Timeline) -> Turns:
    turns: Turns = np.ceil(timeline.later * TURNS).astype(np.int64)
    return turns


def scattered(row_turns: Turns) -> Turns:
    """Turns that are independent of these. Even spreading would never put two neighbours in one sample."""
    return row_turns * ((row_turns + _STRIDE) % TURNS) % TURNS


def scattered_sql(turn: str) -> str:
    return f"({turn}) * ((({turn}) + {_STRIDE}) % {TURNS}) % {TURNS}"


def parts(row_turns: Turns, n_parts: int) -> Turns:
    return row_turns * n_parts // TURNS


def part_sql(turn: str, n_parts: int) -> str:
    return f"CAST(FLOOR({turn} * {n_parts} / {TURNS}e0) AS INT)"


def in_sample_sql(turn: str, sample: Sample) -> str:
    """Whether a row is in one of the sample's parts, as a few ranges of turns."""
    changes = np.diff(np.isin(np.arange(-1, sample.n_parts + 1), sample.parts))
    bounds = -(-np.flatnonzero(changes) * TURNS // sample.n_parts).reshape(-1, 2)
    return " OR ".join(f"{turn} BETWEEN {first} AND {end - 1}" for first, end in bounds.tolist()) or "FALSE"


def sampled(first: int, count: int, share: float, seed: int) -> Turns:
    """Which of `count` rows, numbered from `first`, are in a random sample of that share."""
    return np.flatnonzero(scattered(turns(np.arange(first, first + count), seed)) < share * TURNS)
