"""Hypothesis strategies for scorecards and ensembles, with the awkward columns of `models`."""

import numpy as np
from hypothesis import strategies as st

from rulekit import Column, Ensemble, EnsembleTree, Link, PointRule, Scorecard, ThresholdSplit
from support.models import draw_condition, draw_pools, draw_rows, draw_split

# A sum of these depends on their order, and ties are frequent.
_LEAVES = st.sampled_from([0.0, 0.1, 0.2, -0.3, 1.0, -1.0, 1e-17]) | st.floats(-5, 5)
_SHARES = st.sampled_from([0.0, 0.1, 1 / 3, 0.5, 1.0])


def _schema(draw, pools, most_classes):
    """Takes the first column out of `pools` as the target. A float one means regression."""
    target, *features = pools
    classes = tuple(pools.pop(target))[:most_classes]
    if target.kind == "float":
        target, classes = Column(target.name, "Float64"), ()
    positive = draw(st.sampled_from([None, *classes]))
    return {"target": target, "classes": classes, "features": tuple(features), "positive": positive}


@st.composite
def scorecards_and_rows(draw, **names):
    """A scorecard for two classes or a number, and rows drawn from the values that it names."""
    pools = draw_pools(draw, **names)
    schema = _schema(draw, pools, 2)
    name = "logistic" if schema["classes"] else draw(st.sampled_from(["identity", "exp"]))
    link = Link(name, draw(st.sampled_from([0.05, -0.034657359027997264, 1.0])), draw(st.floats(-3, 3)))
    members = []
    for number in range(1, draw(st.sampled_from([4, 2, 7, 1, 0])) + 1):
        conditions = tuple(draw_condition(draw, pools) for _ in range(draw(st.integers(1, 3))))
        members.append(PointRule(number, conditions, draw(st.sampled_from([5, -5, 12, -30, 1, 0]))))
    card = Scorecard(base_points=draw(st.integers(-20, 20)), members=tuple(members), link=link, **schema)
    return card, draw_rows(draw, pools)


@st.composite
def ensembles_and_rows(draw, **names):
    """Boosted trees or a forest, with any link, and rows drawn from the values that they name."""
    pools = draw_pools(draw, **names)
    schema = _schema(draw, pools, 3)
    n_classes, n_trees = len(schema["classes"]), draw(st.sampled_from([3, 5, 1]))
    links = {0: ["identity", "exp"], 2: ["logistic", "softmax", "share"], 3: ["softmax", "share"]}
    name = draw(st.sampled_from(links[n_classes]))
    n_sums = n_classes if name in ("softmax", "share") else 1
    trees = []
    for number in range(n_trees):
        splits = _splits(draw, pools)
        leaves = st.tuples(*[_SHARES if name == "share" else _LEAVES] * splits.count(None))
        if name == "share":
            trees.append(EnsembleTree(splits, tuple(draw(leaves) for _ in range(n_sums))))
        else:
            trees.append(EnsembleTree(splits, (draw(leaves),), number % n_sums))
    base = tuple(0.0 if name == "share" else draw(_LEAVES) for _ in range(n_sums))
    link = Link(name, 1 / n_trees if name == "share" else draw(st.sampled_from([1.0, 0.5])))
    return Ensemble(base=base, trees=tuple(trees), link=link, **schema), draw_rows(draw, pools)


def sums_and_rows(**names):
    return scorecards_and_rows(**names) | ensembles_and_rows(**names)


def _splits(draw, pools):
    splits, n_open, n_left = [], 1, draw(st.sampled_from([3, 1, 5, 0]))
    while n_open:
        split = draw_split(draw, pools) if n_left and (n_open == 1 or draw(st.booleans())) else None
        splits.append(split)
        n_open += (split.n_branches if split else 0) - 1
        n_left -= split is not None
    return tuple(splits)


def large_ensemble(n_trees, n_leaves, n_features=20):
    """Random trees over the float columns x0, x1..., with thresholds between 0 and 1."""
    random = np.random.default_rng(0)

    def grow(leaves):
        if leaves == 1:
            return [None]
        left = int(random.integers(1, leaves))
        column, threshold = f"x{random.integers(n_features)}", int(random.integers(1, 256)) / 256
        return [ThresholdSplit(column, threshold, left % 2), *grow(left), *grow(leaves - left)]

    trees = (
        EnsembleTree(tuple(grow(n_leaves)), (tuple(random.normal(0, 0.1, n_leaves).tolist()),))
        for _ in range(n_trees)
    )
    return Ensemble(
        target=Column("y", "Boolean"),
        classes=(False, True),
        features=tuple(Column(f"x{number}", "Float64") for number in range(n_features)),
        link=Link("logistic"),
        base=(0.25,),
        trees=tuple(trees),
    )
