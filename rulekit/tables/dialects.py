"""How the lines of a text file divide into cells. `csv.Sniffer` fails on titles and decimal commas."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator

import attrs

from rulekit.tables.grid import Grid

_SEPARATORS = ",;\t|"
_NAMED = {"tab": "\t", "\\t": "\t", "space": " "}
_RULER = re.compile(r"\s*[-=]{2,}(\s+[-=]{2,})+\s*")  # under the names of aligned columns
_GAP = re.compile(r"\S(  |\t)\s*\S")
_ALIGNED_SHARE = 0.75  # of the lines; the rest may be titles, or faulty rows that get an error of their own


@attrs.frozen
class CsvDialect:
    separator: str  # a space stands for any run of spaces
    quote: str = '"'
    spaced: bool = False  # whether spaces after a separator are skipped
    escaped: bool = False  # whether a quote inside quotes follows a backslash
    wide: bool = False  # whether it takes two spaces to divide aligned columns, as values hold single ones
    row_names: bool = False  # whether the header leaves out the first column, as R's does

    @property
    def is_plain(self) -> bool:
        return self == CsvDialect(self.separator) and self.separator != " "

    def rows(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        if self.separator == " ":
            return self._aligned(lines)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar="\\" if self.escaped else None,
            skipinitialspace=self.spaced,
            strict=strict,
        )

    def _aligned(self, lines: Iterable[str]) -> Iterator[list[str]]:
        quote, bare = self.quote, r"\S+(?: \S+)*" if self.wide else r"\S+"
        cell = re.compile(rf"{quote}((?:[^{quote}\\]|\\.|{quote}{quote})*+){quote}(?!\S)|({bare})")
        inner = re.compile(rf"[\\{quote}]{quote}")
        for number, line in enumerate(lines, 1):
            cells = [] if number == 2 and _RULER.fullmatch(line) else cell.findall(line)
            yield [plain or inner.sub(quote, quoted) for quoted, plain in cells]


def find_dialect(lines: list[str], grid: Grid) -> CsvDialect:
    """From the first lines of a file."""
    options = grid.options
    lines = lines[max((options.header_row or 0) - 1, 0) :]
    if options.separator:
        dialect = _with_separator(options.separator, lines)
    else:
        dialect = _detected(lines)
        if options.learned.separator:
            learned = _with_separator(options.learned.separator, lines)
            dialect = max(learned, dialect, key=lambda one: grid.likeness(list(one.rows(lines))))
    return attrs.evolve(dialect, row_names=options.header_row in (None, 1) and _has_row_names(lines, dialect))


def _detected(lines: list[str]) -> CsvDialect:
    """The one that gives the most rows of one length."""
    present = [separator for separator in _SEPARATORS[1:] if any(separator in line for line in lines)]
    candidates = [_with_separator(separator, lines) for separator in (",", *present)]
    best = max(candidates, key=lambda one: _evenness(one, lines)) if present else candidates[0]
    filled = [line for line in lines if line.strip()]
    if not filled or len(next(best.rows(filled))) > 1 or len(filled[0].split()) == 1:
        return best
    aligned = _with_separator("space", lines)
    divides, n_rows, _ = _evenness(aligned, lines)
    is_even = n_rows >= max(_ALIGNED_SHARE * (len(filled) - 1), 2)
    return aligned if divides and is_even and (True, n_rows) > _evenness(best, lines)[:2] else best


def _evenness(dialect: CsvDialect, lines: list[str]) -> tuple[bool, int, int]:
    lengths = Counter(len(cells) for cells in attrs.evolve(dialect, spaced=True).rows(lines) if cells)
    n_rows, length = max(((n, length) for length, n in lengths.items()), default=(0, 0))
    return (True, n_rows, length) if length > 1 else (False, 0, 0)


def _with_separator(name: str, lines: list[str]) -> CsvDialect:
    separator, sample = _NAMED.get(name, name), "".join(lines)
    quote = "'" if _has_single_quotes(sample, separator) else '"'
    if separator == " ":
        has_gaps = 2 * sum(bool(_GAP.search(line)) for line in lines) > len(lines)
        ways = (CsvDialect(separator, quote, wide=wide) for wide in (False, has_gaps))
        return max(ways, key=lambda one: _evenness(one, lines))
    # As in `1, "a, b"`, where the quote counts only if the space is skipped.
    quoted_field = rf"(?<![^{re.escape(separator)}\r\n])(?:{quote}[^{quote}]*(?:{quote}|\Z))+"
    spaced = quote in sample and f"{separator} {quote}" in re.sub(quoted_field, "", sample)
    dialect = CsvDialect(separator, quote, spaced)
    escaped = attrs.evolve(dialect, escaped=True)
    needs_escapes = f"\\{quote}" in sample and not _parses(dialect, lines) and _parses(escaped, lines)
    return escaped if needs_escapes else dialect


def _parses(dialect: CsvDialect, lines: list[str]) -> bool:
    try:
        return bool(list(dialect.rows(lines, strict=True)))
    except csv.Error:
        return False


def _has_single_quotes(sample: str, separator: str) -> bool:
    """Whether every cell that starts with one also ends with one, unlike '90s, and none starts with two."""
    if "'" not in sample or separator == "'":
        return False
    ends = re.escape(separator) + r"\r\n"
    start = rf"(?<![^{ends}]) ?"
    rest, n_quoted = re.subn(rf"{start}'(?:[^'\\\r\n]|\\.|'')*+'(?![^{ends}])", "x", sample)
    return n_quoted > 1 and not re.search(f"{start}['\"]", rest)


def _has_row_names(lines: list[str], dialect: CsvDialect) -> bool:
    """Every row is one longer than the header, and starts with a name or number of its own."""
    rows = [cells for cells in dialect.rows(lines) if cells]
    if len(rows) < 3 or not lines[0].strip() or len(rows[0]) < 2:
        return False
    header, *rows = rows
    firsts = [cells[0] for cells in rows]
    if any(len(cells) != len(header) + 1 for cells in rows) or not any(cells[-1].strip() for cells in rows):
        return False
    # Otherwise the extra cell may as well come from a separator in a value.
    quoted = all(line.startswith(dialect.quote) for line in lines[:2])
    counted = firsts == [str(number) for number in range(1, len(rows) + 1)]
    return len(set(firsts)) == len(firsts) and (quoted or (counted and dialect.separator in " \t"))
