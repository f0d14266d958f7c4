"""What is known of one column of text, and the readings that fit it best.

A reading is guessed from the first rows and tried on all. Whatever does not fit joins the evidence, and the
guess is made again. So a clean file takes one pass, and a first decimal on the last row is still seen.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterable

import attrs
import polars as pl

from rulekit.tables.labels import folded, present
from rulekit.tables.options import ReadOptions, TypeName
from rulekit.tables.readings import ANY_BOOLEAN, Boolean, Reading, dates, numbers, parsed, plain_number

SAMPLE_VALUES = 1000
_MOST_LABELS = 100_000  # a column with more is never learned from, so its spellings do not matter
_DIGIT = re.compile("[0-9]")
_NUMERIC = re.compile(r"\W*[0-9][\W0-9eE]*")
_CODE = re.compile(r"\s*(0[0-9]+(\.[0-9]+)?|\+[0-9]{7,}|\+[0-9]{1,3}( [0-9]{3}){3,}|[0-9]{19,})\s*")
_RARE = 0.1  # of the rows: words as rare as this among numbers are more likely slips than categories
_FEW_WORDS, _MANY_VALUES = 3, 10  # the same goes for so few words among so many distinct numbers


@attrs.define(eq=False)
class ParseAttempt:
    """How a reading did on every row."""

    n_fitting: int = 0
    n_strays: int = 0
    first_stray: tuple[int, str] | None = None  # the row, from 1, and the value
    strays: list[str] = attrs.Factory(list)
    result: pl.Series | None = None  # the whole column, where it is in memory anyway

    def add(self, text: pl.Series, result: pl.Series, offset: int, missing: tuple[str, ...]) -> None:
        self.n_fitting += result.count()
        if result.null_count() == text.null_count():
            return
        text = text.alias("")  # Polars takes some names for patterns
        unfit = text.filter(result.is_null().alias("")).unique(maintain_order=True)
        if strays := present(unfit.to_list(), missing):
            rows = text.is_in(strays).arg_true()
            self.n_strays += len(rows)
            self.first_stray = self.first_stray or (offset + rows[0] + 1, strays[0])
            self.strays = list(dict.fromkeys(self.strays + strays))[:SAMPLE_VALUES]


@attrs.define(eq=False)
class Evidence:
    name: str
    options: ReadOptions
    required: TypeName | None  # by the user or a model
    samples: list[str] = attrs.Factory(list)  # distinct, and none missing
    # Readings that fit equally well but give different values. With none, the column is text.
    best: list[Reading] = attrs.Factory(list)
    trials: dict[Reading, ParseAttempt] = attrs.Factory(dict)
    tally: Counter[str] | None = None  # of the spellings, once the column has been tried as text
    is_free_text: bool = False  # then the tally was given up
    padded: bool = False  # whether the first rows settled that leading zeros do not make it text

    @property
    def values(self) -> pl.Series:
        return pl.Series(self.samples, dtype=pl.String)

    def start(self, head: list[str | None]) -> None:
        """Guess from the first rows."""
        self.padded = bool(self.required)
        may_be_plain = self.required in (None, "number") and self.options.decimal != "comma"
        if may_be_plain and (plain := plain_number(head, self.padded)):
            self.samples = list(dict.fromkeys(filter(None, head)))
            self.best, self.padded = [plain], plain.padded
        else:
            self.consider(dict.fromkeys(head))

    def consider(self, values: Iterable[str | None]) -> None:
        """Add to the evidence, and choose again."""
        known = set(self.samples)
        new = [value for value in present(values, self.options.missing_in(self.name)) if value not in known]
        for digits in (True, False):
            kind = (value for value in new if bool(_DIGIT.search(value)) == digits)
            self.samples += itertools.islice(kind, SAMPLE_VALUES)
        if new and self.required != "text":
            self.best = self._choose()

    def count(self, text: pl.Series) -> None:
        assert self.tally is not None
        if not self.is_free_text:
            counts = text.alias("value").drop_nulls().value_counts()
            if counts.height <= _MOST_LABELS:
                self.tally.update(
                    dict(zip(counts["value"].to_list(), counts["count"].to_list(), strict=True))
                )
            if max(counts.height, len(self.tally)) > _MOST_LABELS:
                self.is_free_text = True
                self.tally = Counter(counts["value"].bottom_k(SAMPLE_VALUES))  # digits sort first

    @property
    def labels(self) -> dict[str, int]:
        """The tally, in a fixed order. Empty for free text."""
        return {} if self.is_free_text else dict(sorted((self.tally or {}).items()))

    @property
    def has_slips(self) -> bool:
        """Whether what does not fit the best reading looks like mistakes, and not like categories."""
        reading = self.best[0]
        trial = self.trials[reading]
        if isinstance(reading, Boolean):
            return False
        rare = trial.n_strays <= max(_RARE * (trial.n_fitting + trial.n_strays), trial.n_fitting > 1)
        if rare or (len(trial.strays) <= _FEW_WORDS and parsed(reading, self.values).count() > _MANY_VALUES):
            return True
        others = (other for family in self._families() for other in family if type(other) is type(reading))
        return any(
            not parsed(other, pl.Series(trial.strays)).has_nulls() for other in others
        )  # two styles are mixed

    def _choose(self) -> list[Reading]:
        values = self.values
        best: list[tuple[Reading, pl.Series]] = []
        for family in self._families():
            reading, result = _best_of(family, values)
            if result.count() > (best[0][1].count() if best else 0):
                best = [(reading, result)]
            elif best and result.count() == best[0][1].count() and type(reading) is type(best[0][0]):
                best += [] if result.equals(best[0][1]) else [(reading, result)]
        return [reading for reading, _ in best]

    def _holds_codes(self) -> bool:
        """Leading zeros, a phone number's plus, or more digits than a number keeps."""
        codes = [] if self.padded else [value.strip() for value in self.samples if _CODE.fullmatch(value)]
        return any(code[0] in "0+" or len(code) > 19 or int(code) >= 2**63 for code in codes)

    def _families(self) -> Iterable[list[Reading]]:
        """Within a family, readings agree wherever both fit."""
        required, options = self.required, self.options
        if required == "boolean" or (
            not required and all(folded(v) in ("true", "false") for v in self.samples)
        ):
            yield [ANY_BOOLEAN if required else Boolean()]
        if not required and not any(map(_DIGIT.search, self.samples)):
            return
        numeric = required == "number" or (not required and any(map(_NUMERIC.fullmatch, self.samples)))
        if numeric and not self._holds_codes():
            for mark in [options.decimal] if options.decimal else ["point", "comma"]:
                yield numbers(self.values, mark, self.padded)
        if required in (None, "date"):
            orders = [options.date_order] if options.date_order else ["dmy", "mdy"]
            yield from filter(
                None, (dates(self.values, order, options.first_year, self.name) for order in orders)
            )


def _best_of(family: list[Reading], values: pl.Series) -> tuple[Reading, pl.Series]:
    """The first of those that fit the most values, and what it makes of them."""
    results = []
    for reading in family:
        results.append((reading, parsed(reading, values)))
        if not results[-1][1].has_nulls():
            break
    return max(results, key=lambda pair: pair[1].count())
