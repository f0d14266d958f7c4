"""Turn rule text with points into a scorecard, and tell its author what an edit has changed."""

from typing import cast

import attrs

from rulekit.base.errors import listed, log
from rulekit.model.columns import Column, Value
from rulekit.model.regions import Domain
from rulekit.model.scorecard import MAX_SCORE, Band, PointRule, Scorecard
from rulekit.model.sums import Link, LinkName
from rulekit.ruletext.checksums import card_checksums
from rulekit.ruletext.declarations import declared_target, read_schema, rule_ids
from rulekit.ruletext.syntax import Document
from rulekit.ruletext.tokens import Token
from rulekit.ruletext.types import read_condition, read_value

_NUMBER = Column("number", "Float64")


def read_card(document: Document) -> Scorecard:
    card = _without_stale(_claimed(document), document.checksums)
    domain = Domain(card.inputs, card.constants)
    for rule, written in zip(card.members, document.rules, strict=True):
        if domain.occupied(domain.region(rule.conditions)) is None:
            line = written.start.line
            log.warning(f"Rule {rule.id} (line {line}) can never fire: its conditions contradict each other.")
    return card


def _claimed(document: Document) -> Scorecard:
    """The card with the statistics that are written on it, true or not."""
    target, classes = Column("score", "Float64"), tuple[Value, ...]()
    if document.target:
        target, classes, is_regression = declared_target(document.target, document.classes)
        if not is_regression and len(classes) != 2:
            raise document.target.name.error("a scorecard predicts a number, or one of two CLASSES.")
    schema = read_schema(document, target, classes)
    columns = {column.name: column for column in schema["features"]}
    members = []
    for rule_id, written in zip(rule_ids(document), document.rules, strict=True):
        conditions = tuple(read_condition(test, columns[test.name.text]) for test in written.tests)
        support = written.statistics.support if written.statistics else None
        members.append(PointRule(rule_id, conditions, _points(written.prediction), support))
    base_points = _points(document.base) if document.base else 0
    if abs(base_points) + sum(abs(rule.points) for rule in members) > MAX_SCORE:
        raise document.rules[-1].prediction.error(
            f"the points add up to over {MAX_SCORE:,}. Scale them down."
        )
    if document.link and document.link.cutoff:
        if not classes:
            raise document.link.cutoff.error("only a scorecard with CLASSES has a CUTOFF. Remove it.")
        schema["cutoff"] = _points(document.link.cutoff)
    link, bands = _link(document, classes), tuple(map(_band, document.bands))
    return Scorecard(base_points=base_points, members=tuple(members), link=link, bands=bands, **schema)


def _points(token: Token) -> int:
    points = float(token.text) if token.kind == "number" else 0.5
    if not points.is_integer() or abs(points) > MAX_SCORE:
        raise token.error(f"points must be a whole number, of at most {MAX_SCORE:,}.")
    return int(_number(token))


def _number(token: Token) -> float:
    number = read_value(token, _NUMBER)
    assert isinstance(number, float)
    return number


def _link(document: Document, classes: tuple[Value, ...]) -> Link:
    written = document.link
    if written is None:
        if classes:
            raise document.classes[0].error(
                "nothing turns scores into probabilities. Add a line like LINK logistic SCALE 0.05 OFFSET -2."
            )
        return Link("identity")
    name, allowed = written.name.text.lower(), ("logistic",) if classes else ("identity", "exp")
    if name not in allowed:
        kind = "two classes" if classes else "a target with no CLASSES"
        raise written.name.error(f"the link for {kind} is {' or '.join(allowed)}.")
    scale = _number(written.scale) if written.scale else 1.0
    if written.scale and not scale:
        raise written.scale.error("with a SCALE of 0, the points would not matter. Use another.")
    return Link(cast(LinkName, name), scale, _number(written.offset) if written.offset else 0.0)


def _band(tokens: list[Token]) -> Band:
    if len(tokens) == len(attrs.fields(Band)):
        low, high, support, mean = tokens
        band = Band(_points(low), _points(high), _number(support), _number(mean))
        if band.low <= band.high and band.support >= 0:
            return band
    raise tokens[0].error("a band is (lowest score, highest score, rows, mean). Mend it, or remove BANDS.")


def _without_stale(card: Scorecard, written: list[str]) -> Scorecard:
    *checksums, of_bands = card_checksums(card)
    members, stale = [], []
    for rule, checksum in zip(card.members, checksums, strict=True):
        is_stale = rule.support is not None and checksum not in written
        members.append(attrs.evolve(rule, support=None) if is_stale else rule)
        stale += [rule.id] * is_stale
    dropped = [f"the support of rule{'s' * (len(stale) > 1)} {listed(stale)}"] if stale else []
    if card.bands and of_bands not in written:
        card = attrs.evolve(card, bands=())
        dropped.append("the rows counted for each score")
    if dropped:
        log.warning(
            f"An edit made {' and '.join(dropped)} stale. Predictions follow the points as written: "
            "check them with `evaluate`, or learn new ones with the option `refit`."
        )
    return attrs.evolve(card, members=tuple(members))
