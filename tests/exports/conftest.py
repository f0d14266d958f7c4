import pytest

from support.engines import ENGINES, node_file, program
from support.evaluators import jpmml_target
from support.needs import need_module

LANGUAGES = ["python", "polars", "javascript", "jsonlogic", "pmml", "jpmml"]


class Runner:
    """One way to run exported code: a target and, for SQL, an engine."""

    def __init__(self, name, connection=None):
        self.name, self._connection = name, connection
        self._target, self._options = ("sql", {"dialect": name}) if name in ENGINES else (name, {})
        if name == "jpmml":
            self._target = jpmml_target()

    def export(self, model, **options):
        return model.export(self._target, **self._options, **options)

    def verify(self, model, **options):
        return model.verify(self._target, connection=self._connection, **self._options, **options)


@pytest.fixture(params=ENGINES + LANGUAGES)
def runner(request):
    name = request.param
    if name in ENGINES:
        return Runner(name, request.getfixturevalue(name))
    if name == "javascript":
        program("node")
    if name == "jsonlogic":
        node_file("json-logic-js")
    if name == "pmml":
        need_module("pypmml")
        program("java")
    return Runner(name)
