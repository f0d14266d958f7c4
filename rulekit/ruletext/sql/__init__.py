"""Read a SQL CASE expression as a rule list."""

from collections.abc import Mapping
from typing import Any

import attrs

from rulekit.base.errors import RulekitError
from rulekit.base.options import build_options, option
from rulekit.model.columns import Kind
from rulekit.model.rulemodel import RuleSet


@attrs.frozen
class SqlImportOptions:
    dialect: str = option("duckdb", help="The SQL engine that the text was written for.")
    column: str | None = option(None, help="Which CASE to read, by its alias, if there are several.")
    otherwise: str | Any = option(None, help="The answer for rows to which the CASE gives NULL.")
    types: Mapping[str, Kind] | None = option(
        None, help="The type of a column or of the result (NAME=boolean), where the SQL does not show it."
    )


def parse_sql(
    text: str,
    dialect: str = "duckdb",
    *,
    column: str | None = None,
    otherwise: Any = None,
    types: Mapping[str, Kind] | None = None,
) -> RuleSet:
    """Read a CASE expression, bare or in a SELECT or a view, as rules that give the same answers.

    `column` picks one of several by its alias. `otherwise` is the answer where the CASE gives NULL, and
    `types` names the kind of any column whose constants do not show it, such as {"flag": "boolean"}.
    """
    from rulekit.ruletext.sql.cases import read_case  # which imports sqlglot

    if not isinstance(text, str):
        raise RulekitError(f"SQL must be text, not {type(text).__name__}. Read the file first.")
    given = {"dialect": dialect, "column": column, "otherwise": otherwise, "types": types}
    options = build_options(SqlImportOptions, given)
    try:
        return read_case(text.removeprefix("\ufeff"), **attrs.asdict(options, recurse=False))
    except RecursionError:
        raise RulekitError("The SQL nests too deeply to read. Write some of its arms side by side.") from None
