"""Turn a draft into a model, with real names and values in place of codes."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise

import attrs
import numpy as np
from numpy.typing import NDArray

from rulekit.engine.bin_mappers import BinMappers
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.draft import Cut, DraftNode
from rulekit.engine.thresholds import shortest, thresholds
from rulekit.engine.totals import Floats, divide
from rulekit.model.columns import MISSING_KEY, Column, Value
from rulekit.model.conditions import Bound, Condition, Interval, IsMissing, OneOf
from rulekit.model.rule import Outcome
from rulekit.model.splits import CategorySplit, MissingSplit, Split, ThresholdSplit
from rulekit.model.tree import Node, Tree

# Relative errors. A spread is the root of a difference of sums, so it keeps only half the digits.
_LAST_DIGIT, _SUM_ROUNDING, _SPREAD_ROUNDING = 4e-16, 1e-12, 1e-7


@attrs.frozen(eq=False)
class ModelBuilder:
    mappers: BinMappers
    scorer: BoundCriterion
    target: Column
    spellings: Mapping[str, Mapping[str, tuple[str, ...]]]
    positive: Value | None = None

    def tree(self, root: DraftNode, method: str) -> Tree:
        drafts = list(root.walk())
        position = {draft: index for index, draft in enumerate(drafts)}
        cuts = [draft.cut for draft in drafts if draft.cut]
        splits = iter(self.splits(cuts))
        nodes = tuple(
            Node(outcome, next(splits), tuple(map(position.__getitem__, draft.children)))
            if draft.cut
            else Node(outcome)
            for draft, outcome in zip(drafts, self.outcomes(np.array([d.stats for d in drafts])), strict=True)
        )
        output = self.scorer.criterion.output
        return Tree(
            target=Column(output, "Float64") if output else self.target,
            classes=() if output else self.scorer.setup.classes,
            features=self.features(node.split for node in nodes if node.split),
            method=method,
            positive=None if output else self.positive,
            nodes=nodes,
        )

    def features(self, tests: Iterable[Split | Condition]) -> tuple[Column, ...]:
        """Only the tested columns keep their categories: a model holds no more of the data than it needs."""
        named: dict[str, set[Value]] = {}  # the words for missing that the tests name
        for test in tests:
            words = self._missing_words(test.column)
            named.setdefault(test.column, set()).update(
                set(words).intersection(test.constants) if words else ()
            )
        features = [
            attrs.evolve(column, categories=()) if column.categories else column
            for column in self.mappers.columns
        ]
        for index, column in enumerate(features):
            if column.kind == "text" and column.name in named:
                seen = (*self.categories(index, np.arange(1, self.mappers[index].width)), *named[column.name])
                features[index] = attrs.evolve(column, categories=tuple(sorted(map(str, seen))))
        return tuple(features)

    def categories(self, column: int, codes: Iterable[int]) -> tuple[Value, ...]:
        """The values behind codes, sorted, with every spelling that was read as each.

        Behind code 0 are the words that were read as missing, such as N/A. Raw data still holds them.
        """
        spellings = self.spellings.get(self.mappers[column].column.name)
        ordered = np.sort(codes if isinstance(codes, np.ndarray) else np.fromiter(codes, np.intp))
        if not spellings:
            found = self._labels[column][ordered[ordered > 0]].tolist()
            return tuple(found if self.mappers[column].levels is None else sorted(found))
        labels = self._labels[column][ordered].tolist()
        spelt = (
            spellings.get(label, (label,) if code else ())
            for code, label in zip(ordered, labels, strict=True)
        )
        return tuple(sorted(chain.from_iterable(spelt)))

    def range_condition(self, column: int, low: float | None, high: float | None, missing: bool) -> Condition:
        """Passes the numbers above `low` and up to `high`. Among ordered categories, that is a set."""
        mapper = self.mappers[column]
        if mapper.levels is not None:
            inside = (mapper.edges > (-np.inf if low is None else low)) & (
                mapper.edges <= (np.inf if high is None else high)
            )
            return self.set_condition(column, (np.flatnonzero(inside) + 1).tolist(), False, missing)
        lower = None if low is None else Bound(mapper.value(low), inclusive=False)
        upper = None if high is None else Bound(mapper.value(high), inclusive=True)
        return Interval(mapper.column.name, lower, upper, missing)

    def set_condition(self, column: int, codes: Sequence[int], negated: bool, missing: bool) -> Condition:
        """Passes the categories with these codes or, if negated, all others."""
        name, negated = self.mappers[column].column.name, negated if codes else not missing
        if values := self.categories(column, (*codes, 0) if missing != negated else codes):
            return OneOf(name, values, negated, missing)
        return IsMissing(name, missing)

    def splits(self, cuts: Sequence[Cut]) -> list[Split]:
        if not cuts:
            return []
        gaps = np.array([(cut.low, cut.high) for cut in cuts])
        numbers = thresholds(self.mappers, np.array([cut.column for cut in cuts]), gaps[:, 0], gaps[:, 1])
        return [self._split(cut, number) for cut, number in zip(cuts, numbers.tolist(), strict=True)]

    def outcomes(self, stats: Floats) -> list[Outcome]:
        scorer, setup = self.scorer, self.scorer.setup
        totals = scorer.totals(stats)
        predictions, support = scorer.predict(totals), _tidy(totals.support).tolist()
        if scorer.predicts_class:
            labels = [setup.classes[index] for index in predictions.astype(int).tolist()]
            return list(map(Outcome, labels, support, map(tuple, _tidy(stats[:, : setup.n_slots]).tolist())))
        if scorer.criterion.output:
            return list(map(Outcome, _tidy(predictions).tolist(), support))
        deviations = np.sqrt(divide(totals.squared_errors, totals.weights) * ~scorer.is_pure(totals))
        noise = _SUM_ROUNDING * abs(predictions - setup.center) + _LAST_DIGIT * abs(predictions)
        means, spreads = _tidy(predictions, noise), _tidy(deviations, _SPREAD_ROUNDING * deviations)
        return list(map(Outcome, means.tolist(), support, [()] * len(means), spreads.tolist()))

    def _split(self, cut: Cut, number: float) -> Split:
        mapper = self.mappers[cut.column]
        if number == math.inf:
            name, words = mapper.column.name, self._missing_words(mapper.column.name)
            return CategorySplit(name, ((), words), missing=1, unseen=0) if words else MissingSplit(name)
        codes, branches = cut.codes, cut.branches
        if mapper.levels is not None:
            codes, branches = np.arange(1, mapper.width), (mapper.edges > number).astype(np.int64)
        elif not math.isnan(number):
            return ThresholdSplit(mapper.column.name, mapper.value(number), cut.missing)
        if cut.missing != cut.unseen:
            codes, branches = np.append(codes, 0), np.append(branches, cut.missing)
        ends = np.bincount(branches, minlength=cut.missing + 1).cumsum().tolist()
        codes = codes[branches.astype(np.uint16).argsort(kind="stable")]
        values = tuple(self.categories(cut.column, codes[slice(*span)]) for span in pairwise([0, *ends]))
        return CategorySplit(mapper.column.name, values, cut.missing, cut.unseen)

    def _missing_words(self, name: str) -> tuple[str, ...]:
        return tuple(sorted(self.spellings.get(name, {}).get(MISSING_KEY, ())))

    @functools.cached_property
    def _labels(self) -> list[NDArray[np.object_]]:
        """The label of each code of each column. A column of numbers has only the missing code."""
        mappers = (self.mappers[index] for index in range(len(self.mappers)))
        each = (mapper.levels if mapper.ordered else mapper.labels for mapper in mappers)
        return [np.array([MISSING_KEY, *([] if own is None else own.to_list())], object) for own in each]


def _tidy(numbers: Floats, noise: Floats | None = None) -> Floats:
    """Drop the digits that only rounding in a sum put there: 0.3, not 0.30000000000000004."""
    ragged, tidy = numbers != np.round(numbers), numbers.copy()
    if ragged.any():
        slack = (_SUM_ROUNDING * abs(numbers) if noise is None else noise)[ragged]
        tidy[ragged] = shortest(numbers[ragged] - slack, np.nextafter(numbers[ragged] + slack, np.inf))
    return tidy + 0.0
