"""The built-in importers."""

import rulekit
from rulekit import Importer, hookimpl


@hookimpl
def rulekit_importers() -> list[Importer]:
    return [
        Importer(
            "sklearn",
            lambda source: type(source).__module__.startswith("sklearn."),
            lambda source, _options: rulekit.from_sklearn(source),
            summary="A fitted scikit-learn tree.",
        )
    ]
