"""The ways in which text can stand for a number, a boolean or a date."""

import datetime
import functools
import itertools
import re
from collections.abc import Iterable
from typing import Protocol

import attrs
import polars as pl


class Reading(Protocol):
    @property
    def words(self) -> str:
        """The reading as its user would say it."""

    @property
    def convention(self) -> str | None:
        """The value of `decimal` or `date_order` that it assumes."""

    def parse(self, text: pl.Expr) -> pl.Expr:
        """Null where the text does not fit."""


def parsed(reading: Reading, values: pl.Series) -> pl.Series:
    return values.to_frame("text").select(reading.parse(pl.col("text"))).to_series()


@attrs.frozen
class Number:
    whole: bool
    convention: str = "point"
    bare: bool = False  # as programs write numbers, which is far quicker to parse
    symbol: str = ""
    odd_signs: bool = False  # a true minus, or an accountant's brackets
    padded: bool = False  # whether 007 is a number

    @property
    def words(self) -> str:
        words = "integer" if self.whole else "number"
        if self.convention == "comma":
            words += " (thousands point)" if self.whole else " (decimal comma)"
        return f"{words} in {self.symbol}" if self.symbol else words

    def parse(self, text: pl.Expr) -> pl.Expr:
        if not self.bare:
            text = self._bare(text.str.strip_chars())
        elif self.convention == "comma":
            text = pl.when(~text.str.contains(".", literal=True)).then(
                text.str.replace(",", ".", literal=True)
            )
        number = text.cast(pl.Int64 if self.whole else pl.Float64, strict=False)
        return number if self.padded else pl.when((text < "00") | (text >= "0:")).then(number)

    def _bare(self, text: pl.Expr) -> pl.Expr:
        if self.symbol == "%":  # 5% beside 0.05 must not pass for a hundred times as much
            text = pl.when(text.str.ends_with("%")).then(text)
        if self.symbol:
            text = text.str.replace(rf"\s*[{self.symbol}]\s*", "")
        if self.odd_signs:
            text = text.str.replace(r"^(?:\u2212(.*)|\((.*)\))$", "-${1}${2}")
        mark, group = (r"\.", r"[,\s'\u2019]") if self.convention == "point" else (",", r"[.\s'\u2019]")
        lakhs = r"(,\d\d)*" if self.convention == "point" else ""
        form = (
            rf"(?i)^[-+]?((\d*|[1-9]\d{{0,2}}{lakhs}({group}\d{{3}})+)({mark}\d*)?(e[-+]?\d+)?|inf(inity)?)$"
        )
        plain = text.str.replace_all(group, "").str.replace(",", ".", literal=True)
        return pl.when(text.str.contains(form)).then(plain)


def numbers(values: pl.Series, convention: str, padded: bool) -> list[Reading]:
    """The readings worth trying, the plainest first."""
    symbols = values.str.extract(r"([\p{Sc}%])").drop_nulls().mode().sort()
    symbol = symbols[0] if len(symbols) else ""
    odd_signs = bool(values.str.contains("[(\u2212]").any())
    bare = [Number(whole, convention, bare=True, padded=padded) for whole in (True, False)]
    loose = itertools.product(sorted({"", symbol}), (True, False))
    return [*bare, *(Number(whole, convention, False, sign, odd_signs, padded) for sign, whole in loose)]


_INTEGERS = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,17})\n)+")
_FLOATS = re.compile(r"(?:-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?\n)+")
_NO_THOUSANDS = re.compile(r"\.(?![0-9]{3}\n)|^-?0\.", re.MULTILINE)


def plain_number(values: Iterable[str | None], padded: bool) -> Number | None:
    """A short cut for the usual case: numbers as programs write them, which have one meaning only."""
    lines = "\n".join(filter(None, values)) + "\n"
    if _INTEGERS.fullmatch(lines):
        return Number(whole=True, bare=True, padded=padded)
    if _FLOATS.fullmatch(lines) and _NO_THOUSANDS.search(lines):
        return Number(whole=False, bare=True, padded=True)  # after such a start, 01.5 is no code
    return None


@attrs.frozen
class Boolean:
    pairs: tuple[tuple[str, str], ...] = (("true", "false"),)

    words = "boolean"
    convention = None

    def parse(self, text: pl.Expr) -> pl.Expr:
        truth = {word: word == pair[0] for pair in self.pairs for word in pair}
        return (
            text.str.strip_chars()
            .str.to_lowercase()
            .replace_strict(truth, default=None, return_dtype=pl.Boolean)
        )


ANY_BOOLEAN = Boolean((("true", "false"), ("1", "0"), ("1.0", "0.0"), ("yes", "no"), ("t", "f"), ("y", "n")))

