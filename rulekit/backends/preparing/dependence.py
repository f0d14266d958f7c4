"""Find the rows that are not independent of each other, and so must be held out together.

Every backend decides this here, from the same kind of random sample.
"""

from collections.abc import Collection, Mapping, Sequence

import attrs
import numpy as np
import polars as pl

from rulekit.backends.preparing.options import DataOptions
from rulekit.base.errors import RulekitError, listed, unknown
from rulekit.engine.bin_mappers import BinMappers
from rulekit.engine.folds import FoldScheme, Hashes, Timeline, combined, group_hashes, value_hashes
from rulekit.engine.totals import Floats, Ints, Mask
from rulekit.model.columns import Column

SAMPLE_ROWS = 20_000

_FEWEST_GROUPS = 50  # fewer are categories, which new rows will repeat, and would not fill the folds
_FEWEST_IDENTIFIED = 10  # groups of an identifier, which is known to be no category
_SMALLEST_GROUP = 1.1  # rows, on average: fewer repeats do little harm
_LARGEST_GROUP = 60  # five years of months; more are the cells of a table, which new rows will repeat
_FEWEST_PAIRS = 20
_BY_CHANCE = 0.05  # rows are one entity if chance explains at most this share of their agreeing pairs
_CONSTANT = 0.95  # the share of an entity's pairs of rows that agree in a column which describes it
_LEAST_CORRELATION = 0.15  # of the target within an entity: with less, little can be learned by heart
_ANCHOR_CHANCE = 0.03  # a search starts from columns in which two rows agree at most this often
_ANCHORS, _KEY_COLUMNS, _SEARCHED_COLUMNS, _COMPARED_PAIRS = 4, 4, 100, 4000  # these bound the time


def check_fold_columns(schema: Mapping[str, pl.DataType], options: DataOptions) -> None:
    for name in options.fold_columns:
        if name not in schema:
            raise unknown("column", name, schema)
        if name == options.target:
            raise RulekitError(f"The target {name!r} cannot decide the folds. Name another column.")
        if not Column.of(name, schema[name]).ordered and name == options.time:
            raise RulekitError(
                f"Column {name!r} is {schema[name]}, so it does not tell which rows are later. "
                "Make it dates or numbers."
            )


def fold_scheme(
    sample: pl.DataFrame, n_rows: int, mappers: BinMappers, identifiers: Collection[str], options: DataOptions
) -> FoldScheme:
    """`sample` holds some or all of the table's `n_rows`, drawn at random."""
    timeline = Timeline.of(options.time, sample.get_column(options.time)) if options.time else None
    if options.group:
        return FoldScheme(options.group, f"the rows of each {listed(options.group)}", timeline)
    if name := _repeating(sample, n_rows, identifiers):
        return FoldScheme((name,), f"the rows of each {name!r}", timeline)
    names = tuple(column.name for column in mappers.columns)
    if not names or n_rows < _FEWEST_GROUPS * _SMALLEST_GROUP:
        return FoldScheme(timeline=timeline)
    rows = _Rows.of(sample, names, n_rows, options.target)
    if key := rows.entity_columns(~mappers.ordered):
        groups = tuple(names[column] for column in key)
        unit = "the copies of a row" if len(key) == len(names) else f"rows with the same {listed(groups)}"
        return FoldScheme(groups, unit, timeline)
    return FoldScheme(timeline=timeline)


def agreeing_pairs(hashes: Hashes) -> float:
    """How many pairs of rows have the same hash."""
    ordered = np.sort(hashes)
    sizes = np.diff(np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]])))
    return float(sizes @ (sizes - 1)) / 2


def _group_size(pairs: float, n_sampled: int, n_rows: int) -> float:
    """The size in the whole table of the average row's group."""
    return 1 + 2 * pairs / n_sampled * (n_rows / n_sampled)


def _repeating(sample: pl.DataFrame, n_rows: int, identifiers: Collection[str]) -> str | None:
    """The identifier with the largest groups: those of a household hold those of its members."""
    sizes = {}
    for name in identifiers:
        pairs = agreeing_pairs(group_hashes([sample.get_column(name)]))
        size = _group_size(pairs, sample.height, n_rows)
        if _SMALLEST_GROUP <= size <= n_rows / _FEWEST_IDENTIFIED:
            sizes[name] = size
    return max(sizes, key=sizes.__getitem__, default=None)


