"""If-then rules as text that people read and edit, and that parses back."""

from pathlib import Path

from rulekit.base.atomic import StrPath
from rulekit.base.errors import RulekitError
from rulekit.model.base import Model
from rulekit.model.rulemodel import RuleSet
from rulekit.model.scorecard import Scorecard
from rulekit.model.spelling import describe, describe_all, describe_rule, spell_name, spell_value
from rulekit.model.storage import from_json, to_json
from rulekit.ruletext.cards import read_card
from rulekit.ruletext.lists import read_list
from rulekit.ruletext.printing import rule_text
from rulekit.ruletext.score_tables import round_scores
from rulekit.ruletext.sql import SqlImportOptions
from rulekit.ruletext.syntax import read_document

__all__ = [
    "SqlImportOptions",
    "describe",
    "describe_all",
    "describe_rule",
    "load",
    "model_text",
    "parse_rules",
    "round_scores",
    "rule_text",
    "spell_name",
    "spell_value",
]


def parse_rules(text: str) -> RuleSet | Scorecard:
    """Read if-then rules or a scorecard, whether `export("rules")` printed them or a person wrote them."""
    if not isinstance(text, str):
        raise RulekitError(f"Rules must be text, not {type(text).__name__}. Read the file first.")
    document = read_document(text.removeprefix("\ufeff"))
    return read_card(document) if document.is_card else read_list(document)


def model_text(model: Model, path: StrPath) -> str:
    """What to save under this name: rule text in a *.rules file, and JSON in any other."""
    return rule_text(model) if Path(path).suffix == ".rules" else to_json(model)


def load(path: StrPath) -> Model:
    """Read a saved model or a file of rules."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise RulekitError(f"Cannot read the model {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise RulekitError(
            f"{path} is not UTF-8 text. Give a saved model, or rules saved as UTF-8."
        ) from error
    if Path(path).suffix.lower() == ".sql":
        raise RulekitError(f"{path} is SQL. Make a model of it first: rulekit import {path} -o policy.rules")
    if text.lstrip().startswith("{") or Path(path).suffix == ".json":
        return from_json(text, str(path))
    try:
        return parse_rules(text)
    except RulekitError as error:
        raise RulekitError(f"Cannot read {path} as a model or as rules. {error}") from None
