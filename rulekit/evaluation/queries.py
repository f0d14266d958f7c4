"""The groups of an evaluation, from one query in a database."""

import polars as pl

from rulekit.backends import LargeTable
from rulekit.backends.sql.table import DatabaseTable
from rulekit.compiler.literals import is_padded
from rulekit.database.pushdown import Schema
from rulekit.evaluation.groups import ERRORS, Grouper, rule_positions


def groups_in_database(grouper: Grouper, table: LargeTable) -> pl.DataFrame:
    assert isinstance(table, DatabaseTable)
    model, target, weights = grouper.model, grouper.target.name, grouper.options.weights
    # A model that learned text with no padding meets a CHAR(n) column without it, as its SQL does.
    known = {name: (*column.categories, *column.named) for name, column in model.inputs.items()}
    known[target] = tuple(map(str, model.classes))
    relation = table.relation(grouper.columns, [name for name in known if not is_padded(known[name])])
    grouper.of_frame(table.first_rows(relation))
    truth = relation.aliases[target] if model.classes else relation.double(target)
    items = {
        "rule_id": relation.decision(model, "rule_id"),
        "truth": truth,
        "w": relation.double(weights) if weights else relation.engine.number(1),
    }
    keys = {"rule": "rule_id", "truth": "truth"}
    totals = {"rows": "COUNT(*)", "weight": "SUM(w)", "least_weight": "MIN(COALESCE(w, -1))"}
    if not model.classes:
        items["e"] = f"{truth} - {relation.decision(model, 'label')}"
        keys["truth"] = "CASE WHEN truth IS NOT NULL THEN 0 END"
        totals |= zip(ERRORS, ("SUM(w * e)", "SUM(w * ABS(e))", "SUM(w * e * e)"), strict=True)
    schema: Schema = {
        "rule": pl.Int64,
        "truth": table.schema[target] if model.classes else pl.Int32,
        **dict.fromkeys(totals, pl.Float64),
        "rows": pl.Int64,
    }
    groups = table.grouped(relation, items, [*keys.values()], [*totals.values()], schema, grouper.most_groups)
    positions, truths = rule_positions(model, groups["rule"]), grouper.as_truth(groups["truth"])
    return groups.with_columns(rule=positions, truth=truths)
