"""Accuracy against size on the public tables, by their fixed five folds, beside other learners.

A full run also redraws docs/accuracy.svg.
"""

import functools
import math
import time
from xml.sax.saxutils import escape

import polars as pl

import rulekit
from benchmarks.measure import QUICK, duration, print_table
from benchmarks.tables import floats
from rulekit.base.errors import quietly
from support.needs import CLASSIFICATION_TABLES, PROJECT, REGRESSION_TABLES, SHARED

RULES, TREE = "rulekit rule list", "rulekit tree"
PEERS = {
    "c50_rules": "C5.0 rules",
    "weka_part": "PART",
    "weka_jrip": "RIPPER",
    "rpart_cv_min": "rpart, least error",
    "rpart_cv_1se": "rpart, one standard error",
    "hist_gradient_boosting": "gradient boosting",
}


def cross_validated(name, learner, learn):
    frame, folds = pl.read_parquet(SHARED / f"{name}.parquet"), []
    for fold in range(5):
        train, test = (frame.filter((pl.col("fold") == fold) == held).drop("fold") for held in (False, True))
        model = learn(train, train.columns[-1])
        score = model.evaluate(test).metrics["accuracy" if model.classes else "r2"]
        sets = [
            len(c.values) for rule in model.rule_list for c in rule.conditions if isinstance(c, rulekit.OneOf)
        ]
        folds.append((score, model.n_rules, model.n_conditions, len(sets), sum(sets), max(sets, default=0)))
    folds = pl.DataFrame(folds, ["score", "rules", "conditions", "sets", "members", "longest"], orient="row")
    return folds.select(
        pl.exclude("longest").mean(), pl.max("longest"), dataset=pl.lit(name), learner=pl.lit(learner)
    )


def results(names, learners):
    own = [cross_validated(name, *learner) for learner in learners.items() for name in names]
    peers = pl.read_csv(SHARED / "peer_results.csv").filter(
        pl.col("dataset").is_in(names), pl.col("learner").is_in(list(PEERS))
    )
    return pl.concat([*own, peers.with_columns(pl.col("learner").replace(PEERS))], how="diagonal_relaxed")


def summarised(found):
    """Mean scores, and geometric means of sizes."""
    return found.group_by("learner", maintain_order=True).agg(
        pl.mean("score"),
        pl.col("rules", "conditions").clip(1).log().mean().exp(),
        members=pl.sum("members") / pl.sum("sets"),
        longest=pl.max("longest"),
    )


def report(found, metric):
    print_table(
        ["learner", metric, "rules", "conditions", "categories a set: mean, most"],
        (
            [
                learner,
                f"{score:.4f}",
                f"{rules:,.1f}",
                f"{size:,.1f}",
                f"{members:.1f}, {most:.0f}" if most else "",
            ]
            for learner, score, rules, size, members, most in summarised(found).rows()
        ),
    )
    shown = found.filter(pl.col("learner").is_in([RULES, TREE, "C5.0 rules", "RIPPER", "rpart, least error"]))
    cells = [f"{score:.3f} ({size:.0f})" for score, size in shown.select("score", "conditions").rows()]
    wide = shown.with_columns(cell=pl.Series(cells)).pivot("learner", index="dataset", values="cell")
    print_table([f"{metric} (conditions)", *wide.columns[1:]], wide.rows())


def plot(summary):
    """Learners as labelled points. The ensemble is far off to the right, so it is drawn as a ceiling."""
    points = {learner: (size, score) for learner, score, _, size, *_ in summary.rows()}
    _, ceiling = points.pop(PEERS["hist_gradient_boosting"])
    least = math.floor(min(score for _, score in points.values()) * 200 - 0.2)
    most = math.ceil(max(ceiling, *(score for _, score in points.values())) * 200 + 0.2)

    def x(size):
        return round(70 + 610 * math.log(size / 7) / math.log(250 / 7), 1)

    def y(score):
        return round(340 - 320 * (score * 200 - least) / (most - least), 1)

    def text(left, top, words, anchor="middle", fill="#444"):
        return f'<text x="{left}" y="{top:g}" text-anchor="{anchor}" fill="{fill}">{escape(words)}</text>'

    parts = ['<rect width="700" height="390" fill="white"/>']
    for step in range(least, most + 1):
        parts += [
            f'<path d="M70 {y(step / 200)}H680" stroke="#eee"/>',
            text(62, y(step / 200) + 4, f"{step / 200:.3f}", "end"),
        ]
    for size in (10, 20, 50, 100, 200):
        parts += [f'<path d="M{x(size)} 20V340" stroke="#eee"/>', text(x(size), 358, str(size))]
    parts += [
        text(375, 380, "conditions (geometric mean, log scale)"),
        f'<g transform="rotate(-90)">{text(-180, 16, "mean accuracy")}</g>',
        f'<path d="M70 {y(ceiling)}H680" stroke="#777" stroke-dasharray="5 4"/>',
        text(676, y(ceiling) - 6, "gradient boosting, with thousands of conditions", "end"),
    ]
    for learner, (size, score) in points.items():
        colour = "#0b62a4" if learner.startswith("rulekit") else "#666"
        parts.append(f'<circle cx="{x(size)}" cy="{y(score)}" r="5" fill="{colour}"/>')
        parts.append(
            text(x(size), y(score) + (19 if learner.startswith("rpart") else -10), learner, fill=colour)
        )
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 390" style="font: 13px sans-serif">'
    return "\n".join([head, "<title>Accuracy against size</title>", *parts, "</svg>\n"])


def seconds_to_fit(frame):
    start = time.perf_counter()
    rulekit.fit_rules(frame, frame.columns[-1])
    return duration(time.perf_counter() - start)


def main():
    learners = {
        RULES: functools.partial(rulekit.fit_rules, goal="accuracy"),
        TREE: functools.partial(rulekit.fit, goal="accuracy"),
    }
    rows = 20_000 if QUICK else 1_000_000
    with quietly():
        found = results(["breast-cancer", "vote"] if QUICK else CLASSIFICATION_TABLES, learners)
        report(found, "accuracy")
        if not QUICK:
            (PROJECT / "docs" / "accuracy.svg").write_text(plot(summarised(found)), encoding="utf-8")
        defaults = {RULES: rulekit.fit_rules, TREE: rulekit.fit}
        report(results(found["dataset"].unique(maintain_order=True).to_list(), defaults), "default goal")
        report(results(["cpu"] if QUICK else REGRESSION_TABLES, defaults), "R²")
        tables = {
            "adult": pl.read_parquet(SHARED / "adult.parquet").drop("fold"),
            f"{rows:,} x 20": floats(rows),
        }
        print_table(["table", "fit_rules"], ([name, seconds_to_fit(frame)] for name, frame in tables.items()))


if __name__ == "__main__":
    main()
