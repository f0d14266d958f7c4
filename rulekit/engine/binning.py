"""Turn each column into small integer codes, once."""

import functools

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.base.threads import need_polars_threads
from rulekit.engine.bin_mappers import LARGEST, BinMapper, ticks
from rulekit.engine.binning_kernels import find_bins, number_hashes
from rulekit.engine.totals import Floats, read_only
from rulekit.model.columns import EXACT_IN_A_FLOAT, Column, kind_of

Codes = NDArray[np.uint16]

MAX_CODES = 65_000
SAMPLE_ROWS = 16_384  # enough to place 256 bins; the chosen cut is refined on the raw values anyway
_SMALL_ROWS, _SMALL_TOTALS = 20_000, 4_000_000  # within both, searching every value is about as quick
_GRID_CELLS = 8192  # of the look-up table that shortens the search for a bin; it stays in the cache
_BLOCK = 32_768  # values that stay in the cache between steps


@attrs.frozen
class Resolution:
    whole: int  # a column with up to this many distinct values keeps them all
    bins: int = 256  # any other gets about this many bins

    @classmethod
    def suiting(cls, rows: int, columns: int, n_classes: int, max_bins: int | None) -> "Resolution":
        if max_bins:
            return cls(max_bins, max_bins)
        small = rows <= _SMALL_ROWS and rows * columns * max(n_classes, 3) <= _SMALL_TOTALS
        if small:
            return cls(whole=MAX_CODES)
        # With few columns a tree cuts each more finely, and more bins cost little.
        bins = min(max(4096 // max(columns, 1), 256), 2048)
        return cls(max(bins, 1024), bins)


def sample_rows(n_rows: int, seed: int) -> NDArray[np.int64]:
    """Rows to place bins by. Random, so that a sorted table is no worse off."""
    if n_rows <= SAMPLE_ROWS:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).integers(n_rows, size=SAMPLE_ROWS))


def distinct_labels(series: pl.Series) -> pl.Series:
    labels = series.unique().drop_nulls()
    return (labels.cast(pl.String) if kind_of(labels.dtype) == "text" else labels).sort()


def find_categories(series: pl.Series, codes: Codes) -> pl.Series:
    """The sorted distinct labels, with `codes` filled as by `code_categories` unless there are too many."""
    series = series.fill_nan(None) if series.dtype.is_float() else series
    labels = code_distinct(series, codes, as_text=kind_of(series.dtype) == "text")
    return distinct_labels(series) if labels is None else labels


def code_distinct(series: pl.Series, codes: Codes, as_text: bool) -> pl.Series | None:
    """The sorted distinct values, with `codes` set to 1 + each row's place among them; None if too many."""
    room = min(len(series), MAX_CODES + 1)
    first_rows, size = np.empty(room, np.int64), 1 << (2 * room).bit_length()
    # Hashes are ten times quicker to tell apart than text. The odds that any two agree are below 1 in 10^9.
    hashes = read_only(_hashes(series))
    count = number_hashes(hashes, codes, first_rows, np.empty(size, np.uint64), np.zeros(size, np.int32))
    if count < 0:
        return None
    found = _gathered(series, first_rows[:count])
    found = found.cast(pl.String) if as_text else found
    keys = found.to_physical().to_list()
    present = [place for place, key in enumerate(keys) if key is not None]
    order = np.array(sorted(present, key=keys.__getitem__), np.int64)
    ranks = np.zeros(count, np.uint16)
    ranks[order] = np.arange(1, len(order) + 1)
    for start in range(0, len(codes), _BLOCK):
        ranks.take(codes[start : start + _BLOCK], out=codes[start : start + _BLOCK], mode="wrap")
    return _gathered(found, order)


def _is_plain(series: pl.Series) -> bool:
    """Whether NumPy can see the values as they are, which spares the start of a Polars query."""
    return series.dtype == pl.Int64 and not series.null_count()


def _hashes(series: pl.Series) -> NDArray[np.uint64]:
    if not _is_plain(series):
        return series.hash().to_numpy()
    hashes = series.to_numpy().view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return hashes.byteswap(inplace=True)  # the high bytes are the well mixed ones


def _gathered(series: pl.Series, rows: NDArray[np.int64]) -> pl.Series:
    return pl.Series(series.name, series.to_numpy()[rows]) if _is_plain(series) else series.gather(rows)


