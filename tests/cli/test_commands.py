import re
import subprocess
import sys

import pytest

import rulekit
from support.cli import run
from support.needs import EXAMPLES

CHURN, WEATHER = EXAMPLES / "churn.csv", EXAMPLES / "weather24.csv"
COMMANDS = [
    "fit",
    "import",
    "distil",
    "export",
    "predict",
    "evaluate",
    "diff",
    "verify",
    "report",
    "monitor",
    "explain",
    "compare",
    "build",
    "plugins",
]
IMPROVED = [
    "--algorithm=improved_id3",
    "--set=attribute_weights.outlook=0.95",
    "--set=attribute_weights.wind=0.35",
]


def words(text):
    return [line.split() for line in text.splitlines()]


def test_help_lists_every_command():
    done = run("--help")
    assert done.status == 0
    assert re.findall(r"^  (\w+)  ", done.out.partition("Commands:")[2], re.MULTILINE) == COMMANDS
    assert (run().status, run().err) == (2, done.out)
    assert rulekit.__version__ in run("--version").out


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    done = run(command, "-h")
    assert (done.status, done.err) == (0, "")
    assert done.out.startswith(f"Usage: rulekit {command} ")


def test_help_and_export_do_not_import_numba(tmp_path):
    rulekit.fit(WEATHER, "play", algorithm="id3").save(model := tmp_path / "model.json")
    commands = [["--help"], *([command, "--help"] for command in COMMANDS), ["plugins"]]
    commands += [["export", str(model), "--to", target] for target in ("rules", "sql", "python")]
    script = (
        f"import sys\nfrom rulekit.cli import main\nfor command in {commands}:\n"
        "    assert main(command) == 0 and 'numba' not in sys.modules, command"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr


def test_fit_prints_only_rules_and_saves_the_librarys_model(tmp_path):
    done = run("fit", CHURN, "--target", "churn", "--max-depth", 3, "-o", tmp_path / "model.json")
    tree = rulekit.fit(CHURN, "churn", max_depth=3)
    assert (done.status, done.out) == (0, tree.export("rules"))
    assert rulekit.load(tmp_path / "model.json") == tree
    assert "(classification, 2 classes)" in done.err
    assert "note: Left out 'customer_id'" in done.err
    assert "On held-out rows: accuracy 0." in done.err


def test_fit_takes_a_task_features_and_a_rule_list():
    done = run(
        "fit", CHURN, "--target=support_calls", "--task=regression", "--features=churn,region", "--no-score"
    )
    assert "(regression) from 2,000 rows and 2 columns" in done.err
    assert "held-out" not in done.err
    listed = run("fit", CHURN, "--target=churn", "--rules", "--max-rules=3", "--no-score")
    assert listed.out == rulekit.fit_rules(CHURN, "churn", max_rules=3).export("rules")


def test_fit_counts_rows_with_no_target_and_takes_a_constant_one(tmp_path):
    (table := tmp_path / "table.csv").write_text("x,y\n1,a\n2,\n3,a\n4,\n")
    done = run("fit", table, "--target=y", "-o", tmp_path / "model.json")
    assert done.status == 0
    assert re.search(r"note: .*2 rows", done.err)
    assert run("export", tmp_path / "model.json", "--to=sql").out.strip() == "'a'"


def test_explain_prints_the_improved_id3s_table():
    lines = words(run("explain", WEATHER, "--target=play", *IMPROVED).out)
    assert lines[3] == ["column", "score", "w", "E", "S", "C", "split"]
    assert lines[4] == [
        "humidity",
        "-1.0016",
        "0.0000",
        "0.9183",
        "1.0000",
        "1.0016",
        "humidity",
        "=",
        '"normal"',
    ]
    assert [line[5] for line in lines[5:8]] == ["1.0363", "1.3205", "1.5152"]


def test_explain_leads_from_a_node_to_its_children():
    root = run("explain", WEATHER, "--target=play", *IMPROVED).out
    children = re.findall(r"^  node (\d+): (.*)", root, re.MULTILINE)
    assert len(children) == 2
    for node, condition in children:
        below = run("explain", WEATHER, "--target=play", *IMPROVED, "--node", node).out
        assert below.startswith(f"Node {node} (12 rows): {condition}\n")


def test_compare_prints_the_librarys_table():
    header, *rows = words(run("compare", WEATHER, "--target=play", "--algorithms=id3,c45", "--cv=3").out)
    expected = rulekit.compare(WEATHER, "play", algorithms=["id3", "c45"], cv=3, baseline=True)
    assert header == expected.columns
    assert [row[:2] for row in rows] == [[name, f"{score:.3f}"] for name, score, *_ in expected.rows()]


def test_plugins_lists_each_kind_and_each_shared_option_once():
    done = run("plugins")
    assert done.status == 0
    assert "Broken" not in done.out
    sections = dict(re.findall(r"^(\w.*):\n((?:  .*\n)+)", done.out, re.MULTILINE))
    kinds = {
        "Algorithms": "c45",
        "Criteria": "uplift",
        "Pruners": "error_based",
        "Targets": "sql",
        "Dialects": "mysql",
    }
    for title, name in kinds.items():
        assert f"\n  {name} " in "\n" + sections[title]
    assert "min_arm" in sections["Criteria"]
    assert done.out.count("of_class") == 1
    [shared] = [title for title, options in sections.items() if "of_class" in options]
    assert {"javascript", "python", "sql"} <= set(shared.removeprefix("Options of ").split(", "))
