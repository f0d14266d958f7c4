"""Rows and answers as JSON Lines: to check any program through a command, or to write test cases."""

import functools
import json
import math
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import attrs

from rulekit.base.atomic import StrPath, replacing
from rulekit.base.errors import RulekitError
from rulekit.base.options import build_options, option, split_options
from rulekit.base.registry import Registry
from rulekit.compiler import CannotRun, CodeOptions, Target, Trial, json_literal, renamed
from rulekit.compiler.exporting import find_target
from rulekit.compiler.outputs import check_output, result_column
from rulekit.model.base import Model
from rulekit.model.columns import Column
from rulekit.tables import Data, ReadOptions
from rulekit.verification.data import Batch, UserRows
from rulekit.verification.expected import Expected
from rulekit.verification.probes import probe_frames

_CODE_FILE = "{file}"  # in a command, stands for the path of the code
_SHOWN = 2000  # characters of what a failed command said


@attrs.frozen
class CommandOptions:
    run: str | None = option(
        None,
        help="Check this command, which reads rows and prints answers as JSON Lines. "
        "In it, {file} stands for the path of the exported code.",
    )


def run_by_command(
    command: str, target: StrPath | Target | None, file: StrPath | None, installed: Registry
) -> Target:
    """The target, with `command` to run it. With no target, the command is a program that stands ready."""
    try:
        words = shlex.split(command, posix=os.name != "nt")
    except ValueError as error:
        raise RulekitError(f"Cannot split the command into words: {error}. Mend its quotes.") from None
    if not words:
        raise RulekitError("The command to run is empty. Name a program.")
    takes_code = any(_CODE_FILE in word for word in words)
    if target is None and file is None and takes_code:
        raise RulekitError(f"There is no code for {_CODE_FILE}. Give --to, --dialect or --file.")
    if target is not None and file is None and not takes_code:
        raise RulekitError(
            f"The command would never see the exported code. Put {_CODE_FILE} where its path belongs, "
            "or leave out the target (--to) to check a program that stands ready."
        )
    found = Target(words[0], "", options=CodeOptions) if target is None else find_target(target, installed)
    name = Path(found.name).name.removesuffix(".jinja") + "".join(found.suffixes[:1])
    return attrs.evolve(
        found,
        run=functools.partial(_run, words, file, name),
        holds=lambda value, options: _is_json(value) and (found.holds is None or found.holds(value, options)),
        check_setting=None,
    )


def write_cases(model: Model, file: StrPath, *, data: Data | None = None, **options: Any) -> int:
    """Write the probe rows, and those of `data`, with the model's answers. Returns how many there are.

    `options` are `output`, `of_class`, `top`, `columns`, and those for reading the data.
    """
    reading, options = split_options(ReadOptions, options)
    outputs = build_options(CodeOptions, options)
    check_output(model, outputs)
    expected, columns = Expected(model, outputs), renamed(model, outputs)
    count = 0
    with replacing(file) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as lines:
        for batch in _batches(model, data, reading):
            rows = batch.rows.rename({name: columns[name].name for name in batch.rows.columns})
            _, answers = expected.answers(batch.as_read)
            for row, answer in zip(rows.to_dicts(), answers, strict=True):
                if _is_json(answer):
                    lines.write(_json({"row": row, "answer": answer}) + "\n")
                    count += 1
    return count


def _batches(model: Model, data: Data | None, reading: ReadOptions) -> Iterator[Batch]:
    if data is not None:
        yield from UserRows.read(model, data, reading.for_model(model)).batches(_is_json)
    yield from (Batch(rows, rows) for rows in probe_frames(model, _is_json))


def _is_json(value: Any) -> bool:
    return not isinstance(value, float) or math.isfinite(value)


def _json(value: Any) -> str:
    """Unlike `json.dumps`, it writes dates, and decimals with all their digits."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_json(key)}: {_json(item)}" for key, item in value.items()) + "}"
    return json_literal(value)


def _run(words: list[str], file: StrPath | None, name: str, trial: Trial) -> list[Any]:
    rows = "".join(_json(row) + "\n" for row in trial.rows.to_dicts())
    with tempfile.TemporaryDirectory() as folder:
        if file is None:
            file = Path(folder, name)
            file.write_bytes(trial.code.encode() if isinstance(trial.code, str) else trial.code)
        command = [word.replace(_CODE_FILE, os.fspath(file)) for word in words]
        try:
            done = subprocess.run(command, input=rows.encode(), capture_output=True)
        except OSError as error:
            raise CannotRun(f"Cannot start {words[0]}: {error.strerror}. Mend the command.") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()[-_SHOWN:]
        raise RulekitError(f"{words[0]} ended with status {done.returncode}. {said}".strip())
    outputs = trial.options if isinstance(trial.options, CodeOptions) else CodeOptions()
    result = result_column(trial.model, outputs)
    return [_answer(line, number, result) for number, line in enumerate(done.stdout.splitlines(), 1)]


def _answer(line: bytes, number: int, result: Column) -> Any:
    # Many languages print a large whole double by its shortest digits, which are not its value.
    parse_int = float if result.kind == "float" else int
    try:
        return json.loads(
            line, parse_int=parse_int, parse_float=Decimal if result.kind == "decimal" else float
        )
    except ValueError:
        raise RulekitError(
            f"Line {number:,} of the command's output is not JSON: {line[:80].decode(errors='replace')!r}. "
            'Print one JSON value for each row, such as "yes" or 0.25, and all else to standard error.'
        ) from None
