"""A SQL dialect: a record of how one engine differs from standard SQL, and the spelling that follows."""

import functools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

import attrs

from rulekit.base.errors import RulekitError, unknown
from rulekit.compiler.language import Atom, Between, Compare, InSet, Language, infix
from rulekit.compiler.layout import SPACE, wrapped
from rulekit.compiler.literals import digits_needed, in_utc, is_padded, kind_of_column, kind_of_value
from rulekit.compiler.program import Decision, Test
from rulekit.compiler.sql_literals import double, quoted
from rulekit.model.columns import Column, Value

# A pattern in which {} stands for the value as plain text (a time is in UTC), or a function of the value.
Spelling = str | Callable[[Any], str]
# A pattern in which {0} stands for a column's name, or a function of the column that gives one.
Operand = str | Callable[[Column], str]

_STANDARD: dict[str, Spelling] = {
    "float": double,
    "integer": "{}",
    "decimal": "{}",
    "text": quoted,
    "boolean": lambda value: str(value).upper(),
    "date": "DATE '{}'",
    "datetime": "TIMESTAMP '{}'",
    "zoned": "TIMESTAMP '{}+00:00'",
}
# A model tests a timestamp against a date by its day. An engine would test it against midnight.
_STANDARD_OPERANDS = {"date": "CAST({} AS DATE)"}
_AND, _OR = f"{SPACE}AND ", f"{SPACE}OR "
_TERMS_A_TEST = 3  # at most, joined by AND: two bounds and a test for NaN
_STANDARD_FUNCTIONS = {
    "exp": "EXP({})",
    "clip": "GREATEST(LEAST({0}, {2}), {1})",
    "greatest": "GREATEST({})",
    "substring": "SUBSTR({}, {}, {})",
}
# Patterns for a column, {0}, that is stored in another type than a model learned. An empty one is refused.
_STANDARD_CONVERSIONS = {
    "double": "CAST({0} AS DOUBLE)",
    "text": "CAST({0} AS VARCHAR)",
    "length": "LENGTH({0})",  # in characters
    "padded": "RPAD({0}, {1}, ' ')",
    "text to date": "CAST({0} AS DATE)",
    "text to datetime": "CAST({0} AS TIMESTAMP)",
    "text to zoned": "",
    "drop zone": "",  # the time on the clocks of zone {1}
    "add zone": "",
}


class Binding(NamedTuple):
    """How an expression computes several sums once, and then uses them by name. `n` counts them from 1."""

    pattern: str = "(SELECT {body} FROM (SELECT {items}) AS sums)"
    item: str = "{value} AS rulekit_sum{n}"
    name: str = "rulekit_sum{n}"


