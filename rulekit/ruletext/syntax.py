"""The grammar of rule text. Values stay tokens here, since their types may be declared further down."""

import attrs

from rulekit.ruletext.condition_syntax import ParsedTest, read_clauses
from rulekit.ruletext.tokens import Token, Tokens

_MAX_ID_DIGITS = 18


@attrs.frozen
class EventRate:
    label: Token
    percent: float
    events: float


@attrs.define
class Statistics:
    support: float
    confidence: float | None = None
    spread: float | None = None
    rate: EventRate | None = None
    counts: list[tuple[Token, float]] = attrs.Factory(list)


@attrs.frozen
class WrittenRule:
    start: Token
    id: int | None
    clauses: list[list[ParsedTest]]
    target: Token | None
    prediction: Token  # or the points
    statistics: Statistics | None
    has_points: bool = False
    name: str = ""
    reason: str = ""

    @property
    def tests(self) -> list[ParsedTest]:
        return [test for clause in self.clauses for test in clause]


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


@attrs.frozen
class WrittenLink:
    name: Token
    scale: Token | None
    offset: Token | None
    cutoff: Token | None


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
    counts: dict[int, list[float]] = attrs.Factory(dict)  # by rule id
    base: Token | None = None
    link: WrittenLink | None = None
    bands: list[list[Token]] = attrs.Factory(list)

    @property
    def is_card(self) -> bool:
        return bool(self.base or self.link or self.bands) or any(rule.has_points for rule in self.rules)


def read_document(text: str) -> Document:
    tokens, document = Tokens(text), Document()
    while tokens.peek().kind != "end":
        _statement(tokens, document)
    if not document.rules and not document.base:
        raise tokens.unexpected('a rule, such as IF age > 30 THEN risk = "low"')
    if document.is_card:
        for rule in document.rules:
            if not rule.has_points:
                raise rule.start.error("in a scorecard, a rule starts with its points: +10 IF age > 30.")
    return document


def _statement(tokens: Tokens, document: Document) -> None:
    start = tokens.peek()
    if tokens.accept("COLUMNS"):
        document.columns += tokens.several(_declaration)
    elif tokens.accept("TARGET"):
        _refuse_repeat(document.target, start, "the target")
        document.target = _declaration(tokens)
        document.classes = tokens.values() if tokens.accept("CLASSES") else []
        document.positive = tokens.value() if tokens.accept("POSITIVE") else None
        document.exposure = tokens.name() if tokens.accept("PER") else None
    elif tokens.accept("READ"):
        document.reading += tokens.several(_setting)
    elif tokens.accept("CHECKSUMS"):
        document.checksums += tokens.take("checksums in quotes", "quoted").text.split()
    elif tokens.accept("COUNTS"):
        document.counts.update(tokens.several(_counts))
    elif tokens.accept("BANDS"):
        document.bands += tokens.several(Tokens.values)
    elif tokens.accept("LINK"):
        _refuse_repeat(document.link, start, "the link")
        name = tokens.take("logistic, identity or exp", "word")
        numbers = [tokens.number() if tokens.accept(key) else None for key in ("SCALE", "OFFSET", "CUTOFF")]
        document.link = WrittenLink(name, *numbers)
    elif start.kind == "number" and tokens.peek(1).key == "BASE":
        _refuse_repeat(document.base, start, "the base")
        document.base = tokens.number()
        tokens.expect("BASE")
    else:
        document.rules.append(_rule(tokens))


def _refuse_repeat(earlier: object, start: Token, subject: str) -> None:
    if earlier:
        raise start.error(f"{subject} is declared twice. Remove one.")


def _declaration(tokens: Tokens) -> Declaration:
    name, kind = tokens.name(), tokens.take("a type, such as Float64 or String", "word")
    arguments = tokens.values() if tokens.peek().key == "(" else []
    return Declaration(name, kind, arguments, tokens.values() if tokens.accept("MISSING") else [])


def _setting(tokens: Tokens) -> Setting:
    name = tokens.take("a reading option, such as decimal", "word", "keyword")
    tokens.expect("=")
    return Setting(name, tokens.values() if tokens.peek().key == "(" else [tokens.value()])


