"""The usable rows of a table in a database, and the summaries that a fit starts from."""

from collections.abc import Collection

import numpy as np
import polars as pl

from rulekit.backends.large import RowCounts
from rulekit.backends.preparing.options import DataOptions
from rulekit.backends.preparing.weights import HEAVIEST, bad_weight
from rulekit.backends.sql.coding import Coding
from rulekit.backends.sql.counter import DatabaseCounter
from rulekit.backends.sql.curves import Curve
from rulekit.backends.sql.parts import scheme_turn
from rulekit.backends.sql.relation import Relation
from rulekit.backends.sql.statistics import statistic_sql
from rulekit.base.threads import Workers
from rulekit.engine.bin_mappers import BinMapper
from rulekit.engine.binning import bin_edges
from rulekit.engine.folds import FoldScheme
from rulekit.engine.model_builder import ModelBuilder
from rulekit.engine.totals import Floats
from rulekit.model.columns import Column


class DatabaseRows:
    bin_share = 0.5  # every bin crosses the wire, and cuts are refined all the same

    def __init__(self, relation: Relation, plain: str, numbered: str, options: DataOptions) -> None:
        """`plain` and `numbered` select all rows, without their turns and with them."""
        self._relation, self._engine, self._seed = relation, relation.engine, options.seed
        self._weight = relation.double(options.weights) if options.weights else None
        self._curves: dict[str, Curve] = {}
        answered = f"{relation.aliases[options.target]} IS NOT NULL"
        usable = f"{answered} AND {self._weight} > 0" if self._weight else answered
        self.row_counts = self._count_rows(plain, answered, usable, options.weights)
        if self.row_counts.n_usable < self.row_counts.n_rows:
            plain, numbered = (f"SELECT * FROM ({rows}) AS r WHERE {usable}" for rows in (plain, numbered))
        self._plain, self._numbered = plain, numbered

    def sample(self, share: float) -> pl.DataFrame:
        return self._relation.sample(self._numbered, share)

    def extremes(self, names: Collection[str]) -> pl.DataFrame:
        relation, ends = self._relation, [(end, name) for name in names for end in ("MIN", "MAX")]
        items = ", ".join(f"{end}({relation.aliases[name]})" for end, name in ends)
        schema = {f"{end} {name}": relation.columns[name].dtype for end, name in ends}
        found = self._engine.frame(f"SELECT {items} FROM ({self._plain}) AS r", schema)
        return pl.DataFrame({name: pl.concat([found[f"MIN {name}"], found[f"MAX {name}"]]) for name in names})

    def distinct(self, name: str, limit: int, between: tuple[int, int] | None = None) -> pl.DataFrame:
        alias, weight = self._relation.aliases[name], f"SUM({self._weight})" if self._weight else "COUNT(*)"
        test = f"BETWEEN {between[0]} AND {between[1]}" if between else "IS NOT NULL"
        select = (
            f"SELECT {alias}, COUNT(*) AS n, {weight} AS w FROM ({self._plain}) AS r "
            f"WHERE {alias} {test} GROUP BY 1 LIMIT {limit}"
        )
        dtype = self._relation.columns[name].dtype
        return self._engine.frame(select, {"value": dtype, "rows": pl.Int64, "weight": pl.Float64}).sort(
            "value"
        )

    def binned(self, column: Column, sample: Floats, bins: int) -> BinMapper:
        if curve := Curve.through(np.unique(sample), bins):
            self._curves[column.name] = curve
            return BinMapper(column, curve.edges, whole=False)
        return BinMapper(column, bin_edges(sample, sample[0], sample[-1], bins), whole=False)

    def counter(
        self, builder: ModelBuilder, weight_scale: float, scheme: FoldScheme, workers: Workers
    ) -> DatabaseCounter:
        relation, scorer, number = self._relation, builder.scorer, self._engine.number
        amounts = [statistic_sql(name, scorer, relation) for name in scorer.statistics]
        if not scorer.setup.classes:
            offset = f"({relation.double(scorer.setup.target)} - {number(scorer.setup.center)})"
            amounts = [offset, f"{offset} * {offset}", *amounts]
        weight = self._weight and f"({self._weight} * {number(weight_scale)})"
        if weight:
            amounts = [f"{amount} * {weight}" for amount in amounts]
        coding = Coding(relation, builder.mappers, scorer.setup, self._curves)
        numbered = self._numbered
        if scheme.groups or scheme.timeline:
            items = [*relation.aliases.values(), f"{scheme_turn(scheme, relation, self._seed)} AS turn"]
            numbered = f"SELECT {', '.join(items)} FROM ({numbered}) AS r"
        return DatabaseCounter(coding, builder, self._plain, numbered, weight, amounts)

    def _count_rows(self, rows: str, answered: str, usable: str, weights: str | None) -> RowCounts:
        counts = ["COUNT(*)", *(f"COUNT(CASE WHEN {test} THEN 1 END)" for test in (answered, usable))]
        if not (weight := self._weight):
            n_rows, n_answered, n_usable = self._row(counts, rows)
            return RowCounts(n_rows, n_answered, n_usable, n_usable)
        checks = [
            f"SUM(CASE WHEN {usable} THEN {weight} END)",
            *(f"{f}({weight})" for f in ("COUNT", "MIN", "MAX")),
        ]
        n_rows, n_answered, n_usable, total, n_weights, least, most = self._row(counts + checks, rows)
        if n_weights < n_rows:
            raise bad_weight(weights, np.nan)
        if n_rows and (least < 0 or most > HEAVIEST):
            raise bad_weight(weights, least if least < 0 else most)
        return RowCounts(n_rows, n_answered, n_usable, total or 0)

    def _row(self, items: list[str], rows: str) -> tuple[int, ...]:
        return self._engine.database.rows(f"SELECT {', '.join(items)} FROM ({rows}) AS r")[0]
