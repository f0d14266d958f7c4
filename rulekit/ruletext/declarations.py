"""What a list and a scorecard declare alike: the target, the columns, and the ids of the rules."""

import itertools
from typing import Any

import attrs

from rulekit.base.errors import log, nearest
from rulekit.model.columns import NUMBER_KINDS, Column, Value
from rulekit.ruletext.reading import declared_reading
from rulekit.ruletext.syntax import Declaration, Document
from rulekit.ruletext.tokens import Token
from rulekit.ruletext.types import declared_column, inferred_column, read_label, read_value
from rulekit.tables.codes import with_codes


def declared_target(declaration: Declaration, labels: list[Token]) -> tuple[Column, tuple[Value, ...], bool]:
    """The target, its classes, and whether it is a number to predict."""
    target = declared_column(declaration)
    if declaration.missing_codes:
        raise declaration.name.error("the target takes no MISSING. Write READ missing = (...).")
    classes = tuple(dict.fromkeys(read_label(token, target) for token in labels))
    return target, classes, target.kind in NUMBER_KINDS and not classes


def read_schema(document: Document, target: Column, classes: tuple[Value, ...]) -> dict[str, Any]:
    """The fields that every model has."""
    reading = declared_reading(document.reading)
    return {
        "target": target,
        "classes": classes,
        "features": tuple(with_codes(column, reading) for column in _columns(document).values()),
        "method": "rule text",
        "positive": _positive(document.positive, target, classes),
        "exposure": document.exposure.text if document.exposure else None,
        "reading": reading,
    }


def rule_ids(document: Document) -> list[int]:
    """Written ids are kept, so that adding a rule renumbers no other."""
    taken: set[int] = set()
    for rule in document.rules:
        if rule.id in taken:
            raise rule.start.error(f"there is already a rule {rule.id}. Change this id, or leave it out.")
        if rule.id is not None:
            taken.add(rule.id)
    free = itertools.count(max(taken, default=0) + 1)
    return [next(free) if rule.id is None else rule.id for rule in document.rules]


def _positive(token: Token | None, target: Column, classes: tuple[Value, ...]) -> Value | None:
    if token is None:
        return None
    if (label := read_value(token, target)) not in classes:
        raise token.error(f"{token.shown} is not one of the classes. Name one of them after POSITIVE.")
    return label


def _columns(document: Document) -> dict[str, Column]:
    declared: dict[str, Column] = {}
    for declaration in document.columns:
        if declaration.name.text in declared:
            raise declaration.name.error(f"{declaration.name.shown} is declared twice. Remove one.")
        column = declared_column(declaration)
        if declaration.missing_codes and not column.ordered:
            raise declaration.name.error("only numbers and dates take MISSING. Name such text in the tests.")
        codes = sorted({read_value(token, column) for token in declaration.missing_codes})
        declared[column.name] = attrs.evolve(column, missing_codes=tuple(codes))
    undeclared: dict[str, tuple[Token, list[Token]]] = {}
    for test in (test for rule in document.rules for test in rule.tests if test.name.text not in declared):
        undeclared.setdefault(test.name.text, (test.name, []))[1].extend(test.values)
    for name, (token, _) in undeclared.items():
        if near := nearest(name, declared):
            log.warning(f"Line {token.line} tests a new column, {name!r}. Did you mean {near!r}?")
    values = (value for rule in document.rules for test in rule.tests for value in test.members)
    word = next((value for value in values if value.kind == "word"), None)
    if word:
        log.warning(f"Line {word.line} takes {word.text} as text, never as a column. Put it in quotes.")
    return declared | {name: inferred_column(*uses) for name, uses in undeclared.items()}
