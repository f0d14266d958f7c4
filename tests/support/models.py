"""Models made without fitting: Hypothesis strategies for awkward ones, and builders of large ones."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import polars as pl
from hypothesis import strategies as st

from rulekit import (
    Bound,
    CategorySplit,
    Column,
    Interval,
    IsMissing,
    MissingSplit,
    Node,
    OneOf,
    Outcome,
    Rule,
    RuleSet,
    ThresholdSplit,
    Tree,
)

AWKWARD = [
    "it's", 'say "hi"', "back\\slash", "end\\", "two\nlines", "cr\rlf", "tab\there", "*/ /*", "a -- b",
    "{{ x }}", "{% endraw %}", "{# x #}", "${x}", "100%", "%s %(a)s", ":name ?", "天气", "🙂", "é", "a`b",
    "[a]", "a|b", "<b>&amp;", "</script>", '"""', "a;b", "^a$", "*", "\u2028", "\nFROM x",
]  # fmt: skip
_NAMES = [*AWKWARD, "x", "Age", "user", "null", "order", "class", "row", "a b", "a.b", "2nd", "constructor"]
_TEXTS = [*AWKWARD, "a", "A", "a ", " a", "", " ", "e", "🙃", "NULL", "NaN", "1", "true"]

_FLOATS = st.sampled_from([0.0, 0.1, 0.5, -2.5, 46.097607, 16777217.0, 2.0**53, 1e-7, 1e300]) | st.floats(
    allow_nan=False, allow_infinity=False
)
_MOMENTS = st.datetimes(datetime(1971, 1, 1), datetime(2037, 1, 1))
_VALUES = [
    (pl.Float64(), _FLOATS),
    (pl.Float32(), st.floats(-1e9, 1e9) | st.sampled_from([0.1, 0.5, float(np.float32(0.1))])),
    (pl.Int64(), st.integers(-50, 50) | st.sampled_from([2**53, 2**53 + 1, -(2**63), 2**63 - 2])),
    (pl.UInt8(), st.integers(0, 255)),
    (pl.UInt64(), st.sampled_from([0, 7, 2**63, 2**64 - 2])),
    (pl.String(), st.sampled_from(_TEXTS)),
    (pl.Categorical(), st.sampled_from(_TEXTS) | st.text(max_size=3)),
    (pl.Boolean(), st.booleans()),
    (pl.Decimal(10, 2), st.decimals(-1000, 1000, places=2)),
    (pl.Decimal(38, 20), st.sampled_from([Decimal("0.1"), Decimal("-0.10000000000000000001")])),
    (pl.Date(), st.dates(date(1950, 1, 1), date(2100, 1, 1))),
    (pl.Datetime("us"), _MOMENTS),
    (pl.Datetime("ns"), _MOMENTS),
    (pl.Datetime("ms", "Asia/Kolkata"), _MOMENTS.map(lambda t: t.replace(microsecond=0, tzinfo=UTC))),
]


@st.composite
def models_and_rows(draw, names=_NAMES):
    """A tree or a rule list over columns of any type, and rows drawn from the values that it names."""
    pools = draw_pools(draw, names)
    target, *features = pools
    classes = tuple(pools.pop(target))
    if target.kind == "float":
        outcomes = st.builds(Outcome, _FLOATS, st.just(1.0))
        target, classes = Column(target.name, "Float64"), ()
    else:
        counts = st.tuples(*[st.integers(1, 99).map(float)] * len(classes))
        outcomes = st.builds(lambda label, n: Outcome(label, sum(n), n), st.sampled_from(classes), counts)
    shared = {"target": target, "classes": classes, "features": tuple(features)}
    if draw(st.booleans()):
        model = RuleSet(members=_rules(draw, pools, outcomes), **shared)
    else:
        splits = iter([draw_split(draw, pools) for _ in range(draw(st.sampled_from([6, 3, 10, 1, 0])))])
        model = Tree(
            nodes=_grown(
                lambda depth: next(splits, None) if not depth or draw(st.booleans()) else None,
                lambda: draw(outcomes),
            ),
            **shared,
        )
    return model, draw_rows(draw, pools)


def draw_pools(draw, names=_NAMES):
    """Columns of any type, each with a few of its values."""
    kinds = st.sampled_from([*_VALUES, _VALUES[0], _VALUES[5]])
    pools = {}
    for name in draw(st.lists(st.sampled_from(names), min_size=2, max_size=5, unique=True)):
        dtype, values = draw(kinds)
        pools[Column.of(name, dtype)] = draw(st.lists(values, min_size=2, max_size=5, unique=True))
    return pools


def draw_rows(draw, pools):
    rows = {}
    for column, pool in pools.items():
        odd = [None, math.nan, math.inf, -math.inf] if column.kind == "float" else [None]
        values = draw(st.lists(st.sampled_from(pool + odd), min_size=8, max_size=8))
        rows[column.name] = pl.Series(values, dtype=column.dtype)
    return pl.DataFrame(rows)