def _counts(tokens: Tokens) -> tuple[int, list[float]]:
    rule_id = _id(tokens)
    tokens.expect("(")
    numbers = tokens.several(_amount)
    tokens.expect(")")
    return rule_id, numbers


def _id(tokens: Tokens) -> int:
    token = tokens.take("a rule's id", "number")
    if not token.text.isdigit() or len(token.text) > _MAX_ID_DIGITS:
        raise token.error(f"a rule's id must be a whole number of at most {_MAX_ID_DIGITS} digits.")
    tokens.expect(":", "':' after the rule's id")
    return int(token.text)


def _rule(tokens: Tokens) -> WrittenRule:
    start = tokens.peek()
    clauses: list[list[ParsedTest]] = [[]]
    rule_id = _id(tokens) if start.kind == "number" and tokens.peek(1).key != "IF" else None
    if tokens.peek().kind == "number":
        points = tokens.number()
        tokens.expect("IF", "IF after the points")
        clauses = read_clauses(tokens)
        if len(clauses) > 1:
            raise start.error("a rule with points has no OR. Use IN, or write rules that do not overlap.")
        if tokens.peek().key == "THEN":
            raise tokens.peek().error(
                "a rule with points has no THEN. If that number is an id, put ':' after it."
            )
        statistics = _statistics(tokens) if tokens.accept("[") else None
        return WrittenRule(start, rule_id, clauses, None, points, statistics, has_points=True)
    if not tokens.accept("ELSE") or tokens.peek().key == "IF":
        tokens.expect("IF", "IF or ELSE")
        clauses = [[]] if tokens.accept("TRUE") else read_clauses(tokens)
        tokens.expect("THEN", "AND, OR or THEN")
    target = tokens.name() if tokens.peek(1).key == "=" else None
    tokens.accept("=")
    prediction = tokens.value()
    words = _words(tokens, {})
    statistics = _statistics(tokens) if tokens.accept("[") else None
    words = _words(tokens, words)
    name, reason = words.get("NAME", ""), words.get("REASON", "")
    return WrittenRule(start, rule_id, clauses, target, prediction, statistics, name=name, reason=reason)


def _words(tokens: Tokens, found: dict[str, str]) -> dict[str, str]:
    """`found`, and any NAME or REASON that comes next."""
    while (start := tokens.peek()).key in ("NAME", "REASON"):
        _refuse_repeat(start.key in found, start, f"this rule's {start.key.lower()}")
        tokens.accept(start.key)
        found = found | {start.key: tokens.take("text in double quotes", "quoted").text}
    return found


def _statistics(tokens: Tokens) -> Statistics:
    if not tokens.accept("SUPPORT"):
        return _event_rate(tokens)
    statistics = Statistics(_amount(tokens))
    if tokens.accept(",", "SD"):
        statistics.spread = _amount(tokens)
    if tokens.accept(",", "CONFIDENCE"):
        statistics.confidence = _amount(tokens) / 100
        tokens.expect("%")
        while tokens.accept("," if statistics.counts else ":"):
            label = tokens.value()
            tokens.expect("=")
            statistics.counts.append((label, _amount(tokens)))
    tokens.expect("]")
    return statistics


def _event_rate(tokens: Tokens) -> Statistics:
    """As in `"yes" 4.1% (37 of 898), lift 0.18]`. The lift follows from all the rules, so it is not kept."""
    if tokens.peek().kind == "word":
        raise tokens.unexpected("'support', or a class and its rate")
    label, percent = tokens.value(), _amount(tokens)
    tokens.expect("%")
    tokens.expect("(")
    rate = EventRate(label, percent, _amount(tokens))
    tokens.expect("OF", "'of'")
    statistics = Statistics(_amount(tokens), rate=rate)
    tokens.expect(")")
    if tokens.accept(",", "LIFT"):
        _amount(tokens)
    tokens.expect("]")
    return statistics


def _amount(tokens: Tokens) -> float:
    token = tokens.number()
    if not 0 <= float(token.text) < float("inf"):
        raise token.error("a statistic cannot be negative or infinite. Remove the brackets.")
    return float(token.text)
