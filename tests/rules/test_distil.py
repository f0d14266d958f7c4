"""Rules that imitate another model."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import rulekit
from rulekit import RulekitError
from support.cli import run
from support.needs import need_module

N_ROWS = 600
QUICK = {"synthetic": 1500, "effort": 0.1}


def customers(n_rows=N_ROWS, seed=0):
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "id": [f"C{number:05}" for number in range(n_rows)],
            "age": random.integers(18, 80, n_rows),
            "debt": random.uniform(0, 100, n_rows).round(1),
            "plan": random.choice(["basic", "plus", "pro"], n_rows),
        }
    )
    risk = pl.when((pl.col("debt") > 60) & (pl.col("plan") != "pro")).then(0.9).otherwise(0.2)
    status = pl.when(risk > pl.Series(random.random(n_rows))).then(pl.lit("bad")).otherwise(pl.lit("good"))
    return frame.with_columns(risk=risk, status=status)


DATA = customers()
FEATURES = DATA.select("age", "debt", "plan")
IS_RISKY = DATA["risk"] > 0.5


class Planted:
    """It knows the rule behind `customers`, and remembers what it was handed."""

    classes_ = ("bad", "good")
    feature_names_in_ = ("plan", "debt")

    def __init__(self):
        self.seen = []

    def predict_proba(self, rows):
        self.seen.append(rows)
        risky = (np.asarray(rows["debt"]) > 60) & (np.asarray(rows["plan"]) != "pro")
        return np.where(risky[:, None], [0.9, 0.1], [0.2, 0.8])


class Predicting:
    def __init__(self, predict):
        self.predict = predict


def pipeline():
    columns = make_column_transformer((OneHotEncoder(), ["plan"]), remainder="passthrough")
    return make_pipeline(columns, LogisticRegression(max_iter=500)).fit(FEATURES.to_pandas(), DATA["status"])


@pytest.mark.parametrize("learner", ["rules", "tree", "scorecard"])
def test_a_planted_rule_is_found_and_counted_on_real_rows(learner, tmp_path):
    model, fidelity = rulekit.distil_with_fidelity(Planted(), DATA, learner=learner, synthetic=1500)
    assert set(model.inputs) == {"debt", "plan"}
    assert ((model.predict(DATA) == "bad") == IS_RISKY).mean() > 0.99
    assert np.abs(model.predict_proba(DATA)["bad"] - DATA["risk"]).mean() < 0.02
    assert fidelity.metrics["rows"] == N_ROWS / 5
    assert fidelity.quality is None
    if learner == "scorecard":
        assert sum(band.support for band in model.bands) == N_ROWS
        assert [rule.support for rule in model.members] == [
            (term.model.rule_ids(DATA) == 1).sum() for term in model.terms
        ]
    else:
        ids = model.rule_ids(DATA)
        assert {id_: o.support for id_, o in model.outcomes.items()} == {
            i: (ids == i).sum() for i in model.outcomes
        }
    if learner == "tree":
        assert model.nodes[0].outcome.counts == pytest.approx(
            (DATA["risk"].sum(), N_ROWS - DATA["risk"].sum())
        )
    model.save(tmp_path / "model.json")
    assert rulekit.load(tmp_path / "model.json") == model
    assert rulekit.parse_rules(str(model)).predict_proba(DATA).equals(model.predict_proba(DATA))


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (DATA, pl.DataFrame),
        (DATA.to_pandas(), pd.DataFrame),
        (DATA.to_arrow(), pa.Table),
        (DATA.lazy(), pd.DataFrame),
    ],
)
def test_the_teacher_gets_its_own_columns_in_the_form_given(data, kind):
    teacher = Planted()
    rulekit.distil(teacher, data, **QUICK)
    assert [(type(rows), len(rows)) for rows in teacher.seen] == [(kind, N_ROWS), (kind, 1500)]
    assert pl.DataFrame(teacher.seen[1]).columns == ["plan", "debt"]


def test_pandas_categories_keep_their_order_in_synthetic_rows():
    plans, teacher = pd.CategoricalDtype(["pro", "unused", "basic", "plus"]), Planted()
    rulekit.distil(teacher, DATA.to_pandas().astype({"plan": plans}).set_index("id"), **QUICK)
    assert list(teacher.seen[1]["plan"].cat.categories) == list(plans.categories)


def test_no_held_out_row_is_a_parent_of_a_synthetic_one():
    data, teacher = DATA.with_columns(debt=pl.int_range(N_ROWS) / 6 + 0.01), Planted()
    rulekit.distil(teacher, data, synthetic=20_000, max_rules=1)
    assert teacher.seen[1]["debt"].n_unique() == N_ROWS * 4 / 5


def test_fidelity_is_what_the_two_models_give_on_the_holdout():
    teacher, later = pipeline(), customers(seed=1)
    model, fidelity = rulekit.distil_with_fidelity(
        teacher, DATA.to_pandas(), target="status", holdout=later.to_pandas(), max_rules=2, **QUICK
    )
    theirs, ours = teacher.predict(later[FEATURES.columns].to_pandas()), model.predict(later).to_numpy()
    assert model.n_rules == 2
    assert 0.7 < fidelity.metrics["fidelity"] == pytest.approx((theirs == ours).mean())
    assert fidelity.classes["fidelity"].to_list() == pytest.approx(
        [(ours[theirs == label] == label).mean() for label in ("bad", "good")]
    )
    assert sorted(fidelity.disagreements["row"]) == np.flatnonzero(theirs != ours).tolist()
    assert fidelity.rules["rows"].sum() == N_ROWS
    accuracy, auc = fidelity.quality.rows()
    assert accuracy[1:] == pytest.approx(
        [(answers == later["status"].to_numpy()).mean() for answers in (theirs, ours)]
    )
    assert auc[2] == pytest.approx(model.evaluate(later).metrics["auc"])
    assert rulekit.fidelity(model, teacher, later.to_pandas()).metrics == fidelity.metrics


def test_the_true_target_is_never_learned_from():
    shuffled = DATA.with_columns(pl.col("status").shuffle(1))
    first, second = (rulekit.distil(Planted(), data, target="status", **QUICK) for data in (DATA, shuffled))
    assert first == second


def test_a_column_of_probabilities_takes_the_classes_of_the_target():
    model = rulekit.distil("risk", DATA, target="status")
    assert model.positive == "bad"
    assert [column.name for column in model.features] == FEATURES.columns
    assert ((model.predict(DATA) == "bad") == IS_RISKY).mean() > 0.99


def test_a_column_of_points_is_judged_by_how_it_ranks_the_target():
    data = DATA.drop("risk").with_columns(points=700 - 100 * IS_RISKY.cast(int) + DATA["age"] // 50)
    model, fidelity = rulekit.distil_with_fidelity("points", data, target="status", holdout=data, effort=0.1)
    assert (model.target.name, model.task) == ("points", "regression")
    assert "status" not in [column.name for column in model.features]
    aucs = [roc_auc_score(data["status"] == "good", own) for own in (data["points"], model.predict(data))]
    assert fidelity.quality.rows() == [("auc", *map(pytest.approx, aucs))]


def test_a_teacher_that_never_predicts_the_event_still_gives_a_ranking():
    data = FEATURES.with_columns(score=DATA["risk"] / 3)
    model = rulekit.distil("score", data)
    assert np.corrcoef(model.predict_proba(data)["1"], data["score"])[0, 1] > 0.95


@pytest.mark.parametrize("learner", ["rules", "scorecard"])
def test_a_teachers_own_threshold_decides_the_class(learner):
    class Cautious:
        classes_ = (0, 1)

        def predict_proba(self, rows):
            return np.column_stack([1 - rows["debt"] / 100, rows["debt"] / 100])

        def predict(self, rows):
            return (rows["debt"] > 20).cast(pl.Int64)

    _, fidelity = rulekit.distil_with_fidelity(Cautious(), DATA.select("debt"), learner=learner, synthetic=0)
    assert fidelity.metrics["fidelity"] > 0.93


def test_a_regressor_fitted_on_an_array():
    x = FEATURES.select("age", "debt").to_numpy()
    teacher = LinearRegression().fit(x, x[:, 1] / 1000 + 0.5)  # these numbers look like probabilities
    for data in (x, FEATURES.drop("plan").to_pandas().set_axis([0, 1], axis=1)):
        model, fidelity = rulekit.distil_with_fidelity(teacher, data, max_rules=6, **QUICK)
        assert (model.task, model.n_rules) == ("regression", 6)
        assert fidelity.metrics["fidelity"] > 0.95


def test_a_function_of_many_classes():
    teacher = Predicting(
        lambda rows: np.array(["young", "middle", "old"])[np.digitize(rows["age"], [30, 60])]
    )
    model = rulekit.distil(teacher, FEATURES, **QUICK)
    assert model.n_conditions == 2
    assert model.predict(DATA).to_list() == teacher.predict(DATA).tolist()


def test_weights_count_as_rows_and_groups_are_held_out_whole():
    data = DATA.with_columns(w=pl.int_range(N_ROWS) % 3, shop=pl.int_range(N_ROWS) // 60)
    model, fidelity = rulekit.distil_with_fidelity(Planted(), data, weights="w", group="shop", **QUICK)
    assert sum(outcome.support for outcome in model.outcomes.values()) == data["w"].sum()
    assert fidelity.metrics["rows"] == 80  # two shops, without their rows of no weight


def test_a_booster_and_its_file_take_the_types_and_labels_of_the_table(tmp_path):
    lightgbm = need_module("lightgbm")
    data = DATA.select("debt", "status", (pl.col("plan") == "pro").alias("is pro"))
    rows = lightgbm.Dataset(data.drop("status").to_pandas(), (data["status"] == "bad").to_numpy())
    booster = lightgbm.train(
        {"objective": "binary", "verbose": -1, "num_threads": 1, "num_leaves": 3}, rows, 30
    )
    booster.save_model(tmp_path / "booster.txt")
    data.write_csv(tmp_path / "data.csv")
    for teacher, given in ((booster, data.to_pandas()), (tmp_path / "booster.txt", tmp_path / "data.csv")):
        model = rulekit.distil(teacher, given, target="status", **QUICK)
        assert model.inputs["is pro"].kind == "boolean"
        assert ((model.predict(data) == "bad") == IS_RISKY).mean() > 0.97


def test_the_command_distils_a_file_of_rules(tmp_path):
    rules = 'IF debt > 60 AND plan != "pro" THEN status = "bad"\nELSE status = "good"\n'
    (tmp_path / "policy.rules").write_text(rules)
    DATA.write_csv(tmp_path / "data.csv")
    done = run(
        "distil",
        tmp_path / "policy.rules",
        tmp_path / "data.csv",
        "--synthetic=500",
        "-o",
        tmp_path / "m.json",
    )
    assert "of 120 held-out rows" in done.err
    assert "Against the true target" in done.err
    assert ((rulekit.load(tmp_path / "m.json").predict(DATA) == "bad") == IS_RISKY).mean() > 0.99


@pytest.mark.parametrize(
    ("teacher", "data", "options", "message"),
    [
        (3, DATA, {}, "Cannot distil a int"),
        ("nowhere.txt", DATA, {}, "neither a model file nor a column"),
        ("risk", DATA, {"synthetic": 10}, "has none for synthetic rows"),
        ("risk", DATA, {"target": "risk"}, "cannot also be the target"),
        ("risk", DATA, {"target": "staus"}, "Did you mean 'status'"),
        ("risk", DATA.with_columns(pl.col("risk").shift()), {}, "no score in 1 row"),
        ("risk", DATA.head(5), {}, "at least 10 rows"),
        ("risk", DATA.head(0), {}, "no rows"),
        ("risk", DATA, {"max_rule": 3}, "Did you mean 'max_rules'"),
        (Planted(), DATA.drop("debt"), {}, "needs column 'debt'"),
        (Planted(), DATA, {"target": "age"}, "Name the column that the teacher predicts"),
        (LogisticRegression(), FEATURES, {}, "raised NotFittedError"),
        (Predicting(lambda rows: [1, 2]), DATA, {}, "one answer for each row"),
        (Predicting(lambda rows: np.ones((len(rows), 2))), DATA, {}, "add up to 1"),
        (Predicting(lambda rows: np.full(len(rows), np.nan)), DATA, {}, "missing or infinite"),
    ],
)
def test_bad_input_is_refused(teacher, data, options, message):
    with pytest.raises(RulekitError, match=message):
        rulekit.distil(teacher, data, **options)
