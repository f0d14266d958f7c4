"""scikit-learn's transformers, as changes to the features that a model reads."""

import copy
import functools
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from rulekit.importing import Categorical, Feature, Numeric, cannot_import, is_missing

from . import sources
from .sources import Table

# Each never reverses the order of a column's values. These attributes have an item for each column.
_SCALERS = {
    "StandardScaler": ("mean_", "scale_"),
    "MinMaxScaler": ("min_", "scale_"),
    "MaxAbsScaler": ("scale_",),
    "RobustScaler": ("center_", "scale_"),
    "QuantileTransformer": ("quantiles_",),
    "PowerTransformer": ("lambdas_",),
    "KBinsDiscretizer": ("bin_edges_", "n_bins_"),
    "Binarizer": (),
}
_SELECTORS = ("VarianceThreshold", "SelectKBest", "SelectPercentile", "SelectFromModel", "RFE", "RFECV")


def transformed(step: Any, table: Table) -> Table:
    name = type(step).__name__
    if step is None or step == "passthrough":
        return table
    if sources.library_of(step) != "sklearn" or name not in _STEPS:
        raise cannot_import(f"the step {name}")
    after = _STEPS[name](step, table)
    if name in ("Pipeline", "FunctionTransformer"):
        return after
    import sklearn

    output = getattr(step, "_sklearn_output_config", {}).get("transform")
    if (output or sklearn.get_config()["transform_output"]) != "default":
        return attrs.evolve(after, is_array=False)
    return _holding(attrs.evolve(after, is_array=True), after.features, after.dtype)


def _holding(table: Table, features: Sequence[Feature], dtype: Any) -> Table:
    return attrs.evolve(table, features=[attrs.evolve(feature, dtype=dtype) for feature in features])


def _float_type(table: Table) -> Any:
    return table.dtype if table.dtype.kind == "f" else np.dtype(np.float64)


def _pipeline(step: Any, table: Table) -> Table:
    for _, each in step.steps:
        table = transformed(each, table)
    return table


def _function(step: Any, table: Table) -> Table:
    if step.func is not None:
        raise cannot_import(f"a FunctionTransformer of {getattr(step.func, '__name__', 'a custom function')}")
    return table


def _columns(step: Any, table: Table) -> Table:
    features: list[Feature] = []
    for name, each, _ in step.transformers_:
        chosen = [table.features[at] for at in step._transformer_to_input_indices[name]]
        if each == "drop" or not chosen:
            continue
        if name in (step.transformer_weights or {}):
            raise cannot_import("a ColumnTransformer with transformer_weights")
        part = transformed(each, attrs.evolve(table, features=chosen))
        if part.sparse and not all(isinstance(feature, Categorical) for feature in part.features):
            raise cannot_import("a ColumnTransformer of sparse numbers")
        features += part.features
    return Table(features, table.inputs, step.sparse_output_)


def _selector(step: Any, table: Table) -> Table:
    return attrs.evolve(table, features=[table.features[at] for at in step.get_support(indices=True)])


def _scaler(step: Any, table: Table) -> Table:
    if getattr(step, "method", "") == "box-cox" or getattr(step, "encode", "ordinal") != "ordinal":
        raise cannot_import(f"the step {step!r}")
    dtype = _float_type(table)
    features = [
        feature.through(functools.partial(_scaled, _of_one_column(step, at), dtype, table.sparse))
        for at, feature in enumerate(table.features)
    ]
    return _holding(table, features, dtype)


def _of_one_column(scaler: Any, at: int) -> Any:
    """A copy for one column, so that the scaler's own code does the rounding."""
    single = copy.copy(scaler)
    vars(single).pop("feature_names_in_", None)
    single.n_features_in_, single._sklearn_output_config = 1, {"transform": "default"}
    for name in _SCALERS[type(scaler).__name__]:
        if (values := getattr(scaler, name)) is not None:
            setattr(single, name, values[..., at : at + 1])
    if hasattr(scaler, "_scaler"):  # a PowerTransformer standardises what it has made
        single._scaler = _of_one_column(scaler._scaler, at)
    return single


def _scaled(scaler: Any, dtype: Any, sparse: bool, values: Any) -> Any:
    import scipy.sparse
    import sklearn

    column = values.astype(dtype)[:, None]
    with sklearn.config_context(assume_finite=True), warnings.catch_warnings(action="ignore"):
        if sparse:  # for which it multiplies by the inverse, and does not divide
            return scaler.transform(scipy.sparse.csr_matrix(column)).toarray()[:, 0]
        return scaler.transform(column)[:, 0]


