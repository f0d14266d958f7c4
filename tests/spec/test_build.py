"""`rulekit build`."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import rulekit
from support.cli import run
from support.needs import EXAMPLES, PROJECT

HEAD = 'data = "churn.csv"\ntarget = "churn"\nmodel = "out/model.json"\n'
EXPORTS = """
[[export]]
file = "out/churn.sql"
dialect = "sqlite"
[[export]]
file = "out/churn.py"
"""
PLUGIN = """
import os
import signal

import rulekit

def separation(splits):
    left, right = splits.counts
    return abs(rulekit.divide(left[0], left.sum(axis=0)) - rulekit.divide(right[0], right.sum(axis=0)))

wrong = rulekit.Target("wrong", "no", run=lambda trial: ["maybe"] * trial.rows.height)
fatal = rulekit.Target("fatal", lambda model, options: os.kill(os.getpid(), signal.SIGKILL))
"""
SECRET = "s3cr3t"


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A folder that is not the current one, since paths start from the spec."""
    folder = tmp_path / "project [a]"
    shutil.copytree(EXAMPLES, folder)
    (folder / "plugin.py").write_text(PLUGIN)
    monkeypatch.chdir(tmp_path)
    return folder


def build(project, text, *arguments):
    (project / "rulekit.toml").write_text(text)
    return run("build", project, *arguments)


def outputs(project):
    return {path.name: path.read_bytes() for path in (project / "out").glob("*")}


def test_a_version_1_spec_builds_what_the_library_would(project):
    assert build(project, (PROJECT / "tests/fixtures/v1/rulekit.toml").read_text()).status == 0
    model = rulekit.fit(
        project / "churn.csv", "churn", algorithm="c45", confidence=0.1, max_depth=4, missing=["unknown"]
    )
    files = outputs(project)
    assert rulekit.load(project / "out/churn.json") == model
    assert files["churn.sql"].decode() == model.export(
        "sql", dialect="sqlite", form="view", table="customers"
    )
    assert files["rules.txt"].decode() == model.export("rules")
    assert files["postgres.sql"].decode() == model.export("sql", dialect="postgres")
    assert files["report.html"].decode() == model.report(project / "churn_next.csv", title="Churn")
    assert rulekit.build(project, check=True) == []


def test_check_fails_on_stale_files_and_writes_nothing(project):
    assert build(project, HEAD + EXPORTS, "--check").status == 1
    assert not (project / "out").exists()
    assert build(project, HEAD + EXPORTS).err.count("no disagreement") == 2
    script = project / "out/churn.py"
    script.write_bytes(script.read_bytes().replace(b"\n", b"\r\n"))
    assert build(project, HEAD + EXPORTS, "--check").status == 0
    script.write_text("edited")
    done = build(project, HEAD + EXPORTS, "--check")
    assert (done.status, done.out, script.read_text()) == (1, f"Stale: {script}\n", "edited")
    assert build(project, HEAD + EXPORTS).out == f"Wrote {script}\n"
    pl.read_csv(EXAMPLES / "churn.csv").head(900).write_csv(project / "churn.csv")
    assert "model.json" in build(project, HEAD + EXPORTS, "--check").out


def test_plugins_templates_globs_and_rule_lists(project):
    (project / "count.jinja").write_text("{{ model.n_rules }}")
    spec = HEAD.replace("churn.csv", "churn*.csv") + 'rules = true\nmax_rules = 2\ncriterion = "separation"\n'
    done = build(project, spec + 'plugins = ["plugin.py"]\n[[export]]\nfile = "out/n"\nto = "count.jinja"')
    assert "2,800 rows" in done.err
    assert outputs(project)["n"] == b"2"


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ('file = "out/last"\nto = "wrong"', "does not give the model's answers"),
        ('file = "out/last.sql"\ndialect = "oracle"', "verify = false"),
        ('file = "out/last.py"\noutput = "probability"\nof_class = "maybe"', "'maybe'"),
        ('file = "churn.csv/last.py"', "Cannot write"),
    ],
)
def test_a_failing_last_export_changes_no_file(last, words, project):
    build(project, HEAD + EXPORTS)
    before = outputs(project)
    done = build(project, f'{HEAD}max_depth = 1\nplugins = ["plugin.py"]\n{EXPORTS}[[export]]\n{last}')
    assert done.status == 1
    assert words in done.err.splitlines()[-1]
    assert outputs(project) == before


def test_a_failed_move_undoes_the_earlier_ones(project, monkeypatch):
    build(project, HEAD + EXPORTS)
    before, replace = outputs(project), Path.replace

    def refuse_one(scratch, final):
        if final.name == "churn.sql":
            raise PermissionError(13, "In use")
        return replace(scratch, final)

    monkeypatch.setattr(Path, "replace", refuse_one)
    assert "In use" in build(project, f'{HEAD}max_depth = 1\n{EXPORTS}[[export]]\nfile = "out/new.py"').err
    assert outputs(project) == before


