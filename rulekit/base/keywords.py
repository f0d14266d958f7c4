"""Show the options behind `**options` as keywords, in `help()` and `inspect.signature`."""

import functools
import inspect
import pkgutil
import types
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, TypeVar, cast

import attrs

from rulekit.base.options import alternatives, option_fields

Declared = TypeVar("Declared", bound=Callable[..., Any])

_BUILT_IN = "rulekit-trees:"  # how the names of rulekit's own plugins start


@attrs.frozen
class Keyword:
    name: str
    types: list[str]  # the members of its annotation
    default: Any
    help: str


class Keywords:
    """The options that a function takes as `**options`.

    Each source is a class of options, as "module:name", or a plugin, as "learner tree". A kind of plugin
    alone, such as "target", stands for all the built-in ones.
    Sources are named, not imported, so that they cost nothing until someone asks for the signature.
    """

    function: "WithKeywords"

    def __init__(self, *sources: str) -> None:
        self._sources = sources

    def __iter__(self) -> Iterator[Keyword]:
        for source in self._sources:
            yield from _keywords(source)


def with_keywords(declared: Declared) -> Callable[[Callable[..., Any]], Declared]:
    """`declared` is a `Keywords` when run. To a type checker, it is the stub that was generated from that."""
    keywords = cast(Keywords, declared)

    def decorate(function: Callable[..., Any]) -> Declared:
        keywords.function = WithKeywords(function, keywords)
        return cast(Declared, keywords.function)

    return decorate


class WithKeywords:
    # A function or method, called as it is. Its signature and docstring are completed on demand.

    def __init__(self, function: Callable[..., Any], keywords: Keywords) -> None:
        self._function, self._keywords = function, keywords
        copied = [name for name in functools.WRAPPER_ASSIGNMENTS if name != "__doc__"]
        functools.update_wrapper(self, function, copied)

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        return self._function(*arguments, **options)

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str:
        return self._function.__qualname__  # pickled by name, as a function is

    def __repr__(self) -> str:
        return f"<function {self._function.__qualname__}>"

    @functools.cached_property
    def __signature__(self) -> inspect.Signature:
        own = inspect.signature(self._function)
        *named, options = own.parameters.values()
        kind = inspect.Parameter.KEYWORD_ONLY
        added = [
            inspect.Parameter(each.name, kind, default=each.default, annotation=_union(each.types))
            for each in self._added
        ]
        return own.replace(parameters=[*named, *added, options])

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        lines = [f"    {each.name}: {each.help}" for each in self._added]
        return "\n".join([inspect.getdoc(self._function) or "", "", "Keyword Args:", *lines])

    @functools.cached_property
    def _added(self) -> list[Keyword]:
        """Where several sources have one name, the first describes it, and it takes the types of all."""
        own = inspect.signature(self._function).parameters
        added: dict[str, Keyword] = {}
        for keyword in self._keywords:
            first = added.setdefault(keyword.name, keyword)
            added[keyword.name] = attrs.evolve(first, types=first.types + keyword.types)
        return [keyword for keyword in added.values() if keyword.name not in own]


def _keywords(source: str) -> Iterator[Keyword]:
    for cls in [pkgutil.resolve_name(source)] if ":" in source else _plugin_options(*source.split()):
        for name, field in option_fields(cls).items():
            yield Keyword(name, _types(name, field.type), _default(field), field.metadata["help"])


def _plugin_options(kind: str, name: str | None = None) -> list[type]:
    from rulekit.base.registry import Kind, registry  # late, so that loading a model does not wait for it

    entries = [entry for entry in registry().entries(cast(Kind, kind)) if entry.plugin.startswith(_BUILT_IN)]
    return [entry.item.options for entry in entries if name in (None, entry.item.name)]


def _default(field: "attrs.Attribute[Any]") -> Any:
    factory = getattr(field.default, "factory", None)
    return factory() if factory else field.default


def _types(name: str, kind: Any) -> list[str]:
    return ["StrPath", "Iterable[StrPath]"] if name == "plugins" else _accepted(kind)


def _annotation(kind: Any) -> str:
    return _union(_accepted(kind))


def _union(members: list[str]) -> str:
    return " | ".join(sorted(dict.fromkeys(members), key=lambda member: member == "None"))


def _accepted(kind: Any) -> list[str]:
    """What a caller may give for an option of this type, as the members of a union."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if len(alternatives(kind)) > 1:
        return [text for member in arguments for text in _accepted(member)]
    if origin is Literal:
        return [f"Literal[{', '.join(map(repr, arguments))}]"]
    if origin in (list, tuple, Sequence):  # one item stands for a list of one
        single = [] if arguments[0] is Any else _accepted(arguments[0])
        return [*single, f"Iterable[{_annotation(arguments[0])}]"]
    if origin in (dict, Mapping):
        return [f"Mapping[{_annotation(arguments[0])}, {_annotation(arguments[1])}]"]
    if origin is Callable:
        return ["Callable[..., Any]"]
    return ["None" if kind in (None, type(None)) else (origin or kind).__name__]