def _imputer(step: Any, table: Table) -> Table:
    code, fills = _missing_code(step), step.statistics_
    kept = [at for at, fill in enumerate(fills) if step.keep_empty_features or not is_missing(fill)]
    dtype = table.dtype if step.strategy in ("most_frequent", "constant") else _float_type(table)
    values = fills[kept].astype(getattr(step, "_fill_dtype", fills.dtype)).tolist()
    if dtype.kind == "f":
        values = [value if isinstance(value, str) else float(dtype.type(value)) for value in values]
    features = [
        table.features[at].replaced(code, _plain(fill)) for at, fill in zip(kept, values, strict=True)
    ]
    if step.add_indicator:
        features += _indicator(step.indicator_, table).features
    return _holding(table, features, dtype)


def _missing_code(step: Any) -> Any:
    code = _plain(step.missing_values)
    return code if isinstance(code, str | int | float) else math.nan  # also for None and pandas' NA


def _indicator(step: Any, table: Table) -> Table:
    code, features = _missing_code(step), []
    for at in step.features_:
        feature = table.features[at]
        if not is_missing(code):
            features.append(feature.encoded({code: 1.0}, 0.0, 0.0))
        elif isinstance(feature, Numeric):  # no scaler makes a value missing
            features.append(attrs.evolve(feature, steps=()).encoded({}, 0.0, 1.0))
        else:
            features.append(feature.encoded({}, 0.0, 1.0))
    return _holding(table, features, np.bool_)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _numbered(step: Any, at: int, table: Table, codes: Sequence[Any], unseen: Any) -> Categorical:
    """Feature `at` after an encoder that gives `codes` to its categories, in their order."""
    feature, labels = table.features[at], list(map(_plain, step.categories_[at]))
    named = {label: code for label, code in zip(labels, codes, strict=True) if not is_missing(label)}
    blanks = [code for label, code in zip(labels, codes, strict=True) if is_missing(label)]
    if len(blanks) > 1:
        raise cannot_import(f"an encoder that tells None from NaN in {feature.column!r}")
    if None in labels:  # which an imputer of NaN has let through
        table.inputs.missing_as_none.add(feature.column)
        feature = attrs.evolve(feature, missing=math.nan)
    return feature.encoded(named, unseen, blanks[0] if blanks else unseen)


def _groups(step: Any, at: int) -> tuple[list[int], bool]:
    """The number of each category, and whether the last number is that of all the infrequent ones."""
    merged = step._default_to_infrequent_mappings[at] if step._infrequent_enabled else None
    return (list(range(len(step.categories_[at]))), False) if merged is None else (merged.tolist(), True)


def _one_hot(step: Any, table: Table) -> Table:
    features: list[Feature] = []
    dropped = step._drop_idx_after_grouping
    for at in range(len(table.features)):
        groups, has_infrequent = _groups(step, at)
        joins_infrequent = has_infrequent and step.handle_unknown in ("infrequent_if_exist", "warn")
        numbered = _numbered(step, at, table, groups, max(groups) if joins_infrequent else -1)
        members: dict[int, list[Any]] = {}
        for value, group in numbered.outputs.items():
            members.setdefault(group, []).append(value)
        for group in range(max(groups) + 1):
            if dropped is not None and dropped[at] == group:
                continue
            # Naming only what differs from an unseen value keeps a column of many categories linear in size.
            unseen = numbered.unseen == group
            named = numbered.outputs if unseen else members.get(group, ())
            outputs = {value: float(numbered.outputs[value] == group) for value in named}
            features.append(
                Categorical(numbered.column, outputs, float(unseen), float(numbered.missing == group))
            )
    return _holding(attrs.evolve(table, sparse=step.sparse_output), features, step.dtype)


def _ordinal(step: Any, table: Table) -> Table:
    features = []
    unseen = step.unknown_value if step.handle_unknown == "use_encoded_value" else math.nan
    for at, labels in enumerate(step.categories_):
        codes: list[Any] = _groups(step, at)[0]
        if at in step._missing_indices:  # always the last category
            codes = [*codes[: len(labels) - 1], step.encoded_missing_value]
        features.append(_numbered(step, at, table, codes, unseen))
    return _holding(table, features, step.dtype)


def _target_encoder(step: Any, table: Table) -> Table:
    means = np.atleast_1d(step.target_mean_).tolist()  # one for each class, if there are many
    features = [
        _numbered(step, at // len(means), table, codes.tolist(), means[at % len(means)])
        for at, codes in enumerate(step.encodings_)
    ]
    return _holding(table, features, np.float64)


_STEPS: dict[str, Callable[[Any, Table], Table]] = {
    "Pipeline": _pipeline,
    "ColumnTransformer": _columns,
    "FunctionTransformer": _function,
    "SimpleImputer": _imputer,
    "MissingIndicator": _indicator,
    "OneHotEncoder": _one_hot,
    "OrdinalEncoder": _ordinal,
    "TargetEncoder": _target_encoder,
    **dict.fromkeys(_SCALERS, _scaler),
    **dict.fromkeys(_SELECTORS, _selector),
}
