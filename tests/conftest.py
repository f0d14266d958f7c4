import logging

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

pytest_plugins = ["support.engines"]


@pytest.fixture(autouse=True)
def plain_log_text(caplog):
    """PySpark's loggers give any handler a JSON formatter, which would escape later tests' quotes.

    pytest adds its handler to each logger that does not propagate.
    """
    for logger in list(logging.root.manager.loggerDict.values()):
        if type(logger).__name__ == "PySparkLogger":
            logger.propagate = True
    caplog.handler.setFormatter(logging.Formatter("%(levelname)s %(message)s"))
