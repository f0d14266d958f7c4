"""Find the table in rows of cells: its header, and the rows below that are data."""

import csv
import io
import itertools
import os
import re
import statistics
import unicodedata
import weakref
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import attrs
import polars as pl

from rulekit.base.atomic import temporary_file
from rulekit.base.errors import RulekitError, counted, log
from rulekit.tables.headers import is_data
from rulekit.tables.labels import folded
from rulekit.tables.options import ReadOptions

Row = tuple[int, list[str]]  # the number of its line, from 1, and its cells
# Scans some columns as floats, some as integers where that loses nothing, and the rest as text.
Rescan = Callable[[Collection[str], Collection[str]], pl.LazyFrame]

TOTAL = re.compile(r"(?i)\W*((grand |sub)?totals?|totale|sum|summe|gesamt|合计|总计|合計)\W*")
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*\s*")
_HEAD_ROWS = 200  # enough that the usual length is that of the data, not of the titles
_MOST_COLUMNS = 100_000
_TITLE_CELLS = 2  # as in "Exported,2024-01-31"


@attrs.frozen
class Header:
    line: int  # 0 if the file has none
    names: tuple[str, ...]
    nameless: tuple[str, ...]  # those of `names` that were made up
    lengths: frozenset[int]  # of a well-formed row


@attrs.frozen
class Grid:
    """A file's rows. `label` names the file in messages."""

    label: str
    options: ReadOptions
    features: Collection[str] = ()  # of the model that the rows are for

    def header(self, rows: Iterable[Row]) -> Header:
        wanted = self.options.header_row
        filled = (row for row in rows if row[0] >= (wanted or 0) and not _is_empty(row[1]))
        head = list(itertools.islice(filled, _HEAD_ROWS))
        if not head:
            place = f" from row {wanted} on" if wanted else ""
            raise RulekitError(f"{self.label} is empty{place}. Give a table with a header and rows.")
        usual = statistics.mode(len(cells) for _, cells in reversed(head))
        if max(usual, len(head[0][1])) > _MOST_COLUMNS:
            raise RulekitError(
                f"{self.label} has more than the limit of {_MOST_COLUMNS:,} columns. Give fewer."
            )
        learned = self.options.learned.header_row if wanted is None else None
        known = None if learned is None else max(head, key=lambda row: self._n_known(row[1]))
        known = known if known and self._n_known(known[1]) else None
        if wanted == 0 or (learned == 0 and not known):
            return Header(0, self._by_place(usual), (), frozenset([usual]))
        line, cells = head[0] if wanted else known or self._found_header(head, usual)
        given = [unicodedata.normalize("NFC", " ".join(cell.strip().splitlines())) for cell in cells]
        n_named = max(position for position, name in enumerate(given, 1) if name)
        names = self._distinct([name or f"column_{number}" for number, name in enumerate(given, 1)], line)
        nameless = tuple(name for name, original in zip(names, given, strict=True) if not original)
        return Header(line, names, nameless, frozenset([len(cells), max(usual, n_named)]))

    def data_rows(self, rows: Iterable[Row], header: Header) -> Rescan:
        """The data rows as text, by way of a temporary file, so that any size fits."""
        below = self._without_footer(
            self._filled(itertools.dropwhile(lambda r: r[0] <= header.line, rows), header), len(header.names)
        )
        with io.TextIOWrapper(temporary_file(), "utf-8", newline="") as text:
            writer = csv.writer(text, quoting=csv.QUOTE_ALL)
            writer.writerow(header.names)
            writer.writerows(self._even(below, header))
            text.flush()
            return scan_cells(text.buffer, header, ",")

    def keeps_empty_rows(self, header: Header) -> bool:
        """In a file of nothing but a model's features, a row may be one with every value missing."""
        return set(header.names) <= set(self.features)

    def likeness(self, rows: Sequence[list[str]]) -> int:
        """How much rows divided in some way are like the model's own: by their names, or by their length."""
        n_columns = self.options.learned.n_columns
        as_long = bool(n_columns and rows and n_columns - len(rows[0]) in (0, 1))
        return max(map(self._n_known, rows), default=0) + as_long

    def _n_known(self, cells: list[str]) -> int:
        model = self.options.model
        names = {folded(column.name) for column in (model.target, *model.features)} if model else set()
        return len(names.intersection(map(folded, cells))) if names else 0

    def _by_place(self, width: int) -> tuple[str, ...]:
        """Names for a file with no header. New data often lacks the target, which moves the later columns."""
        model, n_columns = self.options.model, self.options.learned.n_columns or width
        names = tuple(f"column_{number}" for number in range(1, n_columns + 1))
        if not model or width == n_columns:
            return names
        if width == n_columns - 1 and model.target.name in names:
            log.warning(
                "%s has one column less than the model learned from, taken to be the target.", self.label
            )
            return tuple(name for name in names if name != model.target.name)
        if self.options.header_row == 0:
            return tuple(f"column_{number}" for number in range(1, width + 1))
        raise RulekitError(
            f"The model learned from {n_columns} columns with no header, but {self.label} has {width}. "
            "Give the same ones, or set --header-row 0 to number these from the left."
        )

    def _found_header(self, head: Sequence[Row], usual: int) -> Row:
        line, cells = self._below_titles(head, usual)
        if line == head[0][0] and not self._n_known(cells) and is_data(cells, [row[1] for row in head[1:]]):
            raise RulekitError(
                f"Row {line} of {self.label} looks like data, not like names. Set --header-row 0 to call the "
                f"columns column_1 to column_{usual}, or --header-row {line} if it is the header."
            )
        return line, cells

    def _below_titles(self, head: Sequence[Row], usual: int) -> Row:
        width = sum(any(i < len(cells) and cells[i].strip() for _, cells in head) for i in range(usual))
        for position, (line, cells) in enumerate(head):
            n_filled = sum(bool(cell.strip()) for cell in cells)
            indexed = len(cells) == width and n_filled == width - 1 and not cells[0]  # as pandas writes it
            if n_filled < width and n_filled <= max(_TITLE_CELLS, width / 2) and not indexed:
                continue
            if position and any(map(_NUMBER.fullmatch, cells)):
                break
            if position:
                log.warning("Took row %d of %s as the header, and skipped the rows above.", line, self.label)
            return line, cells
        raise RulekitError(
            f"Cannot tell which row of {self.label} names its {usual} columns: row {head[0][0]} has too few "
            "names. Set --header-row, or --separator if the columns are divided wrongly."
        )

    def _distinct(self, names: list[str], line: int) -> tuple[str, ...]:
        taken, seen = set(names), Counter[str]()
        for position, name in enumerate(names):
            seen[name] += 1
            if seen[name] > 1 and not self.options.rename_duplicates:
                raise RulekitError(
                    f"Columns {names.index(name) + 1} and {position + 1} of {self.label} are both named "
                    f"{name!r} (row {line}). Rename one, or set --rename-duplicates."
                )
            if seen[name] > 1:
                numbered = (f"{name}_{number}" for number in itertools.count(seen[name]))
                names[position] = next(new for new in numbered if new not in taken)
                taken.add(names[position])
        return tuple(names)

    def _filled(self, rows: Iterable[Row], header: Header) -> Iterator[Row]:
        width, keep, n_skipped = len(header.names), self.keeps_empty_rows(header), 0
        for line, cells in rows:
            if not _is_empty(cells):
                yield line, cells
            elif keep and max(len(cells), 1) == width:
                yield line, [""] * width
            else:
                n_skipped += len(cells) > 1 or width == 1
        if n_skipped:
            log.warning("Skipped %s of %s.", counted(n_skipped, "empty row"), self.label)

    def _without_footer(self, rows: Iterable[Row], width: int) -> Iterator[Row]:
        n_footer, learned = self.options.skip_footer, self.options.learned.skip_footer
        held: deque[Row] = deque()
        earlier_total = False  # then "total" is an ordinary value
        for row in rows:
            held.append(row)
            if len(held) > ((learned or 1) if n_footer is None else n_footer):
                earlier_total = earlier_total or _is_total(held[0][1])
                yield held.popleft()
        if n_footer is None and learned is not None:
            # New data may have no footer, so only rows that show themselves to be one are left out.
            while learned and held and _is_footer(held[-1][1], width):
                log.warning("Left out row %d of %s as a footer.", held.pop()[0], self.label)
            yield from held
        elif n_footer is None and held:
            if _is_total(held[0][1]) and not earlier_total:
                raise RulekitError(
                    f"The last row of {self.label} (row {held[0][0]}) looks like a total. "
                    "Set --skip-footer 1 to leave it out, or --skip-footer 0 to keep it."
                )
            yield held[0]

    def _even(self, rows: Iterable[Row], header: Header) -> Iterator[list[str]]:
        width, ragged, n_skipped = len(header.names), self.options.ragged, 0
        for line, cells in rows:
            allowed = len(cells) in header.lengths or ragged == "pad"
            if len(cells) == width:
                yield cells
            elif allowed and _is_empty(cells[width:]):
                yield cells[:width] + [""] * (width - len(cells))
            elif ragged == "skip":
                n_skipped += 1
            else:
                mend = (
                    f"It ends before {header.names[len(cells)]!r}. Mend it, or set --ragged pad or skip"
                    if len(cells) < width
                    else "Put quotes around any value that holds the separator, or set --ragged skip"
                )
                raise RulekitError(
                    f"Row {line:,} of {self.label} has {counted(len(cells), 'field')}, "
                    f"but the header has {width}. {mend}."
                )
        if n_skipped:
            log.warning("Left out %s of %s with the wrong length.", counted(n_skipped, "row"), self.label)


