"""Decide how each column of text is read. Rows are seen a batch at a time, so any size fits."""

import functools
import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress

import attrs
import polars as pl

from rulekit.base.errors import RulekitError, counted
from rulekit.tables.batching import batches
from rulekit.tables.conventions import convention_of, favoured, option_for, shown_by
from rulekit.tables.evidence import SAMPLE_VALUES, Evidence, ParseAttempt
from rulekit.tables.formats import Source
from rulekit.tables.frames import column
from rulekit.tables.labels import Labels
from rulekit.tables.options import ReadOptions, TypeName
from rulekit.tables.readings import Date, Number, Reading, parsed, plain_number
from rulekit.tables.versions import may_be_versions, merged_versions

TEXT = pl.col("text")
# If every value is in three or more groups, they are as likely phone numbers, ids or addresses as amounts.
_GROUPED_CODE = r"^\s*\d{1,3}((\s\d{3}){2,}|(\.\d{3}){3})\s*$"
_LONGEST_VALUE = 100  # characters. Only free text is longer


def cells(name: str, options: ReadOptions) -> pl.Expr:
    """A column's text, without the words that the user says are missing, such as -999."""
    return _without_words(column(name).cast(pl.String), options.missing_in(name))


def _without_words(text: pl.Expr, words: tuple[str, ...]) -> pl.Expr:
    return pl.when(~text.str.strip_chars().is_in(words)).then(text) if words else text


def load(
    source: Source, options: ReadOptions, numeric: Collection[str], names: Collection[str]
) -> pl.DataFrame:
    """Some columns in memory. Polars itself parses those `numeric` ones that are plain numbers, if it can."""

    def collected(rows: pl.LazyFrame) -> pl.DataFrame:
        return rows.select(map(column, names)).collect()

    if source.rescan and options.decimal != "comma":
        head, integers, floats = collected(source.rows.head(SAMPLE_VALUES)), set(), set()
        for name in numeric:
            values = head[name].to_list()
            if options.missing_in(name) or not (guess := plain_number(values, padded=True)):
                continue
            if guess.whole:
                integers.add(name)
            elif options.model or not may_be_versions(set(filter(None, values))):
                floats.add(name)
        for tried in (integers, ()) if integers and floats else (integers,):
            with suppress(pl.exceptions.ComputeError):  # type inference will find what does not fit
                return collected(source.rescan(floats, tried))
    return collected(source.rows)


def _is_free_text(evidence: Evidence) -> bool:
    is_long = any(len(value) >= _LONGEST_VALUE for value in evidence.samples)
    return is_long or (not evidence.best and len(evidence.samples) > SAMPLE_VALUES / 2)


