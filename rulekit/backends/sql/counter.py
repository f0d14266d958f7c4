"""The queries that count a level. Each scans the table once, for all trees and all columns."""

from collections.abc import Iterator, Mapping, Sequence

import attrs
import numpy as np
import polars as pl

from rulekit.backends import fold_assignment
from rulekit.backends.counting.placement import Keys, Move, Windows, table_changed
from rulekit.backends.counting.shared import group_totals
from rulekit.backends.sql.branches import PartialForest
from rulekit.backends.sql.coding import Coding
from rulekit.engine.bin_mappers import LARGEST, BinMapper
from rulekit.engine.counting import Sample
from rulekit.engine.model_builder import ModelBuilder
from rulekit.engine.totals import Floats, Ints

# Of the columns that queries return. The others are doubles.
_TYPES = {"label": pl.String, **dict.fromkeys(("place", "slot", "cell", "window"), pl.Int64)}


@attrs.frozen(eq=False)
class DatabaseCounter:
    coding: Coding
    builder: ModelBuilder
    plain: str  # selects the usable rows
    numbered: str  # and their turns
    weight: str | None
    amounts: Sequence[str]  # the statistics after the weight
    refined_values = 50_000  # each one crosses the wire

    def start(self, samples: Sequence[Sample]) -> "DatabasePlacement":
        return DatabasePlacement(self, samples, PartialForest.roots(len(samples)), len(samples))

    @property
    def added(self) -> dict[str, str]:
        """What each row adds, by the name of its total. Rows with no weight are counted instead."""
        amounts = {f"a{index}": amount for index, amount in enumerate(self.amounts, 1)}
        return {"a0": self.weight, **amounts} if self.weight else amounts

    def totals(self, rows: str, groups: Mapping[str, str], **aggregates: str) -> pl.DataFrame:
        """For each of the `groups`: the `aggregates`, and then the sums of the amounts of `rows`."""
        sums = ([] if self.weight else ["COUNT(*)"]) + [f"SUM({name})" for name in self.added]
        outputs = {**groups, **aggregates, **{f"a{index}": total for index, total in enumerate(sums)}}
        items = ", ".join(f"{value} AS g_{name}" for name, value in outputs.items())
        positions = ", ".join(str(position + 1) for position in range(len(groups)))
        schema = {name: _TYPES.get(name, pl.Float64) for name in outputs}
        return self.coding.relation.engine.frame(f"SELECT {items} FROM {rows} GROUP BY {positions}", schema)


