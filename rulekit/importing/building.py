"""Make a model of another library's trees, and check it against the original."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np
import polars as pl

from rulekit.base.errors import RulekitError, counted, log
from rulekit.importing.features import Feature
from rulekit.importing.folding import SourceTree, fold
from rulekit.importing.inputs import ImportOptions, Inputs
from rulekit.model.base import Model
from rulekit.model.columns import Column
from rulekit.model.ensemble import Ensemble, EnsembleTree
from rulekit.model.rule import Outcome
from rulekit.model.splits import children_of
from rulekit.model.sums import Link
from rulekit.model.tree import Node, Tree

_ROUNDINGS = 16  # beside those of the sum itself: of the base, of each product and of the link


@attrs.frozen(kw_only=True)
class SourceModel:
    """Another library's model. With `outcomes` it is one tree, and otherwise a sum of trees."""

    library: str
    features: Sequence[Feature]
    trees: Sequence[SourceTree]
    classes: Sequence[Any] = ()  # with one sum, the second is the event
    base: Sequence[float] = (0.0,)
    link: Link = attrs.Factory(lambda: Link("identity"))
    cutoff: float | None = None
    outcomes: Callable[[tuple[Any, ...]], Sequence[Outcome]] | None = None  # of each node, given the classes
    precision: Any = np.float64  # of the library's own sums


def build_model(source: SourceModel, inputs: Inputs, options: ImportOptions) -> Model:
    classes = source.classes if options.classes is None else options.classes
    if len(classes) != len(source.classes):
        raise RulekitError(f"The model has {len(source.classes)} classes, but `classes` has {len(classes)}.")
    labels = pl.Series(list(classes), strict=False)
    if inputs.frame is not None and options.classes and options.target in inputs.frame.columns:
        labels = _like(labels, inputs.frame[options.target])
    trees, columns = fold(source.trees, source.features, inputs.columns(source.features))
    schema: dict[str, Any] = {
        "target": Column.of(options.target, labels.dtype if classes else pl.Float64()),
        "classes": tuple(labels),
        "features": tuple(columns.values()),
        "method": source.library,
    }
    try:
        if source.outcomes:
            outcomes, children = source.outcomes(tuple(labels)), children_of([s for _, s in trees[0]])
            nodes = (
                Node(outcomes[at], split, own) for (at, split), own in zip(trees[0], children, strict=True)
            )
            return Tree(nodes=tuple(nodes), **schema)
        members = []
        for tree, folded in zip(source.trees, trees, strict=True):
            leaves = [node for node, split in folded if split is None]
            values = tuple(tuple([numbers[leaf] for leaf in leaves]) for numbers in tree.values)
            members.append(EnsembleTree(tuple([split for _, split in folded]), values, tree.position))
        if len(labels) == 2 and labels[1] < labels[0]:
            schema["positive"] = labels[1]
        cutoff = source.link.even_odds if source.cutoff is None else source.cutoff
        return Ensemble(
            base=tuple(source.base), trees=tuple(members), link=source.link, cutoff=cutoff, **schema
        )
    except ValueError as error:
        raise RulekitError(f"Cannot import this {source.library} model: {error}.") from error


def _like(labels: pl.Series, target: pl.Series) -> pl.Series:
    """Labels from a command line are text, whatever the target is."""
    spelt = {str(value).lower(): value for value in target.drop_nulls().unique()}
    if target.dtype.is_numeric() or target.dtype == pl.Boolean:
        return pl.Series([spelt.get(str(label).lower(), label) for label in labels], strict=False)
    return labels


def check_model(model: Model, source: SourceModel, inputs: Inputs, original: Callable[[Any], Any]) -> None:
    """`original` gives the predictions for rows, or the probabilities of all classes or of the event."""
    rows = inputs.rows(model.features)
    if not rows.height:
        raise RulekitError("The data has no rows to check the import on. Give some, or set `check` to false.")
    try:
        with warnings.catch_warnings(action="ignore"):
            expected = np.asarray(original(inputs.for_library(rows)), np.float64).reshape(rows.height, -1)
    except ImportError as error:
        log.warning("The import was not checked against the original, which needs %s installed.", error.name)
        return
    except Exception as error:
        raise RulekitError(
            f"{source.library} cannot predict the data, so the import cannot be checked. Give rows that it "
            f"takes. It said: {str(error).strip().partition(chr(10))[0]}"
        ) from error
    answers = model.predict_proba(rows) if model.classes else model.predict(rows).to_frame()
    found = answers.to_numpy()[:, -expected.shape[1] :]
    tolerance = _tolerance(source) * (abs(expected) if source.link.name == "exp" else 1)
    wrong = np.flatnonzero(~(abs(found - expected) <= tolerance).all(axis=1))
    if len(wrong):
        first = int(wrong[0])
        raise RulekitError(
            f"The import differs from {source.library} on {len(wrong):,} of {counted(rows.height, 'row')}. "
            f"For row {first + 1:,} it gives {found[first].tolist()}, not {expected[first].tolist()}. "
            "Check that the data has the types of the fit, or use `rulekit.distil`."
        )
    log.info("The import agrees with %s on %s.", source.library, counted(rows.height, "row"))


def _tolerance(source: SourceModel) -> float:
    """How far rounding may move the library's sum. A row in another leaf moves it much further."""
    reach = max(map(abs, source.base)) + sum(
        max(max(numbers), -min(numbers)) for tree in source.trees for numbers in tree.values
    )
    reach = reach * source.link.scale / len(source.base) + (
        source.link.name != "identity" or bool(source.classes)
    )
    return float(np.finfo(source.precision).eps) * (math.sqrt(len(source.trees)) + _ROUNDINGS) * reach