@attrs.frozen(eq=False)
class _Rows:
    """A sample, in which rows that agree more often than chance allows are looked for."""

    hashes: Hashes  # (column, row)
    chances: Floats  # that two rows agree in each column
    target: Hashes
    target_numbers: Floats | None  # unless it is text
    n_rows: int

    @classmethod
    def of(cls, sample: pl.DataFrame, names: Sequence[str], n_rows: int, target: str) -> "_Rows":
        hashes = np.array([value_hashes(sample.get_column(name)) for name in names])
        chances = np.array([_chance(column) for column in hashes[:_SEARCHED_COLUMNS]])
        truth = sample.get_column(target)
        numbers = truth.alias("").cast(pl.Float64).to_numpy() if truth.dtype.is_numeric() else None
        return cls(hashes, chances, value_hashes(truth), numbers, n_rows)

    def entity_columns(self, is_category: Mask) -> list[int]:
        """The columns that describe an entity with several rows; all of them, if the rows are copies."""
        fine = np.flatnonzero((self.chances <= _ANCHOR_CHANCE) & (self._pairs(self.chances) >= _FEWEST_PAIRS))
        for anchor in fine[self.chances[fine].argsort(kind="stable")][:_ANCHORS].tolist():
            key = self._grown_from(anchor)
            # A category that tells the groups apart by itself, such as a shop, is there to be learned.
            chance = _chance(combined(self.hashes[key])) if key else 0
            if key and not any(is_category[column] and self.chances[column] < 1.1 * chance for column in key):
                return key
        return list(range(len(self.hashes))) if self._has_copies() else []

    def _has_copies(self) -> bool:
        """Rows that are alike by chance, or that differ in the target, are evidence of their own."""
        hashes = combined(self.hashes)
        if not self._are_entities(hashes, self.chances.prod()):
            return False
        first, second = _pairs_of(hashes)
        return bool((self.target[first] == self.target[second]).mean() >= _CONSTANT)

    def _grown_from(self, anchor: int) -> list[int]:
        """Add the column that agrees most wherever the key does, until the key picks out entities."""
        key, searched = [anchor], self.hashes[: len(self.chances)]
        while len(key) <= _KEY_COLUMNS:
            hashes = combined(searched[key])
            first, second = _pairs_of(hashes)
            if len(first) < _FEWEST_PAIRS:
                break
            agreement = (searched[:, first] == searched[:, second]).mean(axis=1)
            constant = np.flatnonzero(agreement >= _CONSTANT)
            # Merely correlated columns have neither: others that they fix, nor a period that never repeats.
            fixes_others = self.chances[np.setdiff1d(constant, key)].prod() <= 0.1
            has_period = ((agreement < 0.1 * self.chances) & (self.chances * len(first) >= 10)).any()
            if (fixes_others or has_period) and self._are_entities(hashes, self.chances[constant].prod()):
                telling = constant[self.chances[constant] < _CONSTANT]
                is_copy = len(constant) == len(self.hashes)
                return (
                    (constant if is_copy else telling).tolist() if self._share_target(first, second) else []
                )
            # The share of pairs that are one entity, going by each column, where that stands out from chance.
            excess = (agreement - self.chances) / (1 - self.chances + 1e-12)
            excess[excess < 4 * np.sqrt(self.chances / (1 - self.chances + 1e-12) / len(first))] = 0
            excess[constant] = 0
            if excess.max() <= 0:
                break
            key.append(int(excess.argmax()))
        return []

    def _are_entities(self, hashes: Hashes, chance: float) -> bool:
        pairs = agreeing_pairs(hashes)
        size = _group_size(pairs, len(hashes), self.n_rows)
        largest = min(_LARGEST_GROUP, self.n_rows / _FEWEST_GROUPS)
        return _SMALLEST_GROUP <= size <= largest and bool(self._pairs(chance) <= _BY_CHANCE * pairs)

    def _share_target(self, first: Ints, second: Ints) -> bool:
        """Whether one row of a pair tells of the other's target. If not, parting them does no harm."""
        least, chance = max(_LEAST_CORRELATION, 2 / np.sqrt(len(first))), _chance(self.target)
        if (self.target[first] == self.target[second]).mean() - chance > least * (1 - chance):
            return True
        if self.target_numbers is None:
            return False
        ranks = np.unique(self.target_numbers, return_inverse=True)[1].astype(float)
        ranks -= ranks.mean()
        return bool((ranks[first] * ranks[second]).mean() > least * (ranks * ranks).mean())

    def _pairs(self, chance: Floats | float) -> Floats:
        """How many pairs of the sample agree, at that chance."""
        return np.asarray(chance * (len(self.target) * (len(self.target) - 1) / 2), float)


def _chance(hashes: Hashes) -> float:
    return agreeing_pairs(hashes) / max(len(hashes) * (len(hashes) - 1) / 2, 1)


def _pairs_of(hashes: Hashes) -> tuple[Ints, Ints]:
    """Some random pairs of rows with the same hash."""
    shuffled = np.random.default_rng(0).permutation(len(hashes))
    order = shuffled[hashes[shuffled].argsort()]
    ties = np.flatnonzero(hashes[order[1:]] == hashes[order[:-1]])
    ties = ties[:: len(ties) // _COMPARED_PAIRS + 1]
    return order[ties], order[ties + 1]
