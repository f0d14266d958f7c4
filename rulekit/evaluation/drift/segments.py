"""The parts of a table that are watched: a model's rules, or bands of its scores."""

import functools
from typing import Any, Self

import attrs
import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit.evaluation.groups import rule_positions
from rulekit.evaluation.shares import Floats
from rulekit.model.base import Model, class_name
from rulekit.model.rulemodel import RuleModel
from rulekit.model.scorecard import Scorecard
from rulekit.model.spelling import describe_rule
from rulekit.model.sums import SumModel

_BANDS = 10  # for a sum that has none of its own
# Rules were chosen for how well they did in training, so their figures there are off by more than chance.
# This much log likelihood is allowed for each choice. In simulation it covers unpruned trees.
_OPTIMISM = 3.0


@attrs.frozen(eq=False, slots=False)
class Segments:
    model: Model
    edges: Floats | None = None  # the lowest score of each band but the first; None for rules

    @classmethod
    def of(cls, model: Model, reference: pl.DataFrame | None) -> Self:
        if not isinstance(model, SumModel):
            return cls(model)
        if isinstance(model, Scorecard) and model.bands:
            return cls(model, np.array([band.low for band in model.bands[1:]], float))
        assert reference is not None
        scores = np.sort(_scores(model, reference))
        deciles = np.unique(scores[np.arange(1, _BANDS) * len(scores) // _BANDS])
        return cls(model, deciles[deciles > scores[0]])

    @property
    def size(self) -> int:
        return self.model.n_rules if self.edges is None else len(self.edges) + 1

    def positions(self, frame: pl.DataFrame) -> NDArray[Any]:
        model = self.model
        if isinstance(model, RuleModel):
            return rule_positions(model, model.rule_ids(frame)).to_numpy()
        assert isinstance(model, SumModel) and self.edges is not None
        return self.edges.searchsorted(_scores(model, frame), "right")

    @property
    def labels(self) -> dict[str, list[Any]]:
        """The columns that say which segment a row of a table is."""
        model = self.model
        if isinstance(model, RuleModel):
            rules = model.rules_by_id.values()
            return {
                "rule_id": [rule.id for rule in rules],
                "name": [rule.name for rule in rules],
                "text": [describe_rule(rule, model.inputs) or "ELSE" for rule in rules],
                "prediction": [rule.outcome.prediction for rule in rules],
            }
        assert self.edges is not None
        edges = [f"{edge:.10g}" if edge.is_integer() else f"{edge:.4g}" for edge in self.edges.tolist()]
        lows, highs = ["", *(f"{edge} <= " for edge in edges)], [*(f" < {edge}" for edge in edges), ""]
        texts = [f"{low}score{high}" for low, high in zip(lows, highs, strict=True)]
        return {"band": list(range(1, self.size + 1)), "text": texts}

    @functools.cached_property
    def decisions(self) -> dict[str | None, NDArray[np.bool_]]:
        """The segments that give each prediction; and under None, all of them."""
        found: dict[str | None, NDArray[np.bool_]] = {}
        if isinstance(self.model, RuleModel) and self.model.classes:
            names = np.array([class_name(outcome.prediction) for outcome in self.model.outcomes.values()])
            found = {name: names == name for name in map(class_name, self.model.classes) if name in names}
        return {**found, None: np.ones(self.size, bool)}

    @property
    def optimism(self) -> Floats:
        """The evidence that fitting alone may leave against each segment's training figures."""
        model = self.model
        if not isinstance(model, RuleModel):
            return np.full(self.size, _OPTIMISM * model.n_conditions / self.size)
        # The rows of a list's default were chosen by the rules before it.
        sizes = [sum(test.size for test in rule.conditions) for rule in model.rules_by_id.values()]
        return np.array([_OPTIMISM * (size or max(sizes)) for size in sizes])

    def pooled_optimism(self, members: NDArray[np.bool_]) -> float:
        """Likewise against the figures of several segments together. A tree has a choice for each leaf."""
        model = self.model
        if isinstance(model, RuleModel) and model.rule_list[-1].conditions:
            return _OPTIMISM * float(members.sum())
        return _OPTIMISM * model.n_conditions


def _scores(model: SumModel, frame: pl.DataFrame) -> Floats:
    """A scorecard's points; otherwise the prediction, or the probability of the event or the label."""
    sums = model.sums(frame).to_numpy().T
    return np.asarray(sums[0] if isinstance(model, Scorecard) else model.link.apply(sums).max(axis=0), float)
