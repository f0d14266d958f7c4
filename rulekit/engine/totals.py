"""What a criterion sees: additive totals of rows, a batch at a time."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from rulekit.model.columns import Value

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


@attrs.frozen(kw_only=True, eq=False)
class Setup:
    """What holds for a whole fit."""

    target: str
    classes: tuple[Value, ...]  # empty for regression
    features: tuple[str, ...]
    n_categories: Ints  # of each feature in the whole table; 0 for numbers and dates
    weight: float  # of the whole table
    least_target: float = 0  # in regression
    sorted_targets: Floats = attrs.Factory(lambda: np.empty(0))  # in regression, those of a sample of rows
    min_leaf: float = 1
    positive: Value | None = None  # the class that the user named as the event, or whose label tells
    options: Any = None  # an instance of the criterion's options class
    exposure: str | None = None  # the column that the target is a rate per; rows weigh their shares of it
    mean_exposure: float = 1
    # The statistics of a row are: a slot for each class, or for regression its weight, its first and second
    # moments about `center` and, with an exposure, its weight as a row; then the extras.
    center: float = 0.0
    # By name, the place of each among the extras: a slice for a vector.
    extras: Mapping[str, int | slice] = attrs.Factory(dict)
    n_extras: int = 0
    class_weights: Floats | None = None

    @property
    def event(self) -> Value:
        """The positive class or, failing that, the last."""
        return self.classes[-1] if self.positive is None else self.positive

    def quantiles(self, n_groups: int) -> list[float]:
        """Regression: the distinct values of the target that end all but the last of so many equal groups."""
        if self.classes:
            raise ValueError("quantiles exist only in regression")
        if not len(self.sorted_targets):
            return []
        shares = np.arange(1, n_groups) / n_groups
        return list(map(float, np.unique(np.quantile(self.sorted_targets, shares, method="inverted_cdf"))))

    @property
    def n_slots(self) -> int:
        return len(self.classes) or 1

    @property
    def support_stats(self) -> slice:
        """The statistics that add up to the weight of the rows."""
        return slice(3, 4) if self.exposure else slice(0, self.n_slots)

    @property
    def n_stats(self) -> int:
        return (len(self.classes) or 3) + bool(self.exposure) + self.n_extras


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.setflags(write=False)
    return view


def _over_classes(counts: Floats) -> Floats:
    if counts.shape[-2] == 1:
        return counts[..., 0, :]
    # One addition is half the work of a general sum.
    summed: Floats = counts[..., 0, :] + counts[..., 1, :] if counts.shape[-2] == 2 else counts.sum(axis=-2)
    return summed


class Totals:
    """Totals of several groups of rows, which lie along the last axis. Rows count by their weights."""

    def __init__(self, stats: Floats, setup: Setup) -> None:
        self.stats = read_only(stats)
        self.setup = setup

    @property
    def options(self) -> Any:
        return self.setup.options

    @property
    def counts(self) -> Floats:
        """The weight of each class, class weights included. Regression has one class."""
        counts, scale = self.stats[..., : self.setup.n_slots, :], self.setup.class_weights
        return counts if scale is None else counts * scale[:, None]

    @property
    def weights(self) -> Floats:
        """The weight of all classes together."""
        return _over_classes(self.counts)

    @property
    def support(self) -> Floats:
        """The weight of the rows, with no class weights or exposure."""
        return _over_classes(self.stats[..., self.setup.support_stats, :])

    @property
    def offsets(self) -> Floats:
        """Regression: the mean less a constant of the fit. Differences of these lose no digits."""
        return divide(self._moment(1), self.weights)

    @property
    def means(self) -> Floats:
        """Regression: the mean of the target."""
        return self.offsets + self.setup.center

    @property
    def sums(self) -> Floats:
        """Regression: the sum of the target."""
        return self._moment(1) + self.setup.center * self.weights

    @property
    def squared_errors(self) -> Floats:
        """Regression: the sum of squared distances from the group's own mean."""
        return np.maximum(self._moment(2) - self._moment(1) * self.offsets, 0)

    @property
    def extra(self) -> dict[str, Floats]:
        """The totals of the criterion's own statistics, by name."""
        extras = self.stats[..., self.setup.n_stats - self.setup.n_extras :, :]
        return {name: extras[..., place, :] for name, place in self.setup.extras.items()}

    def _moment(self, order: int) -> Floats:
        if self.setup.classes:
            raise ValueError("sums, means and squared errors exist only in regression; use `counts`")
        return self.stats[..., order, :]


class Splits(Totals):
    """Candidate splits. Totals have shape (branch, candidate), `counts` (branch, class, candidate).

    Candidates come from many nodes and columns at once, so a score must depend on its candidate alone.
    A multiway candidate may have empty branches.
    """

    def __init__(
        self,
        stats: Floats,
        setup: Setup,
        features: Ints | Callable[[], Ints],
        depth: int = 0,
        ordered: bool = False,
        n_cuts: Ints | None = None,
    ) -> None:
        super().__init__(stats, setup)
        self._features = features  # may be put off, since few criteria ask
        self.depth = depth  # of the node being split; the root's is 0
        self.ordered = ordered  # whether the candidates are thresholds
        self._n_cuts = n_cuts

    @property
    def n_cuts(self) -> Ints:
        """For a criterion with a `cut`: how many candidates it allowed in the column that each one won."""
        return np.ones(self.stats.shape[-1], np.int64) if self._n_cuts is None else self._n_cuts

    @property
    def parent(self) -> Totals:
        """The totals of the node that each candidate splits."""
        return Totals(self.stats.sum(axis=0), self.setup)

    @property
    def blind(self) -> Floats:
        """The `stats` of splits whose branches are as heavy as these, but tell nothing."""
        support = self.support
        stats: Floats = self.stats.sum(axis=0) * (support / support.sum(axis=0))[:, None, :]
        return stats

    @property
    def features(self) -> Ints:
        """The position in `setup.features` of each candidate's column."""
        return self._features() if callable(self._features) else self._features

    @property
    def columns(self) -> NDArray[np.object_]:
        """The name of each candidate's column."""
        return _as_array(self.setup.features)[self.features]

    def with_stats(self, stats: Floats) -> "Splits":
        return Splits(stats, self.setup, self._features, self.depth, self.ordered, self._n_cuts)


@functools.lru_cache(maxsize=1)
def _as_array(names: tuple[str, ...]) -> NDArray[np.object_]:
    return np.array(names, object)


def divide(totals: Floats, weights: Floats) -> Floats:
    """`totals / weights`, and 0 for an empty group, whose totals are 0 too."""
    return totals / (weights + 1e-300)