@attrs.frozen(eq=False)
class Dialect:
    """Mappings go by kind: float, integer, decimal, text, boolean, date, datetime, or zoned (a datetime)."""

    name: str
    summary: str = ""
    quotes: str = '""'  # open and close a name
    name_escapes: Mapping[str, str] = attrs.Factory(dict)  # beyond doubling the closing quote
    bad_name: str = r"\A\Z|\x00"  # a regular expression for the names that the engine cannot take
    max_name_bytes: int = 255
    case_sensitive: bool = False  # whether columns "a" and "A" can stand side by side
    literals: Mapping[str, Spelling] = attrs.Factory(dict)  # values
    constants: Mapping[str, Spelling] = attrs.Factory(dict)  # values in a comparison, where those differ
    operands: Mapping[str, Operand] = attrs.Factory(dict)  # a column made safe to compare
    collated: Operand | None = None  # in place of the text operand, to overrule a column's own collation
    padded: Operand | None = None  # in place of `collated`, where that would strip the spaces of a CHAR(n)
    nan_operand: str = "{}"  # a float operand, in the one test that decides where NaN goes
    nan_tests: tuple[str, str] | None = None  # that {} is NaN, and that it is not; None if it never is
    nan_kinds: tuple[str, ...] = ("float",)  # the kinds of column that can hold NaN
    nan_is_greatest: bool = True  # otherwise NaN fails both < and >
    without_nan: str = "{0}"  # a float column with NULL for NaN, where nothing says how NaN compares
    has_booleans: bool = True  # otherwise they are 0 and 1
    ranges: Mapping[str, tuple[Any, Any]] = attrs.Factory(dict)  # the least and greatest value stored
    bad_text: str | None = None  # a regular expression for the text that cannot be stored
    decimal_digits: int = 38
    functions: Mapping[str, str] = attrs.Factory(dict)  # patterns for exp, clip, greatest and substring
    concatenate: Callable[[Sequence[str]], str] | None = None  # joins texts, where || does not
    binding: Binding | None = None  # without it, a model with a sum for each class has its sums repeated
    max_addends: int = 400  # in one chain of +
    long_sum: Callable[[Sequence[str]], str] | None = None  # adds more than that, from left to right
    max_leaves: int = 100_000  # in an ensemble; beyond this, engines take gigabytes to plan the query
    max_nesting: int = 30
    max_list: int | None = None
    max_terms: int | None = None  # joined by AND
    max_arms: int | None = None
    max_comparisons: int | None = None
    max_constants: int | None = None
    max_bytes: int | None = None
    max_view_bytes: int | None = None
    qualified_star: bool = False  # whether `SELECT *, x` needs the table before the star
    table_alias: bool = False  # whether a table needs an alias, lest its name hide a column of the same
    view_needs_schema: bool = False  # whether a view must name the schema of its table
    upper_case_tables: bool = False  # whether a table that was made with a bare name has it in capitals
    replace_view: str = "CREATE OR REPLACE VIEW {0}"
    conversions: Mapping[str, str] = attrs.Factory(dict)
    # Where the SQL is for a known table: each of its columns, with the expression that reads it, if any.
    stored: Mapping[str, str] | None = None
    database: type[Any] | None = None  # a subclass of Database, if rulekit can reach the engine
    pushdown: type[Any] | None = None  # a subclass of Pushdown, if rulekit can fit where the data is

    def __attrs_post_init__(self) -> None:
        for kind in (*self.literals, *self.constants, *self.operands, *self.ranges, *self.nan_kinds):
            if kind not in _STANDARD:
                raise unknown("kind", kind, _STANDARD)
        for name in self.functions.keys() - _STANDARD_FUNCTIONS.keys():
            raise unknown("function", name, _STANDARD_FUNCTIONS)
        for name in self.conversions.keys() - _STANDARD_CONVERSIONS.keys():
            raise unknown("conversion", name, _STANDARD_CONVERSIONS)

    def conversion(self, name: str) -> str:
        return self.conversions.get(name, _STANDARD_CONVERSIONS[name])

    def column(self, column: Column) -> str:
        """What reads a column."""
        value = (self.stored and self.stored.get(column.name)) or self.identifier(column.name)
        return self.without_nan.format(value) if column.kind == "float" else value

    def function(self, name: str) -> str:
        """The pattern of a call."""
        return self.functions.get(name) or _STANDARD_FUNCTIONS[name]

    def identifier(self, name: str) -> str:
        """Always quoted: bare names fold their case, and some, such as `user`, are not columns at all."""
        if name in self._identifiers:
            return self._identifiers[name]
        if re.search(self.bad_name, name) or len(name.encode()) > self.max_name_bytes:
            raise RulekitError(
                f"{self.name} cannot take the name {name!r}: it is empty, too long, or has a character that "
                "is not allowed there. Choose another; the `columns` option renames a column."
            )
        opening, closing = self.quotes[0], self.quotes[1]
        escapes = {closing: closing * 2, **self.name_escapes}
        return self._identifiers.setdefault(name, opening + name.translate(str.maketrans(escapes)) + closing)

    @functools.cached_property
    def _identifiers(self) -> dict[str, str]:
        return {}

    def holds(self, value: Value) -> bool:
        """Whether the engine can store this value."""
        if isinstance(value, str):
            return not (self.bad_text and re.search(self.bad_text, value))
        if isinstance(value, Decimal):
            return len(f"{abs(value):f}".replace(".", "").strip("0")) <= self.decimal_digits
        if (limits := self.ranges.get(kind_of_value(value))) is None:
            return True
        if isinstance(value, float) and math.isnan(value):
            return False
        return bool(limits[0] <= (in_utc(value) if isinstance(value, datetime) else value) <= limits[1])

    def literal(self, value: Value) -> str:
        """A value as a result, of the right type."""
        if isinstance(value, bool) and not self.has_booleans:
            value = int(value)
        kind = kind_of_value(value)
        return self._spell(value, self.literals.get(kind) or _STANDARD[kind])

    def constant(self, value: Value, column: Column) -> str:
        """A value to compare with `operand(column)`."""
        if isinstance(value, Decimal) and digits_needed(value, column) > self.decimal_digits:
            raise RulekitError(
                f"{self.name} keeps {self.decimal_digits} digits, too few to compare {column.name!r} with "
                f"{value} exactly. Fit on fewer decimal places, or choose another engine."
            )
        spelling = self.constants.get(kind_of_value(value))
        return self._spell(value, spelling) if spelling else self.literal(value)

    def operand(self, column: Column, padded: bool = False) -> str:
        """A column as it must be written for comparisons to be exact. `padded` says that it is a CHAR(n)."""
        kind = kind_of_column(column)
        pattern = self.operands.get(kind) or _STANDARD_OPERANDS.get(kind, "{}")
        if kind == "text" and self.collated:
            pattern = self.collated
            if self.padded and (padded or is_padded((*column.categories, *column.named))):
                pattern = self.padded
        return (pattern(column) if callable(pattern) else pattern).format(self.column(column))

    def condition(self, *tests: Test, space: str = " ") -> str:
        """True for the rows that pass all the tests; false or NULL for the others, so never negate it.

        `space` stands wherever a long line may be broken.
        """
        within = "and" if len(tests) > 1 else None
        parts = [self._test(test, within) for test in tests] or ["1 = 1"]
        if self.max_terms:
            alternatives = max(part.count(_OR) + 1 for part in parts)
            if _TERMS_A_TEST * len(tests) + alternatives > self.max_terms:
                raise RulekitError(f"A rule has too many conditions for {self.name}. Export it as a tree.")
        return _AND.join(parts).replace(SPACE, space)

    def case(self, decision: Decision, indent: str = "", literal: Callable[[Any], str] | None = None) -> str:
        """A decision as a CASE expression. Lines after the first start with `indent`."""
        literal = literal or self.literal
        if not decision.arms:
            return literal(decision.value)
        lines, inner = ["CASE"], indent + "    "
        for tests, then in decision.arms:
            condition, result = self.condition(*tests, space=SPACE), self.case(then, inner, literal)
            if then.arms:
                condition = wrapped(condition, inner + "  ", len(indent) + len("  WHEN  THEN"))
                lines.append(f"  WHEN {condition} THEN\n{inner}{result}")
            else:
                arm = wrapped(f"{condition}{SPACE}THEN {result}", inner, len(indent) + len("  WHEN "))
                lines.append(f"  WHEN {arm}")
        return f"\n{indent}".join([*lines, f"  ELSE {literal(decision.value)}", "END"])

    @functools.cached_property
    def _language(self) -> Language:
        return Language(
            nulls="unknown",
            guard_first=False,
            # In a list, engines narrow doubles to the type of a 32-bit column.
            set_size=lambda column, values: 1 if column.kind == "float" else self.max_list or len(values),
            nan_kinds=self.nan_kinds if self.nan_tests else (),
            nan_is_greatest=self.nan_is_greatest,
        )

    def _test(self, test: Test, within: str | None) -> str:
        language, operand = self._language, self.operand(test.column)
        meets_nan = test.missing is not None and test.column.kind in language.nan_kinds
        if meets_nan and not language.needs_nan_test(test):  # the comparison itself decides where NaN goes
            operand = self.nan_operand.format(operand)
        return infix(language.formula(test), lambda atom: self._atom(atom, operand), _AND, _OR, within)

    def _atom(self, atom: Atom, operand: str) -> str:
        assert not isinstance(atom, Between)
        if isinstance(atom, Compare):
            return f"{operand} {atom.sign} {self.constant(atom.value, atom.column)}"
        if isinstance(atom, InSet):
            return self._membership(atom, operand)
        if atom.op == "nan" and self.nan_tests:
            return self.nan_tests[atom.negated].format(self.nan_operand.format(operand))
        return f"{self.column(atom.column)} IS {'NOT NULL' if atom.negated else 'NULL'}"

    def _membership(self, atom: InSet, operand: str) -> str:
        if atom.column.kind == "boolean" and self.has_booleans and len(atom.values) == 1:
            return operand if atom.values[0] != atom.negated else f"NOT {operand}"
        constants = f",{SPACE}".join([self.constant(value, atom.column) for value in atom.values])
        if len(atom.values) == 1:
            return f"{operand} {'<>' if atom.negated else '='} {constants}"
        return f"{operand} {'NOT IN' if atom.negated else 'IN'} ({constants})"

    def _spell(self, value: Value, spelling: Spelling) -> str:
        if not self.holds(value):
            raise RulekitError(
                f"{self.name} cannot hold the value {value!r}, which the model uses. "
                "Clean it from the data and fit again, or choose another engine."
            )
        if callable(spelling):
            return spelling(value)
        if isinstance(value, datetime):
            return spelling.format(in_utc(value))
        return spelling.format(f"{value:f}" if isinstance(value, Decimal) else value)
