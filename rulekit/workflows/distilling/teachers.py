"""The models that can be distilled, and how each is asked."""

import contextlib
import importlib.util
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.backends.preparing.options import DataOptions
from rulekit.backends.preparing.rows import answered
from rulekit.base.errors import RulekitError, absent_column, counted, listed, log
from rulekit.importing.importer import import_model
from rulekit.model.base import Model, Task
from rulekit.model.columns import Value, anonymous
from rulekit.ruletext import load
from rulekit.tables.frames import series_of
from rulekit.workflows.distilling.answers import Answers, class_positions
from rulekit.workflows.distilling.rows import Rows

_MADE_UP_NAME = re.compile(r"Column_\d+")  # LightGBM's, for the columns of an array
_SAVED_MODEL = re.compile(rb'"format":\s*"rulekit')
_HEAD_BYTES = 200  # a saved model names its format at once


@attrs.frozen(eq=False)
class Teacher:
    columns: tuple[str, ...]  # those that it reads
    answers: Answers  # on the real rows
    ask: Callable[[Rows], Answers] | None = None  # a column of scores cannot be asked about other rows


def opened(teacher: Any) -> Any:
    """A rulekit model, any other object that predicts, the `Path` of a file to import, or a column's name."""
    if isinstance(teacher, str | os.PathLike):
        path = Path(teacher).expanduser()
        if not os.path.isfile(path):  # noqa: PTH113 (never raises)
            return os.fspath(teacher)
        return load(path) if _is_rulekit_file(path) else path
    if not (hasattr(teacher, "predict") or hasattr(teacher, "predict_proba")):
        raise RulekitError(
            f"Cannot distil a {type(teacher).__name__}. Give a model with `predict_proba` or `predict`, "
            "the path of a model file, or the name of a column of scores."
        )
    return teacher


