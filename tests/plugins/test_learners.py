"""An outsider's learner and importer get the whole toolkit with no further code."""

import re

import numpy as np
import polars as pl
import pytest

import rulekit
from rulekit.base.registry import registry
from support.cli import run
from support.needs import EXAMPLES, need_module

ONER, BANDS = (EXAMPLES / "rulekit-profit" / f"rulekit_{name}.py" for name in ("oner", "bands"))
TENURE = EXAMPLES / "tenure.bands.csv"
CHOICE = {"learner": "oner", "plugins": [ONER]}


def page_text(page):
    return " ".join(re.sub("<[^>]*>", " ", page).split())


def planted(n_rows=600):
    """`size` decides the class, with a class of its own for missing values. The other columns are noise."""
    random = np.random.default_rng(0)
    size = pl.Series(random.integers(0, 9, n_rows)).replace(0, None)
    y = pl.when(size.is_null()).then(pl.lit("unknown")).when(size.is_between(3, 4)).then(pl.lit("mid"))
    frame = pl.DataFrame(
        {"size": size, "noise": random.random(n_rows), "kind": random.choice(list("abc"), n_rows)}
    )
    return frame.with_columns(y=y.otherwise(pl.lit("edge")))


@pytest.fixture
def table(tmp_path):
    planted().write_parquet(path := tmp_path / "table.parquet")
    return path


def test_the_learner_finds_a_planted_rule_and_its_sql_verifies():
    frame = planted()
    model = rulekit.fit(frame, "y", **CHOICE)
    assert (model.method, list(model.inputs), model.n_rules) == ("oner", ["size"], 3)
    assert model.predict(frame).equals(frame["y"])
    assert model.verify("sql", dialect="sqlite", data=frame).ok
    assert "size IS MISSING" in page_text(model.report(frame))
    assert rulekit.fit(frame, "y", **CHOICE, min_rows=0.5).n_rules == 1
    by_kind = frame.with_columns(y=pl.col("kind") == "b")
    assert rulekit.fit(by_kind, "y", **CHOICE).predict(frame).equals(by_kind["y"])


def test_the_learner_in_the_commands(table):
    done = run("fit", table, "--target=y", "--plugin", ONER, "--learner=oner", "--set=min_rows=3")
    assert done.out == str(rulekit.fit(table, "y", **CHOICE))
    assert "On held-out rows: accuracy 1.000" in done.err
    compared = run("compare", table, "--target=y", "--plugin", ONER, "--learners=oner,tree", "--cv=2")
    assert ["oner", "1.000"] in [line.split()[:2] for line in compared.out.splitlines()]


def test_the_learner_in_a_spec(table, tmp_path):
    (spec := tmp_path / "rulekit.toml").write_text(
        f"data = '{table.name}'\ntarget = 'y'\nlearner = 'oner'\nplugins = ['{ONER}']\nmin_rows = 3\n"
        "model = 'm.json'\n[[export]]\nfile = 'm.sql'\ndialect = 'sqlite'\n[[report]]\nfile = 'm.html'"
    )
    assert "sql on sqlite: no disagreement" in run("build", spec).err
    assert rulekit.load(tmp_path / "m.json") == rulekit.fit(table, "y", **CHOICE)
    assert "size IS MISSING" in page_text((tmp_path / "m.html").read_text("utf-8"))


def test_the_learner_searches_a_sample_of_a_streamed_table_and_counts_all_rows():
    frame, heights = planted(250_000), []
    oner = registry([ONER]).get("learner", "oner")

    def watched(table, options):
        heights.append(len(table.y))
        return oner.fit(table, options)

    learner = rulekit.Learner("oner", watched, options=oner.options, max_bins=oner.max_bins)
    assert rulekit.fit(frame.lazy(), "y", learner=learner, stream=True) == rulekit.fit(frame, "y", **CHOICE)
    assert heights[0] < frame.height


def test_the_learner_as_an_estimator():
    need_module("sklearn")
    from sklearn.model_selection import GridSearchCV

    from rulekit.estimators import Classifier

    frame = planted()
    search = GridSearchCV(Classifier(**CHOICE), {"learner__min_rows": [0.9, 2]}, cv=2)
    search.fit(frame.drop("y"), frame["y"])
    assert (search.best_params_, search.best_score_) == ({"learner__min_rows": 2}, 1)


def test_the_importer_in_the_library_and_the_command(tmp_path):
    rows = pl.DataFrame({"tenure_months": [6, 7, 24, 25, None]})
    model = rulekit.import_model(TENURE, plugins=[BANDS])
    assert model.method == "bands"
    assert model.predict(rows).to_list() == ["new", "settled", "settled", "loyal", "loyal"]
    assert model.verify("sql", dialect="sqlite").ok
    done = run("import", TENURE, "--plugin", BANDS, "--set=inclusive=false", "-o", tmp_path / "m.json")
    assert "IF tenure_months < 6 " in done.out
    assert rulekit.load(tmp_path / "m.json").predict(rows)[0] == "settled"


def test_their_helper_functions_are_not_taken_for_criteria():
    assert not any(entry.from_file for entry in registry([ONER, BANDS]).entries("criterion"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["fit", "--target=noise", "--learner=oner"], "The learner 'oner' is for classification"),
        (["fit", "--target=y", "--learner=oner", "--set=min_row=2"], "Did you mean 'min_rows'?"),
        (["fit", "--target=y", "--set=min_rows=2"], "is for the learner 'oner'"),
        (["fit", "--target=y", "--learner=oner", "--max-depth=2"], "is for the learner 'tree'"),
        (["import"], "No importer reads"),
        (["import", "--importer=bands"], "needs a number and a label"),
        (["import", "--importer=bands", "--set=inclusive=3"], "must be true or false"),
    ],
)
def test_a_users_mistake_is_one_line(command, message, table):
    done = run(*command, table, "--plugin", ONER, "--plugin", BANDS)
    assert done.status == 1
    assert message in done.err.splitlines()[-1]
    assert "Traceback" not in done.err


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda table, _: 1 / 0, "raised ZeroDivisionError"),
        (lambda table, _: [], "must return a model"),
        (lambda table, _: table.condition(0, [1, 3]), "raised ValueError: the bins"),
        (lambda table, _: table.condition(0, [500]), "raised "),
        (lambda table, _: table.bins.fill(0), "raised ValueError"),
        (lambda table, _: table.rule_set([[rulekit.IsMissing("absent")]]), "raised "),
    ],
)
def test_a_learners_fault_is_named_as_its_own(fit, message):
    with pytest.raises(rulekit.PluginError, match=f"Learner 'mine' {message}"):
        rulekit.fit(planted(), "y", learner=rulekit.Learner("mine", fit))


@pytest.mark.parametrize(
    ("accepts", "read", "message"),
    [
        ("1 / 0", "None", "raised ZeroDivisionError"),
        ("True", "source.absent", "raised AttributeError"),
        ("True", "'rules'", "must return a model"),
    ],
)
def test_an_importers_fault_is_named_as_its_own(accepts, read, message, plugin_file):
    file = plugin_file(f"MINE = rulekit.Importer('mine', lambda source: {accepts}, lambda source, _: {read})")
    with pytest.raises(rulekit.PluginError, match=f"Importer 'mine' {message}"):
        rulekit.import_model(TENURE, plugins=[file])
