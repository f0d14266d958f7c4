"""Fill the templates of templates/report."""

import base64
import functools
import hashlib
import importlib
from typing import Any

import jinja2
from markupsafe import Markup

from rulekit.base.errors import counted
from rulekit.model.base import class_name
from rulekit.report import charts, wording
from rulekit.report.ranking import calibration_plot
from rulekit.ruletext import spell_value
from rulekit.ruletext.layout import even_cells


def template(name: str) -> jinja2.Template:
    return _environment().get_template(f"report/{name}")


def render_page(name: str, **context: Any) -> str:
    """A whole page. Its policy lets the browser run our one script, and nothing else."""
    script = template("page.js").render()
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return template(name).render(script=Markup(script), script_hash=script_hash, **context)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(list(importlib.import_module("rulekit_templates").__path__)),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(charts=charts, calibration_plot=calibration_plot)
    environment.filters.update(
        amount=wording.amount,
        class_name=class_name,
        counted=counted,
        difference=wording.difference,
        even=even_cells,
        percent=wording.percent,
        phrase=wording.phrase,
        quantity=wording.quantity,
        rate=wording.rate,
        score=wording.score,
        sentence=wording.sentence,
        signed=wording.signed,
        spelled=spell_value,
        visible=wording.visible,
    )
    return environment
