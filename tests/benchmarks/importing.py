"""Import and export 100 trees with rulekit, orbital and m2cgen, and predict beside LightGBM."""

import functools
import sys
import tempfile
import time
import warnings

import duckdb
import lightgbm
import m2cgen
import numpy as np
import orbital
import polars as pl
import skl2onnx
import xgboost
from onnxmltools.convert.lightgbm.operator_converters.LightGbm import convert_lightgbm
from onnxmltools.convert.xgboost.operator_converters.XGBoost import convert_xgboost
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes
from sklearn.pipeline import Pipeline

import rulekit
from benchmarks.measure import QUICK, duration, in_fresh_process, print_table, race, sized
from rulekit.compiler import load_module
from support.originals import table, with_boundaries

TREES = 10 if QUICK else 100
TOLERANCE = 1e-6  # in a probability


def synthetic(mixed, rows, seed=0):
    """The peers take neither booleans nor categories as such, so those are numbers here."""
    x, signal = table(mixed, rows, seed)
    codes = {name: x[name].cat.codes.replace(-1, np.nan) for name in x.select_dtypes("category")}
    return x.assign(**codes).astype(float), (signal > 0).astype(int)


def originals():
    x, y = synthetic(False, 30_000)
    yield "LightGBM", lightgbm.LGBMClassifier(n_estimators=TREES, verbose=-1).fit(x, y), False
    yield "XGBoost", xgboost.XGBClassifier(n_estimators=TREES).fit(x.to_numpy(), y), False
    x, y = synthetic(True, 30_000)
    fitted = lightgbm.LGBMClassifier(n_estimators=TREES, verbose=-1).fit(
        x, y, categorical_feature=["plan", "shop"]
    )
    yield "LightGBM, categories and missing cells", fitted, True


def ours(original, names, target, **options):
    return rulekit.import_model(original, feature_names=names).export(target, output="probability", **options)


def orbital_sql(original, names):
    features = dict.fromkeys(names, orbital.types.DoubleColumnType())
    pipeline = orbital.parse_pipeline(Pipeline([("model", original)]), features=features)
    return f'SELECT "output_probability.1" FROM ({orbital.export_sql("t", pipeline, dialect="duckdb")})'


def or_none(export):
    """A peer may not take the model."""
    try:
        return export()
    except Exception:
        return None


def in_duckdb(x):
    connection = duckdb.connect()
    connection.register("given", pl.from_pandas(x))
    return connection.execute("CREATE TABLE t AS FROM given")


def answers(name, code, x):
    if name.endswith("SQL"):
        return in_duckdb(x).execute(code).df().iloc[:, 0]
    module = load_module("from math import inf, nan\n" + code)
    if name.startswith("m2cgen"):
        return [module["score"](row)[1] for row in x.to_numpy().tolist()]
    return [module["predict"](row) for row in x.to_dict("records")]


def compared(original, mixed):
    x = synthetic(mixed, 3000, seed=1)[0]
    names = list(x)
    edges = with_boundaries(x, rulekit.import_model(original, feature_names=names))[len(x) :]
    edges = edges.round({"plan": 0, "shop": 0})  # a category's code is a whole number
    exporters = {
        "rulekit, SQL": lambda: f"SELECT {ours(original, names, 'sql', dialect='duckdb')} FROM t",
        "rulekit, Python": lambda: ours(original, names, "python"),
        "orbital, SQL": lambda: or_none(lambda: orbital_sql(original, names)),
        "m2cgen, Python": lambda: or_none(lambda: m2cgen.export_to_python(original)),
    }
    best, codes = race(exporters, seconds=2)
    connection = in_duckdb(synthetic(mixed, sized(200_000), seed=2)[0])
    queries = {
        name: lambda code=code: connection.execute(f"SELECT sum(p) FROM ({code}) q(p)").fetchall()
        for name, code in codes.items()
        if code and name.endswith("SQL")
    }
    runs, _ = race(queries, rounds=3, seconds=2)
    for name, code in codes.items():
        if code is None:
            yield [name, "fails", "", "", ""]
            continue
        gaps = [
            abs(np.array(answers(name, code, rows)) - original.predict_proba(rows)[:, 1])
            for rows in (x, edges)
        ]
        wrong = [f"{(~(gap <= TOLERANCE)).sum():,} of {len(gap):,}" for gap in gaps]
        yield [name, duration(best[name]), *wrong, duration(runs[name]) if name in runs else ""]


def predictions():
    for mixed in (False, True):
        x, signal = table(mixed, 30_000)
        original = lightgbm.LGBMClassifier(n_estimators=TREES, verbose=-1).fit(x, signal > 0)
        model, rows = rulekit.import_model(original, data=x), table(mixed, sized(1_000_000), seed=1)[0]
        both = {
            name: functools.partial(each.predict, rows) for name, each in [("ours", model), ("own", original)]
        }
        best, labels = race(both, rounds=3, seconds=6)
        assert (labels["ours"].to_numpy() == labels["own"]).all()
        kind = "Categories and missing cells" if mixed else "Numbers"
        yield [kind, duration(best["ours"]), duration(best["own"]), f"{best['own'] / best['ours']:.1f}x"]


LARGE = """
import rulekit
from benchmarks.measure import resident_megabytes
model = rulekit.import_model({path!r})
code = model.export("sql", dialect="sqlite", output="probability")
assert model.verify("sql", dialect="sqlite", output="probability", code=code).ok
print(f"{{model.n_rules:,}} leaves, {{resident_megabytes('VmHWM'):.0f}} MB at the peak")
"""


def large():
    x, signal = table(True, 30_000)
    original = lightgbm.LGBMClassifier(n_estimators=10 * TREES, num_leaves=63, verbose=-1).fit(x, signal > 0)
    with tempfile.TemporaryDirectory() as folder:
        original.booster_.save_model(path := f"{folder}/model.txt")
        start = time.perf_counter()
        found = in_fresh_process(LARGE.format(path=path))
    took = duration(time.perf_counter() - start)
    print(f"\nImport, export and verify {10 * TREES:,} trees in SQLite: {found}, {took}")


def main():
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(20_000)  # for the peers
    # orbital leaves the operator set to skl2onnx, whose default is too new for the boosters' converters.
    skl2onnx.to_onnx = functools.partial(skl2onnx.to_onnx, target_opset={"": 18, "ai.onnx.ml": 3})
    for kind, convert in [
        (lightgbm.LGBMClassifier, convert_lightgbm),
        (xgboost.XGBClassifier, convert_xgboost),
    ]:
        options = {"nocl": [True, False], "zipmap": [True, False, "columns"]}
        skl2onnx.update_registered_converter(
            kind, kind.__name__, calculate_linear_classifier_output_shapes, convert, options=options
        )
    for name, original, mixed in originals():
        header = [
            "Import and export",
            "Wrong: table rows",
            "Wrong: at thresholds",
            f"DuckDB, {sized(200_000):,} rows",
        ]
        print_table([f"{name}, {TREES} trees", *header], compared(original, mixed))
    print_table([f"Predict {sized(1_000_000):,} rows", "rulekit", "LightGBM", "Speed-up"], predictions())
    large()


if __name__ == "__main__":
    main()
