"""A CASE expression in a file of SQL."""

from pathlib import Path
from typing import Any

import attrs

from rulekit import Importer, RulekitError, RuleSet, parse_sql
from rulekit.ruletext import SqlImportOptions


def _read(source: Any, options: SqlImportOptions) -> RuleSet:
    try:
        text = Path(source).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise RulekitError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None
    return parse_sql(text, **attrs.asdict(options, recurse=False))


SQL = Importer(
    "sql",
    lambda source: isinstance(source, Path) and source.suffix.lower() == ".sql",
    _read,
    summary="A CASE expression, bare or in a SELECT or a view.",
    options=SqlImportOptions,
)
