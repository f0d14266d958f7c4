"""The numbers in an ensemble's leaves, as arrays that NumPy and compiled code both read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class LeafValues(NamedTuple):
    """A tree has a term for each sum that it adds to, and a term has a value for each leaf."""

    first_terms: NDArray[np.int64]  # of each tree, and then the number of terms
    sums: NDArray[np.int64]  # the sum that each term adds to
    first_values: NDArray[np.int64]  # of each term
    values: NDArray[np.float64]
