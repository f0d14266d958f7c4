"""The usable rows of a table in a database, and the summaries that a fit starts from."""

from collections.abc import Collection

import numpy as np
import polars as pl

from rulekit.backends.large import RowCounts
from rulekit.backends.preparing.options import DataOptions
from rulekit.backends.preparing.weights import HEAVIEST, bad_exposure, bad_weight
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
        self._exposure = relation.double(options.exposure) if options.exposure else None
        usable = " AND ".join([answered, *(f"{one} > 0" for one in (self._weight, self._exposure) if one)])
        self.row_counts = self._count_rows(plain, answered, usable, options)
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
            value = relation.double(scorer.setup.target)
            if self._exposure:
                value = f"{value} / {self._exposure}"
                amounts = [f"({number(scorer.setup.mean_exposure)} / {self._exposure})", *amounts]
            offset = f"({value} - {number(scorer.setup.center)})"
            amounts = [offset, f"{offset} * {offset}", *amounts]
        factors = " * ".join(filter(None, (self._weight, self._exposure)))
        weight = f"({factors} * {number(weight_scale)})" if factors else None
        if weight:
            amounts = [f"{amount} * {weight}" for amount in amounts]
        coding = Coding(relation, builder.mappers, scorer.setup, self._curves)
        numbered = self._numbered
        if scheme.groups or scheme.timeline:
            items = [*relation.aliases.values(), f"{scheme_turn(scheme, relation, self._seed)} AS turn"]
            numbered = f"SELECT {', '.join(items)} FROM ({numbered}) AS r"
        return DatabaseCounter(coding, builder, self._plain, numbered, weight, amounts)

    def _count_rows(self, rows: str, answered: str, usable: str, options: DataOptions) -> RowCounts:
        """The same scan looks for a bad weight or exposure."""
        weight, exposure, query = (
            self._weight or self._engine.number(1),
            self._exposure,
            self._engine.database.rows,
        )
        heaviest = self._engine.number(HEAVIEST)
        weight_is_bad, rate_is_bad = f"{weight} IS NULL OR {weight} < 0 OR {weight} > {heaviest}", "FALSE"
        if exposure:
            count = self._relation.double(options.target)
            in_range = (
                f"{exposure} BETWEEN 0 AND {heaviest} AND {count} BETWEEN 0 AND {exposure} * {heaviest}"
            )
            rate_is_bad = f"{answered} AND NOT COALESCE({in_range}, FALSE)"
        items = [
            f"COUNT(CASE WHEN {test} THEN 1 END)"
            for test in (weight_is_bad, rate_is_bad, "TRUE", answered, usable)
        ]
        for amount in (weight, f"{weight} * {exposure or 0}"):
            items.append(f"COALESCE(SUM(CASE WHEN {usable} THEN {amount} END), 0)")
        n_bad_weights, n_bad_rates, *counts = query(f"SELECT {', '.join(items)} FROM ({rows}) AS r")[0]
        if n_bad_weights:
            (found,) = query(f"SELECT {weight} FROM ({rows}) AS r WHERE {weight_is_bad} LIMIT 1")[0]
            raise bad_weight(options.weights, np.nan if found is None else found)
        if n_bad_rates and options.exposure:
            found = query(f"SELECT {count}, {exposure} FROM ({rows}) AS r WHERE {rate_is_bad} LIMIT 1")[0]
            raise bad_exposure(options.target, options.exposure, found)
        return RowCounts(*counts)
