"""The grammar of one test on a column, such as `30 < age <= 45 (or missing)`."""

import attrs

from rulekit.model.spelling import MISSING_MARK, UNSEEN_MARK
from rulekit.ruletext.tokens import Token, Tokens

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


@attrs.define
class ParsedTest:
    """Bounds, or members of a set, or neither: a test for missing values."""

    name: Token
    bounds: dict[str, Token] = attrs.Factory(dict)  # by operator, with the column on its left
    members: list[Token] = attrs.Factory(list)
    negated: bool = False
    missing: bool = False
    unseen: bool = False
    loose_or: Token | None = None  # the OR of `x > 1 OR x IS MISSING`, where no brackets hold it

    @property
    def values(self) -> list[Token]:
        return [*self.bounds.values(), *self.members]


def read_tests(tokens: Tokens) -> list[ParsedTest]:
    """One or more, joined by AND."""
    tests = tokens.several(_test, "AND")
    for test in tests:
        if test.loose_or and len(tests) > 1:  # in SQL, AND would bind first
            raise test.loose_or.error("beside AND, this OR has two meanings. Put its two tests in brackets.")
    return tests


def _test(tokens: Tokens) -> ParsedTest:
    bracketed = tokens.accept("(")
    test = _range(tokens) if tokens.peek().kind in ("number", "date") else _comparison(tokens)
    while test.values:
        if tokens.accept(MISSING_MARK):
            test.missing = True
        elif tokens.accept(UNSEEN_MARK):
            test.unseen = True
        elif tokens.peek().key == "OR":
            if not bracketed and tokens.peek(2).key == "IS":
                test.loose_or = tokens.peek()
            _alternatives(tokens, test)
        elif tokens.accept("("):
            _alternatives(tokens, test)
            tokens.expect(")")
        else:
            break
    if bracketed:
        tokens.expect(")")
    return test


def _alternatives(tokens: Tokens, test: ParsedTest) -> None:
    while tokens.accept("OR"):
        if tokens.peek().text == test.name.text and tokens.peek(1).key == "IS":
            tokens.name()
            tokens.accept("IS")
        if tokens.accept("MISSING"):
            test.missing = True
        elif tokens.accept("UNSEEN"):
            test.unseen = True
        else:
            raise tokens.peek().error("only MISSING or UNSEEN can follow OR. Use IN, or write two rules.")


def _range(tokens: Tokens) -> ParsedTest:
    first = tokens.value()
    operator = _operator(tokens, *_MIRRORED)
    test = ParsedTest(tokens.name(), {_MIRRORED[operator]: first})
    if tokens.peek().key in _MIRRORED:
        second = _operator(tokens, operator[0], operator[0] + "=")
        test.bounds[second] = tokens.value()
    return test


def _comparison(tokens: Tokens) -> ParsedTest:
    name = tokens.name()
    if tokens.accept("IS"):
        present = tokens.accept("NOT")
        tokens.expect("MISSING", "MISSING")
        return ParsedTest(name, missing=not present)
    if tokens.accept("BETWEEN"):
        low = tokens.value()
        tokens.expect("AND", "AND")
        return ParsedTest(name, {">=": low, "<=": tokens.value()})
    if (negated := tokens.accept("NOT", "IN")) or tokens.accept("IN"):
        return ParsedTest(name, members=tokens.values(), negated=negated)
    operator = _operator(tokens, *_MIRRORED, "=", "!=", "IN", "NOT IN", "IS MISSING")
    if operator in _MIRRORED:
        return ParsedTest(name, {operator: tokens.value()})
    return ParsedTest(name, members=[tokens.value()], negated=operator == "!=")


def _operator(tokens: Tokens, *choices: str) -> str:
    key = tokens.peek().key
    if key not in choices:
        raise tokens.unexpected(f"{', '.join(choices[:-1])} or {choices[-1]}")
    tokens.accept(key)
    return key