def _is_rulekit_file(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix == ".rules" or bool(_SAVED_MODEL.search(file.read(_HEAD_BYTES)))


def teacher_of(source: Any, rows: Rows, options: DataOptions, actual: pl.Series | None) -> Teacher:
    """`source` is what `opened` gave, and `actual` the true target, if the data has it."""
    free = [name for name in rows.frame.columns if name not in (options.target, *options.auxiliary)]
    if isinstance(source, str):
        return _from_column(source, rows.frame, free, options, actual)
    if isinstance(source, Path):
        source = _imported(source, rows.frame, free, options)
    elif not isinstance(source, Model) and (rows.given is None or _is_bare(source)):
        # An importer knows what a bare booster's numbers are, and needs no pandas categories from a file.
        with contextlib.suppress(RulekitError):
            source = _imported(source, rows.frame, free, options)
    if isinstance(source, Model):
        columns = tuple(source.inputs) or tuple(free)
        teacher = Teacher(columns, Answers.of(source, rows.frame), lambda new: Answers.of(source, new.frame))
    else:
        columns = _fitted_columns(source, rows, free, options)
        ask = _Predictor(source, options.task, options.positive, actual).ask
        teacher = Teacher(columns, ask(rows.select(columns)), lambda new: ask(new.select(columns)))
    return teacher if actual is None else _with_named_classes(teacher, actual)


def _imported(source: Any, frame: pl.DataFrame, free: list[str], options: DataOptions) -> Model:
    """The table gives the columns' names and types, if the importer takes one."""
    names = [name for name in options.features or free if name not in options.exclude]
    for columns in (names, free):
        with contextlib.suppress(RulekitError):
            return import_model(source, plugins=options.plugins, data=frame[columns], check=False)
    return import_model(source, plugins=options.plugins)


def _with_named_classes(teacher: Teacher, actual: pl.Series) -> Teacher:
    """Boosters know classes only as 0, 1, 2... They then get the target's labels, in sorted order."""
    answers, ask, labels = (
        teacher.answers,
        teacher.ask,
        anonymous(actual).filter(answered(actual)).unique().sort(),
    )
    if answers.classes != tuple(range(len(labels))) or set(labels) == set(answers.classes) or not ask:
        return teacher
    if len(labels) == 2 and scored_class(answers.shares[:, 1], actual) == labels[0]:
        labels = labels.reverse()
    log.warning("Took the teacher's classes %s for %s.", listed(answers.classes), listed(labels))
    return Teacher(
        teacher.columns,
        attrs.evolve(answers, labels=labels),
        lambda new: attrs.evolve(ask(new), labels=labels),
    )


def scored_class(scores: NDArray[Any], actual: pl.Series) -> Value:
    """Of the target's two classes, the one whose rows have the higher scores."""
    classes: list[Value] = anonymous(actual).filter(answered(actual)).unique().sort().to_list()
    positions = class_positions(actual, classes)
    return classes[int(scores[positions == 1].mean() >= scores[positions == 0].mean())]


def _is_bare(model: Any) -> bool:
    return not (hasattr(model, "predict_proba") or hasattr(model, "get_params"))


def _from_column(
    name: str, frame: pl.DataFrame, free: list[str], options: DataOptions, actual: pl.Series | None
) -> Teacher:
    if name not in frame.columns:
        raise RulekitError(
            f"The teacher {name!r} is neither a model file nor a column. "
            f"Check the path, or choose from {listed(frame.columns)}."
        )
    if name in (options.features or ()):
        raise RulekitError(f"The teacher {name!r} cannot also be a feature. Take it off the list.")
    scores = anonymous(frame.get_column(name))
    if n_missing := (scores.fill_nan(None) if scores.dtype.is_float() else scores).null_count():
        raise RulekitError(f"Column {name!r} has no score in {counted(n_missing, 'row')}. Leave those out.")
    reader = _output_reader(scores, options.task, options.positive, actual)
    return Teacher(tuple(other for other in free if other != name), reader(scores))


def _output_reader(
    outputs: pl.Series, task: Task | None, positive: Any, actual: pl.Series | None
) -> Callable[[pl.Series], Answers]:
    """How to take a model's one output: as the event's probability, as a class or as a number."""
    from rulekit.backends.preparing.target import positive_class, read_target  # which imports Numba

    if task != "regression" and outputs.dtype.is_float() and outputs.is_between(0, 1).all():
        labels, event = pl.Series([0, 1]), positive_class(positive, (0, 1)) if actual is None else 1
        if actual is not None and len(known := anonymous(actual).filter(answered(actual))):
            labels = pl.Series("", read_target(known, task, len(known)).classes, actual.dtype)
            if len(labels) == 2 and positive is not None:
                event = positive_class(positive, tuple(labels))
            elif len(labels) == 2:
                event = scored_class(outputs.to_numpy(), actual)
        if len(labels) == 2:
            place = labels.to_list().index(event)
            return lambda scores: _of_probabilities(scores.cast(pl.Float64).to_numpy(), labels, place)
    target = read_target(outputs.alias("the teacher's output"), task, len(outputs)).classes
    is_score = outputs.dtype.is_numeric() and actual is not None and len(target) > actual.n_unique()
    if target and not is_score:
        return lambda new: Answers.of_classes(new, pl.Series("", target, outputs.dtype))
    return lambda new: Answers(new.cast(pl.Float64).to_numpy())


def _of_probabilities(risks: NDArray[Any], labels: pl.Series, event: int) -> Answers:
    shares = np.column_stack([1 - risks, risks] if event else [risks, 1 - risks])
    return Answers(np.where(risks > 0.5, event, 1 - event), labels, shares, labels[event])


def _fitted_columns(model: Any, rows: Rows, free: list[str], options: DataOptions) -> tuple[str, ...]:
    """The columns that it was fitted on, in their order then."""
    present = rows.frame.columns
    names = [] if isinstance(rows.given, np.ndarray) else _feature_names(model)
    if names and not all(_MADE_UP_NAME.fullmatch(name) and name not in present for name in names):
        # LightGBM writes a space in a name as an underscore.
        spelt = {name.replace(" ", "_"): name for name in present} | {name: name for name in present}
        if absent := [name for name in names if name not in spelt]:
            raise absent_column(absent[0], present)
        return tuple(spelt[name] for name in names)
    chosen = [name for name in options.features or free if name not in options.exclude]
    expected = getattr(model, "n_features_in_", len(chosen))
    for columns in (chosen, free):
        if len(columns) == expected:
            return tuple(columns)
    raise RulekitError(
        f"The teacher was fitted on {counted(expected, 'column')} with no names, but the data has "
        f"{len(chosen)}. Name the target, or list the teacher's columns in order as `features`."
    )


def _feature_names(model: Any) -> list[str]:
    for attribute in ("feature_names_in_", "feature_names_", "feature_names", "feature_name"):
        if (names := getattr(model, attribute, None)) is not None:
            return list(map(str, names() if callable(names) else names))
    return []


@attrs.define(eq=False)
class _Predictor:
    """An object with `predict_proba` or `predict`."""

    model: Any
    task: Task | None
    positive: Any
    actual: pl.Series | None
    _read: Callable[[pl.Series], Answers] | None = None  # settled by the real rows, which are asked first

    def ask(self, rows: Rows) -> Answers:
        has_shares, has_predict = (hasattr(self.model, name) for name in ("predict_proba", "predict"))
        outputs = self._call("predict_proba" if has_shares else "predict", rows)
        classes = getattr(self.model, "classes_", None)
        if outputs.ndim == 1 and classes is None:
            series = series_of(outputs)
            is_regressor = hasattr(self.model, "get_params") and series.dtype.is_float() and not has_shares
            task = "regression" if is_regressor else self.task
            self._read = self._read or _output_reader(series, task, self.positive, self.actual)
            return self._read(series)
        labels = pl.Series(range(outputs.shape[1])) if classes is None else series_of(np.asarray(classes))
        if not has_shares and outputs.ndim == 1:
            return Answers.of_classes(series_of(outputs), labels)
        shares = (np.column_stack([1 - outputs, outputs]) if outputs.ndim == 1 else outputs).astype(float)
        if not (has_shares and has_predict):
            return Answers(shares.argmax(axis=1), labels, shares)
        # Its own `predict` decides the class, since it may have a threshold or costs.
        predictions = series_of(self._call("predict", rows))
        if classes is None and predictions.dtype == pl.String:
            raise RulekitError(
                "The teacher does not say which class each probability is of. Give it `classes_`."
            )
        return Answers.of_classes(predictions, labels, shares)

    def _call(self, method: str, rows: Rows) -> NDArray[Any]:
        given, name = _as_handed(rows), f"{type(self.model).__name__}.{method}"
        try:
            result = getattr(self.model, method)(given)
        except MemoryError:
            raise
        except Exception as error:
            raise RulekitError(
                f"The teacher's {name} raised {type(error).__name__}: {str(error).rstrip('.')}. "
                "Give a fitted model, and data with the columns and types that it was fitted on."
            ) from error
        outputs = np.asarray(result)
        if outputs.ndim not in (1, 2) or len(outputs) != rows.frame.height:
            raise RulekitError(
                f"The teacher's {name} must give one answer for each row, but its result has the shape "
                f"{outputs.shape} for {counted(rows.frame.height, 'row')}. Distil one output at a time."
            )
        return outputs[:, 0] if outputs.shape[1:] == (1,) else outputs


def _as_handed(rows: Rows) -> Any:
    """Rows of a file or a database go as pandas, which most libraries expect, if that is installed."""
    if rows.given is not None:
        return rows.given
    if not importlib.util.find_spec("pandas"):
        return rows.frame
    pandas = importlib.import_module("pandas")
    return pandas.DataFrame({series.name: series.to_numpy() for series in rows.frame})
