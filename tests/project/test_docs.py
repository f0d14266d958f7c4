"""Every example in the docs runs, and prints what the docs say it does.

A page's blocks run in order, in a scratch copy of docs/examples. `python` blocks share a namespace. In a
`console` block, the lines after each `$ command` must appear in its output, with `...` for anything; so must
a `text` block marked `output` in what the `python` block before it printed. A block with `title="name"` is
written to that file. `sh` blocks, which install things, are left to test_install.py. A command must fail if
the docs show an `error:` line, drift or a traceback, and must succeed otherwise.
"""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.needs import EXAMPLES, PROJECT

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FAILURE = re.compile(r"^error: |^Drift, in |^Traceback", re.MULTILINE)


def assert_shown(expected, output):
    position, squeezed = 0, " ".join(output.split())
    for piece in re.split(r"\.\.\.|\n", expected):
        piece = " ".join(piece.split())
        position = squeezed.find(piece, position)
        assert position >= 0, f"the docs show {piece!r}, but the output is:\n{output}"
        position += len(piece)


def run_console(text):
    for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, expected = re.match(r"((?:[^\n]*\\\n)*[^\n]*)\n(.*)", step, re.DOTALL).groups()
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert_shown(expected, done.stdout)
        shows_failure = bool(FAILURE.search(expected))
        assert bool(done.returncode) == shows_failure, f"{command} gave {done.returncode}:\n{done.stdout}"
        assert "Traceback" not in done.stdout or "Traceback" in expected, done.stdout


@pytest.mark.parametrize(
    "block",
    ["$ false\n", "$ false\n...\n", "$ echo 3 rules; false\n3 rules\n", "$ echo error: x\nerror: x\n"],
)
def test_an_unexpected_exit_status_is_noticed(block):
    with pytest.raises(AssertionError, match="gave"):
        run_console(block)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run(page, tmp_path, monkeypatch, request):
    text = page.read_text(encoding="utf-8")
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    shutil.copytree(EXAMPLES, tmp_path / "docs" / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    blocks = BLOCK.findall(text)
    if any("DATABASE_URL" in body for language, _, body in blocks if language != "sh"):
        monkeypatch.setenv("DATABASE_URL", request.getfixturevalue("postgres_url"))
    namespace, printed = {"__name__": "__main__"}, io.StringIO()
    for language, details, body in blocks:
        if title := re.search(r'title="([^"]+)"', details):
            Path(title[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(title[1]).write_text(body, encoding="utf-8")
        elif language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(body, page.name, "exec"), namespace)
        elif language == "console":
            run_console(body)
        elif "output" in details:
            assert_shown(body, printed.getvalue())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), f"{target} does not exist"
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
