"""A learner that needs single rows searches a sample of a large table. Its rules are then counted on all."""

import attrs
import polars as pl

from rulekit.backends.large import LargeTable, RowCounts
from rulekit.backends.preparing.identifiers import SampledTable
from rulekit.backends.preparing.options import ColumnRoles, DataOptions
from rulekit.backends.preparing.rows import check_rows
from rulekit.backends.profiling import check_calendars, needed_columns, tally
from rulekit.base.errors import counted, log
from rulekit.engine.totals import Floats
from rulekit.evaluation import with_totals
from rulekit.evaluation.totals import CountOptions, ErrorTotals, count_rows
from rulekit.model.rulemodel import RuleModel
from rulekit.tables import ReadOptions, Table

_SEARCHED_ROWS = 200_000  # more seldom change a short model
_SEARCHED_CELLS = 20_000_000  # so that the sample of a wide table fits in memory


def searched_sample(table: LargeTable, options: DataOptions, roles: ColumnRoles) -> tuple[Table, float]:
    """Rows for a learner to search, and their share of the table."""
    names, n_rows = needed_columns(table, options, roles), table.count()
    frame, share = _draw(table, names, n_rows, options)
    check_calendars(frame, options)
    if share == 1:
        check_rows(options.target, RowCounts(n_rows, frame.height, frame.height, frame.height))
        return table.as_table(frame), share
    log.info("Searching a sample of the %s. The rules are then counted on all.", counted(n_rows, "row"))

    def tally_all(name: str, low: int, high: int) -> Floats:
        with table.hold([options.target, name], attrs.evolve(options, weights=None, exposure=None)) as rows:
            return tally(rows, name, low, high)

    drawn = attrs.asdict(table.as_table(frame), recurse=False)
    return SampledTable(**drawn, n_rows=n_rows, tally=tally_all), share


def counted_on_all_rows(sampled: RuleModel, table: Table | LargeTable, options: DataOptions) -> RuleModel:
    """The rules that a sample gave, with the whole table's counts and means."""
    totals = count_rows(sampled, table, CountOptions(weights=options.weights), ReadOptions())
    model = with_totals(sampled, totals)
    if not isinstance(totals, ErrorTotals):
        return model
    means = pl.Series([outcome.prediction for outcome in model.outcomes.values()]) + pl.Series(
        totals.bias
    ).fill_nan(0)
    members = (
        attrs.evolve(rule, outcome=attrs.evolve(rule.outcome, prediction=float(f"{mean:.12g}")))
        for rule, mean in zip(model.members, means, strict=True)
    )
    return attrs.evolve(model, members=tuple(members))


def _draw(
    table: LargeTable, names: list[str], n_rows: int, options: DataOptions
) -> tuple[pl.DataFrame, float]:
    """Rows that have a target, and what share of such rows they are. Where few have one, it draws again."""
    wanted = min(_SEARCHED_ROWS, _SEARCHED_CELLS // len(names))
    share = wanted / max(n_rows, wanted)
    while len(frame := table.draw(names, share, options.seed, options.target)) < wanted / 2 and share < 1:
        share = min(share * wanted / (len(frame) + 1), 1)
    return frame, share
