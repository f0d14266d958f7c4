"""Compile exported code with a small runner, and pass rows through it.

A runner reads a line for each value: "-" if it is missing, the hex of its UTF-8 if it is text, the bits of
a float as a signed integer, and else its `units`. It prints a line for each row likewise; a list of texts
has a comma after each. So no runner needs a library, and no value is rounded on the way.
"""

import functools
import os
import re
import shutil
import struct
import subprocess
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from rulekit import CannotRun, Column, RulekitError
from rulekit.compiler import Trial, render, result_column

from .source import Syntax
from .values import from_units, type_of, units

_SHOWN = 2000  # characters of what a compiler said


@attrs.frozen
class Toolchain:
    """Commands run in the folder of the files. A program whose name starts with "./" is one built there."""

    build: str  # a pattern of the harness's `names`
    start: str
    files: tuple[tuple[str, str], ...] = ()  # further files, each with the name of its template
    environment: tuple[tuple[str, str], ...] = ()

    @property
    def is_installed(self) -> bool:
        programs = (command.split()[0] for command in (self.build, self.start))
        return all(program.startswith("./") or shutil.which(program) for program in programs)

    def call(self, command: str, folder: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        program, *arguments = command.split()
        path = str(Path(folder, program)) if program.startswith("./") else shutil.which(program) or program
        environment = os.environ | dict(self.environment)
        return subprocess.run(
            [path, *arguments], cwd=folder, env=environment, input=given, capture_output=True
        )


@attrs.define
class _Built:
    toolchain: Toolchain
    folder: str
    warnings: str = ""


@attrs.frozen
class Harness:
    syntax: Syntax
    code_file: str  # a pattern of the `names`
    runner_file: str
    names: Mapping[str, str]  # regular expressions that find, in the code, what the runner must call it
    toolchains: Sequence[Toolchain]  # the first that is installed is used
    needs: str

    def run(self, trial: Trial) -> list[Any]:
        built = self._built(trial)
        columns = self.syntax.row(trial.model, trial.options)["columns"]
        series = trial.rows.to_dict()
        encoded = [[self._encoded(value, column) for value in series[column.name]] for column in columns]
        lines = [str(trial.rows.height), *(line for row in zip(*encoded, strict=True) for line in row), ""]
        done = built.toolchain.call(built.toolchain.start, built.folder, "\n".join(lines).encode())
        if done.returncode:
            raise RulekitError(f"The {self.syntax.title} code failed to run: {_said(done.stderr)}")
        answers, result = done.stdout.decode().splitlines(), result_column(trial.model, trial.options)
        if trial.options.output == "reasons":
            return [[_decoded(text, result) for text in line.split(",")[:-1]] for line in answers]
        return [_decoded(line, result) for line in answers]

    def warnings(self, trial: Trial) -> list[str]:
        said = self._built(trial).warnings
        return [f"The compiler warned: {said}"] if said else []

    def _built(self, trial: Trial) -> _Built:
        toolchain = next((one for one in self.toolchains if one.is_installed), None)
        if toolchain is None:
            raise CannotRun(f"Running {self.syntax.title} needs {self.needs}. Install that, on the PATH.")
        found = {key: re.search(pattern, trial.code, re.M | re.A) for key, pattern in self.names.items()}
        names = {key: match[1] if match else "" for key, match in found.items()}
        runner = render(
            f"runners/{self.syntax.name}.jinja",
            result=result_column(trial.model, trial.options),
            options=trial.options,
            **self.syntax.row(trial.model, trial.options) | names,
        )
        toolchain = attrs.evolve(toolchain, build=toolchain.build.format(**names))
        return _build(toolchain, (self.code_file.format(**names), trial.code), (self.runner_file, runner))

    def _encoded(self, value: Any, column: Column) -> str:
        if value is None:
            return "-"
        if column.kind == "text":
            return str(value).encode().hex()
        if column.kind == "float":
            return str(struct.unpack("q", struct.pack("d", value))[0])
        if value != value:  # NaN, where whole numbers came as floats
            return "-"
        count = None if value in (float("inf"), float("-inf")) else units(value, column)
        if count is None or count != int(count) or not self.syntax.holds_value(value, column):
            raise RulekitError(
                f"The data has {value} in {column.name!r}, which the {type_of(column)} field of the "
                f"{self.syntax.title} row cannot hold. Give that column the type that the model has."
            )
        return str(count)


@functools.lru_cache(maxsize=1)  # one verification runs several batches of rows
def _build(toolchain: Toolchain, *files: tuple[str, str]) -> _Built:
    folder = tempfile.mkdtemp()
    built = _Built(toolchain, folder)
    weakref.finalize(built, shutil.rmtree, folder, ignore_errors=True)
    for name, text in (*files, *((name, render(template)) for name, template in toolchain.files)):
        path = Path(folder, name)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
    done = toolchain.call(toolchain.build, folder)
    said = _said(done.stdout + done.stderr)
    if done.returncode:
        raise RulekitError(
            f"The code does not compile with this model's row and output: {said}\n"
            "Give the `output` and `columns` with which it was exported."
        )
    if re.search(r"warning( \w+)?:", said):
        built.warnings = said
    return built


def _decoded(line: str, column: Column) -> Any:
    if column.kind == "text":
        return bytes.fromhex(line).decode()
    if column.kind == "float":
        return struct.unpack("d", struct.pack("q", int(line)))[0]
    return from_units(int(line), column)


def _said(output: bytes) -> str:
    return output.decode(errors="replace").strip()[:_SHOWN]
