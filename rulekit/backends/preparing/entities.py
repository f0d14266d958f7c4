"""Find the rows of one entity, such as a person seen in several periods, where no identifier names it.

A key is a list of the columns that stay the same for an entity. A column's chance is that of two random
rows agreeing in it.
"""

import functools
from collections.abc import Iterator

import numpy as np
import polars as pl

from rulekit.backends.preparing.times import is_calendar
from rulekit.backends.preparing.vocabulary import Hint, hint_of
from rulekit.engine.bin_mappers import BinMappers
from rulekit.engine.binning import Codes
from rulekit.engine.folds import Hashes, combined, value_hashes
from rulekit.engine.totals import Floats, Ints
from rulekit.model.columns import anonymous

SMALLEST_GROUP = 1.1  # rows, on average: fewer repeats do little harm
_FEWEST_GROUPS = 20  # fewer are categories, which new rows will repeat, and would not fill the folds
# Copies, and groups that leave most rows alone, must be many and small. Or they are just common values.
_FEWEST_COPIED, _MOST_COPIES = 50, 60
_FEWEST_PAIRS = 20
_BY_CHANCE = 0.05  # rows are one entity if chance explains at most this share of their agreeing pairs
_CONSTANT = 0.95  # the share of an entity's pairs of rows that agree in a column which describes it
_RARELY = 0.1  # a chance, or a share of one, that is too small for coincidence
_SIGNIFICANT = 4  # standard errors
_LEAST_CORRELATION = 0.15  # of the target within an entity: with less, little can be learned by heart
_ALIKE = 1.1  # chances within this factor are the same
_IN_RUNS = 0.7  # a column comes in runs if it changes at most this often, relative to chance
_TOGETHER = 1.3  # columns change together if their numbers of runs are within this factor
_IRREGULAR, _SPARSE = 0.5, 0.02  # shares of the possible values in a column's range that occur
_FINE, _LONG_SERIES = 0.03, 5  # a chance, and a number of rows
_NEAR = 0.05  # of a column's ranks: a smaller step from one row to the next is a drift
_ANCHORS, _KEY_COLUMNS, _SEARCHED_COLUMNS, _COMPARED_PAIRS = 4, 4, 100, 4000  # these bound the time


def group_size(hashes: Hashes, n_rows: int) -> float:
    """The size of the average row's group, in a table of `n_rows` of which these are a sample."""
    return 1 + _chance(_sizes(hashes)) * (n_rows - 1)


