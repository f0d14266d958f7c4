"""Learn a few rules that imitate any model."""

from __future__ import annotations

from typing import Any, cast

from rulekit.backends import SourceOptions
from rulekit.backends.preparing.options import DataOptions
from rulekit.base.errors import log
from rulekit.base.keywords import with_keywords
from rulekit.base.options import share_options
from rulekit.model.base import Model
from rulekit.model.rulemodel import RuleSet
from rulekit.tables import Data, ReadOptions
from rulekit.workflows import signatures
from rulekit.workflows.distilling.answered import AnsweredTable
from rulekit.workflows.distilling.job import DistilJob
from rulekit.workflows.distilling.measuring import Fidelity
from rulekit.workflows.distilling.options import FidelityOptions
from rulekit.workflows.distilling.teachers import opened

__all__ = ["Fidelity", "distil", "distil_with_fidelity", "fidelity"]


@with_keywords(signatures.distil)
def distil(teacher: Any, data: Data, **options: Any) -> RuleSet:
    """Learn a short list of rules that imitates `teacher` on rows like those of `data`.

    `teacher` is a rulekit model, the path of a model file, anything with `predict_proba` or `predict`, or the
    name of a column of scores. `data` needs no target. `learner` may be "scorecard" or "tree" instead.
    A notice gives the fidelity on held-out rows; `distil_with_fidelity` returns all of it.
    """
    model, measures = DistilJob.of(teacher, options).run(data)
    log.warning(measures.headline)
    return cast(RuleSet, model)


@with_keywords(signatures.distil_with_fidelity)
def distil_with_fidelity(teacher: Any, data: Data, **options: Any) -> tuple[RuleSet, Fidelity]:
    """As `distil`, and how closely the result follows the teacher on the real rows that were held out."""
    model, measures = DistilJob.of(teacher, options).run(data)
    return cast(RuleSet, model), measures


@with_keywords(signatures.fidelity)
def fidelity(model: Model, teacher: Any, data: Data, **options: Any) -> Fidelity:
    """How closely `model` follows `teacher` on all the rows of `data`, such as those of a later month."""
    own, reading, source = share_options([FidelityOptions, ReadOptions, SourceOptions], options)
    shared = DataOptions(
        target=own.target or model.target.name,
        task=model.task,
        positive=model.positive,
        weights=own.weights,
        features=own.features,
    )
    table = AnsweredTable.of(opened(teacher), data, shared, reading, source, bool(own.target))
    return table.fidelity(model, table.usable)
