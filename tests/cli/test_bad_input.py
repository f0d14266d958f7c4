"""Bad input gets one plain line and a non-zero exit."""

import json
import subprocess
import sys

import polars as pl
import pytest

import rulekit
from support.cli import run

PROGRESS = ("Read as ", "Learning ", "Binning ", "Growing ", "Cross-validating ")
FRAME = pl.DataFrame({"age": range(40), "plan": ["a", "b"] * 20, "churn": ["no"] * 20 + ["yes"] * 20})


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.write_csv("good.csv")
    FRAME.clear().write_csv("header.csv")
    FRAME.with_columns(tags=[1, 2]).write_parquet("nested.parquet")
    FRAME.with_columns(w=pl.col("age") - 1).write_csv("weights.csv")
    FRAME.drop("age").write_csv("lacking.csv")
    FRAME.with_columns(age=pl.lit("old")).write_parquet("text.parquet")
    (tmp_path / "empty.csv").touch()
    rulekit.fit(FRAME, "churn").save(model := tmp_path / "model.json")
    (tmp_path / "damaged.json").write_text(model.read_text()[:-40])
    (tmp_path / "newer.json").write_text(json.dumps({**json.loads(model.read_text()), "version": 999}))


def assert_refused(command, message):
    done = run(*command.split())
    *before, last = done.err.splitlines()
    assert done.status in (1, 2)
    assert done.out == ""
    assert last.startswith("error: ") and message in last
    assert all(line.startswith(PROGRESS) for line in before)


@pytest.mark.parametrize("command", ["fit", "explain", "compare"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("good.csv", "--target"),
        ("good.csv --target chrun", "Did you mean 'churn'"),
        ("good.csv --target churn --features agee", "Did you mean 'age'"),
        ("good.csv --target churn --exclude plam", "Did you mean 'plan'"),
        ("good.csv --target churn --criterion gimi", "Did you mean 'gini'"),
        ("good.csv --target churn --algorithm C4.5", "Did you mean 'c45'"),
        ("good.csv --target churn --max-dept 3", "--max-depth"),
        ("good.csv --target churn --max-depth deep", "not a valid integer"),
        ("good.csv --target churn --max-depth -1", "'max_depth' must be >= 0"),
        ("good.csv --target churn --set parsimoni=1", "Did you mean 'parsimony'"),
        ("good.csv --target churn --set parsimony", "NAME=VALUE"),
        ("good.csv --target churn --plugin absent.py", "absent.py is not a Python file"),
        ("good.csv --target churn --task regression", "numeric target"),
        ("good.csv --target churn --weights plan", "must be numbers"),
        ("weights.csv --target churn --weights w", "row 1"),
        ("absent.csv --target churn", "absent.csv"),
        ("empty.csv --target churn", "empty"),
        ("header.csv --target churn", "no rows"),
        ("nested.parquet --target churn", "'tags' has type List"),
    ],
)
def test_learning(command, arguments, message):
    assert_refused(f"{command} {arguments}", message)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fitt", "Did you mean 'fit'"),
        ("fit good.csv --target churn -o good.csv", "also an input"),
        ("fit g*.csv --target churn -o good.csv", "also an input"),
        ("fit duckdb:///good.csv --table t --target churn -o good.csv", "also an input"),
        ("fit good.csv --target churn --max-rules 3", "is for the learner 'rules'"),
        ("explain good.csv --target churn --node 9", "no node 9"),
        ("compare good.csv --target churn --criteria gini,entopy", "Did you mean 'entropy'"),
        ("compare good.csv --target churn --cv 1", "'cv' must be >= 2"),
        ("plugins --plugin good.csv", "not a Python file"),
        ("predict model.json lacking.csv", "needs column 'age'"),
        ("predict model.json text.parquet", "'age'"),
        ("export damaged.json", "damaged.json"),
        ("export newer.json", "pgrade"),
        ("export model.json --to sqll", "Did you mean 'sql'"),
    ],
)
def test_the_rest(command, message):
    assert_refused(command, message)


@pytest.mark.parametrize("command", ["predict", "report"])
def test_a_url_where_a_file_is_needed_is_not_repeated(command):
    done = run(command, "model.json", "postgresql://user:s3cr3t@/shop", "-o", "out.csv")
    assert done.status == 1
    assert "s3cr3t" not in done.err


def test_the_process_exits_with_that_status():
    done = subprocess.run([sys.executable, "-m", "rulekit", "export", "damaged.json"], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (1, b"", 1)
