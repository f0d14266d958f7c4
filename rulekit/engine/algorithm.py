"""Algorithms and pruners, as plugins define them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import attrs

from rulekit.base.options import NoOptions
from rulekit.base.registry import summary_of
from rulekit.engine.criterion import TASKS, Criterion, Shape, as_tasks
from rulekit.model.base import Task

if TYPE_CHECKING:
    from rulekit.engine.draft import DraftNode
    from rulekit.engine.growth import Growth


@attrs.frozen
class Pruner:
    """`prune(growth, options)` grows what it needs through `growth`, and returns the final tree's root."""

    name: str
    prune: Callable[[Growth, Any], DraftNode]
    summary: str = attrs.field(default=attrs.Factory(lambda self: summary_of(self.prune), True), kw_only=True)
    tasks: tuple[Task, ...] = attrs.field(default=TASKS, converter=as_tasks, kw_only=True)
    options: type = attrs.field(default=NoOptions, kw_only=True)
    # The option that, when true, needs `growth.rows`. A table that is not in memory is then refused at once.
    row_option: str | None = attrs.field(default=None, kw_only=True)
    # It can work with the log loss, which `growth.loss` then is if the goal is probability.
    follows_goal: bool = attrs.field(default=False, kw_only=True)


@attrs.frozen
class Algorithm:
    """A criterion, a split shape, a pruner and defaults. The user can override each."""

    name: str
    criterion: str | Criterion | Mapping[Task, str | Criterion]
    summary: str = attrs.field(default="", kw_only=True)
    rate_criterion: str | Criterion | None = attrs.field(default=None, kw_only=True)  # with an exposure
    # For classes, where the goal is probability. An algorithm without one takes no notice of the goal.
    probability_criterion: str | Criterion | None = attrs.field(default=None, kw_only=True)
    shape: Shape = attrs.field(default="binary", kw_only=True)
    pruner: str | Pruner | None = attrs.field(default=None, kw_only=True)
    min_leaf: float = attrs.field(default=1, kw_only=True)
    pruned_min_leaf: float | None = attrs.field(default=None, kw_only=True)  # if it differs, with a pruner
    max_depth: int | None = attrs.field(default=None, kw_only=True)
    # Only two branches of a multiway split need reach `min_leaf`.
    small_branches: bool = attrs.field(default=False, kw_only=True)
    # A split must beat one that tells the rows nothing. Without this, a tree can get past an XOR.
    needs_gain: bool = attrs.field(default=False, kw_only=True)
    # Edits the tree in place after pruning, or in place of it.
    finish: Callable[[DraftNode, Growth], None] | None = attrs.field(default=None, kw_only=True)
