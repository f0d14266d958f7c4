"""Targets for people to read: rules, a table and diagrams."""

import re
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from rulekit import Model, Outcome, RulekitError, RuleModel, Scorecard, Target, Tree, parse_rules
from rulekit.compiler import Trial, render, visible
from rulekit.ruletext import (
    describe,
    describe_all,
    describe_rule,
    round_scores,
    rule_text,
    spell_name,
    spell_value,
)


@attrs.frozen
class Shape:
    """A node of a diagram, with the arrow that leads to it."""

    id: int
    lines: tuple[str, ...]
    is_answer: bool
    parent: int | None
    arrow: str


def _rules(model: Model, _options: object) -> str:
    return rule_text(model)


def _run_rules(trial: Trial) -> list[Any]:
    return parse_rules(trial.code).predict(trial.rows).to_list()


def _markdown(model: Model, _options: object) -> str:
    shared = {"model": model, "cell": _markdown_text, "spell": spell_value, "notes": _missing_codes(model)}
    if isinstance(model, Scorecard):
        return render("markdown_scorecard.jinja", table=_score_table(model), **shared)
    if not isinstance(model, RuleModel):
        raise _cannot_show(model, "A table", "Export it as code, or make a short model of it with `distil`.")
    names = ["support", _figure_name(model)]
    rules = list(model.rules_by_id.values())
    context = {
        "rules": rules,
        "has_reasons": any(rule.reason for rule in rules),
        "describe_rule": describe_rule,
    }
    return render("markdown.jinja", names=names, figures=_figures, **context, **shared)


def _score_table(card: Scorecard) -> list[tuple[int, float]]:
    scores = round_scores(card)
    return list(zip(scores, card.link.apply(np.array(scores)).tolist(), strict=True))


def _cannot_show(model: Model, what: str, mend: str) -> RulekitError:
    return RulekitError(
        f"{what} cannot show this {type(model).__name__}, in which a row adds up many rules. {mend}"
    )


def _missing_codes(model: Model) -> list[str]:
    codes = {
        name: " or ".join(map(spell_value, column.missing_codes)) for name, column in model.inputs.items()
    }
    return [
        f"In {spell_name(name)}, a value of {text} counts as missing." for name, text in codes.items() if text
    ]


def _markdown_text(text: str) -> str:
    """Escape what could start markup, and leave `a_b <= 3` as it is. Entities keep links from forming."""
    text = re.sub(r"[\\`*\[\]|~$&]|<(?![= ])|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", visible(text))
    return re.sub(r"(?<=\S)[:@](?=\S)|(?<=www)\.|(?<= ) ", _entity, text)


def _entity(found: re.Match[str]) -> str:
    return f"&#{ord(found[0])};"


def _figure_name(model: Model) -> str:
    """Of what stands beside a rule's support."""
    if model.event is None:
        return "sd"
    return f"rate of {spell_value(model.event)}" if len(model.classes) == 2 else "confidence"


def _figures(model: RuleModel, outcome: Outcome) -> dict[str, str]:
    if outcome.support is None:
        return {}
    figures = {"support": f"{outcome.support:,.10g}"}
    if any(outcome.counts):
        shares = dict(zip(model.classes, model.probabilities(outcome), strict=True))
        label = model.event if len(shares) == 2 and model.event is not None else outcome.prediction
        figures[_figure_name(model)] = f"{shares[label]:.1%}"
    elif outcome.spread is not None:
        figures[_figure_name(model)] = f"{outcome.spread:.4g}"
    return figures


def _answer(model: RuleModel, rule_id: int) -> tuple[str, ...]:
    outcome = model.outcomes[rule_id]
    prediction = spell_value(outcome.prediction) if model.classes else f"{outcome.prediction:.6g}"
    title = f"rule {rule_id} {model.rules_by_id[rule_id].name}".rstrip()
    figures = (f"{name} {figure}" for name, figure in _figures(model, outcome).items())
    return f"{spell_name(model.target.name)} = {prediction}", ", ".join([title, *figures])


def _tree_shapes(tree: Tree) -> Iterator[Shape]:
    arrows: dict[int, tuple[int | None, str]] = {0: (None, "")}
    for position, node in enumerate(tree.nodes):
        if node.split is None:
            yield Shape(position, _answer(tree, tree.leaf_ids[position]), True, *arrows[position])
            continue
        column = tree.inputs[node.split.column]
        name = spell_name(column.name)
        yield Shape(position, (name,), False, *arrows[position])
        for child, condition in zip(node.children, node.split.conditions(), strict=True):
            arrows[child] = position, describe(condition, column).removeprefix(name).strip()


def _list_shapes(model: RuleModel) -> Iterator[Shape]:
    arrow: tuple[int | None, str] = (None, "")
    for position, rule in enumerate(model.rules_by_id.values()):
        if not rule.conditions or position == model.n_rules - 1:
            yield Shape(2 * position, _answer(model, rule.id), True, *arrow)
            return
        word, parts = ("OR", rule.clauses) if rule.alternatives else ("AND", zip(rule.conditions))
        first, *others = (describe_all(part, model.inputs) for part in parts)
        yield Shape(2 * position, (first, *(f"{word} {part}" for part in others)), False, *arrow)
        yield Shape(2 * position + 1, _answer(model, rule.id), True, 2 * position, "yes")
        arrow = 2 * position, "no"


def _diagram(template: str, model: Model, escape: Any) -> str:
    if not isinstance(model, RuleModel):
        mend = (
            "Export it as markdown." if isinstance(model, Scorecard) else "Make a tree of it with `distil`."
        )
        raise _cannot_show(model, "A diagram", mend)
    shapes = _tree_shapes(model) if isinstance(model, Tree) else _list_shapes(model)
    return render(template, shapes=list(shapes), text=escape, notes=_missing_codes(model))


def _mermaid_text(text: str) -> str:
    """Mermaid reads Markdown, HTML, icons and directives in a label, but none that is spelt by its code."""
    # It finds these three even in codes, so an invisible joiner splits them.
    text = re.sub(r"\\(?=n)|\$(?=\$)|:(?=fa-)", "\\g<0>\u2060", text)
    return re.sub(
        r"[^\w ,.()=-]|\b_|_\b|(?<= ) |^-|(?<=\d)[.)](?= )", lambda found: f"#{ord(found[0])};", text
    )


def _dot_text(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


TARGETS = [
    Target(
        "rules",
        _rules,
        "If-then rules, which can be edited and read back.",
        suffixes=(".rules", ".txt"),
        run=_run_rules,
    ),
    Target("markdown", _markdown, "A Markdown table of the rules.", suffixes=(".md",)),
    Target(
        "mermaid",
        lambda model, _options: _diagram("mermaid.jinja", model, _mermaid_text),
        "A Mermaid flowchart.",
        suffixes=(".mmd", ".mermaid"),
    ),
    Target(
        "dot",
        lambda model, _options: _diagram("dot.jinja", model, _dot_text),
        "A Graphviz diagram.",
        suffixes=(".dot", ".gv"),
    ),
]
