"""Parse SQL, and find the one expression that is the policy."""

import re

import attrs
import jinja2
import sqlglot
from sqlglot import exp

from rulekit.base.errors import RulekitError, listed, unknown

# sqlglot's name for each dialect.
_READERS = {
    **{name: name for name in ("bigquery", "clickhouse", "databricks", "duckdb", "mysql", "oracle")},
    **{name: name for name in ("hive", "postgres", "redshift", "snowflake", "spark", "sqlite", "trino")},
    "athena": "trino",
    "mariadb": "mysql",
    "sqlserver": "tsql",
}
_MACRO = re.compile(r"\A\s*\{[%#]")
# sqlglot knows neither Oracle's 1.5d nor IS NAN. Text, names and comments are matched only to be skipped.
_ORACLE = re.compile(
    r"""(?is)'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/"""
    r"|(?<![\w.])(?P<double>\d[\d.]*(?:e[+-]?\d+)?)d\b|\bIS\s+(?P<negated>NOT\s+)?(?P<nan>NAN)\b"
)
# SQL Server's tools script a view with a line of GO after each batch.
_BATCH_END = re.compile(r"""(?ims)'[^']*'|"[^"]*"|\[[^]]*]|--[^\n]*|/\*.*?\*/|(?P<go>^[ \t]*GO[ \t\r]*$)""")
_COMPILE = "Import the SQL that `dbt compile` writes."
_LONGEST_QUOTE = 80


@attrs.frozen
class Script:
    reader: str  # sqlglot's dialect
    statements: list[exp.Expr]

    @classmethod
    def of(cls, text: str, dialect: str) -> "Script":
        if dialect not in _READERS:
            raise unknown("dialect", dialect, sorted(_READERS))
        try:
            text = _macro_body(text) if _MACRO.match(text) else text
            text = _ORACLE.sub(_standard, text) if dialect == "oracle" else text
            text = _BATCH_END.sub(_semicolon, text) if dialect == "sqlserver" else text
            statements = [found for found in sqlglot.parse(text, _READERS[dialect]) if found]
        except (sqlglot.errors.SqlglotError, jinja2.TemplateError) as error:
            advice = _COMPILE if "{{" in text else "Mend it, or set `dialect`."
            raise RulekitError(f"Cannot read this as SQL for {dialect}{_place(error)}. {advice}") from None
        return cls(_READERS[dialect], statements)

    def policy(self, column: str | None) -> tuple[exp.Expr, str]:
        """The expression, and its alias if it has one."""
        results = [result for statement in self.statements for result in _results(statement)]
        cases = [result for result in results if result.find(exp.Case, exp.If)]
        if column is not None:
            aliases = [result.alias for result in cases if result.alias]
            if not (cases := [result for result in cases if result.alias.lower() == column.lower()]):
                raise unknown("CASE", column, aliases)
        if len(cases) > 1:
            names = listed(result.alias or "one with no alias" for result in cases)
            raise RulekitError(f"There are several CASE expressions: {names}. Choose one with `column`.")
        # A model of one rule is exported as a constant.
        for result in cases or [
            last for last in results[-1:] if not last.find(exp.Column, exp.Star, exp.Table)
        ]:
            return result.unalias(), result.alias
        raise RulekitError("There is no CASE expression here. Give one, bare or in a SELECT or a view.")

    def computed_columns(self) -> set[str]:
        """In lower case, the names that the SQL itself gives to expressions."""
        aliases = (alias for statement in self.statements for alias in statement.find_all(exp.Alias))
        return {alias.alias.lower() for alias in aliases if alias.this.name.lower() != alias.alias.lower()}

    def quote(self, node: exp.Expr) -> str:
        """For a message."""
        text = node.sql(self.reader, comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)
        lines = (part.meta["line"] for part in node.walk() if "line" in part.meta)
        place = f" (line {line})" if (line := min(lines, default=None)) else ""
        return f"`{text[:_LONGEST_QUOTE]}{'...' * (len(text) > _LONGEST_QUOTE)}`{place}"


def _results(statement: exp.Expr) -> list[exp.Expr]:
    """What each SELECT in a statement gives, what an UPDATE sets, or a bare expression itself."""
    if isinstance(statement.unalias(), exp.Condition):
        return [statement]
    results = [result for select in statement.find_all(exp.Select) for result in select.selects]
    if isinstance(statement, exp.Update):
        settings = (part for part in statement.expressions if isinstance(part, exp.EQ))
        results += [exp.Alias(this=part.right.copy(), alias=part.left.name) for part in settings]
    return results


def _standard(found: re.Match[str]) -> str:
    if found["nan"]:
        return f"{'<>' if found['negated'] else '='} CAST('NaN' AS FLOAT)"
    return f"CAST({found['double']} AS FLOAT)" if found["double"] else found[0]


def _semicolon(found: re.Match[str]) -> str:
    return ";" if found["go"] else found[0]


def _macro_body(text: str) -> str:
    """The SQL of a dbt macro that is nothing but text. The template is not run."""
    pieces = []
    for output in jinja2.Environment().parse(text).find_all(jinja2.nodes.Stmt):
        if isinstance(output, jinja2.nodes.Macro):
            continue
        parts = output.nodes if isinstance(output, jinja2.nodes.Output) else [output]
        for part in parts:
            if not isinstance(part, jinja2.nodes.TemplateData | jinja2.nodes.Const):
                raise RulekitError(f"Line {part.lineno} is Jinja. {_COMPILE}")
            pieces.append(str(part.as_const()))
    return "".join(pieces)


def _place(error: Exception) -> str:
    for found in getattr(error, "errors", ()):
        return f": line {found['line']}, near {found['highlight']!r}"
    return ": a quote or a comment is not closed" if isinstance(error, sqlglot.errors.TokenError) else ""
