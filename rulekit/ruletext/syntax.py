"""The grammar of rule text. Values stay tokens here, since their types may be declared further down."""

import attrs

from rulekit.model.spelling import MISSING_MARK, UNSEEN_MARK
from rulekit.ruletext.tokens import Token, Tokens

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_MAX_ID_DIGITS = 18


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


@attrs.define
class Statistics:
    support: float
    confidence: float | None = None
    spread: float | None = None
    counts: list[tuple[Token, float]] = attrs.Factory(list)


@attrs.frozen
class WrittenRule:
    start: Token
    id: int | None
    tests: list[ParsedTest]
    target: Token | None
    prediction: Token
    statistics: Statistics | None


@attrs.frozen
class Declaration:
    name: Token
    type: Token
    arguments: list[Token]
    missing_codes: list[Token]


@attrs.frozen
class Setting:
    name: Token
    values: list[Token]


@attrs.define
class Document:
    rules: list[WrittenRule] = attrs.Factory(list)
    columns: list[Declaration] = attrs.Factory(list)
    target: Declaration | None = None
    classes: list[Token] = attrs.Factory(list)
    positive: Token | None = None
    exposure: Token | None = None
    reading: list[Setting] = attrs.Factory(list)
    checksums: list[str] = attrs.Factory(list)


def read_document(text: str) -> Document:
    tokens, document = Tokens(text), Document()
    while (start := tokens.peek()).kind != "end":
        if tokens.accept("COLUMNS"):
            document.columns.append(_declaration(tokens))
            while tokens.accept(","):
                document.columns.append(_declaration(tokens))
        elif tokens.accept("TARGET"):
            if document.target:
                raise start.error("the target is declared twice. Remove one.")
            document.target = _declaration(tokens)
            document.classes = _list(tokens) if tokens.accept("CLASSES") else []
            document.positive = _value(tokens) if tokens.accept("POSITIVE") else None
            document.exposure = _name(tokens) if tokens.accept("PER") else None
        elif tokens.accept("READ"):
            document.reading.append(_setting(tokens))
            while tokens.accept(","):
                document.reading.append(_setting(tokens))
        elif tokens.accept("CHECKSUMS"):
            document.checksums += tokens.take("checksums in quotes", "quoted").text.split()
        else:
            document.rules.append(_rule(tokens))
    if not document.rules:
        raise tokens.unexpected('a rule, such as IF age > 30 THEN risk = "low"')
    return document


def _declaration(tokens: Tokens) -> Declaration:
    name, kind = _name(tokens), tokens.take("a type, such as Float64 or String", "word")
    arguments = _list(tokens) if tokens.peek().key == "(" else []
    return Declaration(name, kind, arguments, _list(tokens) if tokens.accept("MISSING") else [])


def _setting(tokens: Tokens) -> Setting:
    name = tokens.take("a reading option, such as decimal", "word", "keyword")
    tokens.expect("=")
    return Setting(name, _list(tokens) if tokens.peek().key == "(" else [_value(tokens)])


def _rule(tokens: Tokens) -> WrittenRule:
    start, rule_id, tests = tokens.peek(), None, []
    if start.kind == "number":
        if not start.text.isdigit() or len(start.text) > _MAX_ID_DIGITS:
            raise start.error(f"a rule's id must be a whole number of at most {_MAX_ID_DIGITS} digits.")
        rule_id = int(tokens.take("an id", "number").text)
        tokens.expect(":", "':' after the rule's id")
    if not tokens.accept("ELSE") or tokens.peek().key == "IF":
        tokens.expect("IF", "IF or ELSE")
        if not tokens.accept("TRUE"):
            tests.append(_test(tokens))
            while tokens.accept("AND"):
                tests.append(_test(tokens))
        tokens.expect("THEN", "AND or THEN")
    for test in tests:
        if test.loose_or and len(tests) > 1:  # in SQL, AND would bind first
            raise test.loose_or.error("beside AND, this OR has two meanings. Put its two tests in brackets.")
    target = _name(tokens) if tokens.peek(1).key == "=" else None
    tokens.accept("=")
    prediction = _value(tokens)
    statistics = _statistics(tokens) if tokens.accept("[") else None
    return WrittenRule(start, rule_id, tests, target, prediction, statistics)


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
            _name(tokens)
            tokens.accept("IS")
        if tokens.accept("MISSING"):
            test.missing = True
        elif tokens.accept("UNSEEN"):
            test.unseen = True
        else:
            raise tokens.peek().error("only MISSING or UNSEEN can follow OR. Use IN, or write two rules.")


def _range(tokens: Tokens) -> ParsedTest:
    first = _value(tokens)
    operator = _operator(tokens, *_MIRRORED)
    test = ParsedTest(_name(tokens), {_MIRRORED[operator]: first})
    if tokens.peek().key in _MIRRORED:
        second = _operator(tokens, operator[0], operator[0] + "=")
        test.bounds[second] = _value(tokens)
    return test


def _comparison(tokens: Tokens) -> ParsedTest:
    name = _name(tokens)
    if tokens.accept("IS"):
        present = tokens.accept("NOT")
        tokens.expect("MISSING", "MISSING")
        return ParsedTest(name, missing=not present)
    if tokens.accept("BETWEEN"):
        low = _value(tokens)
        tokens.expect("AND", "AND")
        return ParsedTest(name, {">=": low, "<=": _value(tokens)})
    if (negated := tokens.accept("NOT", "IN")) or tokens.accept("IN"):
        return ParsedTest(name, members=_list(tokens), negated=negated)
    operator = _operator(tokens, *_MIRRORED, "=", "!=", "IN", "NOT IN", "IS MISSING")
    if operator in _MIRRORED:
        return ParsedTest(name, {operator: _value(tokens)})
    return ParsedTest(name, members=[_value(tokens)], negated=operator == "!=")


def _operator(tokens: Tokens, *choices: str) -> str:
    key = tokens.peek().key
    if key not in choices:
        raise tokens.unexpected(f"{', '.join(choices[:-1])} or {choices[-1]}")
    tokens.accept(key)
    return key


def _statistics(tokens: Tokens) -> Statistics:
    tokens.expect("SUPPORT", "'support'")
    statistics = Statistics(_amount(tokens))
    if tokens.accept(",", "SD"):
        statistics.spread = _amount(tokens)
    if tokens.accept(",", "CONFIDENCE"):
        statistics.confidence = _amount(tokens) / 100
        tokens.expect("%")
        while tokens.accept("," if statistics.counts else ":"):
            label = _value(tokens)
            tokens.expect("=")
            statistics.counts.append((label, _amount(tokens)))
    tokens.expect("]")
    return statistics


def _amount(tokens: Tokens) -> float:
    token = tokens.take("a number", "number")
    if not 0 <= float(token.text) < float("inf"):
        raise token.error("a statistic cannot be negative or infinite. Remove the brackets.")
    return float(token.text)


def _name(tokens: Tokens) -> Token:
    return tokens.take("a column's name", "word", "quoted")


def _value(tokens: Tokens) -> Token:
    boolean = ["keyword"] if tokens.peek().key in ("TRUE", "FALSE") else []
    return tokens.take("a value", "number", "quoted", "date", "word", *boolean)


def _list(tokens: Tokens) -> list[Token]:
    tokens.expect("(")
    values = [_value(tokens)]
    while tokens.accept(","):
        values.append(_value(tokens))
    tokens.expect(")", "',' or ')'")
    return values
