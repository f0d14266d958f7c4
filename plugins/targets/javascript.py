"""JavaScript and JsonLogic. Both are run on Node.js."""

import json
import math
import re
import shutil
import subprocess
import tempfile
from datetime import date, datetime
from pathlib import Path
from typing import Any

from rulekit import CannotRun, Column, Model, RulekitError, Target
from rulekit.compiler import (
    SAFE_INTEGER,
    CodeOptions,
    Language,
    Trial,
    code_context,
    fits_a_double,
    in_utc,
    lower,
    render,
)

from .doubles import as_double, refuse_kinds, require_doubles

_RESERVED = """
    arguments await break case catch class const continue debugger default delete do else enum eval export
    extends false finally for function if implements import in instanceof interface let new null package
    private protected public return static super switch this throw true try typeof undefined var void while
    with yield row predict read
""".split()  # noqa: SIM905  (as a list it would take thirty lines)
_JAVASCRIPT = Language(reserved=_RESERVED, nulls="unequal", reads_codes=True)
_NUMERAL = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*")
_NO_LIBRARY = 3  # the runner's exit status


def _time(moment: datetime) -> str:
    """UTC with no trailing zeros, so that text order is time order at any precision."""
    return in_utc(moment).isoformat(timespec="microseconds").rstrip("0").rstrip(".")


def _javascript(model: Model, options: CodeOptions) -> str:
    program = lower(model, options)
    values = program.constants + program.answers
    require_doubles(((value, column) for value, column in values if column.kind == "decimal"), "JavaScript")
    return render(
        "javascript.jinja",
        model=model,
        big_inputs={column.name for value, column in program.constants if not fits_a_double(value, column)},
        big_result=not all(fits_a_double(*answer) for answer in program.answers),
        time=_time,
        **code_context(program, _JAVASCRIPT),
    )


def _jsonlogic(model: Model, options: CodeOptions) -> str:
    program = lower(model, options)
    require_doubles(program.constants + program.answers, "JsonLogic")
    if options.output == "reasons":
        raise RulekitError("JsonLogic cannot give reasons. Choose another target.")
    if program.functions:
        raise RulekitError("JsonLogic has no exp, which this output needs. Export output='score' instead.")
    refuse_kinds(list(program.inputs), "JsonLogic", ("datetime",))
    for column in program.inputs:
        if not column.name or "." in column.name:
            raise RulekitError(
                f"JsonLogic reads the name {column.name!r} as a path. Rename it with the `columns` option."
            )
    return render("jsonlogic.jinja", program=program, language=Language(nulls="unequal", set_size=_set_size))


def _set_size(_column: Column, values: tuple[Any, ...]) -> int:
    """In PHP, `in` compares loosely: it takes "007" for "7", and null for "", 0 or false."""
    safe = all(value and not (isinstance(value, str) and _NUMERAL.fullmatch(value)) for value in values)
    return len(values) if safe else 1


def _tagged(value: Any) -> Any:
    """For the runner, which restores the numbers that JSON lacks."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float) and not math.isfinite(value):
        return ["Number", json.dumps(value)]
    return (
        ["BigInt", str(value)] if isinstance(value, int) and abs(value) > SAFE_INTEGER else as_double(value)
    )


def _run_on_node(trial: Trial, file_name: str) -> list[Any]:
    if (node := shutil.which("node")) is None:
        raise CannotRun("Running this needs Node.js. Install it, with `node` on the PATH.")
    rows = [[_tagged(value) for value in row.values()] for row in trial.rows.to_dicts()]
    with tempfile.TemporaryDirectory() as folder:
        code, results = Path(folder, file_name), Path(folder, "answers.json")
        code.write_bytes(trial.code.encode())
        script = render("javascript_runner.jinja", code=code, results=results, no_library=_NO_LIBRARY)
        given = json.dumps({"names": trial.rows.columns, "rows": rows})
        done = subprocess.run([node, "-e", script], input=given, capture_output=True, encoding="utf-8")
        if done.returncode == _NO_LIBRARY:
            raise CannotRun("Running JsonLogic needs json-logic-js. Run `npm install json-logic-js` here.")
        if done.returncode:
            raise RulekitError(f"The code failed on Node.js: {done.stderr.strip()}")
        answers = json.loads(results.read_bytes())
    return [int(answer["BigInt"]) if isinstance(answer, dict) else _number(answer) for answer in answers]


def _number(answer: Any) -> Any:
    """JavaScript prints a large whole double by its shortest digits, which are not its value."""
    return float(answer) if isinstance(answer, int) and abs(answer) > SAFE_INTEGER else answer


def _json_holds(value: Any, _options: CodeOptions) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return not isinstance(value, int) or abs(value) <= SAFE_INTEGER


TARGETS = [
    Target(
        "javascript",
        _javascript,
        "An ECMAScript module with no dependencies.",
        CodeOptions,
        (".js", ".mjs"),
        lambda trial: _run_on_node(trial, "model.mjs"),
    ),
    Target(
        "jsonlogic",
        _jsonlogic,
        "A JsonLogic rule.",
        CodeOptions,
        run=lambda trial: _run_on_node(trial, "rule.json"),
        holds=_json_holds,
    ),
]
