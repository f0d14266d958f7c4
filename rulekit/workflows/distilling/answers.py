"""What a model says of some rows, in one form for every kind of model."""

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.base.errors import RulekitError, listed
from rulekit.engine.totals import Floats, Ints
from rulekit.model.base import Model, class_name
from rulekit.model.columns import Value, anonymous, gather
from rulekit.model.rulemodel import RuleModel

_SUM_SLACK = 1e-3  # probabilities may have been rounded, or held as 32-bit floats


@attrs.frozen(eq=False)
class Answers:
    values: NDArray[Any]  # the position of each row's class, or its number
    labels: pl.Series | None = None  # the classes; None in regression
    probabilities: Floats | None = None  # (row, class), if the model gives any
    positive: Value | None = None  # the class that a lone score is the probability of

    def __attrs_post_init__(self) -> None:
        if not np.isfinite(self.values).all():
            raise RulekitError("Some of the teacher's answers are missing or infinite. Leave out those rows.")
        shares = self.probabilities
        if shares is not None and not (
            shares.shape == (len(self.values), len(self.classes))
            and (shares >= -_SUM_SLACK).all()
            and (abs(shares.sum(axis=1) - 1) < _SUM_SLACK).all()
        ):
            raise RulekitError(
                "The teacher's probabilities must have a column for each class, and add up to 1 in each row. "
                "Distil one output at a time, or give its scores as a column."
            )

    @classmethod
    def of(cls, model: Model, frame: pl.DataFrame) -> Self:
        predictions = anonymous(model.predict(frame))
        if not model.classes:
            return cls(predictions.to_numpy())
        labels = pl.Series("", model.classes, model.target.dtype)
        uncounted = isinstance(model, RuleModel) and any(o.support is None for o in model.outcomes.values())
        shares = None if uncounted else model.predict_proba(frame).to_numpy()
        return cls.of_classes(predictions, labels, shares)

    @classmethod
    def of_classes(cls, predictions: pl.Series, labels: pl.Series, shares: Floats | None = None) -> Self:
        positions = class_positions(predictions, labels.to_list())
        if (positions < 0).any():
            raise RulekitError(
                f"The teacher predicts {predictions[int(positions.argmin())]!r}, which is not among its "
                f"classes, {listed(labels)}. List them all in its `classes_`, or leave out such rows."
            )
        return cls(positions, labels, shares)

    @property
    def classes(self) -> tuple[Value, ...]:
        return () if self.labels is None else tuple(self.labels)

    @property
    def predictions(self) -> pl.Series:
        return pl.Series(self.values) if self.labels is None else gather(self.labels, self.values)

    @property
    def certainties(self) -> Floats:
        """Of shape (row, class): 1 for the predicted class."""
        return np.asarray(self.values[:, None] == np.arange(len(self.classes)), float)

    @property
    def shares(self) -> Floats:
        """The probabilities. A model that has none is taken at its word."""
        return self.certainties if self.probabilities is None else self.probabilities.clip(0, 1)

    def at(self, rows: Ints) -> Self:
        shares = None if self.probabilities is None else self.probabilities[rows]
        return type(self)(self.values[rows], self.labels, shares)

    def followed_by(self, other: "Answers") -> Self:
        shares = None if self.probabilities is None else np.vstack([self.shares, other.shares])
        return type(self)(np.append(self.values, other.values), self.labels, shares)


def class_positions(series: pl.Series, classes: Sequence[Value]) -> Ints:
    """The position of each value among the classes, by value or else by its text. Any other has -1."""
    by_value = {label: position for position, label in enumerate(classes)}
    by_text = {class_name(label): position for position, label in enumerate(classes)}
    values = series.to_list()
    found = {value: by_value.get(value, by_text.get(class_name(value), -1)) for value in set(values)}
    return np.array([found.get(value, -1) for value in values], np.int64)
