"""Options are attrs classes: one definition serves the library, the command line and specs."""

import numbers
import os
import types
import typing
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar

import attrs

from rulekit.base.errors import RulekitError, listed, nearest, unknown

Options = TypeVar("Options")

_UNIONS = (typing.Union, types.UnionType)
_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", type(None): "None"}


@attrs.frozen
class NoOptions:
    """The options of a plugin that has none."""


def option(default: Any = attrs.NOTHING, *, help: str, validator: Any = None) -> Any:
    """An attrs field with a line of help. With no default, the option is required."""
    return attrs.field(default=default, validator=validator, metadata={"help": help}, kw_only=True)


def option_fields(cls: type) -> "dict[str, attrs.Attribute[Any]]":
    return attrs.fields_dict(attrs.resolve_types(cls))


def option_names(classes: Iterable[type]) -> list[str]:
    return [name for cls in classes for name in option_fields(cls)]


def check_names(values: Iterable[str], classes: Iterable[type], rivals: Mapping[str, type] = {}) -> None:
    """Refuse any name that is a field of none of the classes.

    `rivals` are the options of plugins that were not chosen, by a label such as "learner 'rules'".
    """
    known = option_names(classes)
    for name in values:
        if name in known:
            continue
        for label, cls in rivals.items():
            if name in option_fields(cls):
                raise RulekitError(f"Option {name!r} is for the {label}. Leave it out, or choose that.")
        raise unknown("option", name, known)


def build_options(cls: type[Options], values: Mapping[str, Any], rivals: Mapping[str, type] = {}) -> Options:
    """Make an instance from `values`, all of which must be its fields."""
    check_names(values, [cls], rivals)
    return pick_options(cls, values)


def share_options(classes: Sequence[type], values: Mapping[str, Any]) -> list[Any]:
    """Make one instance of each class, handing each the values that it has fields for."""
    check_names(values, classes)
    return [pick_options(cls, values) for cls in classes]


def split_options(cls: type[Options], values: Mapping[str, Any]) -> tuple[Options, dict[str, Any]]:
    """An instance made from those of `values` that are its fields, and the other values."""
    others = {name: value for name, value in values.items() if name not in option_fields(cls)}
    return pick_options(cls, values), others


def pick_options(cls: type[Options], values: Mapping[str, Any]) -> Options:
    """Make an instance from those of `values` that are its fields."""
    checked = {}
    for name, field in option_fields(cls).items():
        if name in values:
            try:
                checked[name] = _conform(values[name], field.type)
            except TypeError:
                raise RulekitError(
                    f"Option {name!r} must be {describe_type(field.type)}, not {values[name]!r}."
                ) from None
        elif field.default is attrs.NOTHING:
            if slip := nearest(name, values.keys() - option_fields(cls).keys()):
                raise RulekitError(f"Option {name!r} is required, not {slip!r}. Did you mean {name!r}?")
            raise RulekitError(f"Option {name!r} is required. {field.metadata.get('help', '')}".strip())
    try:
        return cls(**checked)
    except (TypeError, ValueError) as error:
        raise RulekitError(
            f"Bad option: {str(error.args[0] if error.args else error).rstrip('.')}."
        ) from None


def alternatives(kind: Any) -> tuple[Any, ...]:
    """The members of a union, or else the type itself."""
    return typing.get_args(kind) if typing.get_origin(kind) in _UNIONS else (kind,)


def _conform(value: Any, kind: Any) -> Any:
    """`value` as the annotated type. Only lossless conversions are made; the rest raise TypeError."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in _UNIONS:
        for member in arguments:
            try:
                return _conform(value, member)
            except TypeError:
                continue
    elif origin is Literal:
        if value in arguments:
            return value
    elif origin in (dict, Mapping):
        if isinstance(value, Mapping):
            return {_conform(key, arguments[0]): _conform(item, arguments[1]) for key, item in value.items()}
    elif origin in (list, tuple, Sequence):
        several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
        items = [_conform(item, arguments[0]) for item in (value if several else [value])]
        return items if origin is list else tuple(items)
    elif kind in (int, float):
        if type(value) is not bool and isinstance(value, numbers.Integral if kind is int else numbers.Real):
            return kind(value)
    elif kind is str and isinstance(value, os.PathLike):
        return os.fspath(value)
    elif kind in (None, Any) or isinstance(value, origin or kind):
        return value
    raise TypeError(kind)


def describe_type(kind: Any) -> str:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in _UNIONS:
        return " or ".join(dict.fromkeys(map(describe_type, arguments)))
    if origin is Literal:
        return f"one of {listed(arguments)}" if len(arguments) > 1 else repr(arguments[0])
    if origin in (dict, Mapping):
        return f"a mapping (each value {describe_type(arguments[1])})"
    if origin in (list, tuple, Sequence):
        return f"a list ({describe_type(arguments[0])} each)"
    return _WORDS.get(kind) or f"a {getattr(origin or kind, '__name__', kind)}"
