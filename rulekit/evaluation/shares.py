"""Shares of weighted rows, and their intervals."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulekit.model.columns import EXACT_IN_A_FLOAT

Floats = NDArray[np.float64]


def share(part: Floats, whole: Floats) -> Floats:
    """NaN where the whole is nothing."""
    return part / np.where(whole > 0, whole, np.nan)


def amounts(weights: Floats) -> Any:
    """Counts of rows as whole numbers, where they are."""
    are_whole = (weights % 1 == 0).all() and weights.max() < EXACT_IN_A_FLOAT
    return weights.astype(np.int64) if are_whole else weights


def wilson(hits: Floats, trials: Floats, z: float) -> tuple[Floats, Floats]:
    """Wilson's interval, which stays sensible for few trials and for shares near 0 or 1."""
    middle = (hits + z**2 / 2) / (trials + z**2)
    margin = z * np.sqrt(share(hits * (trials - hits), trials) + z**2 / 4) / (trials + z**2)
    low, high = np.where(hits > 0, middle - margin, 0), np.where(hits < trials, middle + margin, 1)
    return np.where(trials > 0, low, np.nan), np.where(trials > 0, high, np.nan)
