"""`evaluate` agrees with other implementations, for the model and for each rule."""

import json

import duckdb
import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn import metrics

import rulekit
from rulekit import RulekitError, parse_rules
from support.cli import run
from support.needs import EXAMPLES

TRAIN, NEXT = (pl.read_csv(EXAMPLES / name).drop("customer_id") for name in ("churn.csv", "churn_next.csv"))
HAND = parse_rules("7: IF x <= 2 THEN y = a\n3: IF x > 100 THEN y = a\n5: ELSE y = b")
ROWS = pl.DataFrame({"x": [1, 2, 2, 3, 4, 5], "y": list("aabbba"), "w": [3, 1, 2, 0, 1, 4]})


@pytest.fixture(scope="module")
def tree():
    return rulekit.fit(TRAIN, "churn", max_leaves=6, prune=None)


def test_overall_metrics_match_scikit_learn(tree):
    found, truth, predicted = tree.evaluate(NEXT), NEXT["churn"], tree.predict(NEXT)
    names = ["rows", "accuracy", "baseline_accuracy", "balanced_accuracy", "macro_f1", "auc"]
    assert {name: found.metrics[name] for name in names} == pytest.approx(
        {
            "rows": NEXT.height,
            "accuracy": metrics.accuracy_score(truth, predicted),
            "baseline_accuracy": (truth == "no").mean(),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
            "macro_f1": metrics.f1_score(truth, predicted, average="macro"),
            "auc": metrics.roc_auc_score(truth == "yes", tree.predict_proba(NEXT)["yes"]),
        }
    )
    assert (found.confusion.drop("actual").to_numpy() == metrics.confusion_matrix(truth, predicted)).all()


def test_each_rule_is_measured_on_the_rows_that_it_takes(tree):
    ids = tree.rule_ids(NEXT)
    for rule in tree.evaluate(NEXT, level=0.9).rules.filter(pl.col("support") > 0).iter_rows(named=True):
        of_class = NEXT["churn"] == rule["prediction"]
        hits, support = (of_class & (ids == rule["rule_id"])).sum(), (ids == rule["rule_id"]).sum()
        interval = binomtest(hits, support).proportion_ci(0.9, "wilson")
        expected = [
            support,
            hits / support,
            *interval,
            hits / of_class.sum(),
            hits / support / of_class.mean(),
        ]
        names = ["support", "precision", "precision_low", "precision_high", "recall", "lift"]
        assert [rule[name] for name in names] == pytest.approx(expected)


def test_regression_gives_each_rules_mean_and_error():
    model = rulekit.fit(TRAIN, "tenure_months", max_leaves=4, prune=None)
    rows = NEXT.drop_nulls("tenure_months")
    found, truth, predicted = model.evaluate(rows), rows["tenure_months"], model.predict(rows)
    assert found.metrics["r2"] == pytest.approx(metrics.r2_score(truth, predicted))
    assert found.metrics["rmse"] == pytest.approx(metrics.root_mean_squared_error(truth, predicted))
    by_rule = pl.DataFrame({"id": model.rule_ids(rows), "mean": truth, "mae": (truth - predicted).abs()})
    expected = by_rule.group_by("id").mean().sort("id").drop("id")
    assert found.rules.select("mean", "mae").to_numpy() == pytest.approx(expected.to_numpy())
    assert found.confusion is None


def test_a_weight_counts_as_that_many_rows():
    repeated = ROWS[[row for row, weight in enumerate(ROWS["w"]) for _ in range(weight)]]
    assert HAND.evaluate(ROWS, weights="w").rules.equals(HAND.evaluate(repeated).rules)


@pytest.mark.parametrize("stream", [False, True])
def test_booleans_serve_as_weights(stream):
    rows = ROWS.with_columns(pl.col("w") > 1)
    assert HAND.evaluate(rows, weights="w", stream=stream).rules.equals(HAND.evaluate(rows.filter("w")).rules)


def test_a_rule_that_takes_no_rows_has_no_precision():
    rules = HAND.evaluate(ROWS).rules
    assert rules.select("rule_id", "text", "support").rows() == [
        (7, "x <= 2", 3),
        (3, "x > 100", 0),
        (5, "ELSE", 3),
    ]
    assert rules["precision"].to_list() == [2 / 3, None, 2 / 3]


def test_new_classes_count_as_mistakes_and_rows_with_no_answer_are_left_out(caplog):
    found = HAND.evaluate(pl.DataFrame({"x": [1, 1, 1], "y": ["a", "z", None]}))
    assert (found.metrics["rows"], found.metrics["accuracy"]) == (2, 0.5)
    assert "'z'" in caplog.text
    assert "Left out 1 row" in caplog.text


def test_a_file_is_read_with_the_models_classes_in_mind(tmp_path):
    (tmp_path / "rows.csv").write_text("x,y\n1,NA\n9,EU\n9,eu \n")
    found = parse_rules('IF x <= 2 THEN y = "NA" ELSE y = "EU"').evaluate(tmp_path / "rows.csv")
    assert (found.metrics["rows"], found.metrics["accuracy"]) == (3, 1)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS.drop("y"), {}, "needs column 'y'"),
        (ROWS.clear(), {}, "No row has a value"),
        (ROWS.with_columns(y=1), {}, "Convert it"),
        (ROWS.with_columns(w=-1), {"weights": "w"}, "negative"),
        (ROWS, {"level": 95}, "level"),
    ],
)
def test_bad_input_is_refused(rows, options, message):
    with pytest.raises(RulekitError, match=message):
        HAND.evaluate(rows, **options)


def test_rule_ids_are_the_same_in_text_sql_python_and_after_saving(tmp_path):
    rows, expected = pl.DataFrame({"x": [1.0, 200.0, 50.0]}), [7, 3, 5]
    HAND.save(tmp_path / "model.json")
    for model in (parse_rules(str(HAND)), rulekit.load(tmp_path / "model.json")):
        assert model.rule_ids(rows).to_list() == expected
    case = HAND.export("sql", dialect="duckdb", output="rule_id")
    assert [found for (found,) in duckdb.sql(f"SELECT {case} FROM rows").fetchall()] == expected
    module = {}
    exec(HAND.export("python", output="rule_id"), module)
    assert [module["predict"](row) for row in rows.to_dicts()] == expected


def test_the_command_evaluates_and_recounts_a_file_of_rules(tmp_path):
    rules, data, counted = tmp_path / "hand.rules", tmp_path / "rows.csv", tmp_path / "counted.rules"
    rules.write_text(str(HAND))
    ROWS.write_csv(data)
    assert "x <= 2" in run("evaluate", rules, data, "--recount", counted).out
    assert parse_rules(counted.read_text()).outcomes[7].counts == (2, 1)
    assert json.loads(run("evaluate", rules, data, "--json").out)["metrics"]["accuracy"] == 4 / 6


def test_the_command_names_the_place_of_a_slip_and_never_overwrites_its_data(tmp_path):
    rules, data = tmp_path / "hand.rules", tmp_path / "rows.csv"
    rules.write_text("IF x >\n")
    ROWS.write_csv(data)
    assert "Line 1, column 7" in run("evaluate", rules, data).err
    assert "also an input" in run("evaluate", rules, data, "--recount", data).err
