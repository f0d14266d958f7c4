"""Text that stays text: which words mean missing, and which spellings mean one category."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

import attrs
import polars as pl

from rulekit.model.columns import MISSING_KEY, Column

# By column, then by the spelling kept: every spelling that was read as that value.
Spellings = Mapping[str, Mapping[str, tuple[str, ...]]]

# Among categories, "none" and "-" are answers. Among numbers and dates they can only mean missing.
_MISSING_LABELS = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "(null)", "\\n", "?")
_MISSING_VALUES = (
    *_MISSING_LABELS,
    "n.a.",
    "none",
    "nil",
    "nat",
    "missing",
    ".",
)
_DASHES = "-\u2013\u2014"  # any run of them, too
_WORDS_TOO = ("Na", "Nan")  # an element, a name
_CODE = re.compile(r"\s*[A-Z]{2,5}\s*")
_ANSWERS = ("yes", "no", "true", "false")


def folded(text: str) -> str:
    """What is left when case, surrounding spaces and Unicode form are set aside."""
    return unicodedata.normalize("NFKC", text).strip().lower()


def present(values: Iterable[str | None], extra: Sequence[str]) -> list[str]:
    """The values that do not mean missing, in a column of numbers, dates or booleans."""
    absent = {*_MISSING_VALUES, *map(folded, extra)}
    return [
        value for value in values if value and (key := folded(value)) not in absent and key.strip(_DASHES)
    ]


@attrs.frozen
class Labels:
    """`replaced` holds each spelling that is not read as written."""

    replaced: Mapping[str, str | None] = attrs.Factory(dict)

    words = "text"
    convention = None

    def parse(self, text: pl.Expr) -> pl.Expr:
        return text.replace(dict(self.replaced)) if self.replaced else text

    @property
    def spellings(self) -> dict[str, tuple[str, ...]]:
        """By the value that they are read as, with those read as missing under `MISSING_KEY`."""
        groups: dict[str, set[str]] = {}
        for written, kept in self.replaced.items():
            if kept is None:
                groups.setdefault(MISSING_KEY, set()).add(written)
            else:
                groups.setdefault(kept, {kept}).add(written)
        return {kept: tuple(sorted(group)) for kept, group in groups.items()}

    @property
    def merged(self) -> list[tuple[str, ...]]:
        """The spellings of each category that has several."""
        return [group for kept, group in self.spellings.items() if kept != MISSING_KEY]

    @property
    def markers(self) -> list[str]:
        """The visible words that are read as missing."""
        return sorted({word.strip() for word, kept in self.replaced.items() if kept is None} - {""})


def learned_labels(tally: Mapping[str, int], extra: Sequence[str]) -> Labels:
    """From the count of each spelling. The commonest spelling of a category stands for the others."""
    replaced: dict[str, str | None] = dict.fromkeys(_absent(tally, tally, extra))
    groups: dict[str, list[str]] = {}
    for value in tally:
        if value not in replaced:
            groups.setdefault(folded(value), []).append(value)
    for group in groups.values():
        counts: dict[str, int] = {}
        for value in group:
            tidy = unicodedata.normalize("NFC", value.strip())
            counts[tidy] = counts.get(tidy, 0) + tally[value]
        kept = max(counts, key=counts.__getitem__)
        replaced |= {value: kept for value in group if value != kept}
    return Labels(replaced)


def written_labels(values: Iterable[str], extra: Sequence[str]) -> Labels:
    """For a column that is taken as written, but for the words that the user says are missing."""
    return Labels({value: None for value in values if value.strip() in extra})


def known_labels(values: Iterable[str], column: Column, extra: Sequence[str]) -> Labels:
    """For a model's column: a spelling that the model knows stays, and a variant of one becomes it."""
    categories = (*column.categories, *column.named)
    known = set(categories)
    new = [value for value in values if value not in known]
    # A policy is measured as it runs, and there 'F' is not 'f'.
    by_key = {} if column.only_written else {folded(label): label for label in categories}
    company = column.categories or (*column.named, *new)
    replaced: dict[str, str | None] = dict.fromkeys(_absent(new, company, extra))
    for value in new:
        label = value.strip() if value.strip() in known else by_key.get(folded(value))
        if label and value not in replaced:
            replaced[value] = label
    return Labels(replaced)


def _absent(values: Iterable[str], company: Iterable[str], extra: Sequence[str]) -> list[str]:
    """NA in the company of short capital codes is Namibia or North America."""
    asked = set(map(folded, extra))
    found = [value for value in values if (key := folded(value)) in _MISSING_LABELS or key in asked]
    others = (
        [value for value in company if folded(value) not in (*_MISSING_LABELS, *_ANSWERS)] if found else []
    )
    among_codes = 2 * sum(map(bool, map(_CODE.fullmatch, others))) > len(others)
    real = (*_WORDS_TOO, *(["NA", "na"] if among_codes else []))
    return [value for value in found if value.strip() not in real or folded(value) in asked]


def unseen_values(column: Column, values: pl.Series) -> pl.Series:
    """Those that the model did not meet in training. None, if it does not know what it met."""
    if column.kind != "text" or not column.categories:
        return pl.Series(dtype=pl.String)
    text = values.alias("").cast(pl.String)
    return text.filter(~text.is_in(column.categories))
