"""If-then rules as text that people read and edit, and that parses back."""

from pathlib import Path

from rulekit.base.atomic import StrPath
from rulekit.base.errors import RulekitError
from rulekit.model.base import Model
from rulekit.model.rulemodel import RuleSet
from rulekit.model.spelling import describe, describe_all, spell_name, spell_value
from rulekit.model.storage import from_json, to_json
from rulekit.model.tree import Tree
from rulekit.ruletext.parsing import parse_rules
from rulekit.ruletext.printing import listing

__all__ = [
    "describe",
    "describe_all",
    "listing",
    "model_text",
    "open_model",
    "parse_rules",
    "spell_name",
    "spell_value",
]


def model_text(model: Model, path: StrPath) -> str:
    """What to save under this name: rule text in a *.rules file, and JSON in any other."""
    return model.export("rules") if Path(path).suffix == ".rules" else to_json(model)


def open_model(path: StrPath) -> Tree | RuleSet:
    """Read a saved model or a file of rules."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise RulekitError(f"Cannot read the model {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise RulekitError(
            f"{path} is not UTF-8 text. Give a saved model, or rules saved as UTF-8."
        ) from error
    if text.lstrip().startswith("{") or Path(path).suffix == ".json":
        model: Tree | RuleSet = from_json(text, str(path))
        return model
    try:
        return parse_rules(text)
    except RulekitError as error:
        raise RulekitError(f"Cannot read {path} as a model or as rules. {error}") from None
