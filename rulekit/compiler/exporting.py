"""From a target's name and options to text."""

import functools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs
import jinja2
import polars as pl

from rulekit.base.atomic import StrPath
from rulekit.base.errors import PluginError, RulekitError
from rulekit.base.options import build_options, option
from rulekit.base.registry import Registry, registry
from rulekit.compiler.dialect import Dialect
from rulekit.compiler.language import Language
from rulekit.compiler.lowering import lower
from rulekit.compiler.outputs import CodeOptions, renamed
from rulekit.compiler.program import Test
from rulekit.compiler.python import load_module, polars_source
from rulekit.compiler.rendering import code_context, render_own
from rulekit.compiler.sql import check_leaves, to_sql
from rulekit.compiler.target import Target
from rulekit.model.base import Model
from rulekit.model.rulemodel import RuleModel

DEFAULT_TARGET = "rules"


@attrs.frozen
class DialectOptions(CodeOptions):
    """The options of code in SQL. By the time a target sees them, a dialect's name has been looked up."""

    dialect: str | Dialect = option("duckdb", help="The SQL engine; `rulekit plugins` lists them.")
    collate: bool = option(True, help="Compare text exactly even where a column declares its own collation.")

    @property
    def engine(self) -> Dialect:
        assert isinstance(self.dialect, Dialect)
        return self.dialect if self.collate else attrs.evolve(self.dialect, collated=None)


def export(
    model: Model,
    target: StrPath | Target = DEFAULT_TARGET,
    *,
    plugins: Iterable[StrPath] = (),
    **options: Any,
) -> str | Any:
    """Text, or bytes from a binary target. `target` is a name, a Target, or the path of a Jinja template."""
    installed = registry(plugins)
    found = find_target(target, installed)
    return write(model, found, checked_options(found.options, options, installed))


def sql_expression(model: Model, *, plugins: Iterable[StrPath] = (), **options: Any) -> str:
    """The model as one SQL expression. `options` are those of DialectOptions."""
    chosen = checked_options(DialectOptions, options, registry(plugins))
    check_leaves(model, chosen.engine)
    return to_sql(lower(model, chosen), chosen.engine) + "\n"


def to_polars(model: Model, **options: Any) -> pl.Expr:
    """The expression that the exported source builds, so that the two cannot differ."""
    source = polars_source(model, build_options(CodeOptions, options))
    expression: pl.Expr = load_module(source)["expression"]()
    return expression


def find_target(target: StrPath | Target, installed: Registry) -> Target:
    if isinstance(target, Target):
        return target
    name = os.fspath(target)
    is_path = isinstance(target, os.PathLike) or "." in name or os.sep in name
    found: Target = _template_file(Path(name)) if is_path else installed.get("target", name)
    return found


def target_for(file: StrPath, installed: Registry) -> Target:
    """The target that a file's ending stands for."""
    targets: list[Target] = installed.items("target")
    for target in targets:
        if Path(file).suffix.lower() in target.suffixes:
            return target
    raise RulekitError(f"The name {file} does not tell which target is meant. Set `to` (--to).")


def checked_options(cls: type, options: Mapping[str, Any], installed: Registry) -> Any:
    built: Any = build_options(cls, options, installed.options("target"))
    if isinstance(built, DialectOptions):
        return attrs.evolve(built, dialect=installed.get("dialect", built.dialect))
    return built


def write(model: Model, target: Target, options: Any) -> str | Any:
    if isinstance(target.template, str):
        return _fill(target.template, target.name, target.language, model, options)
    try:
        content = target.template(model, options)
    except RulekitError:
        raise
    except Exception as error:
        raise PluginError(f"The target {target.name!r} failed: {error!r}") from error
    if not isinstance(content, bytes if target.binary else str):
        raise PluginError(
            f"The target {target.name!r} returned {type(content).__name__}. "
            "It must return text, or bytes if it is `binary`."
        )
    return content


def _template_file(path: Path) -> Target:
    if not path.is_file():
        raise RulekitError(f"There is no template file {path}. Give a target's name, or a template's path.")
    return Target(str(path), functools.partial(_fill, path, str(path), Language()), options=DialectOptions)


def _fill(template: str | Path, label: str, language: Language, model: Model, options: Any) -> str:
    outputs = options if isinstance(options, CodeOptions) else CodeOptions()
    context = code_context(lower(model, outputs), language)
    if isinstance(options, DialectOptions):
        context["dialect"] = options.engine
    if isinstance(model, RuleModel):
        columns = renamed(model, outputs)
        context["rules"] = model.rule_list
        context["tests"] = {
            rule.id: [Test.of(test, columns[test.column]) for test in rule.conditions]
            for rule in model.rule_list
        }
        if len(model.rule_list) > model.n_rules:
            context["tests"] = jinja2.StrictUndefined("rules with OR have no `tests`; use `program.decision`")
    else:
        absent = jinja2.StrictUndefined("a sum has no `rules` or `tests`; it has `program.sums`")
        context |= {"rules": absent, "tests": absent}
    return render_own(template, label, model=model, options=options, **context)