class EntitySearch:
    """A sample, in which rows that agree more often than chance allows are looked for."""

    def __init__(self, sample: pl.DataFrame, n_rows: int, mappers: BinMappers, target: str) -> None:
        self._columns = [sample.get_column(column.name) for column in mappers.columns]
        self._ordered, self._n_rows, self._target = mappers.ordered, n_rows, sample.get_column(target)
        hashes = np.array([value_hashes(series) for series in self._columns])  # (column, row)
        self._hashes, self._whole_rows = hashes[:_SEARCHED_COLUMNS], combined(hashes)
        self._sizes = [_sizes(column) for column in self._hashes]
        self._chances = np.array([_chance(sizes) for sizes in self._sizes])
        self._n_pairs = sample.height * (sample.height - 1) / 2
        self._row_sizes = _sizes(self._whole_rows)
        # Equal rows, as in a table of counts, come in runs and in round numbers without being a panel.
        self._mostly_copies = len(self._row_sizes) < sample.height / 2

    def key(self) -> list[int]:
        """The columns that describe an entity with several rows; all of them, if the rows are copies."""
        for found in self._candidates():
            key = self._completed(found)
            if self._is_entity(key):
                return key
        return list(range(len(self._columns))) if self._has_copies() else []

    def _candidates(self) -> Iterator[list[int]]:
        chances = self._chances
        repeating = np.flatnonzero((chances < _CONSTANT) & (chances * self._n_pairs >= _FEWEST_PAIRS))
        finest_first = repeating[chances[repeating].argsort(kind="stable")]
        if self._ordered.any() and not self._mostly_copies:
            yield from self._balanced(finest_first.tolist())
            yield from self._in_runs(finest_first)
        anchors = finest_first[chances[finest_first] <= 1 / _FEWEST_GROUPS].tolist()
        for anchor in anchors[:_ANCHORS]:
            # A coarse column is worth the time only if each of its values could be one long series.
            if chances[anchor] <= _FINE or self._sizes[anchor].min() >= _LONG_SERIES:
                yield from self._grown_from(anchor)
        for anchor in anchors:
            # A measurement this fine would hardly repeat, unless the same thing was measured again.
            recurs = _mostly_repeat(self._sizes[anchor])
            if recurs and self._columns[anchor].dtype.is_integer() and self._fill(anchor) < _SPARSE:
                yield [anchor]

    def _balanced(self, columns: list[int]) -> Iterator[list[int]]:
        """Where every entity has six rows, each of its values occurs a multiple of six times."""
        divisors = {
            column: np.gcd.reduce(self._sizes[column]) for column in columns if self._sizes[column].min() > 1
        }
        periods = next((divisor for divisor in divisors.values() if divisor > 1), 0)
        key: list[int] = []
        for column, divisor in divisors.items() if periods else ():
            if divisor > 1 and np.gcd.reduce(_sizes(combined(self._hashes[[*key, column]]))) > 1:
                key.append(column)
        if key and self._is_irregular(key):
            yield key

    def _in_runs(self, columns: Ints) -> Iterator[list[int]]:
        """In a table sorted by entity, its columns change together. Those of a sort key change in turn."""
        changes = (self._hashes[:, 1:] != self._hashes[:, :-1])[columns]
        rates = np.count_nonzero(changes, axis=1) / changes.shape[1] / (1 - self._chances[columns])
        for rate in rates[rates < _IN_RUNS][:_ANCHORS]:
            alike = (rates < rate * _TOGETHER) & (rates > rate / _TOGETHER)
            key = columns[alike].tolist()
            if (
                len(key) > 1
                and changes[alike].any(axis=0).mean() < rate * _TOGETHER
                and self._is_irregular(key)
            ):
                yield key

    def _grown_from(self, anchor: int) -> Iterator[list[int]]:
        """Add the column that agrees most wherever the key does, until the key picks out entities."""
        key, chances = [anchor], self._chances
        while len(key) <= _KEY_COLUMNS:
            hashes = combined(self._hashes[key])
            first, second = _pairs_of(hashes)
            if len(first) < _FEWEST_PAIRS:
                return
            agreement = self._agreement(first, second)
            constant = np.flatnonzero(agreement >= _CONSTANT)
            noise = _SIGNIFICANT * np.sqrt(chances * (1 - chances) / len(first))
            # Merely correlated columns have neither: others that they fix, nor a period that never repeats.
            fixes_others = chances[np.setdiff1d(constant, key)].prod() <= _RARELY
            has_period = ((agreement < _RARELY * chances) & (chances * len(first) >= _FEWEST_PAIRS / 2)).any()
            sizes = _sizes(hashes)
            if (fixes_others or has_period) and chances[constant].prod() <= _BY_CHANCE * _chance(sizes):
                yield key
                return
            # The share of pairs that are one entity, going by each column, where that stands out from chance.
            excess = np.where(agreement > chances + noise, (agreement - chances) / (1 - chances + 1e-12), 0)
            excess[constant] = 0
            if not excess.any():
                # Entities that share a coarse key do meet in a period, but less often than by chance.
                has_period = (agreement < np.minimum(_IN_RUNS * chances, chances - noise)).any()
                if (
                    has_period
                    and _mostly_repeat(sizes)
                    and not self._mostly_copies
                    and self._is_irregular(key)
                ):
                    yield key
                return
            key.append(int(excess.argmax()))

    def _agreement(self, first: Ints, second: Ints) -> Floats:
        """For each column, the share of these pairs of rows that agree in it."""
        shares: Floats = (self._hashes.take(first, axis=1) == self._hashes.take(second, axis=1)).mean(axis=1)
        return shares

    def _completed(self, key: list[int]) -> list[int]:
        """With every column that the key fixes."""
        constant = self._agreement(*_pairs_of(combined(self._hashes[key]))) >= _CONSTANT
        is_copy = constant.all() and len(constant) == len(self._columns)
        return np.flatnonzero(constant & (is_copy | (self._chances < _CONSTANT))).tolist()

    def _is_entity(self, key: list[int]) -> bool:
        hashes = combined(self._hashes[key])
        sizes = _sizes(hashes)
        chance = _chance(sizes)
        are_copies = len(key) > 1 and (self._mostly_copies or len(key) == len(self._columns))
        is_panel = not are_copies and _mostly_repeat(sizes)
        if not self._has_size(chance, is_panel):
            return False
        # A category that tells the groups apart by itself, such as a shop, is there to be learned.
        if any(self._is_category(column) and self._chances[column] < _ALIKE * chance for column in key):
            return False
        first, second = _pairs_of(hashes)
        return _likeness(self._target, first, second) > max(_LEAST_CORRELATION, 2 / np.sqrt(len(first)))

    def _has_copies(self) -> bool:
        """Rows that are alike by chance, or that differ in the target, are evidence of their own."""
        chance = _chance(self._row_sizes)
        if not self._has_size(chance, is_panel=False) or self._chances.prod() > _BY_CHANCE * chance:
            return False
        first, second = _pairs_of(self._whole_rows)
        target = value_hashes(self._target)
        return bool((target[first] == target[second]).mean() >= _CONSTANT)

    def _has_size(self, chance: float, is_panel: bool) -> bool:
        n_rows = self._n_rows
        largest = n_rows / _FEWEST_GROUPS if is_panel else min(_MOST_COPIES, n_rows / _FEWEST_COPIED)
        return SMALLEST_GROUP <= 1 + chance * (n_rows - 1) <= largest

    def _is_category(self, column: int) -> bool:
        return not self._ordered[column] or hint_of(self._columns[column].name) is Hint.CATEGORY

    def _is_irregular(self, key: list[int]) -> bool:
        """Not a cross of categories or a grid of numbers, whose cells new rows will repeat."""
        key = self._without_redundant(key)
        if all(map(self._is_category, key)):
            return False
        if len(key) == 1:
            return self._fill(key[0]) < _IRREGULAR
        return bool(self._key_chance(key) > _ALIKE * self._chances[key].prod())

    def _without_redundant(self, key: list[int]) -> list[int]:
        """A shop fixes its floor area, which then adds nothing to the key."""
        kept: list[int] = []
        chance = 1.0
        for column in sorted(key, key=self._is_category, reverse=True):
            if (finer := self._key_chance([*kept, column])) * _ALIKE < chance:
                kept, chance = [*kept, column], finer
        return kept

    def _key_chance(self, key: list[int]) -> float:
        return _chance(_sizes(combined(self._hashes[key])))

    def _fill(self, column: int) -> float:
        """The share that occur of the values that the column's range and precision allow."""
        series = anonymous(self._columns[column])
        if not series.dtype.is_numeric():
            return 1
        values = np.unique(series.cast(pl.Float64).to_numpy())
        values = values[np.abs(values) < 2**62]
        if len(values) < _FEWEST_GROUPS or is_calendar(values):
            return 1
        gaps = np.diff(values)
        step = np.gcd.reduce(gaps.astype(np.int64)) if series.dtype.is_integer() else gaps.min()
        return float(len(gaps) * step / gaps.sum())


