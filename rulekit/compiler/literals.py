"""Values and names as Python and JavaScript spell them, and text that is safe in a comment or a page."""

import builtins
import json
import keyword
import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, date, datetime
from decimal import Decimal

from rulekit.base.errors import RulekitError
from rulekit.model.columns import Column, Value

SAFE_INTEGER = 2**53 - 1
DOUBLE_DIGITS = 15  # decimals of this many digits stay distinct, and in order, as doubles

_KINDS: dict[type, str] = {
    str: "text",
    bool: "boolean",
    int: "integer",
    float: "float",
    Decimal: "decimal",
    date: "date",
    datetime: "datetime",
}
# Not all of `builtins`, to which IPython and `site` add names: an export is the same wherever it is made.
_BUILT_IN = {name for name, item in vars(builtins).items() if getattr(item, "__module__", "") == "builtins"}
PYTHON_WORDS = frozenset({*keyword.kwlist, *_BUILT_IN, "open"})
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def python_literal(value: Value) -> str:
    """Needs `date`, `datetime`, `UTC` and `Decimal` to be imported, where they occur."""
    if isinstance(value, (float, int)):
        return repr(value)
    if isinstance(value, str):
        return '"' + visible(value.replace("\\", "\\\\").replace('"', '\\"')) + '"'
    if isinstance(value, datetime):
        moment = in_utc(value)
        parts = [*moment.timetuple()[:6], moment.microsecond]
        while len(parts) > 3 and not parts[-1]:
            parts.pop()
        return f"datetime({', '.join(map(str, parts))}{', tzinfo=UTC' if value.tzinfo else ''})"
    if isinstance(value, date):
        return f"date({value.year}, {value.month}, {value.day})"
    return f'Decimal("{value:f}")'


def json_literal(value: Value) -> str:
    """Also JavaScript. Dates are ISO text; decimals are plain numbers."""
    if isinstance(value, date):
        return f'"{value.isoformat()}"'
    if isinstance(value, Decimal):
        return f"{value:f}"
    text = json.dumps(value, ensure_ascii=False)
    if not text.isprintable():
        text = "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)
    return re.sub("<(?=[/!])", r"\\u003c", text)  # so that the code can stand inside a <script>


def xml_text(value: object) -> str:
    """For an element or a quoted attribute, where a raw line break or tab would be read as a space."""
    text = str(value)
    if _NOT_IN_XML.search(text):
        raise RulekitError(f"XML cannot hold the control character in {text!r}. Clean it and fit again.")
    for char, entity in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ('"', "&quot;")):
        text = text.replace(char, entity)
    return "".join(char if char.isprintable() else f"&#{ord(char)};" for char in text)


def visible(text: str) -> str:
    """One line, with what would not show on a screen as backslash escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def comment(value: object) -> str:
    """Text with nothing that could end a comment, or mean something to a tool that reads the file."""
    return re.sub(r"[^\w ,.()'+-]|-(?=-)", "_", str(value))


def variables(columns: Iterable[Column], reserved: Iterable[str] = PYTHON_WORDS) -> dict[str, str]:
    """A distinct identifier for each column, by its name."""
    taken = set(reserved)
    found = {}
    for column in columns:
        words = _words(column.name)
        stem = "_".join(words)
        if not stem.isidentifier() or stem == "l":
            stem = "_".join(["column", *words])
        name, number = stem, 1
        while name in taken:
            name, number = f"{stem}_{'' if number == 1 else number}", number + 1
        taken.add(name)
        found[column.name] = name
    return found


def _words(name: str) -> list[str]:
    """In any script, and in the form to which Python reduces identifiers."""
    plain = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).lower())
    return "".join(char if char.isalnum() and f"_{char}".isidentifier() else " " for char in plain).split()


def in_utc(moment: datetime) -> datetime:
    """Without a zone: a zoned time as it reads in UTC, any other as it is."""
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def digits_needed(value: Decimal, column: Column) -> int:
    """The significant digits that tell a decimal constant from the column's values beside it."""
    places = max(column.scale or 0, -int(value.as_tuple().exponent))
    return value.adjusted() + 1 + places if value else 1


def fits_a_double(value: Value, column: Column) -> bool:
    """Whether tests against this constant stay exact where every number is a double."""
    if isinstance(value, Decimal):
        return digits_needed(value, column) <= DOUBLE_DIGITS
    return not isinstance(value, int) or abs(value) <= SAFE_INTEGER


def is_padded(texts: Iterable[str]) -> bool:
    """Whether any ends in a space, as the values of a CHAR(n) column do."""
    return " \0" in "\0".join((*texts, ""))


def kind_of_value(value: Value) -> str:
    """As `Column.kind`, but "zoned" for a datetime that has a time zone."""
    return "zoned" if isinstance(value, datetime) and value.tzinfo else _KINDS[type(value)]


def kind_of_column(column: Column) -> str:
    return "zoned" if column.time_zone else column.kind
