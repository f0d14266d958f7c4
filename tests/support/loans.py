"""Synthetic loans, with a scorecard and ensembles that are written out rather than learned."""

import attrs
import numpy as np
import polars as pl

import rulekit
from rulekit import Band, Column, Ensemble, EnsembleTree, Link, PointRule, Scorecard, ThresholdSplit

_TESTS = {
    "income <= 25000": -22,
    "income > 70000": 17,
    "late_payments > 0": -31,
    "late_payments > 2 AND income <= 40000": -14,
    "age <= 27": -9,
    'purpose IN ("business", "debt")': -12,
    "age > 50": 7,
    "amount > 15000": -5,
}


def loans(rows, seed=0):
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "income": random.lognormal(10.6, 0.5, rows).round(-2),
            "late_payments": random.poisson(0.5, rows),
            "age": random.integers(19, 70, rows),
            "purpose": random.choice(["car", "business", "debt", "home"], rows),
            "amount": random.lognormal(9, 0.7, rows).round(),
        }
    )
    is_bad = random.random(rows) < scorecard().predict_proba(frame)["bad"].to_numpy()
    return frame.with_columns(status=np.where(is_bad, "bad", "good"), w=random.integers(0, 4, rows))


def scorecard(training=None, **changes):
    """600 points are odds of 20 to 1, and each 20 more halve the risk. `training` gives it statistics."""
    lists = [rulekit.parse_rules(f"IF {tests} THEN y = a ELSE y = b") for tests in _TESTS]
    members = [
        PointRule(number, rules.members[0].conditions, points)
        for number, (rules, points) in enumerate(zip(lists, _TESTS.values(), strict=True), 1)
    ]
    card = Scorecard(
        target=Column("status", "String"),
        classes=("bad", "good"),
        positive="bad",
        features=tuple({column.name: column for rules in lists for column in rules.features}.values()),
        link=Link("logistic", -np.log(2) / 20, 30 * np.log(2) - np.log(20)),
        base_points=615,
        members=tuple(members),
    )
    card = attrs.evolve(card, **changes)
    if training is None:
        return card
    supports = [(rules.rule_ids(training) == 1).sum() for rules in lists]
    outcome = training[card.target.name] == "bad" if card.classes else training[card.target.name]
    scored = pl.DataFrame({"low": card.points(training), "outcome": outcome})
    bands = scored.group_by(band=pl.col("low") // 15).agg(
        pl.min("low"), high=pl.max("low"), support=pl.len(), mean=pl.mean("outcome")
    )
    return attrs.evolve(
        card,
        members=tuple(attrs.evolve(rule, support=n) for rule, n in zip(members, supports, strict=True)),
        bands=tuple(Band(**band) for band in bands.sort("low").drop("band").to_dicts()),
    )


def ensemble(link, target="status", classes=("bad", "good"), n_trees=30):
    """Random stumps, with a sum for each class if the link takes several."""
    random, ranges = np.random.default_rng(0), {"income": 90_000, "amount": 20_000}
    n_sums = len(classes) if link in ("softmax", "share") else 1
    trees = []
    for name in random.choice(list(ranges), n_trees).tolist():
        split = ThresholdSplit(name, float(random.integers(ranges[name])), 0)
        leaves = (
            random.dirichlet([1] * n_sums, 2).T if link == "share" else random.normal(0, 0.2, (n_sums, 2))
        )
        trees.append(EnsembleTree((split, None, None), tuple(map(tuple, leaves.tolist()))))
    return Ensemble(
        target=Column(target, "String" if classes else "Float64"),
        classes=classes,
        features=tuple(Column(name, "Float64") for name in ranges),
        link=Link(link, 1 / n_trees if link == "share" else 1),
        base=(0.0,) * n_sums,
        trees=tuple(trees),
    )
