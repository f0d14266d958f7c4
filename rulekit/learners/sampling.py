"""Learn a rule list on a table that is not in memory: search a sample, then count the rules on all rows."""

from collections.abc import Mapping
from typing import Any

import attrs
import polars as pl

from rulekit.backends.large import LargeTable, check_calendar
from rulekit.backends.preparing.identifiers import SampledTable
from rulekit.backends.preparing.options import DataOptions
from rulekit.backends.preparing.rows import check_rows
from rulekit.backends.preparing.training import PreparedInMemory
from rulekit.backends.profiling import needed_columns, tally
from rulekit.base.errors import counted, log
from rulekit.engine.totals import Floats
from rulekit.evaluation import with_totals
from rulekit.evaluation.totals import CountOptions, ErrorTotals, count_rows
from rulekit.learners.lists.learning import learn
from rulekit.learners.lists.options import RuleOptions
from rulekit.learners.trees.config import TreeConfig
from rulekit.model.ruleset import RuleSet
from rulekit.tables import ReadOptions

_SEARCHED_ROWS, _SEARCHED_CELLS = 200_000, 20_000_000


def learn_on_sample(
    table: LargeTable,
    shared: DataOptions,
    options: RuleOptions,
    config: TreeConfig,
    given: Mapping[str, Any],
) -> tuple[RuleSet, PreparedInMemory]:
    names, n_rows = needed_columns(table, shared, config), table.count()
    frame, share = _draw(table, names, n_rows, shared)
    for name in filter(shared.reads, names):
        check_calendar(name, frame.get_column(name))
    if share == 1:
        check_rows(shared.target, n_rows, frame.height, frame.height)
        return learn(table.as_table(frame), shared, options, config, given)
    log.info("Searching a sample of the %s. The rules are then counted on all.", counted(n_rows, "row"))
    least = options.min_support  # below 1, a share, which holds of a sample as it stands
    scaled = attrs.evolve(options, min_support=least if least < 1 else max(least * share, 1))

    def tally_all(name: str, low: int, high: int) -> Floats:
        with table.hold([shared.target, name], attrs.evolve(shared, weights=None)) as rows:
            return tally(rows, name, low, high)

    drawn = attrs.asdict(table.as_table(frame), recurse=False)
    model, training = learn(
        SampledTable(**drawn, n_rows=n_rows, tally=tally_all), shared, scaled, config, given
    )
    totals = count_rows(model, table, CountOptions(weights=shared.weights), ReadOptions())
    model = with_totals(model, totals)
    if not isinstance(totals, ErrorTotals):
        return model, training
    means = pl.Series([outcome.prediction for outcome in model.outcomes.values()]) + pl.Series(
        totals.bias
    ).fill_nan(0)
    members = (
        attrs.evolve(rule, outcome=attrs.evolve(rule.outcome, prediction=float(f"{mean:.12g}")))
        for rule, mean in zip(model.members, means, strict=True)
    )
    return attrs.evolve(model, members=tuple(members)), training


def _draw(
    table: LargeTable, names: list[str], n_rows: int, options: DataOptions
) -> tuple[pl.DataFrame, float]:
    """Rows that have a target, and what share of such rows they are. Where few have one, it draws again."""
    wanted = min(_SEARCHED_ROWS, _SEARCHED_CELLS // len(names))
    share = wanted / max(n_rows, wanted)
    while len(frame := table.draw(names, share, options.seed, options.target)) < wanted / 2 and share < 1:
        share = min(share * wanted / (len(frame) + 1), 1)
    return frame, share
