"""Spell a program as formulas that stay within Excel's limits, which LibreOffice does not enforce."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from rulekit import Column
from rulekit.compiler import Decision, Language, Program

from .cells import DIGITS, MILLISECONDS_A_DAY, require_held, require_in_range, text_length

MAX_LENGTH = 8_192
MAX_DEPTH = 64
# Excel also limits a formula's compiled form, to 16,384 bytes, and a character can take nearly three.
_PART_LENGTH = 5_000
_PART_DEPTH = MAX_DEPTH - 4  # leaves room for what is wrapped around a part
_MOST_ARGUMENTS = 100  # Excel takes 255; so many references to cells still fit in one part
_LEAF_DEPTH = 3  # the deepest brackets in one comparison or constant
# A quoted text takes 255 UTF-16 units. XlsxWriter would rewrite SORT( in one, and readers decode _x0041_.
_TEXT_PIECE = re.compile(
    r"[\x00-\x1f]|[^\x00-\x1f](?:(?!(?<=[A-Z])\(|(?<=_)x[0-9A-Fa-f]{4}_)[^\x00-\x1f]){0,126}"
)
_LANGUAGE = Language()


class Part(NamedTuple):
    text: str
    depth: int = _LEAF_DEPTH


def literal(value: Any) -> str:
    """A constant as an answer. A double with too many digits is the sum of two that have few enough."""
    if isinstance(value, str):
        pieces = _TEXT_PIECE.findall(value) or [""]
        return "&".join(
            f"CHAR({ord(p)})" if "" < p < " " else '"' + p.replace('"', '""') + '"' for p in pieces
        )
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return f"({literal(value.date())}+{_milliseconds(value)}/{MILLISECONDS_A_DAY})"
    if isinstance(value, date):
        return f"DATE({value.year},{value.month},{value.day})"
    if isinstance(value, int | Decimal):
        return f"{Decimal(value).normalize():f}"
    head = f"{value:.{DIGITS}G}"
    rest = value - float(head)
    require_in_range(value)
    require_in_range(rest)
    return f"({head}{rest:+.3G})" if rest else head


def _milliseconds(moment: datetime) -> int:
    return (moment - datetime(moment.year, moment.month, moment.day)) // timedelta(milliseconds=1)


def is_readable(column: Column, cell: str, named: Sequence[Any]) -> str | None:
    """A test that a cell's content is of the column's kind, since text compares as above every number.

    None where anything will do. `named` are the constants that the column is compared with.
    """
    if column.kind == "boolean":
        return f'OR({cell}="",ISLOGICAL({cell}),{cell}=0,{cell}=1)'
    if column.kind != "text":
        return f'OR({cell}="",ISNUMBER({cell}))'
    return f'OR({cell}="",ISTEXT({cell}))' if any(map(_changes_when_typed, named)) else None


def _changes_when_typed(text: str) -> bool:
    """Whether Excel might turn it into something that reads otherwise, as it does 007, 10-19 and true."""
    is_plain_number = re.fullmatch(r"0|-?[1-9]\d{0,9}", text)
    return text.lower() in ("true", "false") or (bool(re.search(r"\d", text)) and not is_plain_number)


class Speller:
    """`cells` are the inputs' references, by name.

    `set_aside` puts a formula in a cell of its own, and returns the reference. With none, nothing is split.
    """

    def __init__(self, cells: Mapping[str, str], set_aside: Callable[[str], str] | None = None) -> None:
        self._cells, self._set_aside = cells, set_aside

    def answer(self, program: Program, total: Part | None = None) -> Part:
        """`total` stands for the sum, where that is in a cell already."""
        answer: Any = program.answer
        if answer.op == "term":
            return self.decision(program.decision)
        total = total or self.total(program)
        if answer.op == "cutoff":
            test = Part(f"{total.text}{answer.sign}{literal(answer.cutoff)}", total.depth)
            return self.call("IF", test, *(Part(literal(label)) for label in answer.labels))
        text = answer.formula.infix([total.text], literal, "EXP({})", "MIN(MAX({},{}),{})")
        return Part(text, total.depth + sum(step.op in ("exp", "clip") for step in answer.formula.walk()) * 2)

    def total(self, program: Program) -> Part:
        (total,) = program.sums
        return self.gather("SUM", [Part(literal(total.base)), *map(self.decision, total.terms)])

    def decision(self, decision: Decision) -> Part:
        rest = Part(literal(decision.value))
        for arm in reversed(decision.arms):
            rest = self.call("IF", self._test(_LANGUAGE.formula(*arm.tests)), self.decision(arm.then), rest)
        return rest

    def call(self, function: str, *given: Part) -> Part:
        parts = list(given)
        while True:
            text = f"{function}({','.join(part.text for part in parts)})"
            depth = 1 + max(part.depth for part in parts)
            if self._set_aside is None or (text_length(text) <= _PART_LENGTH and depth <= _PART_DEPTH):
                return Part(text, depth)
            sizes = [part.depth if depth > _PART_DEPTH else len(part.text) for part in parts]
            largest = sizes.index(max(sizes))
            parts[largest] = Part(self._set_aside(parts[largest].text), 0)

    def gather(self, function: str, parts: Sequence[Part]) -> Part:
        """AND, OR or SUM of any number of parts."""
        if len(parts) == 1:
            return parts[0]
        groups: list[list[Part]] = [[]]
        length = 0
        for part in parts:
            length += len(part.text) + 1
            if len(groups[-1]) == _MOST_ARGUMENTS or (length > _PART_LENGTH and len(groups[-1]) > 1):
                groups.append([])
                length = len(part.text)
            groups[-1].append(part)
        return self.gather(function, [self.call(function, *group) for group in groups])

    def _test(self, formula: Any) -> Part:
        if formula.op in ("and", "or"):
            return self.gather(formula.op.upper(), [self._test(part) for part in formula.parts])
        column, cell = formula.column, self._cells[formula.column.name]
        if formula.op == "missing":
            return Part(f'{cell}{"<>" if formula.negated else "="}""')
        if formula.op == "compare":
            return _comparison(column, cell, formula.sign, formula.value)
        among = self.gather("OR", [_comparison(column, cell, "=", value) for value in formula.values])
        return self.call("NOT", among) if formula.negated else among


def _comparison(column: Column, cell: str, sign: str, value: Any) -> Part:
    """AND and OR work out all their arguments, so none may raise an error on an empty cell: hence N."""
    require_held([(value, column)])
    if column.kind == "text":
        return Part(f"EXACT({cell},{literal(value)})")  # = would ignore case
    if column.kind == "boolean":
        return Part(f"N({cell})={int(value)}")
    if column.kind == "datetime":  # in whole milliseconds, as a fraction of a day is not exact
        moment = f"{literal(value.date())}*{MILLISECONDS_A_DAY}+{_milliseconds(value)}"
        return Part(f"ROUND(N({cell})*{MILLISECONDS_A_DAY},0){sign}{moment}")
    return Part(f"{f'INT(N({cell}))' if column.kind == 'date' else cell}{sign}{literal(value)}")