_EITHER_ORDER = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%d.%m.%Y", "%d.%m.%y"),
    *("%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y", "%B %d %Y"),
)
_DATES = {
    "dmy": (*_EITHER_ORDER, "%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"),
    "mdy": (*_EITHER_ORDER, "%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"),
}
_CLOCKS = (
    *(start + clock for start in " T" for clock in ("%H:%M", "%H:%M:%S%.f")),
    " %I:%M %p",
    " %I:%M:%S %p",
)
_TIMES = {False: ("", *_CLOCKS), True: tuple(clock + zone for clock in _CLOCKS for zone in ("%#z", " %#z"))}
BIRTH_NAME = re.compile(
    r"(?i)birth|born|bday|(?<![a-z])[dy]ob(?![a-z])|geb(urt|oren|oorte)|naiss|nac[ie]|nasc|出生|生日|生年|рожд"
)
DEADLINE_NAME = re.compile(r"(?i)expir|matur|deadline|renewal|until|(?<![a-z])(due|end)(?![a-z])")
_LATEST_DEADLINE = 2039  # of a year in two digits. Beyond it, the last century is as likely
_DATE_LIKE = re.compile(r"\s*(\d+[-/.年 ]\w+[-/.月 ]\d|[A-Za-z]+ \d\d?,? \d{4})")
# Polars alone would take 1/2/24 for the year 24, so each format is held to the shape of its fields.
_SHAPES = {
    **dict.fromkeys(["%m", "%d", "%H", "%I"], r"\d\d?"),
    **dict.fromkeys(["%y", "%M", "%S"], r"\d\d"),
    "%Y": r"\d{4}",
    "%B": "[A-Za-z]{3,9}",
    "%p": "[AaPp][Mm]",
    "%.f": r"(\.\d+)?",
    "%#z": r"(Z|UTC|[-+]\d\d(:?\d\d)?)",
}


@functools.cache
def _shape(form: str) -> str:
    if form.startswith("%d.%m.%y"):  # 1.2.10 is a version
        return r"\d\d\.\d\d\.\d\d" + _shape(form[8:])
    form = form.replace(".%", r"\.%")
    for field, shape in _SHAPES.items():
        form = form.replace(field, shape)
    return form


@attrs.frozen
class Date:
    formats: tuple[str, ...]
    convention: str | None
    timed: bool
    zoned: bool
    first_year: int | None = None  # of the hundred that two digits stand for
    last_sure_year: int = _LATEST_DEADLINE  # without `first_year`; Polars reads two digits as 1970 to 2069

    @property
    def words(self) -> str:
        order = {"dmy": " (day first)", "mdy": " (month first)", None: ""}[self.convention]
        return ("date and time" if self.timed else "date") + (" in UTC" if self.zoned else "") + order

    def parse(self, text: pl.Expr) -> pl.Expr:
        text = text.str.strip_chars()
        if self.zoned:
            text = text.str.replace("UTC", "Z", literal=True)
        moments = pl.coalesce(self._moments(text, form) for form in self.formats)
        return moments if self.timed else moments.dt.date()

    def lacks_century(self, text: pl.Expr) -> pl.Expr | None:
        """Which values have two digits for a year that could as well be past as to come."""
        short = tuple(form for form in self.formats if "%y" in form)
        if not short or self.first_year:
            return None
        return attrs.evolve(self, formats=short).parse(text).dt.year() > self.last_sure_year

    def _moments(self, text: pl.Expr, form: str) -> pl.Expr:
        shaped = pl.when(text.str.contains(f"^{_shape(form)}$")).then(text)
        moments = shaped.str.to_datetime(form, time_unit="us", strict=False)
        if "%y" not in form or not self.first_year:
            return moments
        return moments.dt.replace(year=(moments.dt.year() - self.first_year) % 100 + self.first_year)


def _last_sure_year(name: str) -> int:
    """A birth in 05 may be of either century. Any other date is not yet to come, unless it is a deadline."""
    if BIRTH_NAME.search(name):
        return 1999
    return _LATEST_DEADLINE if DEADLINE_NAME.search(name) else datetime.date.today().year


def dates(values: pl.Series, order: str, first_year: int | None, name: str = "") -> list[Reading]:
    """A reading with the formats that the values show: one for local times, and one for zoned."""

    def occurring(forms: Iterable[str], pattern: str) -> list[str]:
        return [form for form in forms if values.str.contains(pattern.format(_shape(form))).any()]

    values = pl.Series(list(filter(_DATE_LIKE.match, values.to_list())), dtype=pl.String)
    days = occurring(_DATES[order], r"^\s*{}(\D|$)") if len(values) else []
    convention = order if set(days) - set(_EITHER_ORDER) else None
    found: list[Reading] = []
    for zoned, forms in _TIMES.items():
        if days and (times := occurring(forms, r"{}\s*$")):
            formats = occurring(map("".join, itertools.product(days, times)), r"^\s*{}\s*$")
            if formats:
                timed = any("%M" in form for form in formats)
                found.append(
                    Date(tuple(formats), convention, timed, zoned, first_year, _last_sure_year(name))
                )
    return found