def scan_cells(file: IO[bytes], header: Header, separator: str, unpadded: Collection[int] = ()) -> Rescan:
    """For strict CSV with one line of header. A file with no path stays open as long as the function.

    `unpadded` are the positions of the columns that are known to have no leading zero.
    """
    place: Path | IO[bytes]
    place = Path(file.name).absolute() if isinstance(file.name, str) else io.FileIO(os.dup(file.fileno()))

    def scan(floats: Collection[str], integers: Collection[str]) -> pl.LazyFrame:
        types = [
            pl.Float64
            if name in floats
            else pl.Int64
            if name in integers and position in unpadded
            else pl.String
            for position, name in enumerate(header.names)
        ]
        if not isinstance(place, Path):
            place.seek(0)
        return pl.scan_csv(
            place,
            glob=False,
            separator=separator,
            new_columns=header.names,
            infer_schema=False,
            schema_overrides=types,
            null_values=[""],
        )

    if not isinstance(place, Path):
        weakref.finalize(scan, place.close)
    return scan


def _is_empty(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def _is_footer(cells: list[str], width: int) -> bool:
    is_remark = _is_empty(cells[1:]) and not _NUMBER.fullmatch(cells[0]) and (len(cells) < width or width > 2)
    return is_remark or _is_total(cells)


def _is_total(cells: list[str]) -> bool:
    label = next(filter(str.strip, cells), "")
    return TOTAL.fullmatch(label) is not None and any(map(_NUMBER.fullmatch, cells))