@pytest.mark.parametrize("moment", ["exporting", "writing"])
def test_a_killed_build_leaves_the_earlier_files(moment, project):
    build(project, HEAD + EXPORTS)
    before = outputs(project)
    spec = f'{HEAD}max_depth = 1\nplugins = ["plugin.py"]\n{EXPORTS}'
    if moment == "exporting":
        spec += '[[export]]\nfile = "out/last"\nto = "fatal"'
    else:
        (project / "plugin.py").write_text("import os\nos.fsync = lambda _: os.kill(os.getpid(), 9)")
    (project / "rulekit.toml").write_text(spec)
    done = subprocess.run([sys.executable, "-m", "rulekit", "build"], cwd=project, capture_output=True)
    assert done.returncode == -signal.SIGKILL
    assert {name: content for name, content in outputs(project).items() if name[0] != "."} == before


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HEAD + "max_dept = 3", "Unknown option 'max_dept'. Did you mean 'max_depth'?"),
        (HEAD + '[[exports]]\nfile = "a.py"', "Did you mean 'export'?"),
        (HEAD + '[[export]]\nfile = "a.sql"\ndialekt = "sqlite"', "export 1: Unknown option 'dialekt'. Did"),
        (HEAD + '[[export]]\nfiel = "a.sql"', "Did you mean 'file'?"),
        (HEAD + '[[export]]\nfile = "a.sql"\ndialect = "sqlit"', "Did you mean 'sqlite'?"),
        (HEAD + '[[export]]\nfile = "a.xyz"', "Set `to`"),
        (HEAD + '[[report]]\nfile = "a.html"\ntitel = "A"', "Did you mean 'title'?"),
        (HEAD + 'export = "a.sql"', "[[export]]"),
        (HEAD + 'max_depth = "deep"', "must be a whole number"),
        (HEAD + "max_rules = 3", "is for the learner 'rules'"),
        (HEAD + "format_version = 2", "Upgrade rulekit"),
        (HEAD + "max_depth =", "not valid TOML"),
        (HEAD + '[[export]]\nfile = "churn.csv"\nto = "rules"', "also an input"),
        (HEAD + '[[export]]\nfile = "out/model.json"\nto = "rules"', "named twice"),
        (
            HEAD + '[[export]]\nfile = "a.sql"\ndialect = "postgres"\nconnection = "${UNSET}"',
            "UNSET is not set",
        ),
        ('data = "churn.csv"\ntarget = "churn"', "nothing to build"),
        ('data = "churn.csv"\nmodel = "a.json"', "'target' is required"),
    ],
)
def test_a_bad_spec_is_refused_before_the_fit(text, words, project):
    done = build(project, text)
    assert (done.status, len(done.err.splitlines())) == (1, 1)
    assert words in done.err


def test_a_database_from_the_environment(project, postgres, postgres_url, monkeypatch):
    postgres.execute("CREATE TABLE t AS SELECT x, x > 40 AS y FROM generate_series(1, 99) AS x")
    postgres.commit()
    monkeypatch.setenv("WAREHOUSE", f"{postgres_url}{'&' if '?' in postgres_url else '?'}password={SECRET}")
    spec = 'data = "${WAREHOUSE}"\ntable = "t"\ntarget = "y"\nmodel = "out/model.json"\n[[report]]\n'
    spec += 'file = "out/a.html"\n[[export]]\nfile = "out/a.sql"\n'
    spec += 'dialect = "postgres"\nconnection = "${WAREHOUSE}"'
    done = build(project, spec)
    assert "sql on postgres: no disagreement" in done.err
    assert b'"x" <= 40' in outputs(project)["a.sql"]
    assert SECRET not in done.out + done.err + repr(outputs(project))


@pytest.mark.parametrize(
    "value", ["postgresql://me:{}@/db?host={}", "nosuch://me:{}@/{}", "password={} host={}"]
)
@pytest.mark.parametrize(
    "text",
    [
        HEAD.replace("churn.csv", "${WAREHOUSE}") + 'table = "t"',
        HEAD.replace("churn.csv", "${WAREHOUSE}"),
        HEAD + '[[export]]\nfile = "a.sql"\ndialect = "postgres"\nconnection = "${WAREHOUSE}"',
        HEAD + '[[report]]\nfile = "a.html"\ndata = "${WAREHOUSE}"',
    ],
)
def test_no_password_reaches_a_message(text, value, project, tmp_path, monkeypatch):
    monkeypatch.setenv("WAREHOUSE", value.format(SECRET, tmp_path))  # a folder with no socket in it
    done = build(project, text)
    assert done.status == 1
    assert SECRET not in done.out + done.err


def test_a_model_named_rules_is_saved_as_text_as_fit_does(project):
    assert build(project, HEAD.replace("model.json", "model.rules")).status == 0
    assert outputs(project)["model.rules"].decode() == str(rulekit.fit(project / "churn.csv", "churn"))


def test_a_scorecard_is_built_and_refitted_from_its_text(project):
    head = 'data = "churn.csv"\ntarget = "churn"\nlearner = "scorecard"\nmax_rules = 4\n'
    files = '[[export]]\nfile = "out/card.sql"\ndialect = "sqlite"\noutput = "score"\n'
    files += '[[export]]\nfile = "out/card.py"\n[[report]]\nfile = "out/card.html"\ndata = "churn.csv"'
    done = build(project, f'{head}model = "card.rules"\n{files}')
    assert (done.status, done.err.count("no disagreement")) == (0, 2), done.err
    assert rulekit.build(project, check=True) == []
    card = rulekit.fit_scorecard(project / "churn.csv", "churn", max_rules=4)
    assert (project / "card.rules").read_text("utf-8") == str(card)

    assert "also an input" in build(project, f'{head}refit = "card.rules"\nmodel = "card.rules"').err
    done = build(project, f'{head}refit = "card.rules"\ndouble_odds = 40\nmodel = "out/model.json"')
    assert done.status == 0, done.err
    refitted = rulekit.load(project / "out/model.json")
    assert {rule.conditions for rule in refitted.members} == {rule.conditions for rule in card.members}
    assert refitted.link != card.link
