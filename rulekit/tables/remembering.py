"""Give a fitted model the reading of its data."""

from typing import TypeVar

import attrs

from rulekit.model.base import Model
from rulekit.model.reading import FileReading
from rulekit.tables.codes import with_codes
from rulekit.tables.options import ReadOptions

Fitted = TypeVar("Fitted", bound=Model)


def remember_reading(model: Fitted, options: ReadOptions, found: FileReading) -> Fitted:
    """`options` are what the user gave, and `found` is what the data showed."""
    reading = options.over(found)
    if reading == model.reading:
        return model
    features = tuple(with_codes(column, reading) for column in model.features)
    return attrs.evolve(model, features=features, reading=reading)
