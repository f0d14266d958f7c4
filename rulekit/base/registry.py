"""Find plugins with pluggy, and look up what they provide by name."""

import functools
import importlib.metadata
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import attrs
import pluggy

from rulekit.base import hooks
from rulekit.base.atomic import StrPath
from rulekit.base.errors import PluginError, RulekitError, unknown
from rulekit.base.options import NoOptions, option_fields

Kind = Literal["learner", "importer", "algorithm", "criterion", "pruner", "target", "dialect"]

# The hook and the class of each kind. Classes are named, not imported, to keep start-up short.
KINDS: dict[Kind, tuple[str, str]] = {
    "learner": ("rulekit_learners", "rulekit:Learner"),
    "importer": ("rulekit_importers", "rulekit:Importer"),
    "algorithm": ("rulekit_algorithms", "rulekit:Algorithm"),
    "criterion": ("rulekit_criteria", "rulekit:Criterion"),
    "pruner": ("rulekit_pruners", "rulekit:Pruner"),
    "target": ("rulekit_targets", "rulekit:Target"),
    "dialect": ("rulekit_dialects", "rulekit:Dialect"),
}


@attrs.frozen
class Entry:
    """One thing that a plugin provides. Every kind of item has a `name` and a `summary`."""

    item: Any
    plugin: str
    from_file: bool = False


class Registry:
    """The installed plugins, and those in the given files."""

    def __init__(self, files: Iterable[StrPath] = ()) -> None:
        self.broken: dict[str, BaseException] = {}
        self._manager = pluggy.PluginManager("rulekit")
        self._manager.add_hookspecs(hooks)
        self._entries: dict[Kind, list[Entry]] = {}
        self._files = {str(path): _import_file(Path(path)) for path in files}
        for point in importlib.metadata.entry_points(group="rulekit"):
            name = f"{point.dist.name if point.dist else point.module}:{point.name}"
            try:
                self._register(point.load(), name)
            except (Exception, SystemExit) as error:  # one broken package must not stop the others
                self.broken[name] = error
        for name, module in self._files.items():
            try:
                self._register(module, name)
            except (pluggy.PluginValidationError, RulekitError) as error:
                raise PluginError(f"Plugin {name} has a bad hook: {error}") from None

    def entries(self, kind: Kind) -> list[Entry]:
        if kind not in self._entries:
            self._entries[kind] = self._collect(kind)
        return self._entries[kind]

    def items(self, kind: Kind) -> list[Any]:
        return [entry.item for entry in self.entries(kind)]

    def options(self, kind: Kind) -> dict[str, type]:
        """Each item's class of options, by a label for messages."""
        return {f"{kind} {item.name!r}": item.options for item in self.items(kind)}

    def get(self, kind: Kind, name: object) -> Any:
        """The item with this name. A user may give the item itself, which is then returned."""
        if not isinstance(name, str):
            return name
        found = [entry for entry in self.entries(kind) if entry.item.name == name]
        if len(found) > 1:
            raise PluginError(
                f"The {kind} {name!r} is claimed by both {found[0].plugin} and {found[1].plugin}. "
                "Rename one, or remove one of the two plugins."
            )
        if not found:
            message = str(unknown(kind, name, (item.name for item in self.items(kind))))
            if self.broken:
                message += f" Plugins that failed to load: {', '.join(self.broken)}; see `rulekit plugins`."
            raise RulekitError(message)
        return found[0].item

    def _register(self, plugin: object, name: str) -> None:
        known = [hook for hook, _ in KINDS.values()]
        for attribute in dir(plugin):  # pluggy would take a misspelt or unmarked hook in silence
            marked = self._manager.parse_hookimpl_opts(plugin, attribute) is not None
            if marked and attribute not in known:
                raise unknown("hook", attribute, known)
            if attribute in known and not marked:
                raise RulekitError(f"`{attribute}` needs the decorator @rulekit.hookimpl.")
        try:
            self._manager.register(plugin, name)
        except pluggy.PluginValidationError:
            self._manager.unregister(name=name)  # with the hooks that it took before the bad one
            raise

    def _collect(self, kind: Kind) -> list[Entry]:
        hook, cls = KINDS[kind][0], _class_of(kind)
        providers: dict[str, Callable[[], Any]] = {
            name: functools.partial(_defined_in, module, kind, cls)
            for name, module in self._manager.list_name_plugin()
            if isinstance(module, ModuleType) and not self._manager.get_hookcallers(module)
        }
        providers |= {
            impl.plugin_name: impl.function for impl in getattr(self._manager.hook, hook).get_hookimpls()
        }
        entries: dict[int, Entry] = {}  # by identity, as one plugin may import another's item
        for plugin, provide in providers.items():
            try:
                items = [_as_item(item, kind, cls) for item in provide()]
                entries |= {id(item): Entry(item, plugin, plugin in self._files) for item in items}
            except Exception as error:
                if plugin in self._files:
                    raise PluginError(f"Plugin {plugin} failed in {hook}: {error!r}") from error
                self.broken[plugin] = error
        return sorted(entries.values(), key=lambda entry: (entry.item.name, entry.plugin))


def registry(files: Iterable[StrPath] = ()) -> Registry:
    """The registry with these plugin files. Files are read afresh, since their authors edit them."""
    paths = list(dict.fromkeys(files))
    return Registry(paths) if paths else _installed()


@functools.cache
def _installed() -> Registry:
    return Registry()


def _class_of(kind: Kind) -> Any:
    return pkgutil.resolve_name(KINDS[kind][1])


def _as_item(item: Any, kind: Kind, cls: Any) -> Any:
    if kind == "criterion" and callable(item):
        item = cls.of(item)
    if not isinstance(item, cls):
        raise TypeError(f"it returned {item!r}, which is not a rulekit.{cls.__name__}")
    option_fields(getattr(item, "options", NoOptions))  # fail here, where the plugin at fault is known
    return item


def _defined_in(module: ModuleType, kind: Kind, cls: type) -> list[Any]:
    """What a module with no hooks provides: its public items, and as criteria its functions of `splits`."""
    public = {name: value for name, value in vars(module).items() if not name.startswith("_")}
    items: list[Any] = [value for value in public.values() if isinstance(value, cls)]
    if kind == "criterion":
        wrapped = {id(part) for item in items for part in attrs.astuple(item, recurse=False)}
        functions = _score_functions(public, module.__name__)
        items += [cls(name, score) for name, score in functions.items() if id(score) not in wrapped]
    return items


def _score_functions(public: dict[str, Any], module: str) -> dict[str, Callable[..., Any]]:
    functions: dict[str, Callable[..., Any]] = {
        name: value
        for name, value in public.items()
        if inspect.isfunction(value) and value.__module__ == module and len(_parameters(value)) == 1
    }
    of_splits = {name: value for name, value in functions.items() if _parameters(value) == ["splits"]}
    # Beside a function of `splits`, a learner or an importer, the rest are helpers.
    makers = (_class_of("learner"), _class_of("importer"))
    has_helpers = of_splits or any(isinstance(value, makers) for value in public.values())
    return of_splits if has_helpers else functions


def _parameters(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)


def _import_file(path: Path) -> ModuleType:
    name = f"rulekit_plugin_file_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or not path.is_file():
        raise RulekitError(f"Plugin {path} is not a Python file. Give the path of a .py file.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # Compiled from source each time: cached bytecode misses an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        raise PluginError(f"Plugin {path} failed to load: {error!r}") from error
    return module


def summary_of(function: Callable[..., Any]) -> str:
    text = function.__doc__ if inspect.isroutine(function) else None
    return inspect.cleandoc(text or "").partition("\n")[0]
