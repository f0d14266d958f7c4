"""Say how the predictions of a build's model differ from those of the stale files on disk."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rulekit.base.errors import RulekitError, quietly
from rulekit.evaluation.diffing import Diff, diff
from rulekit.evaluation.diffing.opening import open_or_import
from rulekit.importing.importer import import_model
from rulekit.model.base import Model
from rulekit.workflows.building.spec import Export, Spec


@quietly()  # the build has given its notices, and those on old files would only confuse
def changes(spec: Spec, model: Model, stale: list[Path]) -> dict[Path, Diff]:
    """For the saved model if it is stale, since the exports follow from it. Otherwise for each export."""
    if spec.model in stale:
        with suppress(RulekitError):  # it is absent or damaged
            return {spec.model: _compared(open_or_import(spec.model, spec.plugins), model, spec)}
    return dict(_of_exports(spec, model, stale))


def _of_exports(spec: Spec, model: Model, stale: list[Path]) -> Iterator[tuple[Path, Diff]]:
    for export in spec.exports:
        gives_labels = export.options.get("output", "label") == "label"
        if export.file in stale and gives_labels and not export.options.get("columns"):
            with suppress(RulekitError):  # most code cannot be read back
                yield export.file, _compared(_read_back(export, spec), model, spec)


def _read_back(export: Export, spec: Spec) -> Model:
    if dialect := export.options.get("dialect"):
        return import_model(export.file, plugins=spec.plugins, dialect=dialect)
    return open_or_import(export.file, spec.plugins)


def _compared(old: Model, new: Model, spec: Spec) -> Diff:
    """Also on the spec's data, if that is a file which both models can read. A database would be loaded."""
    with suppress(RulekitError):
        if spec.data and "://" not in (data := spec.locate(spec.data)):
            return diff(old, new, data, **spec.reading)
    return diff(old, new)
