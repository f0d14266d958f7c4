"""Models that add up numbers, and turn the sum into a prediction through a link."""

from __future__ import annotations

import abc
import functools
import math
from typing import TYPE_CHECKING, Any, Literal, get_args

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.base.keywords import with_keywords
from rulekit.model.base import Model, class_name, signatures
from rulekit.model.columns import gather
from rulekit.model.rulemodel import RuleModel

if TYPE_CHECKING:
    from rulekit.model.base import Data

LinkName = Literal["identity", "exp", "logistic", "softmax", "share"]

MAX_EXPONENT = 700.0  # not far beyond this, some databases raise an error for overflow or underflow


@attrs.frozen
class Link:
    """A function of z = `offset + scale * sum`.

    For regression, `identity` gives z and `exp` gives e^z. `logistic` gives the event's probability,
    1 / (1 + e^-z). `softmax` takes a z for each class. With `share`, each z is a probability already:
    a forest adds up those of its trees, and its scale is one over their number.
    """

    name: LinkName = attrs.field(validator=attrs.validators.in_(get_args(LinkName)))
    scale: float = attrs.field(default=1.0, converter=float)
    offset: float = attrs.field(default=0.0, converter=float)

    def __attrs_post_init__(self) -> None:
        if not (self.scale and math.isfinite(self.scale) and math.isfinite(self.offset)):
            raise ValueError("a link's scale and offset must be finite, and its scale must not be 0")

    @property
    def even_odds(self) -> float:
        """The one sum at which the event is as likely as not."""
        return ((0.5 if self.name == "share" else 0.0) - self.offset) / self.scale + 0.0  # never -0.0

    def apply(self, sums: NDArray[Any]) -> NDArray[np.float64]:
        """`softmax` needs a row of sums for each class. The others take any shape."""
        with np.errstate(over="ignore"):
            linear: NDArray[np.float64] = self.offset + self.scale * sums
        if self.name == "exp":
            return _exp(linear)
        if self.name == "logistic":
            return 1 / (1 + _exp(-linear))
        if self.name == "softmax":
            linear = _exp(linear - linear.max(axis=0))
            linear /= linear.sum(axis=0)
        return linear


@attrs.frozen
class Term:
    model: RuleModel  # its predictions are the numbers to add: all floats, or all integers
    position: int = 0  # of the sum that it adds to


@attrs.frozen(kw_only=True, repr=False)
class SumModel(Model):
    """A sum is its base plus its terms, in their order: all doubles, or all integers.

    With two classes and one sum, the label is the event where the sum is above `cutoff`, or below it if
    the link's scale is negative. With a sum for each class, it is the class of the first greatest sum.
    """

    link: Link

    if TYPE_CHECKING:  # a field in one kind of model, and a property in another

        @property
        def base(self) -> tuple[float, ...]: ...

        @property
        def cutoff(self) -> float: ...

    @property
    @abc.abstractmethod
    def terms(self) -> tuple[Term, ...]:
        """What is added to the base, in order."""

    @abc.abstractmethod
    def _sums(self, frame: pl.DataFrame) -> NDArray[Any]:
        """An array with a row for each sum, and a column for each row of the frame."""

    @with_keywords(signatures.sums)
    def sums(self, data: Data, **options: Any) -> pl.DataFrame:
        """The sums before the link: one column named "sum", or a column for each class."""
        names = ["sum"] if len(self.base) == 1 else map(class_name, self.classes)
        return pl.DataFrame(dict(zip(names, self._answer(self._sums, data, options), strict=True)))

    def predictions_of(self, sums: NDArray[Any]) -> pl.Series:
        """The predictions that follow from an array with a row for each sum."""
        if not self.classes:
            return pl.Series(self.target.name, self.link.apply(sums[0]))
        if len(sums) > 1:
            return gather(self._labels, sums.argmax(axis=0))
        is_event = sums[0] > self.cutoff if self.link.scale > 0 else sums[0] < self.cutoff
        is_second = is_event if self.event == self.classes[1] else ~is_event
        return gather(self._labels, is_second.astype(np.uint32))

    def probabilities_of(self, sums: NDArray[Any]) -> pl.DataFrame:
        """The probabilities that follow from an array with a row for each sum."""
        shares = list(self.link.apply(sums))
        if len(shares) == 1:
            shares = [shares[0] if label == self.event else 1 - shares[0] for label in self.classes]
        return pl.DataFrame(dict(zip(map(class_name, self.classes), shares, strict=True)))

    def _predict(self, frame: pl.DataFrame) -> pl.Series:
        return self.predictions_of(self._sums(frame))

    def _predict_proba(self, frame: pl.DataFrame) -> pl.DataFrame:
        return self.probabilities_of(self._sums(frame))

    @functools.cached_property
    def _labels(self) -> pl.Series:
        return pl.Series("", self.classes, self.target.dtype).alias(self.target.name)  # see `anonymous`

    def _check_link(self) -> None:
        n_sums, n_classes = len(self.base), len(self.classes)
        for_event = n_sums == 1 and n_classes == 2
        for_each_class = n_sums == n_classes > 1 and self.link.scale > 0
        suits = {"logistic": for_event, "softmax": for_each_class, "share": for_event or for_each_class}
        if not suits.get(self.link.name, n_sums == 1 and not n_classes):
            raise ValueError(f"the link {self.link.name} does not suit {n_classes} classes and {n_sums} sums")
        if not all(map(math.isfinite, (*self.base, self.cutoff))):
            raise ValueError("the base or the cutoff is not finite")


def _exp(exponents: NDArray[np.float64]) -> NDArray[np.float64]:
    powers: NDArray[np.float64] = np.exp(exponents.clip(-MAX_EXPONENT, MAX_EXPONENT))
    return powers
