"""Turn rule text into a rule set, and tell its author what an edit has changed."""

import collections
import itertools
from collections.abc import Callable

import attrs

from rulekit.base.errors import listed, log
from rulekit.model.columns import Column, Value
from rulekit.model.coverage import Coverage
from rulekit.model.regions import Domain
from rulekit.model.rule import Outcome, Rule
from rulekit.model.rulemodel import RuleSet
from rulekit.model.spelling import describe_all, spell_name, spell_value
from rulekit.ruletext.checksums import rule_checksums
from rulekit.ruletext.declarations import declared_target, read_schema, rule_ids
from rulekit.ruletext.statistics import claimed_outcome
from rulekit.ruletext.syntax import Document
from rulekit.ruletext.types import inferred_column, read_condition, read_label, read_value

_MOST_RULES_CHECKED = 1000  # for those that can never fire: each is compared with all above it


def read_list(document: Document) -> RuleSet:
    claimed = _claimed(document)
    actual = list(rule_checksums(claimed))
    model = _without_stale(
        claimed, [new != old for new, old in itertools.zip_longest(actual, document.checksums)]
    )
    if actual == document.checksums and all(rule.outcome.support is not None for rule in model.members):
        return model  # as it was fitted
    notice_dead_rules(model, lambda position: f" (line {document.rules[position].start.line})")
    domain = Domain(model.inputs, model.constants)
    regions = [domain.region(rule.conditions) for rule in model.rule_list]
    gap = Coverage(domain, regions).gap() if all(regions) else None
    if gap is None:
        return model
    rows = f"rows where {describe_all(domain.example(gap), model.inputs)}" if gap else "every row for certain"
    return _with_default(model, document, f"no rule takes {rows}")


def notice_dead_rules(model: RuleSet, place: Callable[[int], str] = lambda _: "") -> None:
    """Name each rule that no row can take. `place` says where the rule at a position was written."""
    domain, clauses = Domain(model.inputs, model.constants), model.rule_list[:_MOST_RULES_CHECKED]
    dead = collections.defaultdict(list)
    for position, contradicts in Coverage(
        domain, [domain.region(c.conditions) for c in clauses]
    ).dead_rules():
        dead[clauses[position].id].append(contradicts)
    for position, rule in enumerate(model.members):
        if len(dead[rule.id]) == len(rule.clauses):
            contradicts = all(dead[rule.id])
            cause = (
                "its conditions contradict each other" if contradicts else "the rules above take all its rows"
            )
            log.warning(f"Rule {rule.id}{place(position)} can never fire: {cause}.")


def _claimed(document: Document) -> RuleSet:
    """The rules with the statistics that are written beside them, true or not."""
    target, declared, classes = _target(document)
    schema = read_schema(document, target, classes)
    columns = {column.name: column for column in schema["features"]}
    rules = []
    for rule_id, written in zip(rule_ids(document), document.rules, strict=True):
        prediction = read_value(written.prediction, target if classes else Column(target.name, "Float64"))
        outcome = Outcome(prediction)
        if written.statistics:
            exact = document.counts.get(rule_id, [])
            outcome = claimed_outcome(prediction, written.statistics, exact, target, declared, classes)
        first, *others = (
            tuple(read_condition(test, columns[test.name.text]) for test in clause)
            for clause in written.clauses
        )
        rules.append(Rule(rule_id, first, outcome, tuple(others), written.name, written.reason))
    return RuleSet(members=tuple(rules), **schema)


def _target(document: Document) -> tuple[Column, tuple[Value, ...], tuple[Value, ...]]:
    """The target, its declared classes, and those with any others that the rules predict."""
    predictions = [rule.prediction for rule in document.rules]
    names = [rule.target for rule in document.rules if rule.target]
    if document.target:
        target, declared, regression = declared_target(document.target, document.classes)
    else:
        name = names[0] if names else attrs.evolve(predictions[0], text="prediction")
        target = inferred_column(name, predictions, whole=True)
        declared, regression = (), target.kind == "float"
    for name in names:
        if name.text != target.name:
            raise name.error(f"the rules predict {target.name!r}, so this one cannot predict {name.shown}.")
    if regression:
        return target, (), ()
    distinct = {(token.kind, token.text): token for token in reversed(predictions)}.values()
    new = sorted({read_label(token, target) for token in distinct} - set(declared))
    if declared and new:
        log.warning(f"The rules predict {listed(new)}, which CLASSES does not list. Check the spelling.")
    return target, declared, (*declared, *new)


def _without_stale(model: RuleSet, changed: list[bool]) -> RuleSet:
    rules, stale = list(model.members), []
    for position, rule in enumerate(rules):
        if changed[position] and rule.outcome.support is not None:
            rules[position] = attrs.evolve(rule, outcome=Outcome(rule.outcome.prediction))
            stale.append(rule.id)
    if not stale:
        return model
    log.warning(
        f"An edit made the statistics of rule{'s' * (len(stale) > 1)} {listed(stale)} stale. "
        "Count them again with `model.recount(data)` or `rulekit evaluate RULES DATA --recount FILE`."
    )
    return attrs.evolve(model, members=tuple(rules))


def _with_default(model: RuleSet, document: Document, gap: str) -> RuleSet:
    """Close a gap that an edit opened. For rules written from nothing, any answer would be a guess.

    So it would for rules that all predict the same, which are a list that has lost its ELSE.
    """
    assignment = f"ELSE {spell_name(model.target.name)} ="
    if document.target is None or len({rule.outcome.prediction for rule in model.members}) == 1:
        raise document.rules[-1].prediction.error(f"{gap}. End the rules with {assignment} ...")
    support: dict[Value, float] = collections.defaultdict(float)
    for rule, written in zip(reversed(model.members), reversed(document.rules), strict=True):
        support[rule.outcome.prediction] += written.statistics.support if written.statistics else 0
    default = Rule(max(model.outcomes) + 1, (), Outcome(max(support, key=support.__getitem__)))
    log.warning(
        f"As written, {gap}, so rule {default.id} was added: {assignment} "
        f"{spell_value(default.outcome.prediction)}. Close the gap, or write your own ELSE."
    )
    return attrs.evolve(model, members=(*model.members, default))
