"""scikit-learn estimators. Their parameters are the options of a fit."""

import numbers
from collections.abc import Collection
from typing import Any, ClassVar, Self, TypeVar

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.backends.preparing.declared import with_declared_categories
from rulekit.backends.preparing.options import DataOptions
from rulekit.base.errors import RulekitError
from rulekit.base.options import option, option_fields
from rulekit.base.registry import registry
from rulekit.learners.fitting import FitJob, LearnerOptions
from rulekit.model.absence import notice_emptied
from rulekit.model.base import Model, Task
from rulekit.tables.frames import as_polars, frame_of, series_of

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError("The estimators need scikit-learn. Install rulekit-trees' extra [sklearn].") from error

__all__ = [
    "Classifier",
    "Regressor",
    "RuleListClassifier",
    "RuleListRegressor",
    "ScorecardClassifier",
    "ScorecardRegressor",
    "TreeClassifier",
    "TreeRegressor",
]

Class = TypeVar("Class", bound=type["_Estimator"])

_GIVEN_TO_FIT = ("target", "task", "weights")
_FOR_CLASSES = (
    *("positive", "class_weights", "costs", "goal"),
    *("for_class", "min_precision", "budget", "value"),
    *("base_score", "base_odds", "double_odds"),
)
_FOR_NUMBERS = ("exposure",)
_HAVE_OPTIONS = ("options", "criterion", "prune", "learner")  # the X of a parameter X__NAME


class InputError(RulekitError, ValueError, TypeError):
    """scikit-learn's callers expect one of the two built-in errors."""


@attrs.frozen
class _EstimatorOptions:
    options: dict[str, Any] | None = option(
        None, help="The options of plugins. A search sets one as options__NAME."
    )
    random_state: Any = option(None, help="A whole number or a RandomState. If set, it replaces `seed`.")


def _with_parameters(cls: Class) -> Class:
    """Write the `__init__` from whose signature scikit-learn learns the parameters."""
    own = registry().get("learner", cls._learner).options if cls._learner else LearnerOptions
    fields = option_fields(own) | option_fields(DataOptions) | option_fields(_EstimatorOptions)
    kept = {name: field for name, field in fields.items() if name not in (*_GIVEN_TO_FIT, *cls._unsuited)}
    lines = [f"{name}\n    {field.metadata['help']}" for name, field in kept.items()]
    cls.__doc__ = "\n".join([str(cls.__doc__), "", "Parameters", "----------", *lines])
    these = {name: attrs.field(default=field.default, type=field.type) for name, field in kept.items()}
    return attrs.define(cls, these=these, kw_only=True, slots=False, eq=False, repr=False)


def _may_have_rule_ids(estimator: "_Estimator") -> bool:
    return not hasattr(estimator, "model_") or hasattr(estimator.model_, "rule_ids")


class _Estimator(BaseEstimator):  # type: ignore[misc]
    _learner: ClassVar[str | None] = None  # without one, it is a parameter
    _task: ClassVar[Task]
    _unsuited: ClassVar[Collection[str]]  # options of the other task

    options: dict[str, Any] | None
    model_: Model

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
        weights = None if sample_weight is None else column_or_1d(sample_weight, dtype=np.float64)
        options = self._fit_options() | {"target": name, "task": self._task, "weights": weights}
        try:
            job = FitJob.of(with_declared_categories(X, options))
            self.model_ = job.run(frame.with_columns(target.alias(name)))
        except RulekitError as error:
            raise InputError(str(error)) from error.__cause__
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters and, if `deep`, each entry of `options` as options__NAME."""
        nested = self.options if deep and isinstance(self.options, dict) else {}
        return {**super().get_params(deep), **{f"options__{name}": value for name, value in nested.items()}}

    def set_params(self, **params: Any) -> Self:
        """options__NAME sets an entry of `options`. So do criterion__NAME, prune__NAME and learner__NAME."""
        plain, nested = {}, {}
        for key, value in params.items():
            owner, _, name = key.partition("__")
            if name and owner in _HAVE_OPTIONS:
                nested[name] = value
            else:
                plain[key] = value
        super().set_params(**plain)
        if nested:
            self.options = {**(self.options or {}), **nested}  # the caller's dict stays as it was
        return self

    @available_if(_may_have_rule_ids)  # type: ignore[untyped-decorator]
    def apply(self, X: Any) -> NDArray[np.int64]:
        """The id of the rule that each row takes, where each takes one."""
        frame = self._new_frame(X)
        ids: pl.Series = self.model_.rule_ids(frame)  # type: ignore[attr-defined]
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

    def _fit_options(self) -> dict[str, Any]:
        options: dict[str, Any] = {"learner": self._learner, **self.get_params(deep=False)}
        options |= options.pop("options") or {}
        state = options.pop("random_state")
        if isinstance(state, numbers.Integral):
            options["seed"] = state
        elif state is not None:
            options["seed"] = check_random_state(state).randint(np.iinfo(np.int32).max)
        return options

    def _new_frame(self, X: Any) -> pl.DataFrame:
        check_is_fitted(self, "model_")
        return self._frame(X, reset=False)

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
    _unsuited = _FOR_NUMBERS

    def predict(self, X: Any) -> NDArray[Any]:
        frame = self._new_frame(X)
        labels = self.model_.predict(frame)
        if self.classes_.dtype != object or not isinstance(self.classes_[0], str):
            return labels.to_numpy(writable=True).astype(self.classes_.dtype, copy=False)
        # Sharing the strings of `classes_` is quicker than making one for each row.
        positions = labels.cast(pl.String).cast(pl.Enum(self.classes_)).to_physical()
        return np.asarray(self.classes_.take(positions.to_numpy()))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        frame = self._new_frame(X)
        shares = np.zeros((frame.height, len(self.classes_)))  # a class may have had no weight
        for label, column in zip(self.model_.classes, self.model_.predict_proba(frame), strict=True):
            shares[:, self._positions[label]] = column.to_numpy()
        return shares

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
    _unsuited = _FOR_CLASSES

    def predict(self, X: Any) -> NDArray[np.float64]:
        frame = self._new_frame(X)
        return self.model_.predict(frame).to_numpy(writable=True)


@_with_parameters
class Classifier(_Classifier):
    """Any learner, predicting a class. Its own options go in `options`."""


@_with_parameters
class Regressor(_Regressor):
    """Any learner, predicting a number. Its own options go in `options`."""


@_with_parameters
class TreeClassifier(_Classifier):
    """A decision tree that predicts a class."""

    _learner = "tree"


@_with_parameters
class TreeRegressor(_Regressor):
    """A decision tree that predicts a number."""

    _learner = "tree"


@_with_parameters
class RuleListClassifier(_Classifier):
    """A short first-match list of rules that predicts a class."""

    _learner = "rules"


@_with_parameters
class RuleListRegressor(_Regressor):
    """A short first-match list of rules that predicts a number."""

    _learner = "rules"


@_with_parameters
class ScorecardClassifier(_Classifier):
    """A few rules whose points add up to the probability of one of two classes."""

    _learner = "scorecard"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _target(self, y: Any) -> pl.Series:
        target = super()._target(y)
        if len(self.classes_) > 2:  # scikit-learn asks for these words
            raise InputError("Only binary classification is supported. Use a tree or a rule list.")
        return target


@_with_parameters
class ScorecardRegressor(_Regressor):
    """A few rules whose points add up to a number."""

    _learner = "scorecard"
