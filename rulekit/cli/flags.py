"""Command-line flags made from option classes, and the flags that several commands share."""

import csv
import re
import tomllib
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeVar

import attrs
import click
from click.core import ParameterSource

from rulekit.base.atomic import check_writable, is_input
from rulekit.base.errors import RulekitError
from rulekit.base.options import alternatives, option_fields
from rulekit.base.registry import Kind, registry

Command = TypeVar("Command", bound=Callable[..., Any])

_NUMBER = re.compile(r"=[-+]?[\d.]+(e[-+]?\d+)?$")

output_flag = click.option(
    "-o", "--output", metavar="FILE", help="Save the model: as JSON, or as text if FILE is *.rules."
)
plugin_flag = click.option(
    "--plugin", "plugins", multiple=True, metavar="FILE.py", help="Load a plugin file. May be repeated."
)
set_flag = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="Set an option of a plugin; `rulekit plugins` lists them. NAME.KEY=VALUE fills a mapping.",
)


def flags_for(
    *classes: type, without: Iterable[str] = (), optional: bool = False
) -> Callable[[Command], Command]:
    """Give a command one flag for each field of the option classes. If `optional`, none is required."""
    fields = {
        name: field for cls in classes for name, field in option_fields(cls).items() if name not in without
    }

    def decorate(command: Command) -> Command:
        for field in reversed(fields.values()):
            command = _flag(field, required=field.default is attrs.NOTHING and not optional)(command)
        return command

    return decorate


def plugin_options(kind: Kind) -> list[type]:
    """The options of the installed plugins of a kind. Those of a plugin file are given with --set."""
    return list(registry().options(kind).values())


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user typed, with those of `--set` among them. Defaults stay the library's."""
    source = click.get_current_context().get_parameter_source
    options = {name: value for name, value in flags.items() if source(name) is not ParameterSource.DEFAULT}
    for setting in options.pop("settings", ()):
        path, value = name_and_value(setting)
        name, dot, key = path.partition(".")
        name = name.replace("-", "_")
        earlier = options.get(name)
        options[name] = {**(earlier if isinstance(earlier, dict) else {}), key: value} if dot else value
    return options


def check_output(output: str | None, *inputs: str | None) -> None:
    """Refuse, before any long work, an output that is an input or that cannot be written."""
    refuse_overwrite(output, *inputs)
    if output:
        check_writable(output)


def refuse_overwrite(output: str | None, *inputs: str | None) -> None:
    """Stop a slip of the keyboard from replacing the data or the model that a command reads."""
    if output and is_input(output, filter(None, inputs)):
        raise RulekitError(f"The output {output} is also an input. Name another output file.")


def _flag(field: "attrs.Attribute[Any]", required: bool) -> Callable[[Command], Command]:
    kind = alternatives(field.type)[0]
    origin = typing.get_origin(kind)
    name, text = "--" + field.name.replace("_", "-"), field.metadata.get("help", "")
    if kind is bool:
        return click.option(
            f"{name}/--no-{name[2:]}" if field.default is not False else name, is_flag=True, help=text
        )
    details: dict[str, Any] = {"type": kind if kind in (int, float) else str}
    if origin is Literal:
        details = {"type": click.Choice(typing.get_args(kind))}
    elif origin in (dict, Mapping):
        details = {"multiple": True, "metavar": "KEY=VALUE", "callback": _mapping(typing.get_args(kind)[1])}
    elif origin is not None:
        details = {"multiple": True, "metavar": "A,B", "callback": _names}
    if type(field.default) in (str, int, float):
        text += f" [default: {field.default}]"
    return click.option(name, help=text, required=required, **details)


def _names(_context: click.Context, _flag: click.Parameter, typed: tuple[str, ...]) -> list[str]:
    """Names are split at commas; one that holds a comma goes in double quotes, as in CSV."""
    return [name for row in csv.reader(typed, skipinitialspace=True) for name in row]


def _mapping(kind: Any) -> Callable[[click.Context, click.Parameter, tuple[str, ...]], Any]:
    def parse(_context: click.Context, _flag: click.Parameter, typed: tuple[str, ...]) -> Any:
        if len(typed) == 1 and "=" not in typed[0]:  # a word in place of a mapping, such as "balanced"
            return typed[0]
        if typing.get_origin(kind) is tuple:
            texts = (name_and_value(text, keep_text=True) for text in typed)
            return {name: _names(_context, _flag, (text,)) for name, text in texts}
        pairs = dict(name_and_value(text, keep_text=kind is str) for text in typed)
        if typing.get_origin(kind) not in (dict, Mapping):
            return pairs
        nested: dict[str, dict[str, Any]] = {}
        for keys, value in pairs.items():
            outer, _, inner = keys.partition(":")
            nested.setdefault(outer, {})[inner] = value
        return nested

    return parse


def name_and_value(text: str, keep_text: bool = False) -> tuple[str, Any]:
    """NAME=VALUE, where the value is TOML if it can be (a number, true, a list), and otherwise text."""
    # A name may hold "=", as the class <=50K does, where the value is a number.
    name, equals, value = (
        text.rpartition("=") if _NUMBER.search(text) and not keep_text else text.partition("=")
    )
    if not equals:
        raise RulekitError(f"Expected NAME=VALUE, not {text!r}.")
    try:
        return name, value if keep_text else tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, value
