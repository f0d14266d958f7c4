"""What an importer's author writes, and how one is chosen."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import attrs

from rulekit.base.atomic import StrPath
from rulekit.base.errors import PluginError, RulekitError, blaming, listed
from rulekit.base.options import NoOptions, build_options
from rulekit.base.registry import registry, summary_of
from rulekit.model.base import Model


@attrs.frozen
class Importer:
    """`accepts(source)` says whether `read(source, options)` is meant for it: a `Path`, or any object."""

    name: str
    accepts: Callable[[Any], bool]
    read: Callable[[Any, Any], Model]
    summary: str = attrs.field(default=attrs.Factory(lambda self: summary_of(self.read), True), kw_only=True)
    options: type = attrs.field(default=NoOptions, kw_only=True)


def import_model(
    source: Any, *, importer: str | Importer | None = None, plugins: Iterable[StrPath] = (), **options: Any
) -> Model:
    """Another library's model, fitted or in a file, as a rulekit model.

    By default, the importer is the one that accepts `source`. `plugins` are files to load, and `options` go
    to the importer. The built-in ones take `data`, a table that gives the columns' types and on which the
    import is checked against the original, and `target`, `classes`, `feature_names` and `check`.
    """
    if isinstance(source, str | os.PathLike):
        source = Path(source).expanduser()
        if not os.path.isfile(source):  # noqa: PTH113 (never raises)
            raise RulekitError(f"There is no file {str(source)!r}. Check the path.")
    installed = registry(plugins)
    chosen = installed.get("importer", importer or _accepting(source, installed.items("importer")))
    with blaming(f"Importer {chosen.name!r}"):
        model = chosen.read(source, build_options(chosen.options, options, installed.options("importer")))
    if not isinstance(model, Model):
        raise PluginError(f"Importer {chosen.name!r} must return a model, not {type(model).__name__}.")
    return model if model.method else attrs.evolve(model, method=chosen.name)


def _accepting(source: Any, importers: list[Importer]) -> Importer:
    found = []
    for importer in importers:
        with blaming(f"Importer {importer.name!r}"):
            if importer.accepts(source):
                found.append(importer)
    what = str(source) if isinstance(source, Path) else f"a {type(source).__name__}"
    if len(found) > 1:
        raise RulekitError(f"{listed(each.name for each in found)} all read {what}. Set `importer` to one.")
    if not found:
        mend = (
            "A pickle is never opened, since it can run code: load it in Python, and import the model."
            if isinstance(source, Path)
            else "Use `rulekit.distil` to learn short rules that imitate any model."
        )
        names = listed(each.name for each in importers)
        raise RulekitError(f"No importer reads {what}. There are {names}. {mend}")
    return found[0]
