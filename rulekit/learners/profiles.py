"""Give a fitted model the profile of its training rows."""

import attrs
import numpy as np

from rulekit.backends.preparing.dependence import SAMPLE_ROWS
from rulekit.backends.preparing.prepared import PreparedTable
from rulekit.backends.preparing.training import PreparedInMemory
from rulekit.backends.preparing.weights import row_weights
from rulekit.model.base import Model
from rulekit.model.columns import gather
from rulekit.model.profile import profile_of


def with_profile(model: Model, prepared: PreparedTable) -> Model:
    """A sample costs next to nothing, and its noise adds about 0.0005 to a PSI."""
    if isinstance(prepared, PreparedInMemory):
        frame, weights = prepared.frame, prepared.given_weights
    else:
        frame, name = prepared.sample, prepared.options.weights
        weights = None if name is None else row_weights(frame, name)
    columns = {name: frame.get_column(name) for name in model.inputs}
    if frame.height > SAMPLE_ROWS:
        rows = np.random.default_rng(prepared.options.seed).choice(frame.height, SAMPLE_ROWS, replace=False)
        columns = {name: gather(series, rows) for name, series in columns.items()}
        weights = None if weights is None else weights[rows]
    if weights is not None:
        weights = weights / min(weights.mean(), 1)  # as the fit scales them
    return attrs.evolve(model, profile=profile_of(model.bins, columns, weights))
