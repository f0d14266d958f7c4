"""Decide how each column of text is read. Rows are seen a batch at a time, so any size fits."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

import attrs
import polars as pl

from rulekit.errors import RulekitError, counted
from rulekit.tables.evidence import SAMPLE_VALUES, Evidence, Trial
from rulekit.tables.formats import Source
from rulekit.tables.options import ReadOptions, TypeName
from rulekit.tables.readings import Number, Reading, parsed, plain_number

# If every value is in three or more groups, they are as likely phone numbers, ids or addresses as amounts.
_GROUPED_CODE = r"^\s*\d{1,3}((\s\d{3}){2,}|(\.\d{3}){3})\s*$"
_SHOWS_CONVENTION = {"decimal": "[.,]", "date-order": "[-/]"}


def column(name: str) -> pl.Expr:
    """`pl.col` takes `*` and `^...$` for patterns."""
    is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    return pl.col(f"^{pl.escape_regex(name)}$" if is_pattern else name)


def cells(name: str, options: ReadOptions) -> pl.Expr:
    """A column's text, without the words that the user says are missing, such as -999."""
    text, words = column(name), options.missing_in(name)
    return pl.when(~text.str.strip_chars().is_in(words)).then(text) if words else text


def batches(rows: pl.DataFrame | pl.LazyFrame) -> Iterable[pl.DataFrame]:
    return [rows] if isinstance(rows, pl.DataFrame) else rows.collect_batches(engine="streaming")


def load(
    source: Source, options: ReadOptions, numeric: Collection[str], names: Collection[str] | None = None
) -> pl.DataFrame:
    """The rows in memory. Polars itself parses those `numeric` columns that are plain floats, if it can."""

    def collected(rows: pl.LazyFrame) -> pl.DataFrame:
        return (rows if names is None else rows.select(map(column, names))).collect()

    if source.rescan and options.decimal != "comma":
        head = collected(source.rows.head(SAMPLE_VALUES))
        guesses = {
            name: plain_number(head[name].to_list(), padded=True)
            for name in numeric
            if not options.missing_in(name)
        }
        with suppress(pl.exceptions.ComputeError):  # the survey will find what does not fit
            return collected(
                source.rescan({name for name, guess in guesses.items() if guess and not guess.whole})
            )
    return collected(source.rows)


