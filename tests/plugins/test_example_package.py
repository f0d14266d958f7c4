import os
import shutil
import subprocess
import sys

from support.needs import EXAMPLES, PROJECT, need_module


def test_the_example_installs_into_a_clean_environment_and_works(tmp_path):
    uv = need_module("uv").find_uv_bin()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    # A build writes beside its sources, so it gets copies.
    shutil.copytree(EXAMPLES / "rulekit-profit", tmp_path / "example")
    for folder in ("rulekit", "plugins", "templates"):
        shutil.copytree(
            PROJECT / folder, tmp_path / "core" / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(PROJECT / file, tmp_path / "core")
    run(uv, "venv", "--python", sys.executable, "env")
    run(uv, "pip", "install", "--python", "env", "./core", "./example")

    rulekit = tmp_path / "env" / "bin" / "rulekit"
    assert run(rulekit, "plugins").count("profit:profit") == 2
    options = ["--criterion=profit", "--set=amount=monthly_charge", "--set=cost=8", "--no-score"]
    rules = run(rulekit, "fit", EXAMPLES / "churn.csv", "--target=churn", *options, "-o", "model.json")
    assert run(rulekit, "export", "model.json", "--to=checklist").count("[ ] ") == rules.count(" THEN ") > 1

    options = ["--target=play", "--learner=oner", "--min-rows=2", "--no-score"]
    assert 'IF outlook = "sunny"' in run(rulekit, "fit", EXAMPLES / "weather24.csv", *options)
    assert "IF tenure_months <= 6" in run(rulekit, "import", EXAMPLES / "tenure.bands.csv")

    run(uv, "pip", "uninstall", "--python", "env", "rulekit-profit")
    assert "profit" not in run(rulekit, "plugins")
    assert run(rulekit, "export", "model.json") == rules
