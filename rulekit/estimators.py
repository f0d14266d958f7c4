"""scikit-learn estimators. Their parameters are the options of `fit` and `fit_rules`."""

from collections.abc import Callable, Collection
from typing import Any, ClassVar, Self, TypeVar

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.backends.preparing.declared import with_declared_categories
from rulekit.backends.preparing.options import DataOptions
from rulekit.base.errors import RulekitError
from rulekit.base.options import option_fields
from rulekit.learners.lists.options import RuleOptions
from rulekit.learners.trees.options import TreeOptions
from rulekit.model.absence import notice_emptied
from rulekit.model.base import Task
from rulekit.model.rulemodel import RuleModel
from rulekit.tables.frames import as_polars, frame_of, series_of
from rulekit.workflows.fitting import fit, fit_rules

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError("The estimators need scikit-learn. Install rulekit-trees' extra [sklearn].") from error

__all__ = ["RuleListClassifier", "RuleListRegressor", "TreeClassifier", "TreeRegressor"]

Class = TypeVar("Class", bound=type)

_GIVEN_TO_FIT = ("target", "task", "weights")
_FOR_CLASSES = ("positive", "class_weights", "costs", "for_class", "min_precision")


class InputError(RulekitError, ValueError, TypeError):
    """scikit-learn's callers expect one of the two built-in errors."""


def _parameters(own: type, without: Collection[str] = ()) -> Callable[[Class], Class]:
    """Write the `__init__` from whose signature scikit-learn learns the parameters."""
    fields = option_fields(DataOptions) | option_fields(own)
    kept = {name: field for name, field in fields.items() if name not in (*_GIVEN_TO_FIT, *without)}

    def decorate(cls: Class) -> Class:
        these = {name: attrs.field(default=field.default) for name, field in kept.items()}
        these["options"] = attrs.field(default=None)
        lines = [f"{name}\n    {field.metadata['help']}" for name, field in kept.items()]
        lines.append("options\n    The options of the criterion and the pruner, as a dict.")
        cls.__doc__ = "\n".join([str(cls.__doc__), "", "Parameters", "----------", *lines])
        return attrs.define(cls, these=these, kw_only=True, slots=False, eq=False, repr=False)

    return decorate


class _Estimator(BaseEstimator):  # type: ignore[misc]
    _learn: ClassVar[Callable[..., RuleModel]]
    _task: ClassVar[Task]

    model_: RuleModel

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn `model_`, which exports, verifies and reports like any other model."""
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        frame, target = self._frame(X, reset=True), self._target(y)
        if len(target) != frame.height:
            raise InputError(f"X has {frame.height:,} rows, but y has {len(target):,}. Give one y for each.")
        name = str(getattr(y, "name", None) or "y")
        while name in frame.columns:
            name += "_"
        options = self.get_params(deep=False)
        options |= options.pop("options") or {}
        weights = None if sample_weight is None else column_or_1d(sample_weight, dtype=np.float64)
        table = frame.with_columns(target.alias(name))
        try:
            options = with_declared_categories(X, {**options, "target": name})
            self.model_ = type(self)._learn(table, task=self._task, weights=weights, **options)
        except RulekitError as error:
            raise InputError(str(error)) from error.__cause__
        return self

    def apply(self, X: Any) -> NDArray[np.int64]:
        """The id of the rule that each row takes."""
        check_is_fitted(self, "model_")
        frame = self._frame(X, reset=False)
        ids = self.model_.rule_ids(frame)
        notice_emptied(self.model_.inputs.values(), frame)
        return ids.to_numpy()

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        check_is_fitted(self, "model_")
        shares = dict(self.model_.importances().iter_rows())
        return np.array([shares.get(name, 0.0) for name in self._names])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _by_rule(self, X: Any, answers: Callable[[list[Any]], Any]) -> NDArray[Any]:
        """For each row, what `answers` makes of its rule's outcome, given those of all rules."""
        ids, outcomes = self.apply(X), self.model_.outcomes
        positions = np.zeros(max(outcomes) + 1, np.intp)
        positions[list(outcomes)] = range(len(outcomes))
        by_id = np.asarray(answers(list(outcomes.values()))).take(positions, axis=0)
        return by_id.take(ids, axis=0)

    def _target(self, y: Any) -> pl.Series:
        if isinstance(y, pl.Series):
            target = y
        else:
            target = series_of(y if hasattr(y, "iloc") and y.ndim == 1 else column_or_1d(y, warn=True))
        if target.has_nulls() or (target.dtype.is_float() and not target.is_finite().all()):
            raise InputError("Input y contains NaN or infinity. Remove those rows.")
        return target

    def _frame(self, X: Any, reset: bool) -> pl.DataFrame:
        """As scikit-learn has it, columns go by position, and their names must not change."""
        is_frame = hasattr(X, "columns")
        X = validate_data(
            self, X, reset=reset, skip_check_array=is_frame, dtype=None, ensure_all_finite=False
        )
        own = [str(name) for name in getattr(X, "column_names", X.columns)] if is_frame else []
        if reset:
            self._names = own or [f"x{position}" for position in range(X.shape[1])]
        wanted = set(self._names if reset else self.model_.inputs)
        sources = {name: position for position, name in enumerate(self._names) if name in wanted}
        if is_frame:
            frame = as_polars(X, {own[position] for position in sources.values()})
            if own != self._names:
                frame = frame_of({name: frame[own[at]] for name, at in sources.items()}, len(X))
        else:
            frame = frame_of({name: series_of(X[:, at]) for name, at in sources.items()}, len(X))
        for name, dtype in frame.schema.items():
            if dtype == pl.Object and name not in self.exclude:
                raise InputError(
                    f"In column {name!r}, every argument must be a string, or every one a number."
                )
        return frame


class _Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    _task = "classification"

    def predict(self, X: Any) -> NDArray[Any]:
        return self._by_rule(X, lambda every: self.classes_[[self._positions[o.prediction] for o in every]])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        def shares(outcome: Any) -> list[float]:
            known = dict(zip(self.model_.classes, self.model_.probabilities(outcome), strict=True))
            return [known.get(label, 0.0) for label in self._positions]  # a class may have had no weight

        return self._by_rule(X, lambda every: list(map(shares, every)))

    def _target(self, y: Any) -> pl.Series:
        target = super()._target(y)
        labels = target.unique()
        if labels.dtype == pl.Object or (labels.dtype.is_float() and (labels != labels.round()).any()):
            raise InputError("Unknown label type: y is continuous or mixed. For numbers, use a regressor.")
        labels = (labels.cast(pl.String) if labels.dtype in (pl.Enum, pl.Categorical) else labels).sort()
        self.classes_ = labels.to_numpy(writable=True)
        self._positions = {label: position for position, label in enumerate(labels)}
        return target


class _Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    _task = "regression"

    def predict(self, X: Any) -> NDArray[np.float64]:
        return self._by_rule(X, lambda every: [outcome.prediction for outcome in every])


@_parameters(TreeOptions)
class TreeClassifier(_Classifier):
    """A decision tree that predicts a class."""

    _learn = fit


@_parameters(TreeOptions, without=_FOR_CLASSES)
class TreeRegressor(_Regressor):
    """A decision tree that predicts a number."""

    _learn = fit


@_parameters(RuleOptions)
class RuleListClassifier(_Classifier):
    """A short first-match list of rules that predicts a class."""

    _learn = fit_rules


@_parameters(RuleOptions, without=_FOR_CLASSES)
class RuleListRegressor(_Regressor):
    """A short first-match list of rules that predicts a number."""

    _learn = fit_rules
