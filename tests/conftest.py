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
    """PySpark gives the root logger's handlers a JSON formatter, which would escape later tests' quotes."""
    caplog.handler.setFormatter(logging.Formatter("%(levelname)s %(message)s"))