def code_categories(labels: pl.Series, series: pl.Series, codes: Codes) -> None:
    """Fill `codes` with 1 + the position of each value among `labels`, which are sorted unless text."""
    if labels.dtype == pl.String:
        positions = series.cast(pl.Enum(labels)).to_physical()
        codes[:] = (positions.cast(pl.UInt16) + 1).fill_null(0).to_numpy()
    else:
        series = series.fill_nan(None) if series.dtype.is_float() else series
        codes[:] = labels.search_sorted(series).to_numpy() + 1
        if series.null_count():
            codes[series.is_null().to_numpy()] = 0


def bin_numbers(
    column: Column, series: pl.Series, resolution: Resolution, sample: NDArray[np.int64], codes: Codes
) -> BinMapper:
    """Fill `codes` for an ordered column, and return its bin mapper."""
    mapper = BinMapper(column)
    numbers = mapper.numbers(series)
    least, greatest = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    if column.kind != "float" and max(-least, greatest) >= EXACT_IN_A_FLOAT:
        need_polars_threads(f"Ranking the very large numbers of {column.name!r}")
        mapper = BinMapper(column, ranked=ticks(series).drop_nulls().unique().sort())
        numbers = mapper.numbers(series)
        least, greatest = 0, np.fmax.reduce(numbers)
    if least < -LARGEST or greatest > LARGEST:  # no finite threshold parts an infinity from the largest float
        numbers = numbers.clip(-LARGEST, LARGEST)
    if column.kind != "float" and greatest - least < min(resolution.whole, len(numbers) // 8):
        return BinMapper(column, _code_narrow_integers(numbers, least, codes), ranked=mapper.ranked)
    every = len(numbers) <= max(resolution.whole, len(sample))
    seen = _sorted(numbers if every else numbers[sample])
    edges = _distinct(seen)
    if len(edges) <= resolution.whole and not every:
        edges = _distinct(_sorted(numbers))
    whole = len(edges) <= resolution.whole
    if not whole:
        edges = bin_edges(seen if len(seen) > resolution.bins else edges, least, greatest, resolution.bins)
    code_numbers(edges, numbers, codes)
    return BinMapper(column, edges, whole, ranked=mapper.ranked)


def code_numbers(edges: Floats, numbers: Floats, codes: Codes) -> None:
    """`numbers` are NaN, or at most the last edge."""
    inner, low, scale = edges[:-1], 0.0, 0.0
    if len(numbers) > _GRID_CELLS and len(inner) > 1:
        with np.errstate(all="ignore"):
            spaced = (_GRID_CELLS - 1) / (inner[-1] - inner[0])
        if 0 < spaced < np.inf:
            low, scale = float(inner[0]), float(spaced)
    # The kernel's own arithmetic, which never puts a smaller number in a later cell.
    in_cell = np.bincount(((inner - low) * scale).astype(np.intp), minlength=1)
    reach = 1 << int(in_cell.max()).bit_length()
    padded, before = np.append(inner, np.full(reach, np.inf)), (in_cell.cumsum() - in_cell).astype(np.uint16)
    find_bins(read_only(np.ascontiguousarray(numbers)), padded, low, scale, before, reach, codes)


def bin_edges(sample: Floats, least: float, greatest: float, bins: int) -> Floats:
    """Upper edges from a sorted sample: mostly quantiles, with extra ones in the tails.

    In a heavy tail a few rows span most of the range, and a regression tree needs many cuts among them.
    """
    ranks, steps = _places_of_edges(len(sample), bins)
    even = max(least, -LARGEST) * (1 - steps) + min(greatest, LARGEST) * steps
    return _distinct(np.sort(np.concatenate([sample[ranks], even, [LARGEST]])))


@functools.lru_cache(maxsize=16)
def _places_of_edges(sample_size: int, bins: int) -> tuple[NDArray[np.int64], Floats]:
    """Ranks in the sample, and shares of the range."""
    spare = bins // 16
    tails = np.geomspace(1 / sample_size, 1 / bins, spare, endpoint=False)
    shares = np.concatenate([np.linspace(0, 1, bins - 4 * spare, endpoint=False)[1:], tails, 1 - tails])
    return (shares * (sample_size - 1)).astype(np.int64), np.linspace(0, 1, 2 * spare + 1)[1:-1]


def _code_narrow_integers(numbers: Floats, least: float, codes: Codes) -> Floats:
    """Codes straight from the values, with no search."""
    codes[:] = np.fmax(numbers - (least - 1), 0)
    return least + np.arange(codes.max(), dtype=float)


def _sorted(numbers: Floats) -> Floats:
    ordered = np.sort(numbers)
    return ordered[: ordered.searchsorted(np.nan)]


def _distinct(ordered: Floats) -> Floats:
    is_new = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
    return ordered[is_new]
