"""What a learner's author writes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs

from rulekit.backends import LargeTable
from rulekit.backends.preparing.options import ColumnRoles, DataOptions
from rulekit.base.options import NoOptions
from rulekit.base.registry import Registry, summary_of
from rulekit.engine.criterion import TASKS, as_tasks
from rulekit.learners.advice import advise
from rulekit.learners.binned import BinnedTable
from rulekit.model.base import Model, Task
from rulekit.model.rulemodel import RuleModel, RuleSet


@attrs.frozen(kw_only=True)
class Configuration:
    """What follows from a learner's options, before any data is read."""

    settings: Any  # handed to the learner's `fit`
    tasks: tuple[Task, ...] = TASKS
    option_classes: Sequence[type] = ()  # of the plugins that it uses in turn
    columns: ColumnRoles = attrs.Factory(ColumnRoles)
    # Refuses at once what could not be done on a table that is not in memory.
    check_large: Callable[[LargeTable, DataOptions], None] | None = None
    advise: Callable[[RuleModel], None] = advise  # gives notices about the finished model
    policy: RuleSet | None = None  # rules in use, to which the learned list is added


@attrs.frozen
class Learner:
    """`fit(table, options)` makes a model from a `BinnedTable`. docs/learners.md explains each part."""

    name: str
    fit: Callable[[BinnedTable, Any], Model]
    summary: str = attrs.field(default=attrs.Factory(lambda self: summary_of(self.fit), True), kw_only=True)
    tasks: tuple[Task, ...] = attrs.field(default=TASKS, converter=as_tasks, kw_only=True)
    options: type = attrs.field(default=NoOptions, kw_only=True)
    max_bins: int | None = attrs.field(default=None, kw_only=True)  # unless the user sets it
    # The rest is for learners that drive the tree engine.
    # Given its own options, all options by name, and the plugins.
    configure: Callable[[Any, Mapping[str, Any], Registry], Configuration] | None = attrs.field(
        default=None, kw_only=True
    )
    # It needs no single rows, so it gets the whole of a large table, not a sample.
    on_totals: bool = attrs.field(default=False, kw_only=True)
