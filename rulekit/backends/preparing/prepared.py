"""What a fit knows of its table before any tree grows, wherever the rows live."""

import abc
import functools
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
import polars as pl

from rulekit.backends.preparing.dependence import fold_scheme
from rulekit.backends.preparing.options import DataOptions, as_rows
from rulekit.backends.preparing.target import EncodedTarget, positive_class
from rulekit.backends.preparing.weights import class_steering
from rulekit.base.errors import counted, listed, log
from rulekit.base.threads import Workers
from rulekit.engine.bin_mappers import BinMappers
from rulekit.engine.binning import SAMPLE_ROWS, Codes
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.counting import Backend
from rulekit.engine.criterion import Criterion
from rulekit.engine.folds import FoldScheme
from rulekit.engine.model_builder import ModelBuilder
from rulekit.engine.totals import Floats, Setup
from rulekit.model.base import class_name
from rulekit.tables import Spellings


@attrs.frozen(eq=False, kw_only=True)
class PreparedTable(abc.ABC):
    spellings: Spellings
    options: DataOptions
    workers: Workers
    target: EncodedTarget  # off memory, its values are those of a sample
    mappers: BinMappers
    identifiers: tuple[str, ...]  # the columns that were left out as such; not free text
    mean_exposure: float = 1

    @property
    @abc.abstractmethod
    def n_rows(self) -> int:
        """The rows that have a target and weigh something."""

    @property
    @abc.abstractmethod
    def sample(self) -> pl.DataFrame:
        """Some of those rows, at random; all, if they are few."""

    @functools.cached_property
    def scheme(self) -> FoldScheme:
        """How rows are held out."""
        scheme = fold_scheme(
            self.sample, self.n_rows, self.mappers, self.identifiers, self.options, self._in_memory()
        )
        if scheme.unit and not self.options.group:
            log.info("Rows repeat, so folds keep %s together. To choose otherwise, set group.", scheme.unit)
        return scheme

    def _in_memory(self) -> tuple[pl.DataFrame, Codes] | None:
        """All rows in their order, and their bin codes."""
        return None

    @abc.abstractmethod
    def slot_weights(self) -> Floats:
        """The weight of each class; in regression, that of the table."""

    @abc.abstractmethod
    def backend(self, scorer: BoundCriterion) -> Backend: ...

    def default_leaves(self, pruned: bool) -> int | None:
        """The most leaves to grow when neither the user nor the algorithm sets a limit."""
        return None

    def scorer(self, criterion: Criterion, criterion_options: Any, min_leaf: float) -> BoundCriterion:
        target, counts, center, some = self.target, self.slot_weights(), 0.0, np.empty(0)
        if not target.classes:
            # A middling value of the data keeps sums of squares small, and sums of whole numbers exact.
            some = np.sort(target.values[:: len(target.values) // SAMPLE_ROWS + 1])
            center = float(some[len(some) // 2])
        class_weights, costs = class_steering(self.options, target.classes, counts)
        positive = positive_class(self.options.positive, target.classes)
        if criterion.output and len(target.classes) == 2 and positive is None:
            log.warning(
                "The %s is about the class %r. To choose, set positive.",
                criterion.output,
                class_name(target.classes[-1]),
            )
        setup = Setup(
            target=target.column.name,
            classes=target.classes,
            features=tuple(column.name for column in self.mappers.columns),
            n_categories=(self.mappers.widths - 1) * ~self.mappers.ordered,
            weight=float(counts.sum()),
            least_target=target.least,
            sorted_targets=some,
            min_leaf=as_rows(min_leaf, float(counts.sum())),
            positive=positive,
            options=criterion_options,
            center=center,
            exposure=self.options.exposure,
            mean_exposure=self.mean_exposure,
            class_weights=class_weights,
        )
        return BoundCriterion.of(criterion, setup, costs)

    def builder(self, scorer: BoundCriterion) -> ModelBuilder:
        positive, classes = scorer.setup.positive, scorer.setup.classes
        # A model that names none is taken to mean its last class in sorted order.
        if self.options.positive is None and classes and positive == max(classes):
            positive = None
        return ModelBuilder(self.mappers, scorer, self.target.column, self.spellings, positive=positive)

    def announce(self, readings: Mapping[str, str]) -> None:
        read_as: dict[str, list[str]] = {}
        for column in (*self.mappers.columns, self.target.column) if readings else ():
            read_as.setdefault(readings[column.name], []).append(column.name)
        for words, names in read_as.items():
            log.info("Read as %s: %s", words, listed(names))
        n_classes = len(self.target.classes)
        classes = f", {n_classes} class{'' if n_classes == 1 else 'es'}" if n_classes else ""
        sizes = counted(self.n_rows, "row"), counted(len(self.mappers), "column")
        task = f"a rate per {self.options.exposure!r}" if self.options.exposure else self.target.task
        log.info("Learning %r (%s%s) from %s and %s.", self.options.target, task, classes, *sizes)
