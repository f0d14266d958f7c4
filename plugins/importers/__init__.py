"""The built-in importers. None imports its library until it has one of that library's models."""

from rulekit import Importer, hookimpl
from rulekit.importing import ImportOptions

from . import lightgbm, rule_sheet, sklearn, sql, xgboost


@hookimpl
def rulekit_importers() -> list[Importer]:
    return [
        rule_sheet.IMPORTER,
        Importer("lightgbm", lightgbm.accepts, lightgbm.read, options=ImportOptions),
        Importer("sklearn", sklearn.accepts, sklearn.read, options=ImportOptions),
        sql.SQL,
        Importer("xgboost", xgboost.accepts, xgboost.read, options=xgboost.Options),
    ]
