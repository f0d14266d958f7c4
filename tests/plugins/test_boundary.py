"""The built-in plugins have no privilege over anyone else's."""

import ast
import importlib

import pytest

from support.needs import EXAMPLES, PROJECT

PUBLIC = {
    module: set(importlib.import_module(module).__all__)
    for module in (
        "rulekit",
        "rulekit.compiler",
        "rulekit.database",
        "rulekit.importing",
        "rulekit.learners",
        "rulekit.ruletext",
        "rulekit.testing",
    )
}


def names_used(source):
    """The dotted names that the source imports, reaches through an imported module, or loads by a string."""
    nodes, bound = list(ast.walk(ast.parse(source))), {}
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
            for alias in node.names:
                package = alias.name.partition(".")[0]
                bound[alias.asname or package] = alias.name if alias.asname else package
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
            bound |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            if first in bound and "(" not in rest:
                yield f"{bound[first]}.{rest}"
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            yield from (argument.value for argument in node.args if isinstance(argument, ast.Constant))


def is_public(name):
    module = max((module for module in PUBLIC if f"{name}.".startswith(f"{module}.")), key=len)
    return name == module or name.removeprefix(f"{module}.").partition(".")[0] in PUBLIC[module]


def private_names(source):
    return [name for name in names_used(source) if name.split(".")[0] == "rulekit" and not is_public(name)]


def sources(folder):
    paths = [*folder.rglob("*.py"), *folder.rglob("*.pyi")]
    found = {str(path.relative_to(PROJECT)): path.read_text("utf-8") for path in paths}
    assert found
    return found


def test_the_core_never_names_the_plugins():
    assert [path for path, text in sources(PROJECT / "rulekit").items() if "rulekit_plugins" in text] == []


@pytest.mark.parametrize("folder", [PROJECT / "plugins", EXAMPLES], ids=lambda folder: folder.name)
def test_plugins_import_only_public_names(folder):
    assert [(path, name) for path, text in sources(folder).items() for name in private_names(text)] == []


@pytest.mark.parametrize(
    "source",
    [
        "from rulekit.engine.bound_criterion import Judge",
        "from rulekit.engine.totals import Splits",
        "from rulekit import engine",
        "from rulekit import *",
        "import rulekit.base.errors",
        "from rulekit.compiler import lowering",
        "from rulekit.database import _secrets",
        "import rulekit as kit\nkit.engine.judge",
        "from rulekit import compiler\ncompiler.lowering.lower",
        "def late():\n    from rulekit.base.registry import registry",
        "import importlib\nimportlib.import_module('rulekit.engine')",
    ],
)
def test_a_private_import_is_noticed(source):
    assert private_names(source)