def draw_split(draw, pools):
    column = draw(st.sampled_from(list(pools)))
    if draw(st.integers(0, 7)) == 7:
        return MissingSplit(column.name)
    if column.ordered:
        return ThresholdSplit(column.name, draw(st.sampled_from(pools[column])), draw(st.integers(0, 1)))
    values = draw(st.permutations(pools[column]))
    count = draw(st.integers(2, len(values)))
    groups, branches = [tuple(values[start::count]) for start in range(count)], st.integers(0, count - 1)
    if draw(st.integers(0, 3)) == 3:  # a branch for missing values alone
        return CategorySplit(column.name, (*groups, ()), count, draw(branches))
    return CategorySplit(column.name, tuple(groups), draw(branches), draw(branches))


def draw_condition(draw, pools):
    column = draw(st.sampled_from(list(pools)))
    values, missing = st.sampled_from(pools[column]), draw(st.booleans())
    shape = draw(st.sampled_from(["low", "high", "both", "set", "missing"]))
    if shape == "missing":
        return IsMissing(column.name, missing)
    if shape == "set" or not column.ordered:
        members = draw(st.lists(values, min_size=1, max_size=3, unique=True))
        return OneOf(column.name, tuple(members), draw(st.booleans()), missing)
    low, high = (Bound(value, draw(st.booleans())) for value in sorted([draw(values), draw(values)]))
    return Interval(column.name, None if shape == "high" else low, None if shape == "low" else high, missing)


def _rules(draw, pools, outcomes):
    sizes = [*draw(st.lists(st.integers(1, 3), min_size=1, max_size=6)), 0]
    return tuple(
        Rule(number, tuple(draw_condition(draw, pools) for _ in range(size)), draw(outcomes))
        for number, size in enumerate(sizes, 1)
    )


def _grown(split_at, outcome):
    """Nodes in depth-first order. `split_at(depth)` gives the next split, or None for a leaf."""
    made, pending = [], [(None, 0)]
    while pending:
        parent, depth = pending.pop()
        if parent is not None:
            made[parent][1].append(len(made))
        split = split_at(depth)
        pending += [(len(made), depth + 1)] * (split.n_branches if split else 0)
        made.append((split, []))
    return tuple(Node(outcome(), split, tuple(children)) for split, children in made)


def tree_of(features, nodes):
    return Tree(target=Column("y", "Float64"), classes=(), features=tuple(features), nodes=nodes)


def deep_tree(depth):
    """Each split peels off one leaf, on alternate sides, so the path zigzags."""
    nodes, tails = [], []
    for level in range(depth):
        goes_left = level % 2
        threshold = (depth - level) / 10 * (1 if goes_left else -1)
        here = len(nodes)
        nodes.append([ThresholdSplit("x", threshold, 1 - goes_left), [here + 1, here + 2]])
        if goes_left:
            tails.append(here)
        else:
            nodes.append([None, []])
    nodes.append([None, []])
    for parent in reversed(tails):
        nodes[parent][1][1] = len(nodes)
        nodes.append([None, []])
    made = (Node(Outcome(float(at), 1.0), split, tuple(below)) for at, (split, below) in enumerate(nodes))
    return tree_of([Column("x", "Float64")], tuple(made))


def wide_tree(leaves):
    """Balanced, which needs the deepest nesting. Each level has a column, so all is reachable."""
    random, depth = np.random.default_rng(0), int(math.log2(leaves))
    extra = iter(range(leaves - 2**depth))

    def split_at(level):
        if level > depth or (level == depth and next(extra, None) is None):
            return None
        return ThresholdSplit(f"x{level}", int(random.integers(1, 9)) / 10, int(random.integers(2)))

    features = [Column(f"x{level}", "Float64") for level in range(depth + 1)]
    return tree_of(features, _grown(split_at, lambda: Outcome(random.random(), 1.0)))


def beside_thresholds(estimator, x):
    """For each split of a scikit-learn tree, a row of `x` that reaches it, moved to where it could tip."""
    fitted, paths, rows = estimator.tree_, estimator.decision_path(x).tocsc(), []
    for node in np.flatnonzero((fitted.children_left >= 0) & np.isfinite(fitted.threshold)):
        single = np.float32(fitted.threshold[node])
        singles = np.array([np.nextafter(single, -np.inf), single, np.nextafter(single, np.inf)], float)
        points = np.array([fitted.threshold[node], *singles, *(singles[1:] + singles[:-1]) / 2])
        values = [*points, *np.nextafter(points, np.inf), *np.nextafter(points, -np.inf)]
        rows.append(np.tile(x[paths[:, node].indices[0]], (len(values), 1)))
        rows[-1][:, fitted.feature[node]] = values
    return np.concatenate(rows)
