"""A program as one SQL expression, within the limits of an engine."""

from collections.abc import Callable, Iterable, Sequence

import attrs

from rulekit.base.errors import RulekitError
from rulekit.compiler.dialect import Dialect
from rulekit.compiler.layout import SPACE
from rulekit.compiler.program import Arm, Cutoff, Decision, Greatest, Number, Program, Reasons, Sum, TermValue
from rulekit.compiler.sql_literals import quoted
from rulekit.model.base import Model
from rulekit.model.sums import SumModel

_LONGEST_INLINE_LIST = 8  # an engine looks a longer list up in a set, which costs no more code
_LEVELS_AROUND_A_TERM = 4  # the label's CASE, the link's calls and the subqueries nest too
_MOST_REASONS = 200  # their texts are joined in one chain, which every engine takes at this length
_NULL_TEXT = "NULLIF('-', '-')"  # a bare NULL has no type, and no CAST suits every engine
_OWN_PREFIX = "rulekit_sum"  # of the names that dialects give to sums


def to_sql(program: Program, dialect: Dialect, indent: str = "", alias: str = "reason") -> str:
    """Lines after the first start with `indent`. Reasons are a list of columns: ALIAS_1, ALIAS_2..."""
    check_distinct((column.name for column in program.inputs), dialect)
    for column in () if isinstance(program.answer, TermValue) else program.inputs:
        if column.name.lower().startswith(_OWN_PREFIX):
            raise RulekitError(f"The SQL of a sum needs the name {column.name!r}. Rename it with `columns`.")
    if program.sums:
        text = _from_sums(program, dialect, indent)
    elif isinstance(program.answer, Reasons):
        _check_counts(program, dialect, copies=program.answer.top)
        text = _reasons(program.terms, program.answer.top, dialect, indent, alias)
    else:
        program = attrs.evolve(program, terms=(program.decision.flattened(dialect.max_nesting),))
        _check_counts(program, dialect)
        text = dialect.case(program.decision, indent)
    check_limit("bytes of SQL", len(text.encode()), dialect.max_bytes, dialect)
    return text


def _from_sums(program: Program, dialect: Dialect, indent: str) -> str:
    is_repeated = len(program.sums) > 1 and not dialect.binding
    _check_counts(program, dialect, copies=2 if is_repeated else 1)
    sums = [_sum(total, dialect, indent) for total in program.sums]
    if len(sums) == 1:
        return _answer(program, sums, dialect, indent)
    return _named(sums, lambda names: _answer(program, names, dialect, indent), dialect)


def _named(values: Sequence[str], body: Callable[[Sequence[str]], str], dialect: Dialect) -> str:
    """`body` of the values, each of which is computed once if the engine has a way to name it."""
    if not dialect.binding:
        return body(values)
    pattern, item, name = dialect.binding
    items = ", ".join(item.format(value=value, n=n) for n, value in enumerate(values, 1))
    return pattern.format(items=items, body=body([name.format(n=n) for n in range(1, len(values) + 1)]))


def _sum(total: Sum, dialect: Dialect, indent: str) -> str:
    """Brackets inside it would change the order of the additions, and so the last bits."""
    depth = max(dialect.max_nesting - _LEVELS_AROUND_A_TERM, 1)
    inner = indent + "  "
    addends = [
        dialect.literal(total.base),
        *(dialect.case(term.flattened(depth), inner) for term in total.terms),
    ]
    if len(addends) > dialect.max_addends and dialect.long_sum:
        return dialect.long_sum([f"\n{inner}{addend}" for addend in addends])
    check_limit("terms in one sum", len(addends), dialect.max_addends, dialect)
    return f"(\n{inner}" + f"\n{inner}+ ".join(addends) + f"\n{indent})"


