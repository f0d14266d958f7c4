"""A spec that starts from an existing model, and what `--check` says has changed."""

import contextlib
import sqlite3

import pytest

import rulekit
from support.cli import run

POLICY = 'IF age < 21 OR debt > 9 THEN decision = "decline"\nELSE decision = "approve"\n'
SPEC = 'source = "policy.rules"\nmodel = "out/policy.json"\n'
EXPORT = '[[export]]\nfile = "out/policy.sql"\ndialect = "sqlite"\n'
IMPORTER = """
import attrs

import rulekit

@attrs.frozen
class Options:
    column: str = rulekit.option("age", help="What the limit is on.")

def read(path, options):
    return rulekit.parse_rules(f"IF {options.column} < {path.read_text()} THEN d = no ELSE d = yes")

limit = rulekit.Importer("limit", lambda path: path.suffix == ".limit", read, options=Options)
"""


@pytest.fixture
def build(tmp_path):
    (tmp_path / "policy.rules").write_text(POLICY)
    (tmp_path / "rows.csv").write_text("age,debt\n20,1\n22,1\n30,10\n40,\n")

    def build(text, *arguments):
        (tmp_path / "rulekit.toml").write_text(text)
        return run("build", tmp_path, *arguments)

    return build


@pytest.mark.parametrize("data", ["", 'data = "rows.csv"\n', 'data = "rows.csv"\nstream = true\n'])
def test_rules_are_built_and_verified_with_no_fit(data, build, tmp_path):
    done = build(data + SPEC + EXPORT)
    assert (done.status, "Verified" in done.err, "4 rows of data" in done.err) == (0, True, bool(data))
    assert rulekit.load(tmp_path / "out/policy.json") == rulekit.parse_rules(POLICY)
    assert build(data + SPEC + EXPORT, "--check").status == 0


def test_check_says_which_rows_an_edit_moves(build, tmp_path):
    spec = 'data = "rows.csv"\n' + SPEC + EXPORT
    build(spec)
    (tmp_path / "policy.rules").write_text(POLICY.replace("21", "25"))
    done = build(spec, "--check")
    assert done.status == 1
    assert 'IF 21 <= age < 25 AND debt <= 9 (or missing)\n   THEN "approve" -> "decline"' in done.out
    assert "changes for 1 of 4 rows" in done.out
    (tmp_path / "policy.rules").write_text(POLICY.replace("age < 21 OR debt > 9", "debt > 9 OR age < 21"))
    done = build(spec, "--check")
    assert (done.status, "Same: " in done.out) == (1, True)


@pytest.mark.parametrize(("name", "options"), [("a.rules", ""), ("a.sql", 'dialect = "sqlite"')])
def test_check_reads_back_an_export_that_was_edited(name, options, build, tmp_path):
    spec, file = f'{SPEC}[[export]]\nfile = "{name}"\n{options}', tmp_path / name
    build(spec)
    file.write_text(file.read_text().replace("< 21", "< 18"))
    assert "IF 18 <= age < 21" in build(spec, "--check").out


def test_sql_is_verified_on_the_table_that_it_is_for(build, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript("CREATE TABLE t (age INT, debt REAL); INSERT INTO t VALUES (20, 1), (30, 1)")
    spec = f'{SPEC}{EXPORT}on_table = true\nconnection = "sqlite:///{(tmp_path / "shop.db").as_posix()}"\n'
    done = build(spec + 'table = "t"')
    assert (done.status, "2 rows" in done.err) == (0, True), done.err
    assert build(spec + 'table = "t"', "--check").status == 0
    assert build(spec + 'table = "absent"', "--check").status == 1
    assert "needs a `connection` and a `table`" in build(spec).err


def test_a_source_may_be_anything_that_an_importer_reads(build, tmp_path):
    (tmp_path / "plugin.py").write_text(IMPORTER)
    (tmp_path / "a.limit").write_text("18")
    spec = 'source = "a.limit"\nplugins = ["plugin.py"]\nmodel = "a.json"\n'
    for options, column in (("", "age"), ('[import]\ncolumn = "years"', "years")):
        assert build(spec + options).status == 0
        assert rulekit.load(tmp_path / "a.json").constants == {column: (18,)}
    assert "[import]" in build(spec + 'column = "years"').err


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (SPEC + "max_depth = 3", "fits nothing"),
        (SPEC + 'modle = "a.json"', "Did you mean 'model'?"),
        ('source = "policy.rules"\nmodel = "policy.rules"', "also an input"),
        ('source = "absent.rules"\nmodel = "a.json"', "Cannot read the model"),
        ('model = "policy.rules"\n' + EXPORT, "or `source` to start from"),
    ],
)
def test_a_bad_spec_is_refused(spec, message, build, tmp_path):
    assert message in build(spec).err
    assert (tmp_path / "policy.rules").read_text() == POLICY
