"""The typed door to drift."""

from __future__ import annotations

from typing import Any

from rulekit.base.keywords import with_keywords
from rulekit.base.threads import need_polars_threads
from rulekit.evaluation import drift
from rulekit.evaluation.drift import Drift
from rulekit.model.base import Model
from rulekit.tables import Data
from rulekit.workflows import signatures


@with_keywords(signatures.monitor)
def monitor(model: Model, data: Data, **options: Any) -> Drift:
    """Compare `data`, which need not have outcomes yet, with training or with a reference table."""
    need_polars_threads("Monitoring a model")
    return drift.monitor(model, data, **options)
