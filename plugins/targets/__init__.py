"""The built-in targets. The text of each is in a template of the same name."""

from rulekit import Target, hookimpl


@hookimpl
def rulekit_targets() -> list[Target]:
    from . import compiled, dmn, documents, excel, javascript, pmml, python, sql

    modules = (compiled, dmn, documents, excel, javascript, pmml, python, sql)
    return [target for module in modules for target in module.TARGETS]
