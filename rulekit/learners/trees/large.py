"""Refuse at once a tree that could not be grown on a table that is not in memory."""

from contextlib import suppress

import numpy as np

from rulekit.backends import LargeTable
from rulekit.backends.preparing.amounts import statistic_columns
from rulekit.backends.preparing.features import candidate_columns
from rulekit.backends.preparing.options import DataOptions
from rulekit.backends.preparing.target import read_target
from rulekit.backends.profiling import needed_columns
from rulekit.base.errors import RulekitError
from rulekit.base.options import pick_options
from rulekit.engine.bound_criterion import BoundCriterion
from rulekit.engine.totals import Setup
from rulekit.learners.trees.config import TreeConfig
from rulekit.model.columns import anonymous


def check_large(config: TreeConfig, table: LargeTable, options: DataOptions) -> None:
    needed_columns(table, options, config.columns)
    pruner, constrained = config.pruner, config.options.monotone or config.options.root
    if pruner and pruner.row_option and not constrained:
        name = pruner.row_option
        if getattr(pick_options(pruner.options, config.given), name):
            raise RulekitError(
                f"Pruner {pruner.name!r} needs the table in memory for {name}. "
                f"Set {name} to false, or load the table by setting stream to false."
            )
    criteria = {id(criterion): criterion for criterion in config.criteria.values()}
    criterion, *others = criteria.values()
    if others or not criterion.statistics:
        return
    head, scorer = table.head(), None
    with suppress(RulekitError):  # the first rows are a poor guide to the target; the real check comes later
        series = anonymous(head.get_column(options.target)).drop_nulls().drop_nans().alias(options.target)
        classes = read_target(series, options.task, len(series)).classes if len(series) else ()
        features = tuple(column.name for column in candidate_columns(table.schema, options))
        setup = Setup(
            target=options.target,
            classes=classes,
            features=features,
            n_categories=np.zeros(len(features), np.int64),
            weight=head.height,
            options=pick_options(criterion.options, config.given),
        )
        scorer = BoundCriterion.of(criterion, setup)
    if scorer is None:
        return
    for name in scorer.statistics:
        statistic_columns(name, scorer, table.schema)
        table.check_statistic(name, scorer, head)