@attrs.define(eq=False)
class TypeInference:
    source: Source
    rows: pl.DataFrame | pl.LazyFrame  # the source's, or the part of them that is in memory
    options: ReadOptions
    columns: dict[str, Evidence] = attrs.Factory(dict)

    def run(self, required: Mapping[str, TypeName | None], spare: Collection[str] = ()) -> None:
        """Gather evidence on these columns until every best reading has been tried on every row.

        `spare` columns are not learned from. A criterion may still use one, but not one of free text.
        """
        self.columns = self._sampled(self.rows.lazy(), required, spare)
        versions = [e for e in self.columns.values() if not e.required and may_be_versions(e.samples)]
        while True:
            trials = [
                (e, reading) for e in self.columns.values() for reading in e.best if reading not in e.trials
            ]
            tallies = [
                e for e in self.columns.values() if e.tally is None and (self._is_text(e) or e in versions)
            ]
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
                raise self._stray(evidence, self._first_of(name, evidence.values))
            return None
        self._refuse_conflicting_files(evidence)
        trial = evidence.trials[evidence.best[0]]
        if trial.first_stray:
            if evidence.required or evidence.has_slips:
                raise self._stray(evidence, trial.first_stray, trial.n_strays)
            return None
        if not evidence.required and isinstance(evidence.best[0], Number):
            self._refuse_codes(evidence)
        reading = evidence.best[0] if len(evidence.best) == 1 else self._settle(evidence)
        if isinstance(reading, Date):
            self._refuse_lost_century(name, reading)
        return reading

    def values(self, name: str, reading: Reading) -> pl.Expr:
        """The column as read. In memory, the pass that tried the reading has parsed it already."""
        trial = None if isinstance(reading, Labels) else self.columns[name].trials[reading]
        if trial and trial.result is not None:
            return pl.lit(trial.result)
        return reading.parse(cells(name, self.options))

    @functools.cached_property
    def _every_column(self) -> list[Evidence]:
        """Those being inferred, and the first rows of the others."""
        schema = self.source.rows.collect_schema()
        rest = [name for name, dtype in schema.items() if dtype == pl.String and name not in self.columns]
        return [*self.columns.values(), *self._sampled(self.source.rows, dict.fromkeys(rest), rest).values()]

    @functools.cached_property
    def _parts(self) -> list["TypeInference"]:
        return [TypeInference(part, part.rows, self.options) for part in self.source.parts]

    def _sampled(
        self, rows: pl.LazyFrame, required: Mapping[str, TypeName | None], spare: Collection[str]
    ) -> dict[str, Evidence]:
        if not required:
            return {}
        starts = (
            cells(name, self.options).str.head(_LONGEST_VALUE) if name in spare else cells(name, self.options)
            for name in required
        )
        head = rows.head(SAMPLE_VALUES).select(starts).collect()
        columns = {name: Evidence(name, self.options, kind) for name, kind in required.items()}
        for name, evidence in columns.items():
            evidence.start(head[name].to_list())
            if name in spare and _is_free_text(evidence):
                evidence.best, evidence.tally, evidence.is_free_text = [], Counter(), True
        return columns

    @staticmethod
    def _is_text(evidence: Evidence) -> bool:
        trial = evidence.trials.get(evidence.best[0]) if evidence.best else None
        return not evidence.best or bool(trial and trial.n_strays)

    def _pass(self, trials: list[tuple[Evidence, Reading]], tallies: list[Evidence]) -> None:
        names = dict.fromkeys(evidence.name for evidence in (*tallies, *(pair[0] for pair in trials)))
        results = [r.parse(column(e.name)).alias(str(position)) for position, (e, r) in enumerate(trials)]
        for evidence, reading in trials:
            evidence.trials[reading] = ParseAttempt()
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

    def first_row(self, name: str, test: pl.Expr) -> tuple[int, str] | None:
        """The number and the text of the first row that passes a test of `TEXT`."""
        rows = self.rows.lazy().select(text=column(name)).with_row_index(offset=1)
        return next(iter(rows.filter(test).head(1).collect(engine="streaming").rows()), None)

    def _first_of(self, name: str, values: pl.Series) -> tuple[int, str]:
        found = self.first_row(name, TEXT.is_in(values.implode()))
        assert found, "the values are the column's own"
        return found

    def _ambiguous(self, name: str, found: tuple[int, str], meanings: str, mend: str) -> RulekitError:
        row, value = found
        return RulekitError(
            f"In column {name!r} of {self.source.label}, {value!r} (data row {row:,}) could be {meanings}. "
            f"Set {mend}."
        )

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

    def _refuse_codes(self, evidence: Evidence) -> None:
        """Numbers that may as well be text."""
        name, first = evidence.name, evidence.samples[0]
        mend = f"--types {name + '=text'!r} or --types {name + '=number'!r}"
        if re.match(_GROUPED_CODE, first) and evidence.values.str.contains(_GROUPED_CODE).all():
            raise self._ambiguous(name, self._first_of(name, evidence.values), "a code or a number", mend)
        if evidence.tally and (pair := merged_versions(evidence.samples)):
            raise RulekitError(
                f"In column {name!r} of {self.source.label}, {pair[0]!r} and {pair[1]!r} could be versions "
                f"or numbers. Set {mend}."
            )

    def _refuse_lost_century(self, name: str, reading: Date) -> None:
        doubtful = reading.lacks_century(_without_words(TEXT, self.options.missing_in(name)))
        if doubtful is not None and (found := self.first_row(name, doubtful)):
            year = parsed(reading, pl.Series([found[1]]))[0].year
            mend = (
                "--first-year to the earliest that two digits stand for, "
                "such as 1930 for births or 1970 for dates to come"
            )
            raise self._ambiguous(name, found, f"in {year - 100} or in {year}", mend)

    def _refuse_conflicting_files(self, evidence: Evidence) -> None:
        """The files of a glob are read as one, so each must show the same convention, or none."""
        like, option = evidence.best[0], option_for(evidence.best[0])
        if not self._parts or getattr(self.options, option):
            return
        if not any(convention_of(evidence, reading) for reading in evidence.best):
            return
        alike = len({part.source.separator for part in self._parts}) == 1
        files = {part._own_convention(evidence.name, like, alike): part.source.label for part in self._parts}
        if len(shown := {key: label for key, label in files.items() if key}) > 1:
            ways = " and ".join(
                f"{label} needs --{option.replace('_', '-')} {key}" for key, label in shown.items()
            )
            raise RulekitError(
                f"For column {evidence.name!r}, {ways}. Write them alike, or read them one by one."
            )

    def _own_convention(self, name: str, like: Reading, may_borrow: bool) -> str | None:
        """What the first rows of one file show. It may borrow from others if they are laid out as it is."""
        evidence = next((one for one in self._every_column if one.name == name), None)
        if not (evidence and evidence.best and type(evidence.best[0]) is type(like)):
            return None
        if len(evidence.best) == 1:
            return next(iter(shown_by([evidence], like)), None)
        if not may_borrow:
            return self._settle(evidence).convention
        shown = shown_by(self._every_column, like)
        return shown.pop() if len(shown) == 1 else None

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
        if reading := favoured(evidence, self._every_column, self.source.separator):
            return reading
        first, second = evidence.best
        flag = option_for(first).replace("_", "-")
        differing = evidence.values.filter(parsed(first, evidence.values) != parsed(second, evidence.values))
        found = self._first_of(evidence.name, differing if len(differing) else evidence.values)
        meanings = " or ".join(str(parsed(reading, pl.Series([found[1]]))[0]) for reading in evidence.best)
        mend = f"--{flag} {first.convention} or --{flag} {second.convention}"
        raise self._ambiguous(evidence.name, found, meanings, mend)
