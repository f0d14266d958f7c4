"""Open a model in whatever form a team keeps it."""

import os
from collections.abc import Iterable
from pathlib import Path

from rulekit.base.atomic import StrPath
from rulekit.base.errors import RulekitError, blaming
from rulekit.base.registry import registry
from rulekit.importing.importer import import_model
from rulekit.model.base import Model
from rulekit.ruletext import load


def open_or_import(path: StrPath, plugins: Iterable[StrPath] = ()) -> Model:
    """A saved model, a file of rules, or a file that an importer accepts."""
    if not isinstance(path, str | os.PathLike):
        raise RulekitError(f"Expected a model or its path, not a {type(path).__name__}. Use `import_model`.")
    try:
        return load(path)
    except RulekitError:
        if not (Path(path).is_file() and _is_accepted(Path(path), plugins)):
            raise
    try:
        return import_model(path, plugins=plugins)
    except RulekitError as error:  # which may advise an option that only `import` has
        raise RulekitError(
            f"{path}: {error} To set an option of the import, run `rulekit import` first."
        ) from None


def _is_accepted(path: Path, plugins: Iterable[StrPath]) -> bool:
    for importer in registry(plugins).items("importer"):
        with blaming(f"Importer {importer.name!r}"):
            if importer.accepts(path):
                return True
    return False
