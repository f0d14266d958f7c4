"""Targets for people to read: rules, a table and diagrams."""

import re
from collections.abc import Iterator
from typing import Any

import attrs

from rulekit import Outcome, RuleModel, Target, Tree, parse_rules
from rulekit.compiler import Trial, render, visible
from rulekit.ruletext import describe, describe_all, rule_text, spell_name, spell_value


@attrs.frozen
class Shape:
    """A node of a diagram, with the arrow that leads to it."""

    id: int
    lines: tuple[str, ...]
    is_answer: bool
    parent: int | None
    arrow: str


def _rules(model: RuleModel, _options: object) -> str:
    return rule_text(model)


def _run_rules(trial: Trial) -> list[Any]:
    return parse_rules(trial.code).predict(trial.rows).to_list()


def _markdown(model: RuleModel, _options: object) -> str:
    return render("markdown.jinja", model=model, cell=_markdown_text, figures=_figures, spell=spell_value)


def _markdown_text(text: str) -> str:
    """Escape what could start markup, and leave `a_b <= 3` as it is. Entities keep links from forming."""
    text = re.sub(r"[\\`*\[\]|~$&]|<(?![= ])|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", visible(text))
    return re.sub(r"(?<=\S)[:@](?=\S)|(?<=www)\.|(?<= ) ", _entity, text)


def _entity(found: re.Match[str]) -> str:
    return f"&#{ord(found[0])};"


def _figures(model: RuleModel, outcome: Outcome) -> dict[str, str]:
    if outcome.support is None:
        return {}
    figures = {"support": f"{outcome.support:,.10g}"}
    if any(outcome.counts):
        figures["confidence"] = f"{model.probabilities(outcome)[model.classes.index(outcome.prediction)]:.1%}"
    elif outcome.spread is not None:
        figures["sd"] = f"{outcome.spread:.4g}"
    return figures


def _answer(model: RuleModel, rule_id: int) -> tuple[str, ...]:
    outcome = model.outcomes[rule_id]
    prediction = spell_value(outcome.prediction) if model.classes else f"{outcome.prediction:.6g}"
    figures = (f"{name} {figure}" for name, figure in _figures(model, outcome).items())
    return f"{spell_name(model.target.name)} = {prediction}", ", ".join([f"rule {rule_id}", *figures])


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
    for position, rule in enumerate(model.rule_list):
        if not rule.conditions or rule is model.rule_list[-1]:
            yield Shape(2 * position, _answer(model, rule.id), True, *arrow)
            return
        first, *others = (describe_all([test], model.inputs) for test in rule.conditions)
        yield Shape(2 * position, (first, *(f"AND {test}" for test in others)), False, *arrow)
        yield Shape(2 * position + 1, _answer(model, rule.id), True, 2 * position, "yes")
        arrow = 2 * position, "no"


def _diagram(template: str, model: RuleModel, escape: Any) -> str:
    shapes = _tree_shapes(model) if isinstance(model, Tree) else _list_shapes(model)
    return render(template, shapes=list(shapes), text=escape)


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
