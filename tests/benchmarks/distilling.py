"""How closely distilled rules follow a booster on held-out rows, beside a surrogate tree and te2rules."""

import contextlib
import importlib.util
import io
import time

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

import rulekit
from benchmarks.measure import QUICK, duration, print_table
from benchmarks.ranking import RANKING_TABLES
from rulekit.base.errors import quietly
from support.needs import SHARED

FOLDS = range(1 if QUICK else 3)  # of the fixed five
# te2rules does not take LightGBM, and its time grows steeply with the trees and the rows.
SMALL_TREES, SMALL_ROWS = 20, 1000


def split(name, fold):
    """The training rows, their target and the held-out rows, with text as pandas categories."""
    frame = pl.read_parquet(SHARED / f"{name}.parquet").to_pandas()
    held = frame.pop("fold") == fold
    target = frame.pop(frame.columns[-1])
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude=["number", "bool"]), "category"))
    return frame[~held], target[~held], frame[held]


def distilled(teacher, train, test):
    """Like each contender, it gives its predictions on `test` and its number of conditions."""
    model = rulekit.distil(teacher, train, holdout=test)
    return model.predict(test).to_numpy(), model.n_conditions


def surrogate_tree(teacher, train, test):
    """Its conditions are counted as for any tree here: over the paths, with repeated bounds merged."""
    tree = DecisionTreeClassifier(max_leaf_nodes=16, random_state=0)
    tree.fit(pd.get_dummies(train, dtype=float), teacher.predict(train))
    return tree.predict(pd.get_dummies(test, dtype=float)), rulekit.from_sklearn(tree).n_conditions


def te2rules(teacher, train, test):
    from te2rules.explainer import ModelExplainer

    explainer = ModelExplainer(model=teacher, feature_names=list(train))
    with contextlib.redirect_stderr(io.StringIO()):  # its progress bars
        rules = explainer.explain(X=train.to_numpy(), y=teacher.predict(train), num_stages=2)
    predictions = explainer.predict(test.to_numpy()) if rules else np.zeros(len(test))
    return np.array(predictions), sum(rule.count("&") + 1 for rule in rules)


def default_lightgbm(name, fold):
    train, target, test = split(name, fold)
    return lightgbm.LGBMClassifier(verbose=-1, n_jobs=1).fit(train, target), train, test


def small_booster(name, fold):
    """On plain numbers with plain names, as te2rules needs."""
    train, target, test = split(name, fold)
    train = train.sample(min(SMALL_ROWS, len(train)), random_state=0)
    train, test = (pd.get_dummies(rows).astype(float).fillna(0) for rows in (train, test))
    train.columns = test.columns = [f"x{place}" for place in range(train.shape[1])]
    is_rarer = target[train.index] == target.value_counts().idxmin()
    teacher = GradientBoostingClassifier(n_estimators=SMALL_TREES, random_state=0)
    return teacher.fit(train, is_rarer.astype(int)), train, test


def scores(contender, teacher, train, test):
    """The share of disagreements, the conditions and the CPU seconds."""
    start = time.process_time()
    predictions, n_conditions = contender(teacher, train, test)
    seconds = time.process_time() - start
    return (predictions != teacher.predict(test)).mean(), n_conditions, seconds


def report(title, names, folds, fitted, contenders):
    found = []

    def cells(results):
        return [f"{wrong:.2%} ({size:.0f}, {duration(seconds)})" for wrong, size, seconds in results]

    def rows():
        for name in names:
            cases = (fitted(name, fold) for fold in folds)
            found.append(np.mean([[scores(one, *case) for one in contenders.values()] for case in cases], 0))
            yield [name, *cells(found[-1])]
        yield ["mean", *cells(np.mean(found, axis=0))]

    print_table([f"{title}: disagreements (conditions, CPU time)", *contenders], rows())
    ours, *others = np.mean(found, axis=0)
    for name, theirs in zip(list(contenders)[1:], others, strict=True):
        wrong, size, _ = ours / theirs
        print(f"\nAgainst {name}: {wrong:.3f} of the disagreements, with {size:.3f} of the conditions.")


def main():
    names = RANKING_TABLES[1:3] if QUICK else RANKING_TABLES
    contenders = {"rulekit": distilled, "16-leaf tree": surrogate_tree}
    with quietly():
        report("Default LightGBM", names, FOLDS, default_lightgbm, contenders)
        if importlib.util.find_spec("te2rules"):
            report(
                f"{SMALL_TREES} boosted trees", names, [0], small_booster, contenders | {"te2rules": te2rules}
            )
        else:
            print("\nTo run te2rules too: pip install --no-deps te2rules tqdm")


if __name__ == "__main__":
    main()
