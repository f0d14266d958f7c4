"""Any program can be checked through a command, or against a file of cases."""

import json
import shlex
import sys
from datetime import date
from decimal import Decimal

import polars as pl
import pytest

import rulekit
from support.cli import run
from support.needs import EXAMPLES

PYTHON = shlex.quote(sys.executable)
RULES = 'IF x > 2.5 THEN y = "high"\nELSE y = "low"'
TEMPLATE = """import json, sys
for line in sys.stdin:
    x = json.loads(line)["x"]
    print('"high"' if x is not None and x SIGN {{ program.constants[0][0] }} else '"low"')
"""


@pytest.mark.parametrize(("sign", "status"), [(">", 0), (">=", 1)])
def test_a_template_is_run_by_a_command(tmp_path, sign, status):
    rules, template = tmp_path / "model.rules", tmp_path / "own template.jinja"
    rules.write_text(RULES)
    template.write_text(TEMPLATE.replace("SIGN", sign))
    done = run("verify", rules, "--to", template, "--run", f"{PYTHON} {{file}}")
    assert done.status == status, done
    assert ("x=2.5)" in done.out) == bool(status)


@pytest.mark.parametrize(
    ("target", "command", "message"),
    [
        ("sql", f"{PYTHON} -c 'print(\"low\".strip())'", "Line 1 .* not JSON"),
        ("sql", f"{PYTHON} -c 'print(1)'", "1 answers for"),
        ("sql", f"{PYTHON} -c 'exit(\"broken\")'", "status 1. broken"),
        ("sql", "no-such-program", "Cannot start"),
        ("sql", "'open", "quotes"),
        ("sql", "cat {file}", "no code"),
        ("python", "cat", "never see"),
    ],
)
def test_a_bad_command_is_named(target, command, message):
    with pytest.raises(rulekit.RulekitError, match=message):
        rulekit.parse_rules(RULES).verify(target, run=command)


def test_cases_keep_every_digit_and_have_the_models_answers(tmp_path):
    rules, cases = tmp_path / "model.rules", tmp_path / "cases.jsonl"
    rules.write_text(
        "IF x > 0.10000000000000000001 THEN y = 1\nIF day > 2024-03-10 THEN y = 2\nELSE y = 3\n"
        "COLUMNS x Decimal(38, 20)"
    )
    done = run("verify", rules, "--write-cases", cases, "--columns", "x=amount")
    found = [json.loads(line, parse_float=Decimal) for line in cases.read_text().splitlines()]
    assert done.out == f"Wrote {len(found)} cases to {cases}.\n"
    amounts, days = ([case["row"][name] for case in found] for name in ("amount", "day"))
    assert Decimal("0.10000000000000000002") in amounts
    rows = pl.DataFrame({"x": amounts, "day": [day and date.fromisoformat(day) for day in days]})
    assert [case["answer"] for case in found] == rulekit.parse_rules(rules.read_text()).predict(
        rows
    ).to_list()


def test_a_build_names_the_code_that_it_could_not_check(tmp_path):
    (tmp_path / "own.jinja").write_text("{{ model.n_rules }}")
    (tmp_path / "rulekit.toml").write_text(
        f"""
        data = {json.dumps(str(EXAMPLES / "churn.csv"))}
        target = "churn"
        max_depth = 1
        export = [
            {{ file = "own.lua", to = "own.jinja" }},
            {{ file = "rules.md" }},
            {{ file = "Churn.java", verify = false }},
        ]
        """
    )
    done = run("build", tmp_path / "rulekit.toml")
    unchecked = [line for line in done.err.splitlines() if "unchecked" in line]
    assert len(unchecked) == 2, done
    assert "own.lua" in unchecked[0]
    assert "class Churn " in (tmp_path / "Churn.java").read_text()
