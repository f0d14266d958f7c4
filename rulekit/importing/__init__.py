"""Models made by other libraries. These names are public, for the authors of importers of trees."""

from rulekit.importing.building import SourceModel, build_model, check_model
from rulekit.importing.features import Categorical, Feature, Numeric, cannot_import, is_missing, to_float32
from rulekit.importing.folding import Question, SourceTree
from rulekit.importing.inputs import ImportOptions, Inputs

__all__ = [
    "Categorical",
    "Feature",
    "ImportOptions",
    "Inputs",
    "Numeric",
    "Question",
    "SourceModel",
    "SourceTree",
    "build_model",
    "cannot_import",
    "check_model",
    "is_missing",
    "to_float32",
]
