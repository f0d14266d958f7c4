import sys
import textwrap

import polars as pl
import pytest

import rulekit.cli.export
import rulekit.cli.verify  # noqa: F401  (their flags come from the plugins installed when they are imported)
from rulekit.base import registry
from support.needs import EXAMPLES


@pytest.fixture(scope="session")
def churn():
    return pl.read_csv(EXAMPLES / "churn.csv").drop("customer_id").head(600)


@pytest.fixture
def plugin_file(tmp_path):
    """Write a plugin file, and return its path."""

    def write(source, name="mine"):
        path = tmp_path / f"{name}.py"
        path.write_text("import attrs\nimport numpy as np\nimport rulekit\n" + textwrap.dedent(source))
        return path

    return write


@pytest.fixture
def install(plugin_file, tmp_path, monkeypatch):
    """Lay out a module and its entry point as an installer would, for the length of a test."""
    names = []

    def add(source, name="mine"):
        plugin_file(source, name)
        record = tmp_path / f"{name}-1.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (record / "entry_points.txt").write_text(f"[rulekit]\nmain = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)
        registry._installed.cache_clear()
        names.append(name)

    yield add
    for name in names:
        sys.modules.pop(name, None)
    registry._installed.cache_clear()