def _answer(program: Program, sums: Sequence[str], dialect: Dialect, indent: str) -> str:
    answer = program.answer
    if isinstance(answer, Number):
        text = answer.formula.infix(sums, dialect.literal, dialect.function("exp"), dialect.function("clip"))
        # With brackets, it can be pasted beside any operator.
        return text if answer.formula.op in ("sum", "exp") else f"({text})"
    assert isinstance(answer, Cutoff | Greatest)
    *labels, last = map(dialect.literal, answer.labels)
    if isinstance(answer, Cutoff):
        test = f"{sums[0]} {answer.sign} {dialect.literal(answer.cutoff)}"
        return f"CASE WHEN {test} THEN {labels[0]} ELSE {last} END"
    arms = [f"  WHEN {total} THEN {label}" for total, label in zip(sums, labels, strict=False)]
    greatest = dialect.function("greatest").format(", ".join(sums))
    return f"\n{indent}".join([f"CASE {greatest}", *arms, f"  ELSE {last}", "END"])


def _reasons(terms: Sequence[Decision], top: int, dialect: Dialect, indent: str, alias: str) -> str:
    """Each reason that applies adds its number to a text, in which the nth then has a fixed place."""
    check_limit("rules with reasons", len(terms), _MOST_REASONS, dialect)
    width, inner = len(str(len(terms))), indent + "  "
    pieces, arms = [], []
    for number, term in enumerate(terms, 1):
        code = f"{number:0{width}}"
        tests, met = term.arms[0]
        coded = Decision((Arm(tests, Decision((), code if met.value else "")),), code if term.value else "")
        pieces.append(f"\n{inner}{dialect.case(coded, inner, quoted)}")
        arms.append(f"  WHEN '{code}' THEN {dialect.literal(met.value or term.value)}")
    codes = (dialect.concatenate or " ||".join)(pieces)

    def text_of(code: Sequence[str]) -> str:
        return f"\n{indent}".join([f"CASE {code[0]}", *arms, "END"])

    columns = []
    for rank in range(top):
        chosen = dialect.function("substring").format(codes, rank * width + 1, width)
        # It is named, since some engines copy the operand of a CASE into every arm.
        reason = _named([chosen], text_of, dialect) if rank < len(terms) else _NULL_TEXT
        columns.append(f"{reason} AS {dialect.identifier(f'{alias}_{rank + 1}')}")
    return f",\n{indent}".join(columns)


def check_leaves(model: Model, dialect: Dialect) -> None:
    """Refuse a huge ensemble before any time is spent on it."""
    if isinstance(model, SumModel):
        check_limit("leaves", model.n_rules, dialect.max_leaves, dialect)


def check_distinct(names: Iterable[str], dialect: Dialect) -> None:
    seen: dict[str, str] = {}
    for name in names:
        key = name if dialect.case_sensitive else name.lower()
        if key in seen:
            raise RulekitError(
                f"To {dialect.name}, {seen[key]!r} and {name!r} are one column. "
                "Rename one with the `columns` or the `alias` option."
            )
        seen[key] = name


def check_limit(what: str, size: int, limit: int | None, dialect: Dialect) -> None:
    if limit and size > limit:
        raise RulekitError(
            f"The model needs {size:,} {what}, and {dialect.name} takes {limit:,}. "
            "Make a smaller one with max_leaves or `distil`, or choose another engine."
        )


def _check_counts(program: Program, dialect: Dialect, copies: int = 1) -> None:
    """`copies` is how often the SQL spells each term."""
    if dialect.max_arms or dialect.max_constants:
        arms = [len(decision.arms) for term in program.terms for decision in term.walk()]
        check_limit("arms in one CASE", max(arms, default=0), dialect.max_arms, dialect)
        check_limit(
            "constants", copies * (len(arms) + len(program.constants)), dialect.max_constants, dialect
        )
    if dialect.max_comparisons:
        check_limit("comparisons", copies * _comparisons(program, dialect), dialect.max_comparisons, dialect)


def _comparisons(program: Program, dialect: Dialect) -> int:
    """With the tests for NULL and NaN."""
    spelt = [dialect.condition(test, space=SPACE) for test in program.tests]
    listed = sum(
        min(len(test.values), _LONGEST_INLINE_LIST) for test in program.tests if len(test.values) > 1
    )
    return listed + sum(1 + text.count(f"{SPACE}AND ") + text.count(f"{SPACE}OR ") for text in spelt)