@attrs.frozen(eq=False)
class DatabasePlacement:
    table: DatabaseCounter
    samples: Sequence[Sample]
    forest: PartialForest
    n_nodes: int

    def moved(self, move: Move) -> "DatabasePlacement":
        return attrs.evolve(self, forest=self.forest.moved(move, self.table.builder), n_nodes=move.n_nodes)

    def sums(self, n_parts: int) -> Floats:
        rows = self._rows(np.arange(self.n_nodes), n_parts > 1)
        part = f"{fold_assignment.part_sql('turn', n_parts)} * {self.n_nodes} + " if n_parts > 1 else ""
        found = self.table.totals(f"({rows}) AS r", {"place": f"{part}node", "slot": "slot"})
        places, slots = found["place"].to_numpy(), found["slot"].to_numpy()
        stats = self._statistics(places, slots, found, n_parts * self.n_nodes)
        return stats.reshape(n_parts, self.n_nodes, -1)

    def histograms(self, nodes: Ints, sizes: Floats) -> tuple[Ints, Floats]:
        """Each row is spread into one for each column, with its bin's key or, failing that, its value."""
        coding, engine = self.table.coding, self.table.coding.relation.engine
        layout, n_slots = Keys(coding.mappers), coding.setup.n_slots
        codes = [coding.code(column) for column in range(len(coding.mappers))]
        uncoded = [column for column, code in enumerate(codes) if code is None]
        lists = {"cell": [f"{layout.firsts[column]} + {code or 0}" for column, code in enumerate(codes)]}
        for column in uncoded:
            name = coding.setup.features[column]
            if coding.mappers[column].column.ordered:
                key, sql_type, value = "number", engine.double, coding.relation.ticks(name)
            else:
                key, sql_type, value = "label", engine.text, coding.relation.aliases[name]
            lists.setdefault(key, [f"CAST(NULL AS {sql_type})"] * len(codes))[column] = value
        labels = np.full(self.n_nodes, -1)
        labels[nodes] = nodes
        first = f"(CAST(node AS BIGINT) * {n_slots} + slot) * {layout.per_node} AS first_cell"
        rows = engine.spread(f"SELECT *, {first} FROM ({self._rows(labels)}) AS r", lists)
        group_by = {**{name: name for name in lists}, "cell": "first_cell + cell"}
        found = self.table.totals(f"({rows}) AS r", group_by)
        owners, cells = np.divmod(found["cell"].to_numpy(), layout.per_node)
        for column in uncoded:
            own, mapper = np.flatnonzero(cells == layout.firsts[column]), coding.mappers[column]
            cells[own] += _codes(mapper, found["number" if mapper.labels is None else "label"].gather(own))
        keys, groups = np.unique(owners // n_slots * layout.per_node + cells, return_inverse=True)
        return keys, self._statistics(groups, owners % n_slots, found, len(keys))

    def buckets(self, windows: Windows) -> Iterator[pl.DataFrame]:
        """Nodes are labelled by their column, so that a row finds its own with little arithmetic."""
        coding, engine = self.table.coding, self.table.coding.relation.engine
        columns, labels = np.unique(windows.columns).tolist(), np.full(self.n_nodes, -1)
        labels[windows.nodes] = windows.columns * self.n_nodes + windows.nodes

        def by_column(values: Sequence[str | None]) -> str:
            arms = (
                f"WHEN node < {(c + 1) * self.n_nodes} THEN {v}" for c, v in zip(columns, values, strict=True)
            )
            return f"CASE {' '.join(arms)} END"

        number = by_column([coding.relation.ticks(coding.setup.features[column]) for column in columns])
        # A code is never NULL. Unless Spark can tell so, it works each out twice before the join.
        code = f"COALESCE({by_column([coding.code(column) for column in columns])}, 0)"
        items = ", ".join(["node", "slot", f"{code} AS code", f"{number} AS v", *self.table.added])
        rows = f"SELECT {items} FROM ({self._rows(labels)}) AS r{engine.fence}"
        bounds = zip(
            labels[windows.nodes], windows.codes, windows.least, windows.greatest, windows.scale, strict=True
        )
        listed = ", ".join(
            f"({index}, {node}, {code}, {', '.join(map(engine.number, numbers))})"
            for index, (node, code, *numbers) in enumerate(bounds)
        )
        opened = f"(VALUES {listed}) AS w (place, w_node, w_code, low, high, times)"
        scaled = "LEAST(GREATEST(v, low), high) * times"
        bucket = f"CASE WHEN times = 0 THEN v ELSE FLOOR({scaled}) + CEIL({scaled}) END"
        yield self.table.totals(
            f"({rows}) AS r JOIN {opened} ON node = w_node AND code = w_code",
            {"window": "place", "bucket": bucket, "slot": "slot"},
            low="MIN(v)",
            high="MAX(v)",
        )

    def _rows(self, labels: Ints, with_turns: bool = False) -> str:
        """The rows of the nodes that have a label, with it as `node`; once for each tree that they are in."""
        table, relation = self.table, self.table.coding.relation
        cases = []
        for root, sample in enumerate(self.samples):
            case = self.forest.case(root, labels, table.coding.mappers.columns, relation)
            if not sample.is_everything:
                taken, with_turns = fold_assignment.in_sample_sql("turn", sample), True
                case = f"CASE WHEN {taken} THEN {case} ELSE -1 END"
            cases.append(case)
        items = [f"{value} AS {name}" for name, value in {"slot": table.coding.slot(), **table.added}.items()]
        rows, fence = table.numbered if with_turns else table.plain, relation.engine.fence
        rows = f"SELECT *, {', '.join(items)} FROM ({rows}{fence}) AS r"
        if len(cases) == 1:
            placed = f"SELECT *, {cases[0]} AS node FROM ({rows}) AS r"
        else:
            placed = relation.engine.spread(rows, {"node": cases})
        return f"SELECT * FROM ({placed}{fence}) AS r WHERE node >= 0"

    def _statistics(self, groups: Ints, slots: Ints, found: pl.DataFrame, n_groups: int) -> Floats:
        amounts = found.select(pl.col(r"^a\d+$")).to_numpy()
        return group_totals(groups, slots, amounts, n_groups, self.table.coding.setup.n_stats)


def _codes(mapper: BinMapper, values: pl.Series) -> Ints:
    known = pl.Series(mapper.edges) if mapper.labels is None else mapper.labels
    values = values.clip(-LARGEST, LARGEST) if mapper.labels is None else values
    places = known.search_sorted(values.drop_nulls()).clip(upper_bound=len(known) - 1)
    if (known.gather(places) != values.drop_nulls()).any():
        raise table_changed()
    codes = np.zeros(len(values), np.int64)
    codes[values.is_not_null().to_numpy()] = places.to_numpy() + 1
    return codes
