"""Fill Jinja templates: the built-in ones, a plugin's, or a user's own."""

import functools
import importlib
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2

from rulekit.base.errors import RulekitError
from rulekit.compiler import literals
from rulekit.compiler.language import Language
from rulekit.compiler.layout import SPACE, wrapped
from rulekit.compiler.program import Program
from rulekit.ruletext import describe, describe_all


def _by_dialect(method: str) -> Any:
    """A filter that calls a method of the context's dialect."""
    return jinja2.pass_context(lambda context, *items: getattr(context["dialect"], method)(*items))


def _defined(function: Callable[..., str]) -> Callable[..., str]:
    """Jinja hands an undefined variable to a filter as it is, and the error would not name it."""

    @functools.wraps(function)
    def checked(*items: Any, **named: Any) -> str:
        for item in items:
            if isinstance(item, jinja2.Undefined):
                item._fail_with_undefined_error()
        return function(*items, **named)

    return checked


_FILTERS: dict[str, Callable[..., str]] = {
    "wrapped": wrapped,
    "sql_literal": _by_dialect("literal"),
    "sql_name": _by_dialect("identifier"),
    "python_literal": literals.python_literal,
    "json_literal": literals.json_literal,
    "xml_text": literals.xml_text,
    "comment": literals.comment,
    "describe": describe,
    "describe_all": describe_all,
}
_INLINE = "<template>"  # what Jinja calls a template that has no file


def code_context(program: Program, language: Language) -> dict[str, Any]:
    """What every template of code is given."""
    names = literals.variables(program.inputs, language.reserved)

    def local(name: str) -> str:
        """A name that no column's variable has."""
        while name in names.values():
            name += "_"
        return name

    numbers = [""] if len(program.sums) == 1 else [f"_{at + 1}" for at in range(len(program.sums))]
    scores = [local(f"score{number}") for number in numbers]
    return {"program": program, "language": language, "variables": names, "local": local, "scores": scores}


def render(name: str, /, **context: Any) -> str:
    """Fill one of the built-in templates, such as "sql.jinja"."""
    return _environment().get_template(name).render(context)


def render_own(template: str | Path, label: str, /, **context: Any) -> str:
    """Fill someone's own template, given as source or as a file. A fault in it is reported by its line."""
    environment = _environment().overlay(cache_size=0)
    environment.filters = environment.filters | {name: _defined(item) for name, item in _FILTERS.items()}
    try:
        if isinstance(template, str):
            return environment.from_string(template).render(context)
        assert environment.loader is not None
        beside = jinja2.FileSystemLoader(template.parent, encoding="utf-8-sig")
        environment = environment.overlay(loader=jinja2.ChoiceLoader([beside, environment.loader]))
        return environment.get_template(template.name).render(context)
    except RulekitError:
        raise
    except UnicodeDecodeError as error:
        raise RulekitError(f"The template {label} is not UTF-8 text. Save it as UTF-8.") from error
    except Exception as error:
        places = [
            (frame.filename, frame.lineno)
            for frame in traceback.extract_tb(error.__traceback__)
            if not frame.filename.endswith(".py")
        ]
        file, line = places[-1] if places else (_INLINE, None)
        where = (label if file in (_INLINE, "<unknown>") else file) + (f", line {line}" if line else "")
        cause = error.message if isinstance(error, jinja2.TemplateError) else repr(error)
        raise RulekitError(f"Template {where}: {str(cause).rstrip('.')}. Mend the template.") from error


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(list(importlib.import_module("rulekit_templates").__path__)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(_FILTERS)
    environment.globals["SPACE"] = SPACE
    return environment
