"""DMN decision tables, and the two evaluators that verify them.

pyDMNrules is under the GPL, so it is only ever run as another program.
"""

import importlib.util
import json
import math
import os
import subprocess
import sys
from datetime import date
from decimal import Decimal
from typing import Any

from rulekit import CannotRun, RulekitError, Target
from rulekit.compiler import SAFE_INTEGER, CodeOptions, Trial, render

from .tables import input_names, result_name, write

_PYTHON = "RULEKIT_DMN_PYTHON"  # names a Python that has pyDMNrules
_NO_LIBRARY = 3  # a runner's exit status


def _python() -> str | None:
    """None where feelin is to run the file."""
    return os.environ.get(_PYTHON) or (sys.executable if importlib.util.find_spec("pyDMNrules") else None)


def _request(trial: Trial) -> str:
    """The file, the rows and the decision to report, as JSON. A date is a list of its ISO text."""
    names = input_names(trial.model, trial.options)
    rows = [{names[name]: value for name, value in row.items()} for row in trial.rows.to_dicts()]
    asked = {"dmn": trial.code, "decision": result_name(trial.options), "rows": rows}
    return json.dumps(asked, default=lambda value: [str(value)] if isinstance(value, date) else float(value))


def _run(trial: Trial) -> list[Any]:
    if python := _python():
        command = [python, "-c", render("dmn_python_runner.jinja", no_library=_NO_LIBRARY)]
    else:
        command = ["node", "-e", render("dmn_feelin_runner.jinja", no_library=_NO_LIBRARY)]
    lacking = CannotRun(
        "Running DMN needs Node.js and `npm install feelin dmn-moddle` here, or else pyDMNrules (GPL), "
        f"in this Python or in the one that {_PYTHON} names."
    )
    try:
        done = subprocess.run(command, input=_request(trial), capture_output=True, encoding="utf-8")
    except OSError as error:
        raise lacking from error
    if done.returncode == _NO_LIBRARY:
        raise lacking
    if done.returncode:
        evaluator = "pyDMNrules" if python else "feelin"
        raise RulekitError(f"The file failed in {evaluator}: {done.stderr.strip()[-1000:]}")
    # JavaScript prints a large whole double by its shortest digits, which are not its value.
    answers: list[Any] = json.loads(
        done.stdout, parse_int=lambda text: int(text) if abs(int(text)) <= SAFE_INTEGER else float(text)
    )
    return answers


def _holds(value: Any, _options: CodeOptions) -> bool:
    """pyDMNrules reads an input back from its printed form, in which it knows no exponent and no escape."""
    if isinstance(value, str):
        return (value.isprintable() and not set(value) & set('"\\')) or not _python()
    if isinstance(value, Decimal) and Decimal(repr(float(value))) != value:
        return False
    if isinstance(value, float | Decimal):
        return math.isfinite(value) and ("e" not in repr(float(value)) or not _python())
    return not isinstance(value, int) or abs(value) <= SAFE_INTEGER


def _notes(_trial: Trial) -> list[str]:
    if _python():
        return ["It ran on pyDMNrules."]
    return ["Its entries ran on feelin, and rulekit applied the hit policy. pyDMNrules runs whole tables."]


TARGETS = [Target("dmn", write, "A DMN 1.3 decision table.", CodeOptions, (".dmn",), _run, _holds, _notes)]
