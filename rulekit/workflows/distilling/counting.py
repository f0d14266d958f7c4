"""Work out a distilled model's labels and statistics from the teacher's answers on some rows."""

from collections.abc import Callable
from typing import TypeVar

import attrs
import numpy as np
import polars as pl

from rulekit.engine.totals import Floats, Ints
from rulekit.model.base import Model
from rulekit.model.rule import Outcome, Rule
from rulekit.model.rulemodel import RuleModel, RuleSet
from rulekit.model.scorecard import Band, Scorecard
from rulekit.model.tree import Node, Tree
from rulekit.workflows.distilling.answers import Answers

Part = TypeVar("Part", Rule, Node)

_DECIMALS = 2  # of a count, which is a sum of probabilities


def counted_on(model: Model, frame: pl.DataFrame, answers: Answers, weights: Floats) -> Model:
    """The same tests and predictions. A class's count is the sum of the teacher's probabilities of it."""
    if isinstance(model, Scorecard):
        return _counted_card(model, frame, answers, weights)
    shares = answers.shares

    def counted(old: Outcome, rows: Ints) -> Outcome:
        support = float(weights[rows].sum())
        if model.classes:
            return Outcome(old.prediction, support, _counts(weights[rows] @ shares[rows], support))
        if not support:
            return Outcome(old.prediction, support)
        offsets = answers.values[rows] - np.average(answers.values[rows], weights=weights[rows])
        spread = np.sqrt(np.average(offsets**2, weights=weights[rows]))
        return Outcome(old.prediction, support, spread=float(f"{spread:.6g}"))

    return _with_outcomes(model, frame, counted)


def relabelled(model: Model, frame: pl.DataFrame, answers: Answers, weights: Floats) -> Model:
    """Predict the class that the teacher mostly does, which a tuned threshold can make the less likely."""
    if not model.classes:
        return model
    if isinstance(model, Scorecard):
        return _with_best_cutoff(model, frame, answers, weights)

    def voted(old: Outcome, rows: Ints) -> Outcome:
        votes = np.bincount(answers.values[rows], weights[rows])
        return attrs.evolve(old, prediction=model.classes[votes.argmax()]) if len(rows) else old

    return _with_outcomes(model, frame, voted)


def _with_outcomes(model: Model, frame: pl.DataFrame, changed: Callable[[Outcome, Ints], Outcome]) -> Model:
    """Each outcome, a tree's inner ones too, as `changed` makes it from the rows that reach it."""
    if not isinstance(model, RuleSet | Tree):
        return model
    positions = rule_positions(model, frame)

    def renewed(part: Part, taken: list[int]) -> Part:
        return attrs.evolve(part, outcome=changed(part.outcome, np.flatnonzero(np.isin(positions, taken))))

    if isinstance(model, RuleSet):
        return attrs.evolve(
            model, members=tuple(renewed(rule, [at]) for at, rule in enumerate(model.members))
        )
    leaves = {position: [rule_id - 1] for position, rule_id in model.leaf_ids.items()}
    for position, node in reversed(list(enumerate(model.nodes))):
        leaves.setdefault(position, [leaf for child in node.children for leaf in leaves[child]])
    return attrs.evolve(model, nodes=tuple(renewed(node, leaves[at]) for at, node in enumerate(model.nodes)))


def _with_best_cutoff(card: Scorecard, frame: pl.DataFrame, answers: Answers, weights: Floats) -> Scorecard:
    """Of the cutoffs that agree most with the teacher, the nearest to the card's own."""
    sign = 1 if card.link.scale > 0 else -1
    scores = sign * card.points(frame).to_numpy()
    is_event = np.array([label == card.event for label in answers.classes])[answers.values]
    cutoffs = np.unique(np.concatenate([scores, scores - 1, [sign * card.cutoff]]))
    lost = np.bincount(
        cutoffs.searchsorted(scores), np.where(is_event, weights, -weights), len(cutoffs)
    ).cumsum()
    best = cutoffs[lost == lost.min()]
    return attrs.evolve(card, cutoff=sign * int(best[abs(best - sign * card.cutoff).argmin()]))


def rule_positions(model: RuleModel, frame: pl.DataFrame) -> Ints:
    """The position of each row's rule among the model's."""
    ids = np.array(list(model.outcomes))
    order = ids.argsort()
    return order[ids.searchsorted(model.rule_ids(frame).to_numpy(), sorter=order)]


def _counts(totals: Floats, support: float) -> tuple[float, ...]:
    """Short numbers that add up to the support."""
    counts = totals.round(_DECIMALS)
    counts[totals.argmax()] += support - counts.sum()
    return tuple(float(f"{count:.12g}") for count in counts)


def _counted_card(card: Scorecard, frame: pl.DataFrame, answers: Answers, weights: Floats) -> Scorecard:
    members = tuple(
        attrs.evolve(rule, support=float(weights[term.model.rule_ids(frame).to_numpy() == 1].sum()))
        for rule, term in zip(card.members, card.terms, strict=True)
    )
    scores, places = card.points(frame).to_numpy(), band_positions(card, frame)
    response = answers.shares[:, card.classes.index(card.event)] if card.event is not None else answers.values
    bands = []
    for rows in (places == place for place in np.unique(places)):
        mean = float(f"{np.average(response[rows], weights=weights[rows]):.7g}")
        bands.append(Band(int(scores[rows].min()), int(scores[rows].max()), float(weights[rows].sum()), mean))
    return attrs.evolve(card, members=members, bands=tuple(bands))


def band_positions(card: Scorecard, frame: pl.DataFrame) -> Ints:
    """The band of each row's score. One between two bands goes with the higher."""
    return np.searchsorted([band.high for band in card.bands[:-1]], card.points(frame).to_numpy())
