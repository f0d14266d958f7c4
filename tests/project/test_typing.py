"""Editors, type checkers and `help` see each option."""

import inspect
import pickle
import pydoc
import re
import subprocess
import sys

import polars as pl
import pytest
from project import stubs

import rulekit
from rulekit.base import options
from rulekit.base.registry import registry
from support.needs import PROJECT, need_module

TABLE = pl.DataFrame({"x": [1, 2, 3, 4], "y": ["a", "a", "b", "b"]})
MODEL = rulekit.parse_rules('IF x > 2 THEN y = "b"\nELSE y = "a"')
MISUSES = [
    'rulekit.fit(frame, "y", max_depth="x")',
    'rulekit.fit(frame, "y", features=[1])',
    'rulekit.fit(frame, "y", task="ranking")',
    'rulekit.fit(3, "y")',
    'rulekit.fit_rules(frame, "y", max_rules=2.5)',
    'rulekit.fit_scorecard(frame, "y", base_score="600")',
    'rulekit.explain(frame, "y", node="root")',
    'rulekit.compare(frame, "y", cv="five")',
    'rulekit.import_model("bands.csv", importer=3)',
    'model.predict(frame, decimal="dot")',
    'model.evaluate(frame, level="high")',
    'model.export("sql", form="table")',
    'model.verify("sql", collate="no")',
    "model.report(frame, title=3)",
]


def test_the_stub_is_up_to_date():
    assert stubs.STUB.read_text("utf-8") == stubs.stub_text(), "Run: python tests/project/stubs.py"


def test_mypy_passes_the_sample_usage_and_fails_each_wrong_type(tmp_path):
    need_module("mypy")
    head = ["import polars as pl", "import rulekit", "frame: pl.DataFrame", "model: rulekit.Model"]
    (wrong := tmp_path / "wrong.py").write_text("\n".join(head + MISUSES))
    # Without the bodies of rulekit's functions, and so with a cache of its own.
    command = ["mypy", "--follow-imports=silent", "--cache-dir=.mypy_cache/usage", "tests/project/usage.py"]
    done = subprocess.run(
        [sys.executable, "-m", *command, wrong], cwd=PROJECT, capture_output=True, text=True
    )
    failed = {(file, int(line)) for file, line in re.findall(r"(\w+\.py):(\d+): error", done.stdout)}
    assert failed == {("wrong.py", len(head) + line + 1) for line in range(len(MISUSES))}, done.stdout


@pytest.mark.parametrize(
    "function",
    [
        *(rulekit.fit, rulekit.fit_rules, rulekit.fit_scorecard, rulekit.explain, rulekit.compare),
        *(MODEL.predict, MODEL.predict_proba, MODEL.rule_ids, MODEL.evaluate, MODEL.recount, MODEL.report),
    ],
    ids=lambda function: function.__name__,
)
def test_a_signature_shows_every_option_that_is_taken(function, monkeypatch):
    taken = set()

    def unknown(what, name, known):
        taken.update(known)
        return rulekit.unknown(what, name, known)

    monkeypatch.setattr(options, "unknown", unknown)
    with pytest.raises(rulekit.RulekitError, match="no_such_option"):
        function(TABLE, *([] if inspect.ismethod(function) else ["y"]), no_such_option=1)
    of_plugins = [cls for kind in ("criterion", "pruner") for cls in registry().options(kind).values()]
    shown = {*inspect.signature(function).parameters, *options.option_names(of_plugins), "learner"}
    assert taken
    assert taken <= shown


def test_help_shows_types_defaults_and_meanings():
    page = pydoc.render_doc(rulekit.fit, renderer=pydoc.plaintext)
    assert "max_depth: 'int | None' = None" in page
    assert "Learn a decision tree" in page
    assert "max_depth: The most splits on one path." in page
    assert "dialect: The SQL engine" in pydoc.render_doc(MODEL.export, renderer=pydoc.plaintext)
    assert inspect.signature(MODEL.export).parameters["form"].default == "expression"


def test_functions_and_methods_can_be_sent_to_other_processes():
    assert pickle.loads(pickle.dumps(rulekit.fit)) is rulekit.fit
    assert pickle.loads(pickle.dumps(MODEL.predict))(TABLE).to_list() == TABLE["y"].to_list()