def drifting_runs(codes: Codes, mappers: BinMappers, target: pl.Series) -> Ints | None:
    """The entity of each row, in a table sorted by entity whose columns drift a little within each.

    Between entities, several columns and the target jump together. Those of a time series do not.
    """
    fine = np.flatnonzero(mappers.ordered & (mappers.widths > 1 / _NEAR))[:_SEARCHED_COLUMNS]
    if len(fine) < 2:
        return None
    reach = _NEAR * mappers.widths[fine, None]
    head = codes[fine, :_COMPARED_PAIRS].astype(np.int32)
    jump_rates = (np.abs(np.diff(head)) > reach).mean(axis=1)
    by_chance = (np.abs(head - np.roll(head, head.shape[1] // 3, axis=1)) > reach).mean(axis=1)
    drifting = (jump_rates < _IN_RUNS * by_chance) & (jump_rates * head.shape[1] >= _FEWEST_GROUPS)
    if np.count_nonzero(drifting) < 2:
        return None
    jumps = np.abs(np.diff(codes[fine[drifting]].astype(np.int32))) > reach[drifting]
    if np.count_nonzero(jumps.sum(axis=0) > 1) < np.count_nonzero(jumps.any(axis=0)) / 2:
        return None
    between = jumps.any(axis=0)
    inside, across = np.flatnonzero(~between), np.flatnonzero(between)
    if len(inside) < len(across) / 2:
        return None
    if _likeness(target, inside, inside + 1) - _likeness(target, across, across + 1) < 2 * _LEAST_CORRELATION:
        return None
    return np.append(0, between.cumsum())


def _likeness(target: pl.Series, first: Ints, second: Ints) -> float:
    """The correlation of the target within pairs of rows. Where it is low, parting them does no harm."""
    hashes = value_hashes(target)
    chance = _chance(_sizes(hashes))
    if chance == 1:
        return 0
    agreement = float((hashes[first] == hashes[second]).mean() - chance) / (1 - chance)
    if not target.dtype.is_numeric():
        return agreement
    numbers = anonymous(target).cast(pl.Float64).to_numpy()
    ranks = np.unique(numbers, return_inverse=True)[1].astype(float)
    ranks -= ranks.mean()
    return max(agreement, float((ranks[first] * ranks[second]).mean() / (ranks * ranks).mean()))


def _sizes(hashes: Hashes) -> Ints:
    """How many rows have each hash."""
    ordered = np.sort(hashes)
    return np.diff(np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]])))


def _mostly_repeat(sizes: Ints) -> bool:
    """Whether the typical value has several rows. A few common values among single ones do not count."""
    return bool(np.count_nonzero(sizes > 1) > len(sizes) / 2)


def _chance(sizes: Ints) -> float:
    """That two different rows are in the same group."""
    n_rows = int(sizes.sum())
    return float(sizes @ sizes - n_rows) / max(n_rows * (n_rows - 1), 1)


@functools.lru_cache(maxsize=1)
def _permutation(count: int) -> Ints:
    return np.random.default_rng(0).permutation(count)


def _pairs_of(hashes: Hashes) -> tuple[Ints, Ints]:
    """Some random pairs of rows with the same hash."""
    shuffled = _permutation(len(hashes))
    order = shuffled[hashes[shuffled].argsort()]
    ties = np.flatnonzero(hashes[order[1:]] == hashes[order[:-1]])
    ties = ties[:: len(ties) // _COMPARED_PAIRS + 1]
    return order[ties], order[ties + 1]
