"""Models as versioned JSON."""

import functools
import json
from datetime import date, datetime
from decimal import Decimal
from types import NoneType
from typing import Any, get_args

import cattrs
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn

from rulekit.base.atomic import StrPath, write_text
from rulekit.base.errors import RulekitError
from rulekit.model.base import Model
from rulekit.model.columns import Value
from rulekit.model.conditions import Condition, Interval, IsMissing, OneOf
from rulekit.model.ensemble import Ensemble
from rulekit.model.rulemodel import RuleSet
from rulekit.model.scorecard import Scorecard
from rulekit.model.splits import CategorySplit, MissingSplit, Split, ThresholdSplit
from rulekit.model.tree import Tree

FORMAT = "rulekit-model"
VERSION = 2  # 1 had no reading, missing codes or positive class

# These tags, and the field names of the classes, are the file format.
_MODELS: dict[str, type] = {"tree": Tree, "rules": RuleSet, "scorecard": Scorecard, "ensemble": Ensemble}
_SPLITS: dict[str, type] = {"threshold": ThresholdSplit, "category": CategorySplit, "missing": MissingSplit}
_CONDITIONS: dict[str, type] = {"interval": Interval, "one_of": OneOf, "missing": IsMissing}
_PARSERS: dict[str, Any] = {
    "decimal": Decimal,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
}


def save(model: Model, path: StrPath) -> None:
    write_text(path, to_json(model))


def to_json(model: Model) -> str:
    """One node, rule or feature a line, so that two versions of a model make a readable diff."""
    spell = functools.partial(json.dumps, ensure_ascii=False, allow_nan=False)
    document = {"format": FORMAT, "version": VERSION, **_converter().unstructure(model, Model)}
    lines = []
    for key, value in document.items():
        if key in ("features", "nodes", "members", "bands", "trees") and value:
            lines.append(f' "{key}": [\n  ' + ",\n  ".join(map(spell, value)) + "\n ]")
        else:
            lines.append(f' "{key}": {spell(value)}')
    return "{\n" + ",\n".join(lines) + "\n}\n"


def from_json(content: str | bytes, source: str = "The text") -> Model:
    try:
        document = json.loads(content)
        if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
            raise RulekitError(f"{source} is not a rulekit model. Make one with `rulekit fit -o`.")
        version = _exactly(document.pop("version"), int)
        if version > VERSION:
            raise RulekitError(
                f"{source} has model format {version}, but this rulekit reads up to {VERSION}. "
                "Upgrade rulekit-trees."
            )
        model: Model = _converter().get_structure_hook(Model)(document, Model)
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, RecursionError) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error.args[0]
        raise RulekitError(
            f"{source} is damaged, or is not a rulekit model ({cause}). Restore it, or fit it again."
        ) from error
    return model


@functools.cache
def _converter() -> cattrs.Converter:
    converter = cattrs.Converter(detailed_validation=False, omit_if_default=True)
    for plain in (str, int, bool, float):
        converter.register_structure_hook(plain, _exactly)
    for union in (Value, Value | None):
        converter.register_unstructure_hook(union, _spell_value)
        converter.register_structure_hook(union, _read_value)
    for union, classes in (
        (Condition, _CONDITIONS),
        (Split, _SPLITS),
        (Split | None, _SPLITS),
        (Model, _MODELS),
    ):
        _register_tagged(converter, union, classes)
    return converter


def _register_tagged(converter: cattrs.Converter, union: Any, classes: dict[str, type]) -> None:
    tags = {cls: tag for tag, cls in classes.items()}
    writers: dict[type, Any] = {
        cls: make_dict_unstructure_fn(cls, converter, _cattrs_omit_if_default=True) for cls in tags
    }
    readers: dict[str, Any] = {tag: make_dict_structure_fn(cls, converter) for tag, cls in classes.items()}
    optional = NoneType in get_args(union)

    def write(item: Any) -> Any:
        return None if item is None else {"kind": tags[type(item)], **writers[type(item)](item)}

    def read(item: Any, kind: Any) -> Any:
        return None if item is None and optional else readers[item["kind"]](item, kind)

    converter.register_unstructure_hook_func(lambda kind: kind == union, write)
    converter.register_structure_hook_func(lambda kind: kind == union, read)


def _exactly(value: Any, kind: Any) -> Any:
    if type(value) is not kind and not (kind is float and type(value) is int):
        raise TypeError(f"{value!r} is not of type {kind.__name__}")
    return kind(value)


def _spell_value(value: Value) -> Any:
    if isinstance(value, date):
        return {type(value).__name__: value.isoformat()}
    return {"decimal": str(value)} if isinstance(value, Decimal) else value


def _read_value(value: Any, _: Any) -> Any:
    if isinstance(value, dict):
        ((tag, text),) = value.items()
        return _PARSERS[tag](text)
    return value