@attrs.define(eq=False)
class Survey:
    source: Source
    rows: pl.DataFrame | pl.LazyFrame  # the source's, or the part of them that is in memory
    options: ReadOptions
    columns: dict[str, Evidence] = attrs.Factory(dict)

    def run(self, required: Mapping[str, TypeName | None]) -> None:
        """Gather evidence on these columns until every best reading has been tried on every row."""
        self.columns = self._sampled(self.rows.lazy(), required)
        while True:
            trials = [
                (e, reading) for e in self.columns.values() for reading in e.best if reading not in e.trials
            ]
            tallies = [e for e in self.columns.values() if e.tally is None and self._is_text(e)]
            if not trials and not tallies:
                return self._refuse_repeated_header()
            self._pass(trials, tallies)
            for evidence, reading in trials:
                evidence.consider(evidence.trials[reading].strays)
            for evidence in tallies:
                evidence.consider(sorted(evidence.tally or ()))

    def reading(self, name: str) -> Reading | None:
        """None for text."""
        evidence = self.columns[name]
        if not evidence.best:
            if evidence.required not in (None, "text") and evidence.samples:
                raise self._stray(evidence, self._first_of(evidence))
            return None
        trial = evidence.trials[evidence.best[0]]
        if trial.first_stray:
            if evidence.required or evidence.has_slips:
                raise self._stray(evidence, trial.first_stray, trial.n_strays)
            return None
        if not evidence.required and isinstance(evidence.best[0], Number):
            self._refuse_grouped_codes(evidence)
        return evidence.best[0] if len(evidence.best) == 1 else self._settle(evidence)

    def conventions(self, readings: Mapping[str, Reading]) -> dict[str, Any]:
        """The decimal mark and the date order that these columns show, where they agree."""
        shown: dict[str, set[str]] = {"decimal": set(), "date_order": set()}
        for name, reading in readings.items():
            flag = "decimal" if isinstance(reading, Number) else "date-order"
            if reading.convention and self.columns[name].values.str.contains(_SHOWS_CONVENTION[flag]).any():
                shown[flag.replace("-", "_")].add(reading.convention)
        if self.source.separator == "," and shown["decimal"] == {"point"}:  # as any such file is read
            del shown["decimal"]
        return {name: found.pop() for name, found in shown.items() if len(found) == 1}

    def _sampled(self, rows: pl.LazyFrame, required: Mapping[str, TypeName | None]) -> dict[str, Evidence]:
        if not required:
            return {}
        head = rows.head(SAMPLE_VALUES).select(cells(name, self.options) for name in required).collect()
        columns = {name: Evidence(name, self.options, kind) for name, kind in required.items()}
        for name, evidence in columns.items():
            evidence.start(head[name].to_list())
        return columns

    @staticmethod
    def _is_text(evidence: Evidence) -> bool:
        trial = evidence.trials.get(evidence.best[0]) if evidence.best else None
        return not evidence.best or bool(trial and trial.n_strays)

    def _pass(self, trials: list[tuple[Evidence, Reading]], tallies: list[Evidence]) -> None:
        names = dict.fromkeys(evidence.name for evidence in (*tallies, *(pair[0] for pair in trials)))
        results = [r.parse(column(e.name)).alias(str(position)) for position, (e, r) in enumerate(trials)]
        for evidence, reading in trials:
            evidence.trials[reading] = Trial()
        for evidence in tallies:
            evidence.tally = Counter()
        offset = 0
        for written in batches(self.rows.select(map(column, names))):
            batch = written.select(cells(name, self.options) for name in names)
            for (evidence, reading), result in zip(trials, batch.select(results), strict=True):
                trial = evidence.trials[reading]
                trial.add(batch[evidence.name], result, offset, self.options.missing_in(evidence.name))
                trial.result = result if isinstance(self.rows, pl.DataFrame) else None
            for evidence in tallies:
                evidence.count(written[evidence.name])
            offset += batch.height

    def _first_of(self, evidence: Evidence, values: pl.Series | None = None) -> tuple[int, str]:
        """The first row that holds one of the values."""
        wanted = pl.col("text").is_in((evidence.values if values is None else values).implode())
        rows = self.rows.lazy().select(text=column(evidence.name)).with_row_index(offset=1)
        row, value = rows.filter(wanted).head(1).collect(engine="streaming").row(0)
        return row, value

    def _refuse_repeated_header(self) -> None:
        """Files that were joined end to end. In columns of text, nothing else would show it."""
        suspects = [name for name, e in self.columns.items() if name in (e.tally or ()) or name in e.samples]
        schema = self.source.rows.collect_schema()
        if suspects and len(schema) > 1 and set(schema.dtypes()) == {pl.String}:
            repeats = (column(name).str.strip_chars("\ufeff ") == name for name in schema)
            rows = self.source.rows.select(found=pl.all_horizontal(repeats)).with_row_index(offset=1)
            for row in rows.filter("found").head(1).collect(engine="streaming")["index"]:
                raise RulekitError(
                    f"Data row {row:,} of {self.source.label} repeats the header. "
                    "Remove it, or give the parts as separate files with a glob."
                )

    def _refuse_grouped_codes(self, evidence: Evidence) -> None:
        first, name = evidence.samples[0], evidence.name
        if re.match(_GROUPED_CODE, first) and evidence.values.str.contains(_GROUPED_CODE).all():
            row, value = self._first_of(evidence)
            raise RulekitError(
                f"In column {name!r} of {self.source.label}, {value!r} (data row {row:,}) could be a code or "
                f"a number. Set --types {name + '=text'!r} or --types {name + '=number'!r}."
            )

    def _stray(self, evidence: Evidence, first: tuple[int, str], n_strays: int = 1) -> RulekitError:
        (row, value), name = first, evidence.name
        value = value if len(value) < 60 else value[:57] + "..."
        kind = evidence.required or ("number" if isinstance(evidence.best[0], Number) else "date")
        others = f" (one of {counted(n_strays, 'such row')})" if n_strays > 1 else ""
        as_text = "" if evidence.required else f", or --types {name + '=text'!r}"
        names_below = (
            " If that row is the header, set --header-row."
            if row == 1 and n_strays == 1 and not evidence.required
            else ""
        )
        return RulekitError(
            f"Column {name!r} of {self.source.label} {'must hold' if evidence.required else 'holds'} "
            f"{kind}s, but data row {row:,} has {value!r}{others}. "
            f"Mend it, or set --missing {value.strip()!r}{as_text}.{names_below}"
        )

    def _settle(self, evidence: Evidence) -> Reading:
        """Two readings fit, so the other columns decide, where they agree."""
        first, second = evidence.best
        flag = "decimal" if isinstance(first, Number) else "date-order"
        schema = self.source.rows.collect_schema()
        rest = [name for name, dtype in schema.items() if dtype == pl.String and name not in self.columns]
        shown = {
            other.best[0].convention
            for other in (
                *self.columns.values(),
                *self._sampled(self.source.rows, dict.fromkeys(rest)).values(),
            )
            if len(other.best) == 1
            and type(other.best[0]) is type(first)
            and other.values.str.contains(_SHOWS_CONVENTION[flag]).any()
            and not parsed(other.best[0], other.values).has_nulls()
        } - {None}
        separator = self.source.separator
        pointed = not shown and separator != ";" and isinstance(first, Number) and not first.whole
        if flag == "decimal" and (separator == "," or pointed):
            shown.add("point")
        if len(shown) == 1:
            return first if first.convention in shown else second
        differing = evidence.values.filter(parsed(first, evidence.values) != parsed(second, evidence.values))
        row, value = self._first_of(evidence, differing if len(differing) else None)
        meanings = (parsed(reading, pl.Series([value]))[0] for reading in evidence.best)
        raise RulekitError(
            f"In column {evidence.name!r} of {self.source.label}, {value!r} (data row {row:,}) could be "
            f"{' or '.join(map(str, meanings))}. "
            f"Set --{flag} {first.convention} or --{flag} {second.convention}."
        )
