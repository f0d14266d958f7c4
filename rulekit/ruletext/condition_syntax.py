"""The grammar of a rule's tests, such as `30 < age <= 45 (or missing) AND (a = 1 OR b = 2)`."""

import itertools
import math

import attrs

from rulekit.model.rule import MAX_CLAUSES
from rulekit.model.spelling import MISSING_MARK, UNSEEN_MARK
from rulekit.ruletext.tokens import Token, Tokens

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_AFTER_A_NAME = {*_MIRRORED, "=", "!=", "IN", "NOT", "IS", "BETWEEN"}
_MAX_DEPTH = 50  # of brackets, which are read by recursion


@attrs.define
class ParsedTest:
    """Bounds, or members of a set, or neither: a test for missing values."""

    name: Token
    bounds: dict[str, Token] = attrs.Factory(dict)  # by operator, with the column on its left
    members: list[Token] = attrs.Factory(list)
    negated: bool = False
    missing: bool = False
    unseen: bool = False
    loose_or: Token | None = None  # the OR of `x > 1 OR x IS MISSING`

    @property
    def values(self) -> list[Token]:
        return [*self.bounds.values(), *self.members]


def read_clauses(tokens: Tokens, depth: int = 0) -> list[list[ParsedTest]]:
    """Tests joined by AND and OR, as clauses of which one must hold. AND binds first, as in SQL."""
    start = tokens.peek()
    if depth > _MAX_DEPTH:
        raise start.error(f"brackets nest over {_MAX_DEPTH} deep. Write several rules.")
    clauses = _conjunction(tokens, depth)
    while tokens.accept("OR"):
        clauses += _conjunction(tokens, depth)
        _check_size(len(clauses), start)
    return clauses


def _conjunction(tokens: Tokens, depth: int) -> list[list[ParsedTest]]:
    start, loose_or = tokens.peek(), None
    factors: list[list[list[ParsedTest]]] = []
    while not factors or tokens.accept("AND"):
        if tokens.accept("("):
            factors.append(read_clauses(tokens, depth + 1))
            tokens.expect(")", "AND, OR or ')'")
        else:
            test = _test(tokens)
            factors.append([[test]])
            loose_or = loose_or or test.loose_or
    if loose_or and len(factors) > 1:  # AND would bind first, which is seldom what is meant here
        raise loose_or.error("beside AND, this OR has two meanings. Put its two tests in brackets.")
    _check_size(math.prod(map(len, factors)), start)
    return [list(itertools.chain(*parts)) for parts in itertools.product(*factors)]


def _check_size(n_clauses: int, start: Token) -> None:
    if n_clauses > MAX_CLAUSES:
        raise start.error(
            f"multiplied out, this rule has over {MAX_CLAUSES:,} alternatives. Use IN, or split the rule."
        )


def _test(tokens: Tokens) -> ParsedTest:
    test = _range(tokens) if tokens.peek().kind in ("number", "date") else _comparison(tokens)
    while test.values:
        start = tokens.peek()
        if tokens.accept(MISSING_MARK):
            test.missing = True
        elif tokens.accept(UNSEEN_MARK):
            test.unseen = True
        elif _or_is_missing(tokens, test):
            test.loose_or = start
        elif tokens.accept("("):
            while _or_is_missing(tokens, test) or _or_word(tokens, test):
                pass
            tokens.expect(")", "'or missing', 'or unseen' or ')'")
        elif not _or_word(tokens, test):
            break
    return test


def _or_is_missing(tokens: Tokens, test: ParsedTest) -> bool:
    """Take `OR x IS MISSING` into a test on x."""
    keys = [tokens.peek(ahead).key for ahead in (0, 2, 3)]
    if keys != ["OR", "IS", "MISSING"] or tokens.peek(1).text != test.name.text:
        return False
    tokens.accept("OR")
    tokens.name()
    test.missing = tokens.accept("IS", "MISSING")
    return True


def _or_word(tokens: Tokens, test: ParsedTest) -> bool:
    """Take `OR MISSING` or `OR UNSEEN` into a test. A column may be called unseen, though."""
    if tokens.accept("OR", "MISSING"):
        test.missing = True
    elif tokens.peek(2).key not in _AFTER_A_NAME and tokens.accept("OR", "UNSEEN"):
        test.unseen = True
    else:
        return False
    return True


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
