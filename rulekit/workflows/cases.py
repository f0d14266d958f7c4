"""Test cases for a service's own suite."""

from __future__ import annotations

from typing import Any

from rulekit.base.atomic import StrPath
from rulekit.base.keywords import with_keywords
from rulekit.model.base import Model
from rulekit.tables import Data
from rulekit.verification import json_lines
from rulekit.workflows import signatures


@with_keywords(signatures.write_cases)
def write_cases(model: Model, file: StrPath, *, data: Data | None = None, **options: Any) -> int:
    """Write probe rows, and those of `data`, with the model's answers as JSON Lines. Returns how many."""
    return json_lines.write_cases(model, file, data=data, **options)
