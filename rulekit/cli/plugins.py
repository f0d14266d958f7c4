"""`rulekit plugins`."""

import traceback
from collections import Counter
from collections.abc import Iterator

import attrs
import click

from rulekit.base.options import NoOptions, option_fields
from rulekit.base.registry import KINDS, Entry, registry
from rulekit.cli.flags import plugin_flag

Row = tuple[str, str]


@click.command("plugins")
@plugin_flag
def command(plugins: tuple[str, ...]) -> None:
    """List what the installed plugins provide, with their options, and any plugin that is broken."""
    found, page = registry(plugins), click.get_current_context().make_formatter()
    for kind, (hook, _) in KINDS.items():
        entries = found.entries(kind)
        claims, shared = Counter(entry.item.name for entry in entries), _shared_options(entries)
        rows = []
        for entry in entries:
            rows.append((entry.item.name, _summary(entry, claims[entry.item.name] > 1)))
            rows += [(f"  {row[0]}", row[1]) for row in _options(entry) if row not in shared]
        with page.section(hook.removeprefix("rulekit_").capitalize()):
            page.write_dl(rows)
        for owners in dict.fromkeys(shared.values()):
            with page.section(f"Options of {', '.join(owners)}"):
                page.write_dl([row for row in shared if shared[row] == owners])
    click.echo(page.getvalue(), nl=False)
    for name, error in found.broken.items():
        click.echo(f"\nBroken: {name}\n" + "".join(traceback.format_exception(error)), nl=False)


def _shared_options(entries: list[Entry]) -> dict[Row, tuple[str, ...]]:
    """The options that several entries have in the same words, and the names of those entries."""
    owners: dict[Row, tuple[str, ...]] = {}
    for entry in entries:
        for row in _options(entry):
            owners[row] = (*owners.get(row, ()), entry.item.name)
    return {row: names for row, names in owners.items() if len(names) > 1}


def _summary(entry: Entry, clashes: bool) -> str:
    item, tasks = entry.item, list(getattr(entry.item, "tasks", ()))
    notes = [f"{tasks[0]} only"] if len(tasks) == 1 else []
    if clashes or not entry.plugin.startswith("rulekit-trees:"):
        notes.append(f"from {entry.plugin}")
    if clashes:
        notes.append("unusable while another plugin claims the name")
    return f"{item.summary} [{'; '.join(notes)}]".lstrip() if notes else str(item.summary)


def _options(entry: Entry) -> Iterator[Row]:
    for name, field in option_fields(getattr(entry.item, "options", NoOptions)).items():
        default = " [required]" if field.default is attrs.NOTHING else ""
        if type(field.default) in (str, int, float, bool):
            default = f" [default: {str(field.default).lower() if field.type is bool else field.default}]"
        yield name, (field.metadata.get("help", "") + default).lstrip()
